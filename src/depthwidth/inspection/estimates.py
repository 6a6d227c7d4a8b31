"""Where regions cannot be listed: a sampled MSE, and the worst point that a search finds."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import rounded_down
from depthwidth.inspection.scope import Scope
from depthwidth.inspection.witness import PointProver, Witness, clipped
from depthwidth.network import FloatArray, Layer, Network
from depthwidth.target import Target

SAMPLES = 100_000
MAX_INPUTS = 10_000
_BATCH = 2_000
_STARTS, _TRIES, _STEPS = 16, 32, 60
_NORMAL_975 = 1.96


@dataclass(frozen=True)
class EstimatedError:
    """No upper bound is known. `worst.error` is a proven lower bound, but for threshold neurons."""

    mse: float
    mse_interval: tuple[float, float]
    """95% confidence, by the normal approximation."""
    worst: Witness
    worst_is_proven: bool

    @property
    def sup_lower(self) -> float | None:
        return self.worst.error if self.worst_is_proven else None

    def summary(self) -> dict[str, Any]:
        return {
            "error_kind": "estimated",
            "sup_error": None,
            "sup_error_lower": self.sup_lower,
            "mse": None,
            "mse_estimate": self.mse,
            "mse_interval": list(self.mse_interval),
            "samples": SAMPLES,
            **self.worst.summary(),
        }

    def described(self) -> tuple[str, str]:
        """The sup error and the MSE, in words."""
        worst = (
            f"at least {rounded_down(self.worst.error, 5)} (proven at the worst point found"
            if self.worst_is_proven
            else f"{self.worst.error:.5g} (estimated: the worst point found"
        )
        low, high = self.mse_interval
        return (
            f"{worst}; there may be worse)",
            f"{self.mse:.4g} (estimated from {SAMPLES:,} points; "
            f"95% interval {low:.4g} to {high:.4g})",
        )


def in_float64(network: Network) -> Network:
    layers = (Layer(a.weights.astype(float), a.bias.astype(float)) for a in network.layers)
    return replace(network, layers=tuple(layers))


def estimate_error(network: Network, target: Target, scope: Scope, seed: int) -> EstimatedError:
    """The sampled MSE and the worst point found. The formula must be defined on the scope."""
    if network.inputs > MAX_INPUTS:
        raise InputError(
            f"Estimates take at most {MAX_INPUTS:,} inputs, and the network has "
            f"{network.inputs:,}. Choose a line or a plane with {option('through')}."
        )
    # Made first, so that a network past its limit is refused at once.
    is_provable = network.activation != "threshold" or not network.hidden
    prover = PointProver(network, target.formula) if is_provable else None
    where, precise, rng = scope.slice, in_float64(network), np.random.default_rng(seed)
    lows, highs = np.array(scope.inner if where else scope.hull.inner, dtype=float).T

    def coordinates_at(shares: FloatArray) -> FloatArray:
        return np.asarray(np.clip(lows * (1 - shares) + highs * shares, lows, highs))

    def errors_at(shares: FloatArray) -> FloatArray:
        points = where.points(coordinates_at(shares)) if where else coordinates_at(shares)
        # A formula that was proven to be defined is NaN only where rounding leaves its domain.
        values = target(points)
        return np.where(np.isnan(values), 0, np.abs(precise(points) - values))

    with np.errstate(all="ignore"):
        squares, starts = [], []
        for _ in range(SAMPLES // _BATCH):
            shares = rng.random((_BATCH, len(lows)))
            errors = errors_at(shares)
            squares.append(np.mean(errors**2, axis=1))
            starts.append(shares[errors.max(axis=1).argmax()])
        corners = rng.integers(2, size=(_BATCH, len(lows))).astype(float)
        best = climb(errors_at, np.vstack([starts, corners]), rng, _STEPS)
        mse = float(np.mean(squares))
        spread = _NORMAL_975 * mse * float(np.std(np.divide(squares, mse or 1))) / SAMPLES**0.5
        errors = errors_at(best[None])[0]
    if not math.isfinite(mse + spread + errors.max()):
        raise InputError(
            "The squared error passes the range of float64. Use a smaller box, or rescale."
        )

    found = coordinates_at(best)
    if prover:
        inside = clipped(found, scope.inner if where else scope.hull.inner)
        worst = (prover(where.point(inside), inside) if where else prover(inside)).worst()
    else:
        point = where.points(found) if where else found
        worst = Witness(
            tuple(point.tolist()), tuple(found.tolist()), int(errors.argmax()), float(errors.max())
        )
    interval = (max(mse - spread, 0.0), mse + spread)
    return EstimatedError(mse, interval, worst, is_provable)


def climb(
    errors_at: Callable[[Any], FloatArray],
    starts: FloatArray,
    rng: np.random.Generator,
    rounds: int,
) -> FloatArray:
    """The worst point in the unit cube that random uphill steps from the best starts reach."""
    places = starts[np.argsort(errors_at(starts).max(axis=1))[-_STARTS:]]
    count, dimension = places.shape
    for _ in range(rounds):
        # Steps of every length, in few or many inputs, so that nothing needs tuning.
        lengths = 10 ** rng.uniform(-5, 0, (count, _TRIES, 1))
        moved = rng.random((count, _TRIES, dimension)) <= dimension ** -rng.random(lengths.shape)
        steps = lengths * moved * rng.normal(size=moved.shape)
        steps[:, 0] = 0
        tries = np.clip(places[:, None] + steps, 0, 1)
        heights = errors_at(tries.reshape(-1, dimension)).max(axis=1).reshape(count, _TRIES)
        places = tries[np.arange(count), heights.argmax(axis=1)]
    best: FloatArray = places[heights.max(axis=1).argmax()]
    return best
