"""How far one training has got, and the bytes of its checkpoint."""

import io
import json
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.stamps import stamp, stamped_version
from depthwidth.training.dataset import Floats32

Status = Literal["running", "ok", "diverged", "dead"]
_VERSION = 2
_ARRAY_FIELDS = ("parameters", "moments", "kept")


@dataclass
class State:
    """`kept` are the weights that become the result. A finished state holds no others."""

    status: Status = "running"
    step: int = 0
    parameters: list[Floats32] = field(default_factory=list)
    moments: list[NDArray[Any]] = field(default_factory=list)
    kept: list[Floats32] = field(default_factory=list)
    kept_step: int = 0
    curve_steps: list[int] = field(default_factory=list)
    curve_train: list[float] = field(default_factory=list)
    curve_val: list[float] = field(default_factory=list)
    flat_evaluations: int = 0
    # By "train", "val" and "test": the final RMSE, and the MSE on blocks of rows and by target.
    rmse: dict[str, float] = field(default_factory=dict)
    blocks: dict[str, list[float]] = field(default_factory=dict)
    target_mse: dict[str, list[float]] = field(default_factory=dict)
    # With several targets: the same figures after dividing each by its standard deviation.
    standard_rmse: dict[str, float] = field(default_factory=dict)
    standard_blocks: dict[str, list[float]] = field(default_factory=dict)
    standard_curve: dict[str, list[float]] = field(default_factory=dict)
    polish_steps: int = 0
    devices: list[str] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        plain = stamp("checkpoint", _VERSION) | vars(self)
        arrays: dict[str, Any] = {}
        for name in _ARRAY_FIELDS:
            arrays |= {f"{name}_{k}": array for k, array in enumerate(plain[name])}
            plain[name] = len(plain[name])
        stream = io.BytesIO()
        np.savez(stream, state=np.frombuffer(json.dumps(plain).encode(), np.uint8), **arrays)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "State":
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            plain = json.loads(archive["state"].tobytes())
            stamped_version(plain, "checkpoint", _VERSION, "A checkpoint")
            for name in _ARRAY_FIELDS:
                plain[name] = [archive[f"{name}_{k}"] for k in range(plain[name])]
        return cls(**{name: plain[name] for name in plain.keys() - stamp("checkpoint", 1)})
