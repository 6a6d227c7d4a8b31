"""What training gave: a run for each shape and seed, and the runs of each shape together."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from depthwidth.network import Network
from depthwidth.training.dataset import PerTarget
from depthwidth.training.sweeps.shapes import Hidden, label, stem

# An exact fit still needs a logarithm.
TINY = 1e-150
ERRORS = ("train_rmse", "val_rmse", "test_rmse")
FIGURES = ("parameters", "seed", "rate", "status", *ERRORS, "kept_step")
_SINCE_VERSION_2 = ("per_target", "standardised", "polish_steps")


@dataclass(frozen=True)
class Curve:
    """RMSE after each number of steps. `train` is measured on the first training rows."""

    steps: Sequence[int]
    train: Sequence[float]
    val: Sequence[float]
    standardised: Mapping[str, Sequence[float]] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class RateTrial:
    rate: float
    status: str
    val_rmse: float | None
    standardised: float | None = field(default=None, compare=False)

    @property
    def error(self) -> float | None:
        """The validation RMSE by which rates are ranked."""
        return self.val_rmse if self.standardised is None else self.standardised


@dataclass(frozen=True)
class Run:
    """One shape and seed, at whichever learning rate did best on the validation rows.

    `status` is "ok", "diverged" or "dead". A diverged run has no errors and no network.
    `val_rmse` pools the targets in their own units, and `per_target` has each one's RMSE and R².
    With several targets, `standardised` has the RMSE by which runs are ranked, for "train", "val"
    and "test": each target's errors are first divided by its standard deviation.
    """

    hidden: Hidden
    seed: int
    rate: float
    status: str
    parameters: int
    train_rmse: float | None
    val_rmse: float | None
    test_rmse: float | None
    kept_step: int
    trials: Sequence[RateTrial] = field(repr=False)
    curve: Curve = field(repr=False)
    blocks: Mapping[str, Sequence[float]] = field(repr=False)
    network: Network | None = field(repr=False, compare=False)
    per_target: PerTarget = field(default_factory=dict, repr=False, compare=False)
    standardised: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)
    standard_blocks: Mapping[str, Sequence[float]] = field(
        default_factory=dict, repr=False, compare=False
    )
    polish_steps: int = field(default=0, repr=False)

    def error(self, rows: str) -> float:
        """The RMSE by which it is ranked, on the "train", "val" or "test" rows."""
        return float(self.standardised.get(rows, getattr(self, f"{rows}_rmse")))

    @property
    def file(self) -> str:
        """Where its network belongs in the sweep's folder."""
        return f"networks/{stem(self.hidden)}-seed{self.seed}.onnx"

    def summary(self) -> dict[str, Any]:
        return {
            "hidden": list(self.hidden),
            "depth": len(self.hidden) + 1,
            **{name: getattr(self, name) for name in FIGURES},
            "network": None if self.status == "diverged" else self.file,
            "trials": [asdict(trial) for trial in self.trials],
            **{name: getattr(self, name) for name in _SINCE_VERSION_2},
        }

    def to_json(self) -> dict[str, Any]:
        blocks = {"blocks": self.blocks, "standard_blocks": self.standard_blocks}
        return self.summary() | {"curve": asdict(self.curve), **blocks}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Run":
        return cls(
            **{name: data[name] for name in (*FIGURES, "blocks") if name != "seed"},
            seed=int(data["seed"]),
            hidden=tuple(map(int, data["hidden"])),
            trials=tuple(RateTrial(**trial) for trial in data["trials"]),
            curve=Curve(**data["curve"]),
            network=None,
            **{name: data[name] for name in (*_SINCE_VERSION_2, "standard_blocks") if name in data},
        )


@dataclass(frozen=True)
class Shape:
    """The runs of one shape. Its errors are geometric means over the seeds that trained well."""

    runs: tuple[Run, ...]

    @property
    def hidden(self) -> Hidden:
        return self.runs[0].hidden

    @property
    def label(self) -> str:
        return label(self.hidden)

    @property
    def depth(self) -> int:
        return len(self.hidden) + 1

    @property
    def parameters(self) -> int:
        return self.runs[0].parameters

    @property
    def neurons(self) -> int:
        return sum(self.hidden)

    @property
    def per_target(self) -> PerTarget:
        """Each target's RMSE, with the R² that goes with it."""
        figures: PerTarget = {}
        for name, first in self.good[0].per_target.items() if self.good else ():
            figures[name] = {}
            for key in first:
                values = [run.per_target[name][key] for run in self.good]
                if key.endswith("rmse"):
                    figures[name][key] = _geometric_mean(values)
                else:
                    left = None if None in values else _geometric_mean(1 - r2 for r2 in values)
                    figures[name][key] = None if left is None else 1 - left
        return figures

    @property
    def good(self) -> tuple[Run, ...]:
        return tuple(run for run in self.runs if run.status == "ok")

    @property
    def train_rmse(self) -> float | None:
        return _geometric_mean(run.train_rmse for run in self.good)

    @property
    def val_rmse(self) -> float | None:
        return _geometric_mean(run.val_rmse for run in self.good)

    @property
    def test_rmse(self) -> float | None:
        return _geometric_mean(run.test_rmse for run in self.good)

    def errors(self, rows: str) -> list[float]:
        """Each good seed's RMSE on the "train", "val" or "test" rows, as shapes are ranked."""
        return [max(run.error(rows), TINY) for run in self.good]

    def mean(self, rows: str) -> float:
        return statistics.geometric_mean(self.errors(rows))

    def summary(self) -> dict[str, Any]:
        return {
            "hidden": list(self.hidden),
            "depth": self.depth,
            "parameters": self.parameters,
            "neurons": self.neurons,
            "seeds": len(self.runs),
            "failed_seeds": len(self.runs) - len(self.good),
            **{name: getattr(self, name) for name in ERRORS},
            "per_target": self.per_target,
            "standardised": {
                rows: self.mean(rows) for run in self.good[:1] for rows in run.standardised
            },
        }

    def __repr__(self) -> str:
        return f"Shape({self.label}, val_rmse={self.val_rmse}, test_rmse={self.test_rmse})"


def best_of(shapes: Iterable[Shape]) -> Shape:
    """The shape with the least validation error."""
    return min(shapes, key=lambda shape: (shape.mean("val"), shape.parameters))


def _geometric_mean(values: Iterable[float | None]) -> float | None:
    known = [max(value, TINY) for value in values if value is not None]
    return statistics.geometric_mean(known) if known else None
