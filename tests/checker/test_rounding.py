"""A neuron's rounding bound, against float32 sums in many orders and exact arithmetic."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from depthwidth.checker.uniform.rounding import bound_layer
from depthwidth.network import Layer

F = np.float32
U = 2.0**-24


def sums_in_every_order(terms):
    """The results of every way to bracket and order the sum."""
    if len(terms) == 1:
        return {terms[0]}
    return {
        total
        for i, j in itertools.combinations(range(len(terms)), 2)
        for total in sums_in_every_order(
            [terms[i] + terms[j], *(one for at, one in enumerate(terms) if at not in (i, j))]
        )
    }


def worst_share(weights, bias, values, lo, hi):
    """The largest error in any order, over the bound."""
    bounds = bound_layer(Layer(F([weights]), F([bias])), lo, hi, np.zeros(len(lo)))
    pairs = [*zip(F(weights), F(values), strict=True)]
    exact = sum(Fraction(float(w)) * Fraction(float(a)) for w, a in pairs) + Fraction(
        float(F(bias))
    )
    results = [*map(float, sums_in_every_order([*(w * a for w, a in pairs), F(bias)]))]
    assert bounds.lo[0] <= min(results) and max(results) <= bounds.hi[0]
    return max(abs(Fraction(one) - exact) for one in results) / Fraction(bounds.noise[0])


def test_no_order_of_summation_passes_the_bound():
    rng = np.random.default_rng(0)
    for _ in range(600):
        count = rng.integers(1, 5)
        weights = rng.choice([1, -1, 0.5, 2, *rng.normal(size=4)], count)
        values = F(rng.choice([1, -1, 1, 1], count) * 2.0 ** rng.uniform(-3, 1, count))
        ends = values.astype(float), rng.choice([0, 1, -0.5]) * values.astype(float)
        bias = rng.choice([0, rng.normal()])
        assert worst_share(weights, bias, values, np.minimum(*ends), np.maximum(*ends)) <= 1


@pytest.mark.parametrize(
    ("weights", "values"),
    [([1, 1, 1, 1], [1, U, U, U]), ([-2, -1], [1, 2 * U]), ([1 + 2**-12], [1 + 2**-12])],
)
def test_the_bound_is_nearly_reached(weights, values):
    share = worst_share(weights, 0, values, np.zeros(len(values)), np.array(values, float))
    assert 0.74 < share <= 1


def test_a_copy_neither_rounds_nor_switches_off():
    bounds = bound_layer(Layer(F([[1], [-1]]), F([0, 0])), np.zeros(1), np.ones(1), np.zeros(1))
    assert bounds.noise.max() < 1e-36 and bounds.lo[0] == 0 and bounds.lo[1] <= -1
