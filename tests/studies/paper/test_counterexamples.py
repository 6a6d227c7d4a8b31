"""The counterexamples, against oracles that share no code with them."""

import math
from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from depthwidth.core.rigor import to_fraction
from depthwidth.studies.paper import figure2, theorem2, theorem5, theorem6
from depthwidth.studies.paper.comb import Comb
from depthwidth.studies.paper.printed import (
    ExactNetwork,
    ceil_log2,
    printed_bits,
    printed_network,
    printed_product,
    size_budget,
)
from depthwidth.target import make_target

HALF = Fraction(1, 2)


def by_the_papers_formulas(x, y, bits, delta):
    def relu(z):
        return max(z, 0)

    total = 0
    for bit in range(1, bits + 1):
        wave = x - HALF ** (bit + 1)
        for _ in range(bit):
            wave = relu(2 * wave) - relu(4 * wave - 2)
        centred = wave / (2 * delta) - 1 / (4 * delta)
        total += relu(y / 2**bit + relu(centred + HALF) - relu(centred - HALF) - 1)
    return total


@given(
    st.fractions(0, 1, max_denominator=64),
    st.fractions(-4, 4, max_denominator=16),
    st.integers(1, 7),
    st.sampled_from([Fraction(1, 7), Fraction(1, 1024)]),
)
def test_the_printed_network_computes_the_papers_formulas(x, y, bits, delta):
    network = printed_network(bits, Fraction(4), delta)
    assert network(x, y) == by_the_papers_formulas(x, y, bits, delta)


@pytest.mark.parametrize("bits", [3, 12, 26])
@pytest.mark.parametrize("delta", [None, Fraction(1, 10**30)])
def test_no_number_of_bits_or_steepness_cures_it(bits, delta):
    network = printed_network(bits, Fraction(4), delta)
    assert [network(x, y) for x, y, _ in theorem5.SUSPECTS] == [0, 0, 0, 1]


def test_the_printed_proof_works_away_from_its_faults():
    reach, eps = Fraction(1), Fraction(1, 1000)
    x, y = Fraction(-1, 3), Fraction(5, 7)
    assert abs(printed_product(x, y, reach, eps) - x * y) <= eps
    network = printed_network(printed_bits(reach, eps), reach).in_floats()
    assert network.width == size_budget(reach, eps)[0] == 53


@given(st.fractions(Fraction(1, 10**6), 10**6) | st.integers(-70, 70).map(lambda n: HALF**n))
def test_logarithms_round_up_exactly(value):
    assert 2 ** Fraction(ceil_log2(value) - 1) < value <= 2 ** Fraction(ceil_log2(value))


def test_the_repaired_network_is_within_its_bound_at_dyadic_points_and_corners():
    network = theorem5.multiplier(Fraction(4), Fraction(1, 100))
    exact = ExactNetwork.of(network)
    for x in (Fraction(step, 4) for step in range(-16, 17)):
        for y in map(Fraction, (-4, -1, 0, 0.5, 4)):
            assert abs(exact(x, y) - x * y) <= network.bound <= 0.01


def test_the_floor_past_the_budget_is_under_its_closed_form():
    # On the diagonal x·y is t² on [−M, M], and n pieces leave M²/(2n²). One of the two diagonals
    # gets at most 6 of the last 13 neurons.
    found = theorem5.budget_floor(10**20, 10**20)
    assert (found["width"], found["depth"]) == (13, 9)
    assert 10**20 < found["floor"] <= Fraction(10**40, 2 * (14**7 * 7) ** 2)


@pytest.mark.parametrize("bits", [2, 5, 10])
def test_figure2_uses_that_many_bits(bits):
    (step,) = figure2.repaired_square(bits).certificate["proof"]["steps"]
    assert len(step["block"]["squares"][0]["block"]["digits"]) == bits
    printed = ExactNetwork.of(figure2.printed_square(bits))
    for x in (Fraction(1, 3), Fraction(5, 7), HALF):
        assert printed(x) == by_the_papers_formulas(x, x, bits, Fraction(1, 256))


@pytest.mark.parametrize(
    ("formula", "size"),
    [("x*y", (1, 1)), ("a*d - b*c", (3, 1)), ("((a*b + c)*d + x)*y", (5, 3))],
)
def test_programs_are_counted_as_the_theorem_counts(formula, size):
    target = make_target(formula, dict.fromkeys(theorem6.PROGRAMS[formula], (0, 1)))
    assert theorem6.program_size(target) == size


def comb_parts(comb):
    """f on the spine, in the blend and beyond, each with its range of y."""
    x, y = sympy.symbols("x y")
    a, eta = 1 / (2 * sympy.pi * comb.teeth), sympy.Rational(comb.spine)
    s = y / eta - 1
    heights = [(1, 0, eta), (1 - 10 * s**3 + 15 * s**4 - 6 * s**5, eta, 2 * eta), (0, 2 * eta, 1)]
    blend = [
        (h * x**2 / 2 + (1 - h) * 2 * a**2 * sympy.sin(x / a), lo, hi) for h, lo, hi in heights
    ]
    return x, y, blend


def test_the_combs_error_is_its_integral():
    comb = Comb(2, Fraction(1, 10))
    x, y, parts = comb_parts(comb)
    with mpmath.workdps(25):
        total = sum(
            mpmath.quad(
                sympy.lambdify((x, y), f**2, "mpmath"),
                [0, 1],
                [mpmath.mpf(sympy.Rational(end).p) / sympy.Rational(end).q for end in (lo, hi)],
                method="gauss-legendre",
            )
            for f, lo, hi in parts
        )
        assert total <= comb.mean_square() <= total * (1 + 1e-15)


def test_the_comb_is_twice_differentiable_and_curved_where_it_says():
    comb = Comb(3, Fraction(1, 8))
    x, y, parts = comb_parts(comb)
    for (below, _, seam), (above, *_) in pairwise(parts):
        assert all(sympy.expand((below - above).diff(y, n).subs(y, seam)) == 0 for n in range(3))
    along = np.linspace(0, 1, 1201)
    teeth = np.sin(6 * np.pi * along) <= -0.5
    assert teeth.mean() == pytest.approx(1 / 3, abs=0.01)
    for number, (f, lo, hi) in enumerate(parts):
        value, curvature = (sympy.lambdify((x, y), g + 0 * x) for g in (f, f.diff(x, 2)))
        for height in np.linspace(float(lo), float(hi), 5):
            points = np.column_stack([along, np.full_like(along, height)])
            assert comb.target()(points)[:, 0] == pytest.approx(value(along, height), abs=1e-12)
            assert np.all(curvature(along[teeth | (number == 0)], height) >= 1 - 1e-9)


@pytest.mark.parametrize(("power", "width"), [(1, 1), (4, 3), (12, 700), (28, 7 * 10**6)])
def test_the_ring_floor_is_rounded_down(power, width):
    with mpmath.workdps(120):
        eta = mpmath.mpf(10) ** -power
        share = 2 * mpmath.atan(mpmath.sqrt(eta)) / mpmath.pi
        true = (1 - (2 * width**2 + width) * share) / 16
        floor = to_fraction(theorem2.ring_floor(Fraction(1, 10**power), width))
        assert 0 < true * (1 - 1e-15) < mpmath.mpf(floor.numerator) / floor.denominator <= true


def test_no_line_meets_more_rays_than_the_ring_floor_allows():
    eta, angles = 0.05, np.linspace(0, 2 * np.pi, 20_000, endpoint=False)
    ends = np.outer([1 - eta, 1 + eta], np.cos(angles))
    shares = [np.mean(np.prod(ends - p, axis=0) <= 0) for p in np.linspace(0, 1.1, 111)]
    assert max(shares) == pytest.approx(2 * math.atan(math.sqrt(eta)) / math.pi, abs=2e-4)


def test_a_line_leaves_a_sixteenth_against_a_step():
    t = (np.arange(2000) + 0.5) / 2000
    assert np.polyfit(t, t < 0.5, 1, full=True)[1][0] / len(t) == pytest.approx(1 / 16, rel=1e-5)
