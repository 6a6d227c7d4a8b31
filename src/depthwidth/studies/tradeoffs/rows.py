"""One row of the trade-off: an accuracy and a depth, with what is built and what is impossible."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Network


@dataclass(frozen=True)
class Trained:
    """What gradient descent reached at a built network's layer sizes.

    `errors` are estimates of the largest error: the worst point that a search found, for each seed
    that did not diverge, from the best seed on. `rmse` and `network` are the best seed's.
    """

    errors: tuple[float, ...]
    rmse: float | None
    seeds: int
    network: Network | None = field(repr=False, compare=False)

    @property
    def error(self) -> float | None:
        return min(self.errors, default=None)


@dataclass(frozen=True)
class DepthResult:
    """One row: `network` has the fewest neurons that we can build within `depth`.

    Its `tolerance` is proven to need `min_pieces` linear pieces along some line. No network within
    that depth is under `min_width` or `min_neurons`. `narrower` is set if one narrower than
    `network` was found. After training, `error_floor` is the proven least error of any weights at
    the layer sizes of `network`.
    """

    level: float
    """The value of `eps` or `rtol` by which the trade-off orders its accuracies."""
    tolerance: Tolerance
    depth: int
    min_pieces: int
    min_width: int
    min_neurons: int
    network: Network | None
    narrower: Network | None = None
    error_floor: float | None = None
    trained: Trained | None = None
    fitted: Network | None = None
    """The fewest neurons that `fit` proved within the depth, if it was asked."""

    @property
    def eps(self) -> float | list[float] | None:
        return self.tolerance.summary()["eps"]

    @property
    def rtol(self) -> float | list[float] | None:
        return self.tolerance.summary()["rtol"]

    @property
    def width(self) -> int | None:
        return None if self.network is None else self.network.width

    @property
    def neurons(self) -> int | None:
        return None if self.network is None else self.network.neurons

    @property
    def bound(self) -> float | None:
        return None if self.network is None else self.network.bound

    @property
    def narrowest(self) -> Network | None:
        return self.narrower or self.network

    @property
    def ratio(self) -> float | None:
        """The least width that was built over the floor. The true least width is between them."""
        return self.narrowest.width / self.min_width if self.narrowest and self.min_width else None

    def summary(self, files: dict[Network, str]) -> dict[str, Any]:
        """The row as JSON. `files` names the networks that were saved."""
        return {
            **self.tolerance.summary(),
            "depth": self.depth,
            "min_width": self.min_width,
            "min_neurons": self.min_neurons,
            "min_pieces": self.min_pieces,
            **_built(self.network, files),
            "narrower": self.narrower and _built(self.narrower, files),
            "ratio": self.ratio,
            "error_floor": self.error_floor,
            "trained": self.trained and _trained(self.trained, files),
            "fitted": self.fitted and _built(self.fitted, files),
        }


def file_names(rows: Iterable[DepthResult], varied: str | None) -> dict[Network, str]:
    """A file name for each network, after the first row that has it."""
    names: dict[Network, str] = {}
    for row in rows:
        stem = f"{varied}-{row.level!r}-depth-{row.depth}" if varied else f"depth-{row.depth}"
        trained = row.trained.network if row.trained else None
        kinds = {"": row.network, "-narrow": row.narrower, "-trained": trained, "-fit": row.fitted}
        for kind, network in kinds.items():
            if network is not None:
                names.setdefault(network, f"{stem}{kind}.onnx")
    return names


def relative_bound(network: Network) -> float:
    """The largest share of |f| in the claim of any output."""
    outputs = network.certificate.get("outputs", ()) if network.certificate else ()
    return max((one["relative_bound"] for one in outputs), default=0.0)


def _built(network: Network | None, files: dict[Network, str]) -> dict[str, Any]:
    return {
        "width": network and network.width,
        "neurons": network and network.neurons,
        "bound": network and network.bound,
        "relative_bound": network and relative_bound(network),
        "built_depth": network and network.depth,
        "hidden": network and list(network.hidden),
        "parameters": network and network.parameters,
        "file": network and files.get(network),
    }


def _trained(trained: Trained, files: dict[Network, str]) -> dict[str, Any]:
    return {
        "error": trained.error,
        "errors": list(trained.errors),
        "rmse": trained.rmse,
        "seeds": trained.seeds,
        "file": trained.network and files.get(trained.network),
    }
