"""Each step of the enclosure against Fractions or mpmath, with no slack."""

from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest

from depthwidth.core.rigor import Rational, rational, to_fraction, working_precision
from depthwidth.inspection.arithmetic import EXACT, EXTENDED, FLOAT64
from depthwidth.inspection.modeller import Modeller
from depthwidth.inspection.models import Model
from depthwidth.inspection.quadratics import highest, root_mean_square
from depthwidth.inspection.regions import Slice
from depthwidth.target import make_target
from depthwidth.target.formula.ranges import Ranges
from depthwidth.target.functions import FUNCTIONS

FLOATS = [FLOAT64, *([EXTENDED] if EXTENDED else [])]
STEPS = [Fraction(k, 2) for k in range(-2, 3)]
PLACES = {1: [(s,) for s in STEPS], 2: [(s, t) for s, t in product(STEPS, STEPS) if s + t <= 0]}
SMOOTH = {
    "exp": mpmath.exp,
    "log": mpmath.log,
    "sin": mpmath.sin,
    "cos": mpmath.cos,
    "tan": mpmath.tan,
    "atan": mpmath.atan,
    "tanh": mpmath.tanh,
    "asinh": mpmath.asinh,
    "erf": mpmath.erf,
    "sigmoid": lambda u: 1 / (1 + mpmath.exp(-u)),
    "softplus": lambda u: mpmath.log1p(mpmath.exp(u)),
    "gelu": lambda u: u * mpmath.ncdf(u),
    "abs": abs,
    "relu": lambda u: max(u, 0),
}
BOUNDED = {
    "asin": ("asin(x - y)", lambda x, y: mpmath.asin(x - y)),
    "acos": ("acos(x*y)", lambda x, y: mpmath.acos(x * y)),
    "acosh": ("acosh(1 + x*y)", lambda x, y: mpmath.acosh(1 + x * y)),
    "atanh": ("atanh(0.75*x - y/2)", lambda x, y: mpmath.atanh(0.75 * x - y / 2)),
}
POLYNOMIALS = {
    "x*y - x^3/3 + 0.1": lambda x, y: x * y - x**3 / 3 + Fraction(1, 10),
    "abs(x^2 - y) + relu(0.3 - x)": lambda x, y: abs(x * x - y) + max(Fraction(3, 10) - x, 0),
    "max(x*y, 0.2) * min(x, y)": lambda x, y: max(x * y, Fraction(1, 5)) * min(x, y),
    "(x + y <= 1) + 2*(x < 0.5)": lambda x, y: (x + y <= 1) + 2 * (2 * x < 1),
}
OTHERS = {
    "sqrt(x) + y^1.5": lambda x, y: mpmath.sqrt(x) + y**1.5,
    "(1 - x)^0.125 * pi": lambda x, y: (1 - x) ** 0.125 * mpmath.pi,
    "1/(x + y + 2^-10)": lambda x, y: 1 / (x + y + 2**-10),
    "sqrt(x^2 + y^2)": mpmath.hypot,
    **{
        f"{name}(x*y + x/4 + 1/64)": lambda x, y, f=SMOOTH[name]: f(x * y + x / 4 + 1 / 64)
        for name in sorted(FUNCTIONS.keys() - BOUNDED.keys())
    },
    **dict(BOUNDED.values()),
}


def exact(number):
    return (
        to_fraction(number)
        if isinstance(number, Rational)
        else Fraction(*number.as_integer_ratio())
    )


def polynomial(terms, place):
    s, t = (*place, None)[:2]
    monomials = [1, s, s * s] if t is None else [1, s, t, s * s, s * t, t * t]
    return sum(exact(term) * monomial for term, monomial in zip(terms, monomials, strict=True))


def simplices_in_unit_square(dimension):
    """Corners, coordinates and simplices: of every size, and on the sides and dyadic points."""
    rng = np.random.default_rng(dimension)
    centres = np.where(
        rng.random((2, 12)) < 0.5, rng.integers(3, size=(2, 12)) / 2, rng.random((2, 12))
    )
    offsets = rng.normal(size=(dimension + 1, 2, 12)) * 10.0 ** -np.arange(12)
    offsets[0] = 0
    return np.clip(centres + offsets, 0, 1)


def assert_encloses(text, oracle, arithmetic, dimension, convert):
    target = make_target(text, {"x": (0, 1), "y": (0, 1)})
    corners = simplices_in_unit_square(dimension)
    numbers = np.frompyfunc(rational, 1, 1)(corners) if arithmetic.is_exact else corners
    numbers = numbers.astype(arithmetic.dtype)
    inputs = [Model.affine(numbers[:, i], numbers[:, i] * 0, arithmetic) for i in range(2)]
    ranges, where = Ranges(target.formula, target.box), Slice.of_box(target.box.outer)
    with working_precision(), np.errstate(all="ignore"):
        (model,), _ = Modeller(target.formula, ranges, where, arithmetic).outputs(inputs)
        lows, highs = model.bounds()
    for k, place in product(range(corners.shape[2]), PLACES[dimension]):
        first, *others = (np.array(list(map(Fraction, corner))) for corner in corners[:, :, k])
        point = first + sum(
            (other - first) * ((s + 1) / 2) for other, s in zip(others, place, strict=True)
        )
        value = oracle(*map(convert, point))
        assert abs(value - convert(polynomial(model.terms[:, k], place))) <= convert(
            exact(model.radius[k])
        )
        assert convert(exact(lows[k])) <= value <= convert(exact(highs[k]))


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("arithmetic", [*FLOATS, EXACT])
@pytest.mark.parametrize("text", POLYNOMIALS)
def test_piecewise_polynomials_are_enclosed(text, arithmetic, dimension):
    assert_encloses(text, POLYNOMIALS[text], arithmetic, dimension, Fraction)


@pytest.mark.parametrize("text", OTHERS)
def test_every_function_is_enclosed(text):
    with mpmath.workprec(300):
        for arithmetic, dimension in ((FLOAT64, 2), (FLOATS[-1], 1)):
            assert_encloses(
                text,
                OTHERS[text],
                arithmetic,
                dimension,
                lambda q: mpmath.mpf(q.numerator) / q.denominator,
            )


def exact_peak(terms):
    """The highest of the corners and of the stationary points on each side and inside."""
    _, b1, b2, a11, a12, a22 = map(Fraction, terms)
    places = [(-1, -1), (1, -1), (-1, 1)]
    if a11:
        places.append(((a12 - b1) / (2 * a11), -1))
    if a22:
        places.append((-1, (a12 - b2) / (2 * a22)))
    if bend := a11 - a12 + a22:
        places.append(((b2 - b1) / (2 * bend), (b1 - b2) / (2 * bend)))
    if det := 4 * a11 * a22 - a12**2:
        places.append(((a12 * b2 - 2 * a22 * b1) / det, (a12 * b1 - 2 * a11 * b2) / det))
    return max(polynomial(terms, (s, t)) for s, t in places if min(s, t) >= -1 and s + t <= 0)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_peaks_of_caps_ridges_and_saddles(scale):
    rng = np.random.default_rng(0)
    angle, (s, t) = rng.uniform(0, np.pi, 400), rng.uniform(-1.2, 0.5, (2, 400))
    second = rng.choice([-1, -1, 0, 1], 400) * 10 ** rng.uniform(-12, 0, 400)
    c, d = np.cos(angle), np.sin(angle)
    a11, a12, a22 = -c * c + second * d * d, -2 * c * d * (1 + second), -d * d + second * c * c
    terms = scale * np.array([0 * s, -2 * a11 * s - a12 * t, -2 * a22 * t - a12 * s, a11, a12, a22])
    peak = highest(terms, FLOAT64)
    for k in range(400):
        assert Fraction(peak.reached[k]) <= exact_peak(terms[:, k]) <= Fraction(peak.bound[k])
    assert (peak.bound - peak.reached < 1e-4 * scale).all()


@pytest.mark.parametrize(
    ("terms", "mean_square"),
    [
        ([1, 0, -1], 8 / 15),
        ([1, 2, 0], 7 / 3),
        ([0, 1, 1, 0, 0, 0], 2 / 3),
        ([1, 1, 1, 0, 1, 0], 8 / 45),
    ],
)
def test_mean_squares(terms, mean_square):
    low, high = root_mean_square(np.array(terms, dtype=float)[:, None])
    assert (
        mean_square * (1 - 1e-9)
        < low[0] ** 2
        < mean_square
        < high[0] ** 2
        < mean_square * (1 + 1e-9)
    )
