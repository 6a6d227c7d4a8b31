"""How much of ‖x‖^(2k) no sum of N powers (v·x)^(2k) can reach, in the Frobenius norm.

Flattened to a square matrix, ‖x‖^(2k) has the eigenvalue
2^k·k!²·Γ(k+d/2) / ((2k)!·j!·Γ(k−j+d/2)) on ‖x‖^(2j) times each harmonic of degree m = k−2j.
The eigenvalues fall as m grows, and their squares add up to 4^k·k!·Γ(k+d/2) / ((2k)!·Γ(d/2)).
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import gammaln

from depthwidth.core.rigor import Ball, Rational, lower
from depthwidth.network import FloatArray

_FLOAT_NOISE = 1e-9


def harmonics(dimension: int, degree: int) -> int:
    """The number of independent spherical harmonics of this degree."""
    lowered = math.comb(degree + dimension - 3, degree - 2) if degree >= 2 else 0
    return math.comb(degree + dimension - 1, degree) - lowered


def shares(dimension: int, width: int, indices: Iterable[int]) -> list[Rational]:
    """For each k, a lower bound of the share of squared eigenvalues past the `width` largest."""
    indices = list(indices)
    last = max(indices, default=0)
    taken = [list(_largest(dimension, width, parity, last)) for parity in (0, 1)]
    half = Ball(dimension) / 2
    factorials, gammas = [Ball(1)], [half.gamma()]
    for step in range(2 * last):
        factorials.append(factorials[-1] * (step + 1))
        gammas.append(gammas[-1] * (half + step))
    found = []
    for k in indices:
        reached = Ball(0)
        for degree, count in taken[k % 2]:
            if degree > k:
                break
            divisor = factorials[(k - degree) // 2] * gammas[(k + degree) // 2]
            reached += count / (divisor * divisor)
        reached *= factorials[k] ** 3 * gammas[k] * gammas[0] / factorials[2 * k]
        found.append(max(lower(1 - reached), Rational(0)))
    return found


def estimated_shares(dimension: int, width: int, terms: int) -> FloatArray:
    """`shares` for every k below `terms`, in float64: for searches, never for proofs."""
    factorials = gammaln(np.arange(2 * terms) + 1)
    gammas = gammaln(np.arange(terms) + dimension / 2)
    common = 3 * factorials[:terms] + gammas + gammas[0] - factorials[::2]
    left = np.ones(terms)
    for parity in (0, 1):
        for degree, count in _largest(dimension, width, parity, terms - 1):
            j = np.arange((terms - degree + 1) // 2)
            logs = math.log(count) + common[degree::2] - 2 * (factorials[j] + gammas[j + degree])
            left[degree::2] -= np.exp(logs)
    return np.where(left > _FLOAT_NOISE, left, 0.0)


def _largest(dimension: int, width: int, parity: int, last: int) -> Iterator[tuple[int, int]]:
    """The harmonic degrees that hold the `width` largest eigenvalues, and how many each holds."""
    for degree in range(parity, last + 1, 2):
        count = min(width, harmonics(dimension, degree))
        if not count:
            return
        yield degree, count
        width -= count
