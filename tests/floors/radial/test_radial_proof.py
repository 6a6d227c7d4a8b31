"""Each step of docs/radial-floor.md against an explicit computation."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from scipy.linalg import eigh

from depthwidth.core.rigor import (
    Interval,
    Polynomial,
    Rational,
    lower,
    rational,
    to_fraction,
    upper,
    working_precision,
)
from depthwidth.floors.pieces import PolynomialPiece, fit_pieces
from depthwidth.floors.radial.bound import Expansion
from depthwidth.floors.radial.spectrum import estimated_shares, shares
from depthwidth.floors.radial.weight import Weight
from depthwidth.target import make_target
from depthwidth.target.distributions.norms import AffineNorm
from depthwidth.target.distributions.radial_laws import level_law
from depthwidth.target.distributions.reading import parse_distribution


@pytest.fixture(autouse=True)
def precise():
    with working_precision(), mpmath.workdps(60):
        yield


def exact(value):
    return mpmath.mpf(int(value.p)) / int(value.q)


def monomials(dimension, degree):
    return list(itertools.combinations_with_replacement(range(dimension), degree))


def orderings(indices):
    return math.factorial(len(indices)) // math.prod(map(math.factorial, Counter(indices).values()))


def pairings(indices):
    """The entry of the symmetric tensor of a power of ‖x‖², up to a common factor."""
    counts = Counter(indices).values()
    return 0 if any(n % 2 for n in counts) else math.prod(math.prod(range(1, n, 2)) for n in counts)


@pytest.mark.parametrize(("dimension", "k"), [(2, 1), (2, 4), (2, 5), (3, 2), (3, 3), (4, 2)])
def test_shares_match_the_exact_spectrum_of_the_tensor(dimension, k):
    basis = monomials(dimension, k)
    # Similar to the flattened tensor restricted to symmetric vectors, and rational.
    matrix = sympy.Matrix([[pairings(a + b) * orderings(b) for b in basis] for a in basis])
    squares = sorted(int(value) ** 2 for value in matrix.eigenvals(multiple=True))[::-1]
    for width in range(1, len(basis) + 2):
        truth = Fraction(sum(squares[width:]), sum(squares))
        (proven,) = shares(dimension, width, [k])
        assert truth - Fraction(1, 10**30) <= to_fraction(proven) <= truth
        assert estimated_shares(dimension, width, k + 1)[k] == pytest.approx(truth, abs=1e-12)


@pytest.mark.parametrize(("dimension", "k", "b"), [(2, 2, 1.25), (2, 3, 4), (3, 2, 2), (4, 2, 9)])
def test_ridges_project_to_rank_one_and_the_radial_direction_is_the_shortest(dimension, k, b):
    def moment(indices):
        return pairings(indices) / math.prod(
            dimension + 2 * b + n for n in range(0, len(indices), 2)
        )

    def gram(rows, columns):
        return np.array([[moment(row + column) for column in columns] for row in rows])

    top = monomials(dimension, 2 * k)
    below = [term for degree in range(0, 2 * k, 2) for term in monomials(dimension, degree)]
    lowering = np.linalg.solve(gram(below, below), gram(below, top))
    norms = gram(top, top) - gram(top, below) @ lowering
    frobenius = np.diag([1 / orderings(term) for term in top])
    radial = np.array([pairings(term) * orderings(term) for term in top])
    least = eigh(norms, frobenius, eigvals_only=True)[0]
    assert radial @ norms @ radial / (radial @ frobenius @ radial) == pytest.approx(least, rel=1e-7)

    higher = [(0,) * (2 * k + 4)]
    leading = np.linalg.solve(norms, gram(top, higher) - lowering.T @ gram(below, higher))[:, 0]
    assert top[0] == (0,) * (2 * k)
    assert np.abs(leading[1:]).max() < 1e-7 * abs(leading[0])


@pytest.mark.parametrize(("dimension", "exponent"), [(2, 1), (3, 2), (10, 7)])
def test_coefficients_enclose_exact_integrals(dimension, exponent):
    weight = Weight(dimension, Rational(4), Rational(exponent))
    parts = [(0, 1, [1, -2, 3]), (1, 3, [0, 0, 0, 0, 1]), (3, 4, [-2, 1])]
    pieces = [
        PolynomialPiece(Interval(Rational(lo), Rational(hi)), Polynomial(terms), Rational(0))
        for lo, hi, terms in parts
    ]
    a, b = mpmath.mpf(dimension) / 2, exponent + 1
    found = weight.expand(pieces, 12)
    with mpmath.workdps(250):

        def integral(power, lo, hi):
            return mpmath.betainc(a + power, b, lo, hi) / mpmath.beta(a, b)

        moments = [
            sum(
                factor * 4**power * integral(n + power, lo / 4, hi / 4)
                for lo, hi, terms in parts
                for power, factor in enumerate(terms)
            )
            for n in range(12)
        ]
        hankel = mpmath.matrix([[integral(i + j, 0, 1) for i in range(12)] for j in range(12)])
        truth = mpmath.lu_solve(mpmath.cholesky(hankel), moments)
        for ball, value in zip(found, truth, strict=True):
            assert exact(lower(ball)) <= value <= exact(upper(ball))
            assert ball.rad() < 1e-30


def test_three_thousand_coefficients_of_a_step_keep_parseval():
    weight = Weight(100, Rational(4), Rational(145))
    pieces = [
        PolynomialPiece(Interval(Rational(0), Rational(1)), Polynomial([1]), Rational(0)),
        PolynomialPiece(Interval(Rational(1), Rational(4)), Polynomial([]), Rational(0)),
    ]
    total = sum(ball * ball for ball in weight.expand(pieces, 3000))
    truth = mpmath.betainc(50, 146, 0, 0.25, regularized=True)
    assert 0.99 * truth < exact(lower(total)) <= exact(upper(total)) < truth


@pytest.mark.parametrize("dimension", [2, 3, 20])
@pytest.mark.parametrize("exponent", [0.125, 3, 50])
@pytest.mark.parametrize("text", ["radial(max=2)", "normal()", "eldan_shamir()"])
def test_the_law_dominates_its_share_of_the_weight(text, exponent, dimension):
    half, top = mpmath.mpf(dimension) / 2, 1 if text == "eldan_shamir()" else 4
    frequency = 2 * mpmath.sqrt(mpmath.pi) * mpmath.gamma(half + 1) ** (1 / (2 * half))
    density = {
        "radial(max=2)": lambda u: 1 / (4 * mpmath.sqrt(u)),
        "normal()": lambda u: (u / 2) ** (half - 1) * mpmath.exp(-u / 2) / mpmath.gamma(half) / 2,
        "eldan_shamir()": lambda u: (
            half * mpmath.besselj(half, frequency * mpmath.sqrt(u)) ** 2 / u
        ),
    }[text]
    law = level_law(parse_distribution(text, dimension), AffineNorm.plain(2, dimension))
    weight = Weight(dimension, Rational(top), rational(exponent))
    beta = mpmath.beta(half, exponent + 1)
    grid = [mpmath.mpf(1e-20), *mpmath.linspace(0.001, 0.999, 100)]
    least = min(density(top * s) * top * beta / s ** (half - 1) / (1 - s) ** exponent for s in grid)
    assert 0.9 * least < exact(weight.share_of(law.minorants())) <= least
    for lo, hi in [(0, 0.125), (0.25, 0.5), (0.875, 1), (0, 1)]:
        bound = weight.mass(Interval(rational(lo * top), rational(hi * top)))
        assert mpmath.betainc(half, exponent + 1, lo, hi, regularized=True) <= exact(bound)


def test_the_floor_pays_for_the_stand_in_and_the_share():
    # In the plane one ridge reaches half of ‖x‖², and the mean is free: (√(18/2) − √1)² / 2.
    weight, squares = Weight(2, Rational(1), Rational(1)), (Rational(5), Rational(18))
    expansion = Expansion(weight, Rational(1, 2), squares, Rational(1), np.array([5.0, 18.0]))
    assert 2 - Rational(1, 10**30) < expansion.floor(1) <= 2


def test_a_weight_past_the_support_has_no_share():
    law = level_law(parse_distribution("radial(max=2)", 3), AffineNorm.plain(2, 3))
    assert Weight(3, Rational(5), Rational(2)).share_of(law.minorants()) == 0


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("sqrt(z)", mpmath.sqrt),
        ("exp(-z) + abs(z - 1)", lambda z: mpmath.exp(-z) + abs(z - 1)),
        ("sin(9*z) * (z < 0.7)", lambda z: mpmath.sin(9 * z) * (z < mpmath.mpf(7) / 10)),
    ],
)
def test_pieces_keep_their_error_bounds(text, function):
    profile = make_target(text, box={"z": (0, 2)}).formula
    span = Interval(Rational(0), Rational(2))
    pieces = fit_pieces(profile, span, lambda cell: cell.radius, Rational(1, 10**10), 200)
    assert [piece.cell.lo for piece in pieces] + [2] == [0] + [piece.cell.hi for piece in pieces]
    assert sum(piece.error**2 * piece.cell.radius for piece in pieces) <= Rational(1, 10**10)
    for piece in pieces:
        for eighths in range(9):
            point = piece.cell.lo + piece.cell.radius * Rational(eighths, 4)
            assert abs(function(exact(point)) - exact(piece.polynomial(point))) <= exact(
                piece.error
            )
