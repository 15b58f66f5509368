"""Turns the benchmark's JSON files into Markdown tables and, with matplotlib, a chart."""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean, median

from gpu_tables import print_gpu_steps, print_gpu_targets
from races import Race, duration, load, mean_speedup, percent, place, select, split, table, worst

# A case slower than this counts as a loss.
LOSS = 0.95


def print_index_ops(races: list[Race]) -> None:
    ways = ("drop_in", "guard", "deferred", "typed", "indices", "aminmax")
    places = split(select(races, "index"), place)
    table(
        "Index ops: speed against raw ATen, geometric mean",
        "Where | Cases | Drop-in | `Guard` | `Deferred` | Typed | `Indices` | By hand | Losses",
        (
            [where, str(len(part)), *(mean_speedup(part, way) for way in ways)]
            + [str(sum(race.speedup() < LOSS for race in part))]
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


def print_huge_pages(races: list[Race]) -> None:
    def against_stock(part: list[Race]) -> float:
        return geometric_mean(r.figures["small_pages"] / r.figures["drop_in"] for r in part)

    places = split([race for race in races if "small_pages" in race.figures], place)
    table(
        "Reads of more than 32 MB: what huge pages add, where only atguard asks for them",
        "Where | Cases | Equal allocation | Stock allocation for ATen",
        (
            [where, str(len(part)), mean_speedup(part), f"{against_stock(part):.2f}x"]
            for where, part in places.items()
        ),
    )


def print_limits(races: list[Race]) -> None:
    """Sets each workload's time against that of a plain copy of the bytes that it must touch."""

    def against_copy(part: list[Race]) -> str:
        ratio = geometric_mean(race.figures["drop_in"] / race.figures["limit"] for race in part)
        return f"{mean_speedup(part)} | {mean_speedup(part, 'limit')} | {ratio:.2f}"

    cases = [race for race in select(races, "index", "cpu") if race.threads == 1]
    table(
        "Each workload against a plain copy of the bytes that it touches, on one thread",
        "Workload | Cases | Drop-in's speed | The copy's speed | Drop-in's time over the copy's",
        (
            [name, str(len(part)), against_copy(part)]
            for name, part in split(cases, lambda race: race.name.split("/")[1]).items()
        ),
    )


def print_layouts(races: list[Race]) -> None:
    drawn, hard = select(races, "layout"), select(races, "hard")
    table(
        "Layouts: speed under a `Guard` against raw ATen",
        "Where | Suite | Cases | Geometric mean | Losses | Worst",
        (
            [where, suite, str(len(part)), mean_speedup(part, "guard")]
            + [str(sum(race.speedup("guard") < LOSS for race in part)), worst(part, "guard")]
            for suite, cases in (("drawn", drawn), ("hard", hard))
            for where, part in split(cases, place).items()
        ),
    )
    for what, position in (("Layout", 1), ("Op", 0)):
        names = dict.fromkeys(race.name.split("/")[position] for race in drawn)
        places = split(drawn, place)
        table(
            f"Drawn cases by {what.lower()}: geometric mean",
            f"{what} | " + " | ".join(places),
            (
                [name]
                + [
                    mean_speedup([r for r in part if r.name.split("/")[position] == name], "guard")
                    for part in places.values()
                ]
                for name in names
            ),
        )
    table(
        "Layouts that lose",
        "Where | Case | Speed | Time over a plain copy's",
        (
            [place(race), race.name, f"{race.speedup('guard'):.2f}x"]
            + [f"{race.figures['guard'] / race.figures['limit']:.2f}"]
            for race in drawn + hard
            if race.speedup("guard") < LOSS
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
            for race in select(races, "step", "cpu")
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
    print_index_ops(races)
    print_limits(races)
    print_huge_pages(races)
    print_layouts(races)
    print_other_ops(races)
    print_overheads(races)
    print_gpu_targets(races)
    print_gpu_steps(races)
    if arguments.chart:
        draw(races, arguments.chart)
    table("Failures", "Benchmark | Error", failures)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
