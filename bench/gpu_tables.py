"""The tables that only a run on a GPU has."""

from collections.abc import Callable
from statistics import median

from races import Race, mean_speedup, percent, select, table, worst


def print_gpu_targets(races: list[Race]) -> None:
    cases = select(races, "index", "cuda")
    rows = [r for r in cases if r.figures["row_bytes"] >= 512 and r.figures["row_bytes"] % 16 == 0]
    strong = [r for r in rows if r.figures["bytes"] >= 64e6]
    small = [r for r in cases if r.figures["bytes"] < 64e3]
    weak = [r for r in cases if r not in small and (r not in rows or r.op.endswith("_"))]
    steps = select(races, "step", "cuda")
    unblocked = {race.name: race.figures["raw"] for race in cases + steps}
    blocked = [race for race in select(races, "blocking") if race.name in unblocked]

    def both_modes(describe: Callable[[list[Race], str], str], part: list[Race]) -> list[str]:
        return [describe(part, mode) for mode in ("guard", "deferred")] if part else []

    def of_small(figure: Callable[[Race], float], cells: str) -> list[str]:
        return cells.format(median(map(figure, small))).split("|") if small else []

    targets = {
        "Aligned rows of 512 bytes or more, 64 MB or more: the worst | 0.95x": both_modes(
            worst, strong
        ),
        "ATen's weak cases: geometric mean | 2x": both_modes(mean_speedup, weak),
        "Small calls: time added, over that added by hand | at most 0.5": of_small(
            lambda race: race.added("guard") / race.added("aminmax"), "{:.2f}|-"
        ),
        "Small calls: host time added | at most 3 µs": of_small(
            lambda race: race.added("deferred", "_host") / 1e3, "-|{:.1f} µs"
        ),
    }
    table(
        "GPU targets",
        "Case | Target | `Immediate` | `Deferred`",
        ([target, *found] for target, found in targets.items() if found),
    )
    table(
        "Raw ATen under `CUDA_LAUNCH_BLOCKING=1`",
        "Model | Time added",
        (
            [race.name, f"{100 * race.figures['raw'] / unblocked[race.name] - 100:+.0f}%"]
            for race in blocked
        ),
    )


def print_gpu_steps(races: list[Race]) -> None:
    def counts(race: Race, what: str) -> str:
        sides = ("raw", "guard", "deferred")
        return ", ".join(f"{race.figures[f'{side}_{what}']:.0f}" for side in sides)

    table(
        "Training steps on the GPU; counts are for raw, `Immediate` and `Deferred`",
        "Model | Raw | `Immediate` | `Deferred` | Waits | Launches",
        (
            [race.name, f"{race.figures['raw'] / 1e6:.2f} ms"]
            + [percent(race, "guard"), percent(race, "deferred")]
            + [counts(race, "waits"), counts(race, "launches")]
            for race in select(races, "step", "cuda")
        ),
    )
