"""What training gave: a run for each shape and seed, and the runs of each shape together."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from depthwidth.network import Network
from depthwidth.training.sweeps.shapes import Hidden, label, stem

# An exact fit still needs a logarithm.
TINY = 1e-150
ERRORS = ("train_rmse", "val_rmse", "test_rmse")
FIGURES = ("parameters", "seed", "rate", "status", *ERRORS, "kept_step")


@dataclass(frozen=True)
class Curve:
    """RMSE after each number of steps. `train` is measured on the first training rows."""

    steps: Sequence[int]
    train: Sequence[float]
    val: Sequence[float]


@dataclass(frozen=True)
class RateTrial:
    rate: float
    status: str
    val_rmse: float | None


@dataclass(frozen=True)
class Run:
    """One shape and seed, at whichever learning rate did best on the validation rows.

    `status` is "ok", "diverged" or "dead". A diverged run has no errors and no network.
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
        }

    def to_json(self) -> dict[str, Any]:
        return self.summary() | {"curve": asdict(self.curve), "blocks": self.blocks}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Run":
        return cls(
            **{name: data[name] for name in (*FIGURES, "blocks") if name != "seed"},
            seed=int(data["seed"]),
            hidden=tuple(map(int, data["hidden"])),
            trials=tuple(RateTrial(**trial) for trial in data["trials"]),
            curve=Curve(**data["curve"]),
            network=None,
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
    def good(self) -> tuple[Run, ...]:
        return tuple(run for run in self.runs if run.status == "ok")

    @property
    def train_rmse(self) -> float | None:
        return self.mean("train") if self.good else None

    @property
    def val_rmse(self) -> float | None:
        return self.mean("val") if self.good else None

    @property
    def test_rmse(self) -> float | None:
        return self.mean("test") if self.good else None

    def errors(self, rows: str) -> list[float]:
        """Each good seed's RMSE on the "train", "val" or "test" rows."""
        return [max(getattr(run, f"{rows}_rmse"), TINY) for run in self.good]

    def mean(self, rows: str) -> float:
        return statistics.geometric_mean(self.errors(rows))

    def summary(self) -> dict[str, Any]:
        return {
            "hidden": list(self.hidden),
            "depth": self.depth,
            "parameters": self.parameters,
            "seeds": len(self.runs),
            "failed_seeds": len(self.runs) - len(self.good),
            **{name: getattr(self, name) for name in ERRORS},
        }

    def __repr__(self) -> str:
        return f"Shape({self.label}, val_rmse={self.val_rmse}, test_rmse={self.test_rmse})"
