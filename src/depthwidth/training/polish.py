"""Second-order training, which finishes what gradient descent began: Levenberg–Marquardt steps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.sparse.linalg import LinearOperator, cg

from depthwidth.network import FloatArray, Network
from depthwidth.training.weights import Units, Weights, spread_of

# Past this many weights, steps come from conjugate gradients, and no matrix of them is formed.
MAX_DENSE = 1_500
_ROWS_PER_WEIGHT, _LEAST_ROWS, _MOST_VALUES = 4, 1_000, 1 << 23
_GRADIENT_ITERATIONS = 30
_TRIES = 8
_FIRST_DAMPING, _LEAST_DAMPING = 1e-4, 1e-13

Solver = Callable[[FloatArray, float], FloatArray]


@dataclass(frozen=True)
class Samples:
    """Points with their wanted outputs, one column each. An error is multiplied by `emphasis`."""

    points: FloatArray
    values: FloatArray
    emphasis: FloatArray

    def __len__(self) -> int:
        return int(self.points.shape[1])

    def __getitem__(self, chosen: slice | np.ndarray) -> "Samples":
        return Samples(self.points[:, chosen], self.values[:, chosen], self.emphasis[:, chosen])

    def __add__(self, other: "Samples") -> "Samples":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Samples(*map(np.hstack, pairs))

    def errors(self, weights: Weights) -> FloatArray:
        return (weights(self.points) - self.values) * self.emphasis


def polished(
    network: Network,
    points: FloatArray,
    values: FloatArray,
    *,
    steps: int = 100,
    scale: FloatArray | None = None,
) -> Iterator[Network]:
    """The network after each of at most `steps` steps, each with a lower mean squared error.

    `points` and `values` have a row for each point, in the network's own units. Each output's
    error is divided by its `scale`: by default, the standard deviation of its values. The steps
    stop early where none helps. The activation is relu, tanh or sigmoid.
    """
    points, values = np.asarray(points, float), np.asarray(values, float)
    units = Units(points.mean(axis=0), spread_of(points), values.mean(axis=0), spread_of(values))
    emphasis = np.ones(network.outputs) if scale is None else units.spread / scale
    wanted = units.values(values)
    samples = Samples(
        units.columns(points), wanted, np.broadcast_to(emphasis[:, None], wanted.shape)
    )
    polisher = Polisher(units.weights_of(network))
    for weights in polisher.steps(samples, 2, steps):
        yield replace(network, layers=units.layers_of(weights, network.dtype), certificate=None)


class Polisher:
    """Lowers a p-norm of the errors. Its damping carries over when the samples or p change."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._damping = _FIRST_DAMPING

    def run(self, samples: Samples, power: int, count: int) -> Weights:
        """The weights after the last of `steps`."""
        for _ in self.steps(samples, power, count):
            pass
        return self.weights

    def steps(self, samples: Samples, power: int, count: int) -> Iterator[Weights]:
        """The weights after each step. A power of 2 is least squares, and 64 is near minimax."""
        errors = samples.errors(self.weights)
        loss = p_norm(errors, power)
        for _ in range(count if 0 < loss < np.inf else 0):
            gradient, solve = _linearised(self.weights, samples, errors, power)
            for attempt in range(_TRIES):
                try:
                    trial = self.weights.moved(-solve(gradient, self._damping) / (power - 1))
                except LinAlgError:
                    trial = self.weights
                with np.errstate(over="ignore", invalid="ignore"):
                    errors = samples.errors(trial)
                    if p_norm(errors, power) < loss:
                        break
                self._damping *= 3 + attempt
            else:
                self._damping = _FIRST_DAMPING
                return
            self._damping = max(self._damping / (1 if attempt else 2.5), _LEAST_DAMPING)
            self.weights, loss = trial, p_norm(errors, power)
            yield trial
            if not loss:
                return


def p_norm(errors: FloatArray, power: int) -> float:
    """(mean |error|^power)^(1/power), which tends to the largest error as the power grows."""
    largest = float(np.abs(errors).max())
    if not 0 < largest < np.inf:
        return largest
    return largest * float(np.mean(relative_power(errors, power)) ** (1 / power))


def relative_power(errors: FloatArray, power: int) -> FloatArray:
    """(|error|/largest)^power, kept out of the subnormal numbers, which are slow."""
    shares = np.abs(errors) / (np.abs(errors).max() or 1)
    return np.asarray(np.maximum(shares, 1e-12 ** (1 / max(power, 1))) ** power)


def evenly_drawn(shares: FloatArray, count: int, phase: float = 0.5) -> np.ndarray:
    """`count` positions, each as often as its share of the total, without chance."""
    totals = np.cumsum(shares, dtype=float)
    return np.asarray(np.searchsorted(totals, (np.arange(count) + phase) * (totals[-1] / count)))


def _linearised(
    weights: Weights, samples: Samples, errors: FloatArray, power: int
) -> tuple[FloatArray, Solver]:
    """The gradient of Σ|error|^power, and what solves its damped Gauss–Newton system.

    The gradient uses every point. The curvature uses a limited number of the errors, drawn by
    their share in it, so memory does not grow with the samples.
    """
    shares = relative_power(errors, power - 2)
    shares /= shares.sum()
    pull = shares * errors * samples.emphasis
    gradient = sum(
        _flat(weights.gradients(weights.forward(samples.points[:, at])[0], pull[:, at]))
        for at in weights.blocks(len(samples))
    )
    assert isinstance(gradient, np.ndarray)
    rows = max(_LEAST_ROWS, _ROWS_PER_WEIGHT * weights.size)
    rows = min(rows, _MOST_VALUES // sum(matrix.shape[1] for matrix in weights.matrices))
    chosen, masses = np.arange(shares.size), shares.ravel()
    if shares.size > rows:
        chosen, repeats = np.unique(evenly_drawn(masses, rows), return_counts=True)
        masses = repeats / rows
    outputs, points = np.divmod(chosen, len(samples))
    seeds = np.zeros((len(errors), len(chosen)), float)
    seeds[outputs, np.arange(len(chosen))] = np.sqrt(masses) * samples.emphasis[outputs, points]
    inputs, _ = weights.forward(samples.points[:, points])
    pulls = weights.backward(inputs, seeds)
    if weights.size <= MAX_DENSE:
        return gradient, _dense_solver(inputs, pulls)
    return gradient, _iterative_solver(weights, inputs, pulls)


def _dense_solver(inputs: Sequence[FloatArray], pulls: Sequence[FloatArray]) -> Solver:
    """Row k of the Jacobian holds, for each layer, the outer product of its pull and input."""
    count = inputs[0].shape[1]
    pairs = zip(pulls, inputs, strict=True)
    jacobian = np.vstack([(pull[:, None] * values).reshape(-1, count) for pull, values in pairs])
    curvature = jacobian @ jacobian.T
    typical = np.trace(curvature) / len(curvature)

    def solve(gradient: FloatArray, damping: float) -> FloatArray:
        damped = curvature.copy()
        damped.flat[:: len(damped) + 1] += damping * typical
        factor = cho_factor(damped.T, overwrite_a=True, check_finite=False)
        return np.asarray(cho_solve(factor, gradient, check_finite=False))

    return solve


def _iterative_solver(
    weights: Weights, inputs: Sequence[FloatArray], pulls: Sequence[FloatArray]
) -> Solver:
    """Conjugate gradients, which treat each layer's curvature at first as a Kronecker product."""
    pairs = list(zip(pulls, inputs, strict=True))
    bases = [(np.linalg.eigh(p @ p.T)[1], np.linalg.eigh(a @ a.T)[1]) for p, a in pairs]
    diagonals = [
        (left.T @ pull) ** 2 @ (values.T @ right) ** 2
        for (pull, values), (left, right) in zip(pairs, bases, strict=True)
    ]
    typical = sum(diagonal.sum() for diagonal in diagonals) / weights.size

    def solve(gradient: FloatArray, damping: float) -> FloatArray:
        def curved(step: FloatArray) -> FloatArray:
            changes = zip(weights.unflattened(step), pairs, strict=True)
            moves = sum(np.einsum("nk,nk->k", change @ a, p) for change, (p, a) in changes)
            return np.asarray(_flat([p * moves @ a.T for p, a in pairs]) + damping * typical * step)

        def guess(residual: FloatArray) -> FloatArray:
            parts = zip(weights.unflattened(residual), bases, diagonals, strict=True)
            return _flat(
                [u @ (u.T @ r @ v / (d + damping * typical)) @ v.T for r, (u, v), d in parts]
            )

        shape = (weights.size, weights.size)
        system, inverse = (LinearOperator(shape, f, dtype=gradient.dtype) for f in (curved, guess))
        return np.asarray(cg(system, gradient, M=inverse, maxiter=_GRADIENT_ITERATIONS)[0])

    return solve


def _flat(matrices: Sequence[FloatArray]) -> FloatArray:
    return np.concatenate([matrix.ravel() for matrix in matrices])
