"""The lemmas on relative errors, in exact arithmetic."""

import itertools
import random

import pytest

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
