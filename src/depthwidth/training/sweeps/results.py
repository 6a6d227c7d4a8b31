"""A finished sweep, and its form in results.json."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depthwidth.core.errors import InputError
from depthwidth.network import Network
from depthwidth.training.sweeps.analysis import Answer, answer, readable
from depthwidth.training.sweeps.runs import Run, Shape
from depthwidth.training.sweeps.shapes import Hidden

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class SweepResult:
    """Every run of a sweep, and what they show. Errors are estimates, in the target's units.

    `baseline_rmse` is the validation error of always answering with the training mean.
    `study` is all that the runs share: the target, the rows and the recipe.
    """

    title: str
    runs: tuple[Run, ...]
    baseline_rmse: float
    study: Mapping[str, Any]
    environment: Mapping[str, str]
    folder: Path | None = None

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        grouped: dict[Hidden, list[Run]] = {}
        for run in self.runs:
            grouped.setdefault(run.hidden, []).append(run)
        return tuple(Shape(tuple(runs)) for runs in grouped.values())

    @cached_property
    def answer(self) -> Answer:
        return answer(self.shapes)

    @property
    def network(self) -> Network | None:
        """The best shape's network with the least validation error."""
        if self.answer.best is None:
            return None
        return min(self.answer.best.good, key=lambda run: run.val_rmse or 0).network

    def shape(self, hidden: Sequence[int]) -> Shape:
        for shape in self.shapes:
            if shape.hidden == tuple(hidden):
                return shape
        known = "; ".join(shape.label for shape in self.shapes)
        raise InputError(f"This sweep has no shape {list(hidden)}. It has {known}.")

    def warnings(self) -> list[str]:
        """What a reader should know before trusting the answer."""
        trials = [trial for run in self.runs for trial in run.trials]
        failed = Counter(trial.status for trial in trials)
        notes = [
            f"{failed[status]} of the {len(trials)} trainings {words}."
            for status, words in (("diverged", "diverged"), ("dead", "went dead"))
            if failed[status]
        ]
        best = self.answer.best
        if best and best.mean("val") > 0.95 * self.baseline_rmse > 0:
            notes.append("No shape did much better than a constant. Check the target and rates.")
        for shape in self.shapes:
            if shape in (best, self.answer.depth.shallow, self.answer.depth.deep):
                notes += _rate_at_an_end(shape)
        return notes

    def table(self) -> tuple[list[str], list[list[object]]]:
        """A header, and a row for each shape."""
        header = ["Hidden", "Depth", "Parameters", "Train", "Validation", "Test", "Seeds"]
        return header, [
            [s.label, s.depth, s.parameters, s.train_rmse, s.val_rmse, s.test_rmse, _seeds(s)]
            for s in self.shapes
        ]

    def summary(self) -> dict[str, Any]:
        return {
            "title": self.title,
            **self.answer.summary(),
            "baseline_rmse": self.baseline_rmse,
            "warnings": self.warnings(),
            "shapes": [shape.summary() for shape in self.shapes],
            "runs": [run.summary() for run in self.runs],
        }

    def to_json(self) -> dict[str, Any]:
        """The summary with all that is needed to draw and analyse the sweep again."""
        runs = [run.to_json() for run in self.runs]
        return self.summary() | {"runs": runs, "study": self.study, "environment": self.environment}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "SweepResult":
        """The result without its networks, which are files of their own."""
        runs = tuple(map(Run.from_json, data["runs"]))
        return cls(data["title"], runs, data["baseline_rmse"], data["study"], data["environment"])

    def plot_curves(self, ax: "Axes | None" = None, rows: str = "val") -> "Axes":
        """RMSE on the "val" or "train" rows against steps, with a band over the seeds."""
        from depthwidth.training.sweeps.page import plot_curves

        return plot_curves(self, ax, rows)

    def plot_parameters(self, ax: "Axes | None" = None) -> "Axes":
        """Validation RMSE against the number of parameters, for each depth."""
        from depthwidth.training.sweeps.page import plot_parameters

        return plot_parameters(self, ax)

    def plot_heat_map(self, ax: "Axes | None" = None) -> "Axes":
        """Validation RMSE by depth and width."""
        from depthwidth.training.sweeps.page import plot_heat_map

        return plot_heat_map(self, ax)

    def to_html(self) -> str:
        """The report, as one self-contained page."""
        from depthwidth.training.sweeps.page import page

        return page(self)

    def _repr_html_(self) -> str:
        from depthwidth.training.sweeps.page import fragment

        return fragment(self)

    def __str__(self) -> str:
        header, rows = self.table()
        cells = [header, *([_cell(value) for value in row] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        title = "".join(c if c.isprintable() else repr(c)[1:-1] for c in self.title)
        lines = [f"Estimated RMSE for {title}", ""]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        lines += [f"A constant has validation RMSE {readable(self.baseline_rmse)}.", ""]
        for heading, text in self.answer.findings():
            lines += [heading, textwrap.indent(textwrap.fill(text, 94), "  ")]
        lines += self.warnings()
        if self.folder is not None:
            lines.append(f"Report: {self.folder / 'report.html'}")
        return "\n".join(lines)

    __repr__ = __str__


def _rate_at_an_end(shape: Shape) -> list[str]:
    """A note if every seed was still gaining at the lowest or the highest rate."""
    for end, beside, word in ((0, 1, "lower"), (-1, -2, "higher")):
        if all(
            len(run.trials) > 1
            and run.rate == run.trials[end].rate
            and run.trials[beside].status == "ok"
            and (run.val_rmse or 0) < 0.9 * (run.trials[beside].val_rmse or 0)
            for run in shape.good
        ):
            return [f"{shape.label} may do better at a rate {word} than {shape.good[0].rate:g}."]
    return []


def _seeds(shape: Shape) -> str:
    counts = Counter(run.status for run in shape.runs)
    return ", ".join(f"{counts[s]} {s}" for s in ("ok", "diverged", "dead") if counts[s])


def _cell(value: object) -> str:
    if isinstance(value, float):
        return readable(value)
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
