"""The lemmas on relative errors, in exact arithmetic."""

import itertools
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from build_oracle import run_exactly
from handmade_proofs import bank, certified, curve, line, shifted

from depthwidth import check
from depthwidth.checker.uniform import relative
from depthwidth.checker.uniform.relative import Envelope
from depthwidth.checker.uniform.signals import Error
from depthwidth.core.rigor import Interval, Rational


def random_envelope(rng):
    """An envelope, and pairs of a true and a computed value at its edge."""
    lo, hi = sorted(Rational(rng.randint(-40, 40), 4) for _ in range(2))
    most, share, floor = (Rational(rng.randint(0, 8), 8) for _ in range(3))
    envelope = Envelope(Interval(lo, hi), Error.both(most), Error.both(share), floor)
    points = [lo + (hi - lo) * Rational(k, 12) for k in range(13)]
    errors = [min(most, share * (floor + abs(t))) for t in points]
    return envelope, [(t, t + s * e) for t, e in zip(points, errors, strict=True) for s in (1, -1)]


@pytest.mark.parametrize("seed", range(40))
def test_the_lemmas_hold_at_the_edges_of_their_envelopes(seed):
    rng = random.Random(seed)
    (a, left), (b, right) = random_envelope(rng), random_envelope(rng)
    floor, weights = Rational(rng.randint(1, 9), 16), (Rational(-3, 2), Rational(1, 3))
    total = relative.sum_range([*zip(weights, (a.span, b.span), strict=True)], Rational(2))
    least = relative.nearest_zero(total)
    larger = Interval(max(a.span.lo, b.span.lo), max(a.span.hi, b.span.hi))
    terms = [
        relative.through_term(*t, total, least, floor) for t in zip(weights, (a, b), strict=True)
    ]
    for rule, share in (
        (Rational.__mul__, relative.through_product(a, b, floor)),
        (max, relative.through_maximum(a, b, larger, floor)),
        (lambda x, y: 2 + weights[0] * x + weights[1] * y, terms[0] + terms[1]),
    ):
        for (x, near_x), (y, near_y) in itertools.product(left, right):
            error = abs(rule(near_x, near_y) - rule(x, y))
            assert error <= share.rounded * (floor + abs(rule(x, y)))


def proven_share(network, floor, **hints):
    """The ρ for which `check` proves an error of at most ρ·(floor + |f|)."""
    certificate = network.certificate
    claim = {"name": "f", "bound": floor * 8, "relative_bound": 8}
    claims = certificate.revised(outputs=[claim], proof={**certificate.proof, **hints})
    (output,) = check(replace(network, certificate=claims)).outputs
    assert output["bound"] == floor * output["relative_bound"]
    return output["relative_bound"]


def seen_share(network, floor, function, points):
    return max(
        abs(run_exactly(network, [x])[0] - function(x)) / (floor + abs(function(x))) for x in points
    )


def test_a_residual_is_a_share_of_the_curve_and_not_of_its_stand_in():
    steps = [curve(bank(0, line(0, 3)), floor=0, share=0.5)]
    network = certified("2*x", {"x": (1, 4)}, [([[3]], [0])], steps, [[]])
    seen = seen_share(network, 0, lambda x: 2 * x, [1, 4])
    assert seen <= proven_share(network, 0) <= 1.05 * seen


@pytest.mark.parametrize("mark", ["floor", "outlet"])
@pytest.mark.parametrize(("shift", "bias"), [(0.25, 0), (0, 0.25)])
def test_a_curve_pays_for_a_hinge_that_only_an_error_switches_on(mark, shift, bias):
    steps = [shifted(0, shift), curve(bank(1, line(0, 0, [3]), [0]), **{mark: 1})]
    layers, end = [([[1]], [shift + bias]), ([[3]], [0])], Fraction(-1, 64)
    network = certified("3*relu(x)", {"x": (-1, end)}, layers, steps, [[], [1]], [9])
    seen = seen_share(network, 1, lambda x: 0, [-1, end])
    assert seen <= proven_share(network, 1) <= 1.1 * seen


def test_an_outlet_pays_for_the_input_the_product_and_the_sum():
    weight, bias, unit = 1 + 2.0**-12, 2.0**-24, Fraction(1, 2**24)
    x = Fraction(weight) + unit
    steps = [curve(bank(0, line(bias, 0, [weight]), [0]), outlet=0)]
    text, layers = f"{Fraction(weight)}*relu(x) + {unit}", [([[1]], [0]), ([[weight]], [bias])]
    network = certified(text, {"x": (1, x)}, layers, steps, [[1]], [1.001], "float32")
    computed = np.float32(weight) * np.float32(float(x)) + np.float32(bias)
    seen = 1 - Fraction(float(computed)) / (Fraction(weight) * x + unit)
    assert 2.99 * unit <= seen <= proven_share(network, 0) <= 4.1 * unit


@pytest.mark.parametrize("stretch", [0.25, -0.25])
def test_a_stretch_is_paid_for_and_stretches_the_error_too(stretch):
    slope = 2 * (1 + stretch)
    steps = [curve(bank(0, line(0, slope)), floor=0, share=0.25)]
    network = certified("2*x", {"x": (1, 4)}, [([[slope * (1 + stretch)]], [0])], steps, [[]])
    seen = seen_share(network, 0, lambda x: 2 * x, [1, 4])
    assert seen <= proven_share(network, 0, stretches=[stretch]) <= 1.5 * seen
