"""Turns the benchmark's JSON files into Markdown tables and, with matplotlib, a chart."""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median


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


def print_index_ops(races: list[Race]) -> None:
    ways = ("drop_in", "guard", "deferred", "typed", "indices", "aminmax")
    places = split(select(races, "index"), place)
    table(
        "Index ops: speed against raw ATen, geometric mean",
        "Where | Cases | Drop-in | `Guard` | `Deferred` | Typed | `Indices` | By hand | Losses",
        (
            [where, str(len(part)), *(mean_speedup(part, way) for way in ways)]
            + [str(sum(race.speedup() < 0.95 for race in part))]
            for where, part in places.items()
        ),
    )
    table(
        "Each index op as a drop-in: geometric mean, and the worst case",
        "Op | " + " | ".join(places),
        (
            [f"`{op}`"]
            + [
                f"{mean_speedup(part)} ({worst(part).replace(op + '/', '')})"
                for part in split(cases, place).values()
            ]
            for op, cases in split(select(races, "index"), lambda race: race.op).items()
        ),
    )
    table(
        "Reads of 64 MB or more, in GB/s of output",
        "Where | Case | Raw | Drop-in | Plain copy",
        (
            [place(race), race.name]
            + [
                f"{race.figures['bytes'] / race.figures[way]:.1f}"
                for way in ("raw", "drop_in", "copy")
            ]
            for race in select(races, "index")
            if race.op == "index_select" and race.figures["bytes"] >= 64e6
        ),
    )


def print_other_ops(races: list[Race]) -> None:
    parts = split(select(races, "other"), lambda race: f"{place(race)} | {race.name.split('/')[1]}")
    table(
        "The other guarded ops under a `Guard`, forward and backward",
        "Where | Values | Ops | Geometric mean | Median time added | Under 0.9x | Worst",
        (
            [where, str(len(part)), mean_speedup(part, "guard")]
            + [duration(median(race.added("guard") for race in part))]
            + [str(sum(race.speedup("guard") < 0.9 for race in part)), worst(part, "guard")]
            for where, part in parts.items()
        ),
    )


def print_overheads(races: list[Race]) -> None:
    table(
        "Time added to small ops that have no index",
        "Where | Op | Raw | `Guard` | Typed",
        (
            [place(race), f"`{race.name}`", duration(race.figures["raw"])]
            + [f"{race.added(way):+.0f} ns" for way in ("guard", "typed")]
            for race in select(races, "op")
        ),
    )
    table(
        "Time added to training steps",
        "Where | Model | Raw | `Immediate` | `Deferred`",
        (
            [place(race), race.name, duration(race.figures["raw"])]
            + [percent(race, "guard"), percent(race, "deferred")]
            for race in select(races, "step")
        ),
    )
    table(
        "Time added by loading the library, with no `Guard`",
        "Model | Raw | Loaded",
        (
            [race.name, duration(race.figures["raw"]), percent(race, "linked")]
            for race in select(races, "linked")
        ),
    )
    table(
        "Steps on the rehearsal device",
        "Model | Time against the CPU | Host waits in `Immediate` | In `Deferred`",
        (
            [race.name, f"{1 / race.speedup('rehearsal'):.2f}x"]
            + [f"{race.figures[mode]:.0f}" for mode in ("waits_immediate", "waits_deferred")]
            for race in select(races, "rehearsal")
        ),
    )


def print_gpu_targets(races: list[Race]) -> None:
    cases = select(races, "index", "cuda")
    rows = [r for r in cases if r.figures["row_bytes"] >= 512 and r.figures["row_bytes"] % 16 == 0]
    strong = [r for r in rows if r.figures["bytes"] >= 64e6]
    small = [r for r in cases if r.figures["bytes"] < 64e3]
    weak = [r for r in cases if r not in small and (r not in rows or r.op.endswith("_"))]
    steps = select(races, "step", "cuda")
    unblocked = {race.name: race.figures["raw"] for race in cases + steps}

    def each(part: list[Race], describe: Callable[[Race], str]) -> str:
        return "; ".join(f"{race.name} {describe(race)}" for race in part)

    def of_small(figure: Callable[[Race], float]) -> str:
        return f"{median(map(figure, small)):.2f}" if small else ""

    blocked = [race for race in select(races, "blocking") if race.name in unblocked]
    targets = {
        "Aligned rows of 512 bytes or more, 64 MB or more | at least 0.95x": worst(strong)
        if strong
        else "",
        "ATen's weak cases, geometric mean | 2x": mean_speedup(weak) if weak else "",
        "Small calls: time added by `Immediate`, over that added by hand | at most 0.5": of_small(
            lambda race: race.added("guard") / race.added("aminmax")
        ),
        "Small calls: host time added by `Deferred`, in µs | at most 3": of_small(
            lambda race: race.added("deferred", "_host") / 1e3
        ),
        "A step in `Immediate` | at most +3%": each(steps, lambda race: percent(race, "guard")),
        "A step in `Deferred` | at most +1%": each(steps, lambda race: percent(race, "deferred")),
        "Raw ATen's speed under `CUDA_LAUNCH_BLOCKING=1` | -": each(
            blocked, lambda race: f"{unblocked[race.name] / race.figures['raw']:.2f}x"
        ),
    }
    table(
        "GPU targets",
        "Case | Target | Measured",
        ([target, found or "not measured"] for target, found in targets.items()),
    )


def draw(races: list[Race], path: Path) -> None:
    from matplotlib import pyplot

    cases = select(races, "index")
    ops = list(split(cases, lambda race: race.op))
    places = split(cases, place)
    figure, axes = pyplot.subplots(figsize=(8, 5), layout="constrained")
    for number, (where, part) in enumerate(places.items()):
        rows = [ops.index(race.op) + (number - (len(places) - 1) / 2) / 4 for race in part]
        axes.scatter([race.speedup() for race in part], rows, s=14, label=where)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.set_xticks([0.5, 1, 2, 3, 5, 10, 30], ["0.5x", "1x", "2x", "3x", "5x", "10x", "30x"])
    axes.set_yticks(range(len(ops)), ops)
    axes.invert_yaxis()
    axes.set_xlabel("Checked drop-in's speed against raw ATen; one dot for each workload")
    figure.legend(loc="outside upper center", ncols=len(places))
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, nargs="+")
    parser.add_argument("--chart", type=Path, help="where to write the chart")
    arguments = parser.parse_args()
    races, failures = load(arguments.json)
    for section in (print_index_ops, print_other_ops, print_overheads, print_gpu_targets):
        section(races)
    if arguments.chart:
        draw(races, arguments.chart)
    table("Failures", "Benchmark | Error", failures)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
