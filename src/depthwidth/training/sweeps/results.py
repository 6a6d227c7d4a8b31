"""A finished sweep, and its form in results.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depthwidth.core.errors import InputError
from depthwidth.network import Network
from depthwidth.training.dataset import PerTarget
from depthwidth.training.sweeps import wording
from depthwidth.training.sweeps.analysis import Answer, answer
from depthwidth.training.sweeps.column_facts import ColumnFacts
from depthwidth.training.sweeps.goal import Choice, Goal
from depthwidth.training.sweeps.runs import Run, Shape
from depthwidth.training.sweeps.shapes import Hidden

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RECOMMENDED_FILE = "recommended.onnx"


@dataclass(frozen=True, repr=False)
class SweepResult:
    """Every run of a sweep, and what they show. Errors are estimates, in the targets' units.

    `baseline_rmse` is the validation error of always answering with the training mean, and
    `baselines` are each target's errors for "linear" and "boosted_trees". `noise` estimates the
    RMSE that no model can beat. `study` is all that the runs share: the rows and the recipe.
    """

    title: str
    runs: tuple[Run, ...]
    baseline_rmse: float
    study: Mapping[str, Any]
    environment: Mapping[str, str]
    folder: Path | None = None
    budgets: Sequence[int] = ()
    goal: Goal | None = None
    columns: ColumnFacts = field(default_factory=ColumnFacts)
    cautions: Sequence[str] = ()
    baselines: Mapping[str, PerTarget] = field(default_factory=dict)
    noise: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        grouped: dict[Hidden, list[Run]] = {}
        for run in self.runs:
            grouped.setdefault(run.hidden, []).append(run)
        return tuple(Shape(tuple(runs)) for runs in grouped.values())

    @cached_property
    def targets(self) -> list[str]:
        """The names under which runs have errors of their own."""
        return next((list(run.per_target) for run in self.runs if run.per_target), [])

    @cached_property
    def standardised(self) -> bool:
        """Whether shapes are ranked on standardised errors, as they are with several targets."""
        return any(run.standardised for run in self.runs)

    @cached_property
    def answer(self) -> Answer:
        return answer(self.shapes, self.budgets)

    @cached_property
    def choice(self) -> Choice | None:
        """With a goal: the smallest shape that meets it, or else the one that came closest."""
        if self.goal is None:
            return None
        seeds = max(len(shape.runs) for shape in self.shapes)
        return self.goal.choice([shape for shape in self.shapes if len(shape.runs) == seeds])

    @property
    def recommended(self) -> Choice | None:
        return self.choice if self.choice and self.choice.met else None

    @property
    def recommended_file(self) -> str | None:
        return RECOMMENDED_FILE if self.recommended else None

    @property
    def best_run(self) -> Run | None:
        """The run that the goal chose, or else the best shape's, by validation error."""
        if self.choice:
            return self.choice.run
        best = self.answer.best
        return min(best.good, key=lambda run: run.error("val")) if best else None

    @property
    def network(self) -> Network | None:
        """The network of `best_run`, from raw inputs to the targets' units."""
        return self.best_run.network if self.best_run else None

    def shape(self, hidden: Sequence[int]) -> Shape:
        for shape in self.shapes:
            if shape.hidden == tuple(hidden):
                return shape
        known = "; ".join(shape.label for shape in self.shapes)
        raise InputError(f"This sweep has no shape {list(hidden)}. It has {known}.")

    def warnings(self) -> list[str]:
        """What a reader should know before trusting the answer."""
        return list(wording.warnings(self))

    def table(self) -> tuple[list[str], list[list[object]]]:
        """A header, and a row for each shape."""
        return wording.shape_rows(self)

    def summary(self) -> dict[str, Any]:
        chosen = self.choice and self.choice.summary(self.recommended_file)
        return {
            "title": self.title,
            **self.answer.summary(),
            "goal": self.goal and asdict(self.goal),
            "recommended": chosen if self.recommended else None,
            "closest": None if self.recommended else chosen,
            "baseline_rmse": self.baseline_rmse,
            "baselines": self.baselines,
            "noise": self.noise,
            "columns": asdict(self.columns),
            "notes": self.columns.notes(),
            "warnings": self.warnings(),
            "shapes": [shape.summary() for shape in self.shapes],
            "runs": [run.summary() for run in self.runs],
        }

    def to_json(self) -> dict[str, Any]:
        """The summary with all that is needed to draw and analyse the sweep again."""
        kept = {
            name: getattr(self, name) for name in ("study", "environment", "budgets", "cautions")
        }
        return self.summary() | kept | {"runs": [run.to_json() for run in self.runs]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "SweepResult":
        """The result without its networks, which are files of their own."""
        runs = tuple(map(Run.from_json, data["runs"]))
        return cls(
            *(data["title"], runs, data["baseline_rmse"], data["study"], data["environment"]),
            goal=Goal(**data["goal"]) if data.get("goal") else None,
            columns=ColumnFacts(**data.get("columns", {})),
            **{
                name: data[name]
                for name in data.keys() & {"budgets", "cautions", "baselines", "noise"}
            },
        )

    def plot_curves(self, ax: "Axes | None" = None, rows: str = "val") -> "Axes":
        """RMSE on the "val" or "train" rows against steps, with a band over the seeds."""
        from depthwidth.training.sweeps.plots import plot_curves

        return plot_curves(self, ax, rows)

    def plot_parameters(self, ax: "Axes | None" = None, target: str | None = None) -> "Axes":
        """Validation RMSE against size, with a line for each depth: of all targets, or of one."""
        from depthwidth.training.sweeps.plots import plot_sizes

        return plot_sizes(self, ax, target)

    def plot_heat_map(self, ax: "Axes | None" = None) -> "Axes":
        """Validation RMSE by depth and width, or by depth and budget."""
        from depthwidth.training.sweeps.plots import plot_heat_map

        return plot_heat_map(self, ax)

    def to_html(self) -> str:
        """The report, as one self-contained page."""
        from depthwidth.training.sweeps.page import page

        return page(self)

    def _repr_html_(self) -> str:
        from depthwidth.training.sweeps.page import fragment

        return fragment(self)

    def __str__(self) -> str:
        return wording.text(self)

    __repr__ = __str__
