"""Errors that shrink with the quantity, and how sums, products and maxima pass them on.

Each function bounds what the operands' errors do to a result τ, as a multiple of floor + |τ|. A
ratio of two affine functions is monotone, so it is enough to look where one of them bends.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from depthwidth.checker.uniform.signals import Error, Signal, mix
from depthwidth.core.rigor import Interval, Rational

_ZERO = Rational(0)


@dataclass(frozen=True, slots=True)
class Envelope:
    """A quantity τ lies in `span`, and is computed within `most` and within share·(floor + |τ|).

    A rate from 0 to 500 may have most = 0.01, share = 0.001 and floor = 0.002. Its error is then at
    most 2e-6 at zero, and 0.01 from 10 on.
    """

    span: Interval
    most: Error
    share: Error | None = None
    floor: Rational = _ZERO

    @staticmethod
    def of(signal: Signal, span: Interval) -> "Envelope":
        if (rounding := signal.input_rounding) is None:
            return Envelope(span, signal.error)
        share = Error(_ZERO, rounding.share)
        return Envelope(span, signal.error, share, rounding.rest / rounding.share)

    def at(self, size: Rational) -> Error:
        """The error where |τ| is `size`. It never falls as the size grows."""
        if self.share is None:
            return self.most
        return self.most.joined(self.share * (self.floor + size), min)

    @property
    def sizes(self) -> list[Rational]:
        """The least and the greatest |τ|, and the sizes between them where `at` bends."""
        least, greatest = nearest_zero(self.span), self.span.magnitude
        share = self.share or Error()
        pairs = (self.most.real, share.real), (self.most.rounded, share.rounded)
        bends = (most / slope - self.floor for most, slope in pairs if slope)
        return [least, greatest, *(bend for bend in bends if least < bend < greatest)]


def nearest_zero(interval: Interval) -> Rational:
    return max(interval.lo, -interval.hi, _ZERO)


def largest_ratio(pairs: Iterable[tuple[Error, Rational]]) -> Error | None:
    """The largest error over its weight, or None if a weight is zero."""
    largest = Error()
    for error, weight in pairs:
        if not weight > 0:
            return None
        largest = largest.joined(error * (1 / weight), max)
    return largest


def enveloped(
    span: Interval, floor: Rational, own: Error, inherited: Error, share: Error | None
) -> Envelope:
    """The result of a block that adds `own` to an error within `inherited` and `share`."""
    most, weight = (own + inherited).shortened(), floor + nearest_zero(span)
    if share is None or not weight > 0:
        return Envelope(span, most)
    share = (share + own * (1 / weight)).shortened()
    return Envelope(span, most, share, floor) if share.rounded <= 1 else Envelope(span, most)


def through_product(left: Envelope, right: Envelope, floor: Rational) -> Error | None:
    return largest_ratio(
        (product_error(left, a, right, b), floor + a * b) for a in left.sizes for b in right.sizes
    )


def product_error(left: Envelope, a: Rational, right: Envelope, b: Rational) -> Error:
    """What the factors' errors can add to their product, where they have the sizes a and b."""
    one, other = left.at(a), right.at(b)
    return one * b + other * a + one.joined(other, Rational.__mul__)


def through_maximum(
    left: Envelope, right: Envelope, span: Interval, floor: Rational
) -> Error | None:
    """With shares of at most 1, the smaller side cannot err past the envelope of the larger."""
    sizes = [size for one in (left, right) for size in replace(one, span=span).sizes]
    return largest_ratio((left.at(s).joined(right.at(s), max), floor + s) for s in sizes)


def sum_range(terms: Sequence[tuple[Rational, Interval]], constant: Rational) -> Interval:
    return sum((span.scaled(weight) for weight, span in terms), Interval.point(constant))


def through_term(
    weight: Rational, term: Envelope, total: Interval, least: Rational, floor: Rational
) -> Error | None:
    """For one term of a sum, whose `sum_range` is `total` and whose size is at least `least`."""
    own = term.span.scaled(weight)
    below, above = total.lo - own.lo, total.hi - own.hi
    points = [own.lo, own.hi, _ZERO, least - below, -least - above]
    points += [sign * weight * size for size in term.sizes[2:] for sign in (1, -1)]
    return largest_ratio(
        (term.at(abs(t / weight)) * weight, floor + max(least, t + below, -t - above))
        for t in points
        if own.lo <= t <= own.hi
    )


def of_sum(
    terms: Sequence[tuple[Rational, Signal, Envelope]],
    constant: Rational,
    span: Interval,
    floor: Rational,
) -> tuple[Signal, Envelope]:
    """The signal and the envelope of constant + Σ weight·term, which lies in `span`."""
    signal = mix(((weight, one) for weight, one, _ in terms), constant)
    total = sum_range([(weight, term.span) for weight, _, term in terms], constant)
    span = span.meet(total)
    shares = [through_term(w, term, total, nearest_zero(span), floor) for w, _, term in terms]
    found = [share.shortened() for share in shares if share is not None]
    share = sum(found, Error()) if len(found) == len(shares) else None
    return signal, enveloped(span, floor, Error(), signal.error, share)
