import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import lower, rational, upper, working_precision
from depthwidth.target.distributions.norms import AffineNorm, Row
from depthwidth.target.distributions.radial_laws import level_law
from depthwidth.target.distributions.reading import parse_distribution
from depthwidth.target.distributions.transformed import Transformed, split_of


@pytest.fixture(autouse=True)
def precise():
    with working_precision(), mpmath.workdps(60):
        yield


def exact(value):
    return mpmath.mpf(int(value.p)) / int(value.q)


def rows_of(matrix, offsets):
    return tuple(
        Row(tuple((j, Fraction(a)) for j, a in enumerate(row) if a), Fraction(offset))
        for row, offset in zip(matrix, offsets, strict=True)
    )


def law_of(text, dimension, order=2):
    return level_law(parse_distribution(text, dimension), AffineNorm.plain(order, dimension))


def hard_density(dimension, norm):
    """The density of the norm, from the density of the point as Eldan and Shamir define it."""
    half = mpmath.mpf(dimension) / 2
    radius = mpmath.gamma(half + 1) ** (1 / (2 * half)) / mpmath.sqrt(mpmath.pi)
    bessel = mpmath.besselj(half, 2 * mpmath.pi * radius * norm)
    sphere = 2 * mpmath.pi**half / mpmath.gamma(half) * norm ** (dimension - 1)
    return (radius / norm) ** dimension * bessel**2 * sphere


@pytest.mark.parametrize("dimension", [1, 2, 3, 7, 20])
def test_the_hard_law_encloses_the_integral_of_its_density(dimension):
    mass = law_of("eldan_shamir()", dimension).mass(rational(0), rational(4))
    with mpmath.workdps(50):
        pieces = mpmath.linspace(0, 2, 3)
        integral = mpmath.quad(
            lambda r: hard_density(dimension, r), pieces, method="gauss-legendre"
        )
    assert exact(lower(mass)) <= integral <= exact(upper(mass))
    assert mass.rad() < 1e-20


@pytest.mark.parametrize("dimension", [1, 2, 5, 100, 1000])
def test_the_hard_density_integrates_to_one(dimension):
    mass = law_of("eldan_shamir()", dimension).mass(rational(0), rational(10**24))
    assert 1 - 1e-10 < exact(lower(mass)) <= exact(upper(mass)) < 1


@pytest.mark.parametrize(
    ("text", "dimension", "order"),
    [
        *[("eldan_shamir()", dimension, 2) for dimension in (1, 2, 3, 30)],
        ("normal()", 7, 2),
        ("radial(min=0.5, max=3)", 4, 2),
        ("radial(p=1, min=0.5, max=3)", 4, 1),
    ],
)
def test_samples_follow_the_proven_law(text, dimension, order):
    law = law_of(text, dimension, order)
    points = parse_distribution(text, dimension).sample(np.random.default_rng(1), 40_000)
    for levels in (
        AffineNorm.plain(order, dimension).level(points),
        law.sample(np.random.default_rng(2), 40_000),
    ):
        shares = np.array([0.001, 0.01, *np.linspace(0.05, 0.95, 19), 0.99, 0.999])
        below = [float(law.mass(rational(0), rational(q))) for q in np.quantile(levels, shares)]
        assert (abs(below - shares) < 4 * np.sqrt(shares * (1 - shares) / len(levels))).all()


@pytest.mark.parametrize(("dimension", "level"), [(1, 1), (100, 90), (1000, 1000), (1000, 300)])
def test_the_normal_law_encloses_chi_squared(dimension, level):
    mass = law_of("normal()", dimension).mass(rational(0), rational(level))
    truth = mpmath.gammainc(mpmath.mpf(dimension) / 2, 0, mpmath.mpf(level) / 2, regularized=True)
    assert exact(lower(mass)) <= truth <= exact(upper(mass))
    assert mass.rad() < 1e-20


@pytest.mark.parametrize("dimension", [1, 2, 3, 10])
@pytest.mark.parametrize("text", ["normal()", "eldan_shamir()", "radial(max=3)"])
def test_minorants_lie_just_below_the_density(text, dimension):
    def density(level):
        norm, half = mpmath.sqrt(level), mpmath.mpf(dimension) / 2
        if text == "normal()":
            return (level / 2) ** (half - 1) * mpmath.exp(-level / 2) / mpmath.gamma(half) / 2
        if text == "eldan_shamir()":
            return hard_density(dimension, norm) / (2 * norm)
        return 1 / (6 * norm)

    scale = 4
    doubled = AffineNorm(2, dimension, rows_of((2 * np.eye(dimension)).tolist(), [0] * dimension))
    minorants = level_law(parse_distribution(text, dimension), doubled).minorants()
    assert [part.lo for part in minorants] == [0, *(part.hi for part in minorants[:-1])]
    for lo, hi, log_factor, rate, pole in minorants:
        for level in mpmath.linspace(exact(lo) + 1e-30, 200 if hi is None else exact(hi), 4):
            power = mpmath.mpf(dimension) / 2 - 1 - exact(pole)
            bound = mpmath.exp(exact(log_factor) - exact(rate) * level) * level**power
            assert bound <= density(level / scale) / scale <= 10 * bound


def test_a_multiple_or_a_rotation_of_the_norm_has_a_law():
    turned = AffineNorm(2, 2, rows_of([[3, 4], [-4, 3]], [0, 0]))
    law = level_law(parse_distribution("radial(max=2)", 2), turned)
    assert (law.scale, law.top) == (25, 100)
    assert law.mass(rational(0), rational(25)) == 0.5


def test_a_transformed_law_makes_the_ellipsoid_a_ball():
    rows = rows_of([[2, 1], [0, 5]], [1, -3])
    moved = pickle.loads(pickle.dumps(Transformed.of(parse_distribution("normal()", 2), rows, "y")))
    norm = AffineNorm(2, 2, rows)
    levels = norm.level(moved.sample(np.random.default_rng(0), 5000))
    assert stats.kstest(levels, stats.chi2(2).cdf).pvalue > 0.01
    assert float(level_law(moved, norm).mass(rational(2), None)) == pytest.approx(math.exp(-1))
    assert moved.text == "normal(of=y)"
    with pytest.raises(InputError, match="of=A @ x"):
        level_law(moved, AffineNorm.plain(2, 2))
    with pytest.raises(InputError, match="of=A @ x"):
        level_law(moved.base, norm)


@pytest.mark.parametrize(
    ("matrix", "cause"), [([[1, 2], [2, 4]], "singular"), ([[1, 2]], "1 entries for 2 inputs")]
)
def test_a_bad_matrix_is_named(matrix, cause):
    with pytest.raises(InputError, match=cause):
        Transformed.of(parse_distribution("normal()", 2), rows_of(matrix, [0] * len(matrix)), "Ax")


def test_rank_is_exact():
    nearly = [[1, 1], [1, 1 + Fraction(1, 10**40)]]
    assert AffineNorm(2, 2, rows_of(nearly, [0, 0])).is_injective()
    assert AffineNorm(2, 2, rows_of([[0, 1], [0, 2], [3, 1]], [0, 0, 0])).is_injective()
    assert not AffineNorm(
        2, 3, rows_of(np.arange(9).reshape(3, 3).tolist(), [0] * 3)
    ).is_injective()


def test_the_other_norm_has_no_law():
    with pytest.raises(InputError, match=r"radial\(p=1"):
        law_of("normal()", 3, order=1)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("radial(max=2)", ("radial(max=2)", None)),
        ("radial(max=2, of=A @ (x - m))", ("radial(max=2)", "A @ (x - m)")),
        ("radial(of = [x[0], 2*x[1]], max=2)", ("radial( max=2)", "[x[0], 2*x[1]]")),
        ("normal(of=2*x)", ("normal()", "2*x")),
    ],
)
def test_the_keyword_is_split_off(text, parts):
    assert split_of(text) == parts
