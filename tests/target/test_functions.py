import random
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from exact_values import ORACLE, holds, interval, mp, number, probes, without_dust

from depthwidth.core.rigor import Ball, Interval, rational, working_precision
from depthwidth.target.functions import FUNCTIONS, OutsideDomain, power
from depthwidth.target.functions.gaussian import GELU_MINIMISER

EXPONENTS = [Fraction(text) for text in ("2", "3", "6", "-1", "-2", "1/2", "-1/2", "3/2", "7/10")]
SPANS = [(-0.25, 0.5), (0, 1), (-1, 0), (0.125, 0.25), (-3, -0.5), (2, 4), (-8, 8), (12, 13)]
SPANS[6:6] = [(-0.75, -0.625), (1.25, 1.375), (1.5, 1.5625)]


def power_case(exponent):
    def exact(x):
        return x ** int(exponent) if exponent.denominator == 1 else x ** number(exponent)

    return pytest.param(power(exponent), exact, id=f"x^({exponent})")


every_rule = pytest.mark.parametrize(
    ("record", "exact"),
    [pytest.param(record, ORACLE[name], id=name) for name, record in FUNCTIONS.items()]
    + [power_case(exponent) for exponent in EXPONENTS],
)


@pytest.fixture(autouse=True)
def precision():
    with working_precision():
        yield


def defined_spans(rule):
    found = []
    for lo, hi in SPANS:
        try:
            found.append((lo, hi, rule(interval(lo, hi))))
        except OutsideDomain:
            continue
    assert len(found) >= 3
    return found


@every_rule
def test_values_are_accurate_far_from_zero_too(record, exact):
    points = np.array([-700, -30, -1.5, -1e-9, 1e-9, 0.3, 2, 30, 700])
    with np.errstate(all="ignore"):
        found = record.values(points)
    for point, value in zip(points, found, strict=True):
        truth = exact(number(point))
        if isinstance(truth, mp.mpc):
            assert np.isnan(value)
        else:
            assert value == pytest.approx(float(truth), rel=1e-12, abs=0)


@every_rule
def test_ranges_hold_and_are_tight(record, exact):
    for lo, hi, found in defined_spans(record.range):
        values = [exact(number(point)) for point in np.linspace(lo, hi, 129)]
        assert all(holds(found, value) for value in values)
        assert number(found.hi - found.lo) <= 1.01 * (max(values) - min(values)) + 1e-30


@every_rule
def test_slopes_hold_every_difference_quotient(record, exact):
    rng = random.Random(0)
    for lo, hi, found in defined_spans(record.slope):
        near_ends = Fraction(lo) + Fraction(1, 2**30), Fraction(hi) - Fraction(1, 2**30)
        points = sorted({*probes(rng, lo, hi, 20), *near_ends})
        for a, b in pairwise(map(number, points)):
            assert holds(found, (exact(b) - exact(a)) / (b - a))


@every_rule
def test_taylor_coefficients_hold_across_wide_balls(record, exact):
    smooth = 0
    for lo, hi in [*SPANS[:9], (0.75, 0.75)]:
        terms = record.taylor(interval(lo, hi).ball(), 6)
        if terms is None:
            continue
        smooth += 1
        for point in {lo, hi, (lo + hi) / 2, min(max(lo, 0), hi)}:
            with mp.workprec(200):
                truth = mp.taylor(exact, number(point), 5, chop=False)
            for term, value in zip(terms, truth, strict=True):
                assert holds(Interval.around(term), without_dust(value))
    assert smooth >= 3


@every_rule
def test_the_longest_series_sums_to_the_function(record, exact):
    centre = 0.5 if record.domain and record.domain.hi else 1.75 if record.name == "acosh" else 0.75
    terms = record.taylor(Ball(centre), 64)
    total = sum(number(Interval.around(term).middle) / 8**k for k, term in enumerate(terms))
    assert len(terms) == 64
    assert abs(total - exact(number(centre + 0.125))) < 1e-33


@pytest.mark.parametrize(
    ("name", "lo", "hi"),
    [
        ("asin", 0, 1.5),
        ("acos", -2, 0),
        ("acosh", -3, -2),
        ("atanh", 0, 1),
        ("atanh", 2, 3),
        ("log", 0, 1),
        ("log", -2, -1),
        ("tan", 1.5, 1.625),
        ("tan", -5, -4.5),
    ],
)
def test_leaving_a_domain_is_refused(name, lo, hi):
    record = FUNCTIONS[name]
    assert record.domain
    assert record.taylor(interval(lo, hi).ball(), 3) is None
    for rule in (record.range, record.slope):
        with pytest.raises(OutsideDomain):
            rule(interval(lo, hi))


def test_there_is_no_series_on_a_kink_or_at_a_root_of_zero():
    kinked = [record for record in FUNCTIONS.values() if record.kinks]
    assert {record.name for record in kinked} == {"abs", "relu"}
    assert all(record.taylor(Ball(record.kinks[0]), 2) is None for record in kinked)
    assert power(Fraction(3, 2)).taylor(Ball(0), 2) is None
    assert power(Fraction(-1)).taylor(Ball(1, 2), 2) is None


def test_ends_are_exact_where_a_domain_depends_on_them():
    assert power(Fraction(1, 2)).range(interval(0, "0.01")) == interval(0, "0.1")
    assert FUNCTIONS["log"].range(interval(1, 2)).lo == 0
    assert FUNCTIONS["sin"].range(interval(0, 2)) == interval(0, 1)
    assert FUNCTIONS["cos"].range(interval(0, 1)).hi == 1


def test_bounded_functions_stay_bounded_at_huge_arguments():
    everything = Interval(rational(-1e300), rational(1e300))
    for name in ("sin", "cos", "tanh", "sigmoid", "erf"):
        assert FUNCTIONS[name].range(everything).magnitude == 1


def test_the_minimiser_of_gelu_is_bracketed():
    slopes = [
        mp.diff(ORACLE["gelu"], number(end)) for end in (GELU_MINIMISER.lo, GELU_MINIMISER.hi)
    ]
    assert slopes[0] < 0 < slopes[1]


def test_a_range_reaches_as_near_the_end_of_a_domain_as_it_is_asked():
    near = 1 - Fraction(1, 3**120)
    for name, lo, hi in [("asin", -near, 1), ("acosh", 2 - near, 2), ("atanh", -near, near)]:
        found = FUNCTIONS[name].range(interval(lo, hi))
        assert all(holds(found, ORACLE[name](number(end))) for end in (lo, hi))
