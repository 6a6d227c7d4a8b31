"""The experiment of section 3.1, on the ball of any norm, and the tests of its claims."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from depthwidth.core.page import Picture
from depthwidth.studies.paper.section import Claim, Section, Settings
from depthwidth.training.sweeps import SweepResult
from depthwidth.training.sweeps.intervals import compare
from depthwidth.training.sweeps.runs import Shape
from depthwidth.training.sweeps.wording import run_table, shape_table

DIMENSION = 100
DEEP = (100, 20)
SHALLOW = ((100,), (200,), (400,), (800,))

# The paper's optimiser. It names neither an initialisation nor which weights it reports.
PROTOCOL: dict[str, Any] = {
    "optimizer": "sgd",
    "momentum": 0.95,
    "batch": 100,
    "rates": [0.1],
    "schedule": "staircase",
    "decay": 0.95,
    "decay_every": 1000,
    "min_rate": 1e-4,
    "init": "glorot",
    "keep": "last",
}
FULL_SIZE: dict[str, Any] = {
    "steps": 140_000,
    "seeds": 3,
    "train_size": 500_000,
    "val_size": 50_000,
    "test_size": 50_000,
}
_QUICK: dict[str, Any] = {
    "steps": 8_000,
    "seeds": 2,
    "decay_every": 200,
    "train_size": 100_000,
    "val_size": 5_000,
    "test_size": 5_000,
}
# The paper says "much larger". This is our reading of it.
_MUCH = 1.5

Test = Callable[[SweepResult], tuple[bool, str]]
"""Says whether a claim holds, and gives the evidence in words."""


def train(settings: Settings, folder: str, p: int, scale: str | float) -> SweepResult:
    """The five networks on the indicator of the unit Lp ball."""
    return settings.sweep(
        folder,
        f"norm{p}(x) <= 1",
        dist={f"x[{DIMENSION}]": f"radial(p={p}, min=0, max=2)"},
        hidden=[DEEP, *SHALLOW],
        scale=scale,
        **(PROTOCOL | (_QUICK if settings.quick else FULL_SIZE)),
    )


def experiment_section(
    name: str,
    title: str,
    statement: str,
    choices: str,
    result: SweepResult,
    tests: Mapping[str, Test],
) -> Section:
    seeds = len(result.shapes[0].runs)
    spread = f"Bands span {seeds} seeds." if seeds > 1 else "One seed."
    pictures = [
        Picture.of(f"{name}-{rows}", f"{caption} {spread}", result.plot_curves(rows=rows))
        for rows, caption in (
            ("train", "Error on the first 10,000 training points, against batches."),
            ("val", "Error on the validation points, against batches."),
        )
    ]
    data = {key: result.summary()[key] for key in ("shapes", "runs")}
    for run in data["runs"]:
        run["network"] = run["network"] and f"{name}/{run['network']}"
    tables = [shape_table(result), run_table(result)]
    claims = [judged(claim, test, result) for claim, test in tests.items()]
    method = [_what_ran(result), choices]
    return Section(
        title, statement, method, claims, pictures, tables, data | {"study": result.study}
    )


def depth_gap(result: SweepResult) -> tuple[bool, str]:
    """Whether the deep network beats each shallow one by more than chance explains."""
    deep, shallow = result.shape(DEEP), [result.shape(hidden) for hidden in SHALLOW]
    best = min(shallow, key=lambda shape: shape.mean("val"))
    return all(compare(deep, shape, "val").high < 1 for shape in shallow), (
        f"Depth 3 reached an estimated validation RMSE of {deep.mean('val'):.3f}, and the best "
        f"depth-2 network, of width {best.label}, {best.mean('val'):.3f}. {_ratio(deep, best)}"
    )


def fewer_parameters(result: SweepResult) -> tuple[bool, str]:
    deep, widest = result.shape(DEEP), result.shape(SHALLOW[-1])
    return compare(deep, widest, "val").high < 1, (
        f"With {deep.parameters:,} parameters, depth 3 reached {deep.mean('val'):.3f}. With "
        f"{widest.parameters:,}, depth 2 reached {widest.mean('val'):.3f}. {_ratio(deep, widest)}"
    )


def diminishing_returns(result: SweepResult) -> tuple[bool, str]:
    first, *later = _gains(result)
    return first > 0 and first >= _MUCH * max(later), (
        f"Doubling the width from 100, 200 and 400 lowered validation RMSE by {first:.4f}, "
        f"{later[0]:.4f} and {later[1]:.4f}. We ask that the first be at least {_MUCH} times "
        "each of the others."
    )


def much_wider(result: SweepResult) -> tuple[bool, str]:
    """Whether one more doubling of width, as good as the best seen, would leave a gap."""
    gap = result.shape(SHALLOW[-1]).mean("val") - result.shape(DEEP).mean("val")
    gain = max(0, *_gains(result))
    return gap > gain, (
        f"Width 800 trails depth 3 by {gap:.4f} in validation RMSE, and no doubling gained more "
        f"than {gain:.4f}. We ask that one more such doubling would not close the gap. That is an "
        "extrapolation: no wider network was trained."
    )


def _gains(result: SweepResult) -> list[float]:
    errors = [result.shape(hidden).mean("val") for hidden in SHALLOW]
    return [narrow - wide for narrow, wide in pairwise(errors)]


def _ratio(deep: Shape, shallow: Shape) -> str:
    ratio = f"The ratio is {compare(deep, shallow, 'val')}."
    if min(len(deep.good), len(shallow.good)) == 1:
        return f"{ratio} With one seed, the interval leaves out the luck of seeds."
    return ratio


def judged(name: str, test: Test, result: SweepResult) -> Claim:
    if lost := " and ".join(shape.label for shape in result.shapes if not shape.good):
        evidence = f"Every run of {lost} diverged or went dead, so nothing can be compared."
        return Claim.tested(name, False, evidence)
    return Claim.tested(name, *test(result))


def _what_ran(result: SweepResult) -> str:
    study = result.study
    text = (
        f"Five ReLU networks were trained on {study['train_size']:,} points in {DIMENSION} "
        f"dimensions, with {study['val_size']:,} more for validation. Each got {study['steps']:,} "
        f"batches of {study['batch']} under squared loss, with momentum {study['momentum']} and a "
        f"rate of {result.runs[0].rate} that falls by a factor of {study['decay']} every "
        f"{study['decay_every']:,} batches, down to {study['min_rate']:g}."
    )
    if any(study[key] < FULL_SIZE[key] for key in ("steps", "train_size")):
        text += (
            f" This is less than the full size of {FULL_SIZE['train_size']:,} points and "
            f"{FULL_SIZE['steps']:,} batches, so the verdicts may differ."
        )
    return " ".join([text, *result.warnings()])
