"""Choosing the weight for the depth-2 floor. Any weight is sound, so this runs in float64."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.special import betaln, xlogy

from depthwidth.core.rigor import Rational, float_down, rational
from depthwidth.floors.pieces import heights_of
from depthwidth.floors.radial.off_centre import Excess
from depthwidth.floors.radial.spectrum import estimated_shares
from depthwidth.floors.radial.weight import Weight, recurrence
from depthwidth.network import FloatArray
from depthwidth.target.distributions.radial_laws import LevelLaw, Minorant
from depthwidth.target.formula.radial import RadialForm

_NODES = 256
# Past this many times the dimension, the weight is all but normal, and only slower to expand.
_STEEPEST = 32


class Choice(NamedTuple):
    floor: float
    """An estimate of the floor that the weight gives."""
    weight: Weight


def choose_weight(
    form: RadialForm, law: LevelLaw | Excess, minorants: Sequence[Minorant], width: int
) -> Choice:
    # The quadrature sees only low degrees, so a width that puts them all in reach is cut down.
    while not (shares := estimated_shares(law.dimension, width, _NODES))[_NODES // 2] > 0.01:
        width >>= 1 + width.bit_length() // 16
    levels = law.sample(np.random.default_rng(0), 4000)
    centres = np.geomspace(levels.min() / 4, levels.max() * 2, 128)
    if form.threshold is not None:
        centres = np.append(centres, float_down(form.threshold.level.lo))
    tried: dict[float, Choice] = {}
    powers: Sequence[float] = range((_STEEPEST * law.dimension).bit_length(), -5, -2)
    for step in (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 0):
        for power in powers:
            tried[power] = _best_top(form, minorants, shares, centres, 2.0**power)
        best = max(tried, key=lambda power: tried[power].floor)
        powers = (best - step, best + step)
    return tried[best]


def _best_top(
    form: RadialForm,
    minorants: Sequence[Minorant],
    shares: FloatArray,
    centres: FloatArray,
    exponent: float,
) -> Choice:
    """The best ball for one exponent, with coefficients from Gauss's quadrature."""
    dimension = form.norm.dimension
    exponent = round(exponent * 256) / 256
    middles, links = recurrence(Rational(dimension, 2), rational(exponent + 1), _NODES)
    nodes, vectors = eigh_tridiagonal(list(map(float, middles)), list(map(float, links[1:])))
    roots = np.where(np.abs(vectors[0]) > 1e-14, vectors[0], 0.0)
    reach = math.inf if minorants[-1].hi is None else float_down(minorants[-1].hi)
    with np.errstate(all="ignore"):
        tops = np.unique(np.minimum(centres * (1 + 2 * (exponent + 1) / dimension), reach))
        for _ in range(3):
            heights = heights_of(form.profile, np.outer(tops, np.append(nodes, 1)))
            floors = ((heights[:, :-1] * roots) @ vectors.T) ** 2 @ shares
            floors *= _estimated_share(dimension, minorants, tops, exponent)
            floors[~(np.isfinite(floors) & np.isfinite(heights[:, -1]))] = -1
            best = int(floors.argmax())
            floor, top = float(floors[best]), float(tops[best])
            tops = np.geomspace(tops[max(best - 1, 0)], tops[min(best + 1, len(tops) - 1)], 17)
            tops = np.unique(np.minimum(np.append(tops, top), reach))
    return Choice(floor, Weight(dimension, rational(top), rational(exponent)))


def _estimated_share(
    dimension: int, minorants: Sequence[Minorant], tops: FloatArray, exponent: float
) -> FloatArray:
    """`Weight.share_of` for many tops at once."""
    table = np.array([[math.inf if v is None else float(v) for v in part] for part in minorants])
    lo, hi, log_factor, rate, pole = table.T[:, :, None]
    level = np.where(pole > 0, tops * pole / (pole + exponent), tops - exponent / rate).clip(lo, hi)
    logs = log_factor - rate * level - xlogy(pole, level) - exponent * np.log1p(-level / tops)
    least = np.where(lo < tops, logs, math.inf).min(axis=0)
    common = dimension / 2 * np.log(tops) + betaln(dimension / 2, exponent + 1)
    ratios: FloatArray = np.exp(least + common)
    return ratios
