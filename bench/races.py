"""Reads the benchmark's JSON files, and holds what every table is made with."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean


@dataclass
class Race:
    """One benchmark. Each contender's figure is its median nanoseconds a call."""

    group: str
    device: str
    threads: int
    name: str
    figures: dict[str, float]

    @property
    def op(self) -> str:
        return self.name.split("/")[0]

    def speedup(self, contender: str = "drop_in") -> float:
        return self.figures["raw"] / self.figures[contender]

    def added(self, contender: str, suffix: str = "") -> float:
        return self.figures[contender + suffix] - self.figures["raw" + suffix]


def load(paths: list[Path]) -> tuple[list[Race], list[tuple[str, str]]]:
    """The races that finished, and the name and error of each that did not."""
    races, failures = [], []
    for path in paths:
        # A run whose filter matches nothing leaves an empty file.
        text = path.read_text() or '{"benchmarks": []\n}\n'
        if not text.endswith("\n}\n"):
            text += "]}"
            failures.append((path.name, "the run was cut short"))
        for entry in json.loads(text)["benchmarks"]:
            if "error_message" in entry:
                failures.append((entry["name"], entry["error_message"].partition("\n")[0]))
                continue
            group, device, threads, *name, _iterations = entry["name"].split("/")
            group = "blocking" if path.stem == "blocking" else group
            races.append(Race(group, device, int(threads), "/".join(name), entry))
    return races, failures


def select(races: list[Race], group: str, device: str = "") -> list[Race]:
    return [race for race in races if race.group == group and device in race.device]


def split(races: list[Race], key: Callable[[Race], str]) -> dict[str, list[Race]]:
    parts = defaultdict(list)
    for race in races:
        parts[key(race)].append(race)
    return parts


def place(race: Race) -> str:
    if race.device == "cuda":
        return "GPU"
    return f"CPU, {race.threads} thread{'s' if race.threads > 1 else ''}"


def table(title: str, columns: str, rows: Iterable[Iterable[str]]) -> None:
    if lines := ["| " + " | ".join(row) + " |" for row in rows]:
        rule = "|---" * (columns.count("|") + 1) + "|"
        print(f"### {title}\n", f"| {columns} |", rule, *lines, "", sep="\n")


def mean_speedup(races: list[Race], contender: str = "drop_in") -> str:
    ratios = [race.speedup(contender) for race in races if contender in race.figures]
    return f"{geometric_mean(ratios):.2f}x" if ratios else "-"


def worst(races: list[Race], contender: str = "drop_in") -> str:
    race = min(races, key=lambda race: race.speedup(contender))
    return f"{race.speedup(contender):.2f}x, {race.name}"


def percent(race: Race, contender: str) -> str:
    return f"{100 / race.speedup(contender) - 100:+.1f}%"


def duration(nanoseconds: float) -> str:
    return f"{nanoseconds / 1e6:.2f} ms" if nanoseconds >= 1e5 else f"{nanoseconds:.0f} ns"
