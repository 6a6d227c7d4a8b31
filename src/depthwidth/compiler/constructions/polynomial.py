"""A smooth curve as a Chebyshev series, with one square for each degree.

With S₂ₖ = Tₖ² and S₂ₖ₊₁ = (Tₖ + Tₖ₊₁)², T₂ₖ = 2S₂ₖ − 1 and T₂ₖ₊₁ = S₂ₖ₊₁ − S₂ₖ − S₂ₖ₊₂ − T₁. Each
square is only as accurate as its weight demands, so the size grows as log(1/eps)².
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from depthwidth.compiler.circuit.circuit import Circuit, Floats
from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.design import Block, Design, Style
from depthwidth.compiler.constructions.squares import SquareShape, choose_square
from depthwidth.core.affine import Form, combine
from depthwidth.core.rigor import rational

MAX_DEGREE = 128
_SAMPLES = 512
# The checker's bound may exceed the sampled error by this factor.
_ALLOWANCE = 1.03
# About what one more degree costs, over the share of the error that it removes.
_DEGREE_WORTH = 3.0
_FURTHEST_VERTEX = 4


@cache
def _chebyshev_in_squares() -> Floats:
    """Row k gives Tₖ in terms of 1, T₁, S₂, S₃, …"""
    table = np.eye(MAX_DEGREE + 1)
    for degree in range(2, MAX_DEGREE + 1):
        if degree % 2:
            table[degree, [1, degree - 1, degree + 1]] = -1
        else:
            table[degree, [0, degree]] = -1, 2
    return table


def _squared(index: int) -> Floats:
    """The weights of the quantity whose square is S at this index."""
    table = _chebyshev_in_squares()
    weights: Floats = table[index // 2] + index % 2 * table[index // 2 + 1]
    return weights


@dataclass(frozen=True)
class _Series:
    weights: Floats
    """Of 1, T₁, S₂, S₃, …"""
    gains: dict[int, float]
    """For each square that is needed, in order: how much its error counts."""
    steepness: float


class Polynomial:
    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        self._centre = curve.lo / 2 + curve.hi / 2
        self._radius = max(curve.hi / 2 - curve.lo / 2, 1e-300)
        angles = np.pi * np.arange(_SAMPLES + 1) / _SAMPLES
        nodes = self._centre + self._radius * np.cos(angles)
        samples = curve(nodes)
        spectrum = np.fft.rfft(np.concatenate([samples, samples[-2:0:-1]])).real / _SAMPLES
        spectrum[0] /= 2
        spectrum = spectrum[: MAX_DEGREE + 1]
        self._coefficients = np.where(np.abs(spectrum) > curve.noise / 2, spectrum, 0)
        # The probes guard against features that the nodes miss.
        points = np.concatenate([nodes, curve.probes])
        scaled = np.clip((points - self._centre) / self._radius, -1, 1)
        rest, errors = np.concatenate([samples, curve.heights]), []
        current, following = np.ones(len(scaled)), scaled
        degree = np.flatnonzero(self._coefficients).max(initial=0)
        for coefficient in self._coefficients[: degree + 1]:
            rest = rest - coefficient * current
            errors.append(np.abs(rest).max() * _ALLOWANCE)
            current, following = following, 2 * scaled * following - current
        self._errors = np.minimum.accumulate(errors)
        self._series = cache(self._expand)

    @property
    def converges(self) -> bool:
        return bool(self._errors[-1] <= max(2.0**-33 * self._curve.size, 16 * self._curve.noise))

    @property
    def is_quadratic(self) -> bool:
        return bool(self._errors[:3][-1] <= 8 * self._curve.noise)

    def _expand(self, degree: int) -> _Series:
        coefficients = self._coefficients[: degree + 1]
        weights = coefficients @ _chebyshev_in_squares()[: degree + 1]
        gains = np.abs(weights)
        # Every square reads only squares of a lower index.
        order = range(2, degree + 2 - (degree + 1) % 2)
        for index in reversed(order):
            gains += gains[index] * 2 * (1 + index % 2) * np.abs(_squared(index))
        slopes = np.polynomial.chebyshev.chebder(coefficients)
        needed = {index: float(gains[index]) for index in order if gains[index]}
        return _Series(weights, needed, float(np.abs(slopes).sum()) / self._radius)

    def design(self, price: float, style: Style) -> Design:
        enough = self._errors <= max(_DEGREE_WORTH / price, 8 * self._curve.noise, self._errors[-1])
        degree = int(enough.argmax())
        series = self._series(degree)
        shapes: dict[int, SquareShape] = {}
        ready = [0] * (degree + 2)
        error, rounding = float(self._errors[degree]), 0.0
        for index, gain in series.gains.items():
            weight = gain * (2 + 2 * (index % 2)) ** 2
            shape = shapes[index] = choose_square(price * weight, style)
            error, rounding = error + weight * shape.error, rounding + weight * shape.rounding
            ready[index] = shape.levels + max(ready[at] for at in _sources(index))
        rounding += 8 * max(ready) * float(np.abs(series.weights[1:]).sum())
        far = abs(self._centre) * series.steepness
        return Design(
            key=(degree, *shapes.values()),
            hinges=sum(shape.hinges for shape in shapes.values()),
            levels=max(ready),
            error=error,
            gains=(series.steepness,),
            rounding=rounding + 8 * (far + self._curve.size),
            emit=lambda circuit, operands: self._emit(circuit, operands[0], series, shapes),
        )

    def _emit(
        self, circuit: Circuit, argument: Form, series: _Series, shapes: dict[int, SquareShape]
    ) -> tuple[Form, Block]:
        scale = 1 / self._radius
        unit = combine([(scale, argument)], -rational(scale) * rational(self._centre))
        forms, steps = {0: combine([], 1), 1: unit}, []

        def mixed(weights: Floats) -> tuple[Form, Sequence[float]]:
            used = weights[list(forms)].tolist()
            return combine(zip(used, forms.values(), strict=True)), used

        total, shift = series.weights, 0.0
        if list(shapes) == [2] and abs(total[1]) <= _FURTHEST_VERTEX * 2 * abs(total[2]):
            # Squared about its vertex, a parabola has no linear term to carry.
            shift = float(total[1] / (2 * total[2]))
            total = np.concatenate([[total[0] - total[2] * shift**2, 0], total[2:]])
        for index, shape in shapes.items():
            reach = 1.0 + index % 2
            operand, weights = mixed(_squared(index) + shift * _chebyshev_in_squares()[0])
            forms[index], block = shape.emitter(shift - reach, shift + reach)(circuit, [operand])
            steps.append({"of": weights, "block": block})
        form, weights = mixed(total)
        hints = {"centre": self._centre, "scale": scale, "squares": steps, "sum": weights}
        return form, {"kind": "polynomial", **hints}


@cache
def _sources(index: int) -> list[int]:
    return [int(source) for source in np.flatnonzero(_squared(index))]
