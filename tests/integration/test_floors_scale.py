"""Floors for very many pieces, or very many waves."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest

from depthwidth.floors import Floors
from depthwidth.target import make_target


@cache
def floors(text, box, norm="sup"):
    return Floors(make_target(text, {"x": box}), norm)


@pytest.mark.parametrize("pieces", [2000, 20_000, 10**9])
def test_many_pieces_of_a_root(pieces):
    """Knots at (k(k+1))² give √x the same error on every piece, so that error is the best."""
    best = Fraction(1, 4 * pieces * (pieces + 1))
    found = floors("sqrt(x)", "0:1")
    assert 0.995 * best <= found.at(pieces) <= best
    assert 0.997 * pieces <= found.least_pieces(float(best) * (1 + 1e-14)) <= pieces


def test_a_billion_pieces_in_the_mean_square():
    asymptote = (2.5 * (np.exp(0.4) - 1)) ** 5 / 720e36
    assert 0.99 * asymptote <= floors("exp(x)", "0:1", "mse").at(10**9) <= asymptote


def test_waves_that_outnumber_the_pieces():
    assert 0.99 < floors("sin(100*x)", "0:2*pi").at(4) <= 1
    assert 0.45 < floors("sin(100*x)", "0:2*pi", "mse").at(4) <= 0.5
