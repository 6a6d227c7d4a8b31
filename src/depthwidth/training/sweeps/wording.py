"""A sweep's findings, warnings and tables in words, for both the terminal and the page."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from depthwidth.core.arguments import option
from depthwidth.core.page import Table
from depthwidth.core.printing import abridged, counted
from depthwidth.training.sweeps.goal import Choice
from depthwidth.training.sweeps.intervals import readable
from depthwidth.training.sweeps.runs import Shape

if TYPE_CHECKING:
    from depthwidth.training.sweeps.results import SweepResult

BASELINES = {"linear": "Line", "boosted_trees": "Boosted trees"}
_TARGETS_IN_A_TABLE = 4


def findings(result: SweepResult) -> list[tuple[str, str]]:
    """The answer, as headings with their sentences. The last is the verdict on depth."""
    found = result.answer.findings()
    if result.answer.best is None:
        return found
    best, smallest, depth = found
    # A search tries few shapes, so the best and the smallest of them say little.
    chosen = [_goal_finding(result, result.choice)] if result.choice else [best, smallest]
    return [*chosen, *_baseline_finding(result), depth]


def warnings(result: SweepResult) -> Iterator[str]:
    yield from result.cautions
    trials = [trial for run in result.runs for trial in run.trials]
    failed = Counter(trial.status for trial in trials)
    for status, words in (("diverged", "diverged"), ("dead", "went dead")):
        if failed[status]:
            yield f"{failed[status]} of the {len(trials)} trainings {words}."
    best, effect = result.answer.best, result.answer.depth
    if best and not result.standardised and best.mean("val") > 0.95 * result.baseline_rmse > 0:
        yield "No shape did much better than a constant. Check the target and rates."
    elif best and result.standardised:
        own = best.per_target.items()
        if lost := [name for name, f in own if f["val_r2"] is not None and f["val_r2"] < 0.1]:
            yield f"The best shape did little better than a constant on {abridged(lost)}."
    for shape in result.shapes:
        if any(shape is other for other in (best, effect.shallow, effect.deep)):
            yield from _rate_at_an_end(shape)
    if result.goal and result.recommended:
        errors = result.recommended.run.per_target
        for name, goal in result.goal.rmse.items():
            if (error := errors[name]["test_rmse"]) > goal:
                yield (
                    f"The recommended network misses the goal for {name} on the test rows, with "
                    f"{_amount(result, name, error)}. For more room, lower the goal."
                )


def shape_rows(result: SweepResult) -> tuple[list[str], list[list[object]]]:
    header = ["Hidden", "Depth", "Parameters", "Train", "Validation", "Test", "Seeds"]
    rows: list[list[object]] = []
    for shape in result.shapes:
        errors = (shape.mean(part) if shape.good else None for part in ("train", "val", "test"))
        counts = Counter(run.status for run in shape.runs)
        seeds = ", ".join(f"{counts[s]} {s}" for s in ("ok", "diverged", "dead") if counts[s])
        rows.append([shape.label, shape.depth, shape.parameters, *errors, seeds])
    return header, rows


def _scale_note(result: SweepResult) -> str:
    if result.standardised:
        return (
            "Each target's errors are divided by its standard deviation, so a constant has about 1."
        )
    return f"A constant has validation RMSE {readable(result.baseline_rmse)}."


def shape_table(result: SweepResult) -> Table:
    scale = "" if result.standardised else " in the target's units"
    caption = f"Estimated RMSE{scale}: geometric means over the seeds that trained well."
    return Table(f"{caption} {_scale_note(result)}", *result.table())


def run_table(result: SweepResult) -> Table:
    return Table(
        "Each run at the learning rate that did best on the validation rows. Step is when its "
        "weights were kept.",
        ["Hidden", "Seed", "Status", "Rate", "Step", "Train", "Validation", "Test"],
        [
            [
                *(shape.label, str(run.seed), run.status, run.rate, run.kept_step),
                *(run.val_rmse and run.error(rows) for rows in ("train", "val", "test")),
            ]
            for shape in result.shapes
            for run in shape.runs
        ],
    )


def target_tables(result: SweepResult) -> list[Table]:
    """Each target's test errors for every shape, for the simpler models, and its noise."""
    models = [(shape.label, shape.per_target) for shape in result.shapes if shape.good]
    models += [
        (label, result.baselines[key])
        for key, label in BASELINES.items()
        if key in result.baselines
    ]
    tables = []
    for start in range(0, len(result.targets), _TARGETS_IN_A_TABLE):
        names = result.targets[start : start + _TARGETS_IN_A_TABLE]
        header = ["Model", *(text for name in names for text in (with_unit(result, name), "R²"))]
        rows = [[label, *_own_cells(figures, names)] for label, figures in models]
        if result.noise:
            rows.append(
                ["Noise, roughly", *(x for name in names for x in (result.noise[name], ""))]
            )
        tables.append(Table("Estimated test RMSE of each target, in its own units.", header, rows))
    return tables


def depth_table(result: SweepResult) -> list[Table]:
    header = ["Budget", "Shapes", "Parameters", "Deeper over shallowest", "Verdict"]
    rows = [
        [
            match.budget,
            " | ".join(shape.label for shape in match.shapes),
            " | ".join(f"{shape.parameters:,}" for shape in match.shapes),
            match.effect.ratio and str(match.effect.ratio),
            match.verdict,
        ]
        for match in result.answer.depth_comparison
    ]
    return [Table("Depths at equal size, by their test errors.", header, rows)] if rows else []


def with_unit(result: SweepResult, name: str) -> str:
    unit = result.columns.units.get(name)
    return f"{name} ({unit})" if unit else name


def text(result: SweepResult) -> str:
    """What the command prints."""
    lines = [f"Estimated RMSE for {result.title}", *result.columns.notes(), ""]
    lines += [*_aligned(*shape_rows(result)), _scale_note(result), ""]
    for table in target_tables(result):
        lines += [table.caption, *_aligned(table.header, table.rows), ""]
    for heading, sentences in findings(result):
        lines += [
            heading,
            *textwrap.wrap(sentences, 96, initial_indent="  ", subsequent_indent="  "),
        ]
    lines += [f"Take care: {warning}" for warning in warnings(result)]
    if result.folder is not None:
        if result.recommended_file:
            lines.append(f"Network: {result.folder / result.recommended_file}")
        lines.append(f"Report: {result.folder / 'report.html'}")
    # A column's name must not be able to drive the terminal.
    return "\n".join(
        "".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in lines
    )


def _goal_finding(result: SweepResult, choice: Choice) -> tuple[str, str]:
    assert result.goal
    shape, errors = choice.shape, choice.run.per_target
    size = f"{counted(shape.neurons, 'neuron')} and {shape.parameters:,} parameters."
    if choice.met:
        reached = "; ".join(
            f"{name} {_amount(result, name, errors[name]['test_rmse'])} against {goal:g}"
            for name, goal in result.goal.rmse.items()
        )
        return f"Recommended: {shape.label}", (
            f"{size} Of the {len(result.shapes)} shapes tried, it has the fewest "
            f"{result.goal.size_by} that meet the goal on the validation rows, with at least half "
            f"of its seeds. Its best seed has the estimated test RMSE: {reached}."
        )
    typical = shape.per_target
    reached = "; ".join(
        f"{name} {_amount(result, name, typical[name]['val_rmse'])} against {goal:g}"
        for name, goal in result.goal.rmse.items()
    )
    noisy = [name for name, goal in result.goal.rmse.items() if result.noise.get(name, 0) > goal]
    is_polished = any(run.polish_steps for run in result.runs)
    polish = "" if is_polished else f", {option('polish', True)}"
    cure = f"Try more {option('steps')}{polish} or more rows, or loosen the goal."
    if noisy:
        cure = f"The goal for {abridged(noisy)} may be below the noise. {cure}"
    return f"No shape met the goal. Closest: {shape.label}", (
        f"{size} Its estimated validation RMSE: {reached}. {cure}"
    )


def _baseline_finding(result: SweepResult) -> list[tuple[str, str]]:
    """Whether the network is clearly ahead of the simpler models, target by target."""
    if not (result.baselines and result.best_run):
        return []
    sentences, ahead = [], []
    for name, figures in result.best_run.per_target.items():
        rivals = {key: errors[name]["test_rmse"] for key, errors in result.baselines.items()}
        if figures["test_rmse"] < 0.95 * min(rivals.values()):
            ahead.append(name)
        noise = (
            f", and the noise is roughly {readable(result.noise[name], 2)}" if result.noise else ""
        )
        sentences.append(
            f"For {name} it has {_amount(result, name, figures['test_rmse'])}, a line "
            f"{readable(rivals['linear'], 3)} and boosted trees "
            f"{readable(rivals['boosted_trees'], 3)}{noise}."
        )
    if len(ahead) == len(sentences):
        heading = "The network beats a line and boosted trees"
    elif ahead:
        heading = f"The network beats a line and boosted trees only on {abridged(ahead)}"
    else:
        heading = "A simpler model does as well as the network, or better"
    return [(heading, " ".join(["By test RMSE.", *sentences[: 2 * _TARGETS_IN_A_TABLE]]))]


def _amount(result: SweepResult, name: str, value: float) -> str:
    return f"{readable(value, 3)} {result.columns.units.get(name, '')}".strip()


def _own_cells(figures: Mapping[str, Mapping[str, Any]], names: Sequence[str]) -> Iterator[object]:
    for name in names:
        explained = figures[name]["test_r2"]
        yield figures[name]["test_rmse"]
        # Good fits differ only in the late digits.
        yield None if explained is None else f"{explained:.{6 if explained > 0.999 else 4}f}"


def _rate_at_an_end(shape: Shape) -> list[str]:
    """A note if every seed was still gaining at the lowest or the highest rate."""
    for end, beside, word in ((0, 1, "lower"), (-1, -2, "higher")):
        if all(
            len(run.trials) > 1
            and run.rate == run.trials[end].rate
            and run.trials[beside].status == "ok"
            and (run.trials[end].error or 0) < 0.9 * (run.trials[beside].error or 0)
            for run in shape.good
        ):
            return [f"{shape.label} may do better at a rate {word} than {shape.good[0].rate:g}."]
    return []


def _aligned(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [header, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return readable(value)
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
