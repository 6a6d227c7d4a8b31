"""The lemma for Euclidean norms. Its proof is in docs/proofs/uniform.md."""

from collections import deque
from collections.abc import Sequence

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.signals import Error, Signal, mix
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.core.rigor import Ball, Interval, Rational, float_up, rational, upper

_ONE = Rational(1)
_Length = tuple[Signal, Rational]
"""A signal for a quantity that is never negative, and an upper bound of that quantity."""


def euclidean_norm(
    wiring: Wiring, hint: Hint, terms: Sequence[tuple[Rational, Signal, Interval]], label: str
) -> Signal:
    """√(Σ w·u²), from each w > 0 with a signal and an interval for its u. Pairs merge in turn."""
    lengths: deque[_Length] = deque()
    for (weight, signal, interval), bank in zip(
        terms, hint["signs"].entries(len(terms)), strict=True
    ):
        if bank.value is not None:
            folded, noise = _absolute(wiring, bank, signal, interval.magnitude, label)
            signal = Signal(folded.form, signal.error + noise, folded.layer)
        elif interval.lo < 0:
            raise malformed(f"a term of {label} may be negative")
        root = _ceiling(Ball(weight).sqrt())
        excess = _ceiling(abs(root - Ball(weight).sqrt())) * interval.magnitude
        lengths.append(
            (mix([(root, signal)]).loosened(Error.both(excess)), root * interval.magnitude)
        )
    for turns in hint["pairs"].entries(len(terms) - 1):
        lengths.append(_merged(wiring, turns, lengths.popleft(), lengths.popleft(), label))
    return lengths[0][0]


def _merged(wiring: Wiring, turns: Hint, first: _Length, second: _Length, label: str) -> _Length:
    """The length of (a, b), by turning it toward the first axis and mirroring it back above."""
    a, b = first[0].itself(), second[0].itself()
    size = _hypot(first[1], second[1])
    # The ideal vector has `stretch` times its first length, and lies between (1, 0) and `edge`.
    # The computed one is within `distance` of it.
    stretch, edge = Ball(1), (Rational(0), _ONE)
    distance = first[0].error.joined(second[0].error, _hypot)
    steps = turns.entries()
    if not steps:
        raise malformed(f"a pair of {label} has no turn")
    for number, turn in enumerate(steps, start=1):
        cosine, sine = turn["rotation"].numbers(2)
        along, across = cosine * edge[0] + sine * edge[1], cosine * edge[1] - sine * edge[0]
        if not (cosine > 0 and sine > 0 and along > 0):
            raise malformed(f"a turn of {label} leaves the first quadrant")
        edge = _ONE, rational(float_up(max(sine / cosine, abs(across) / along)))
        stretch *= Ball(cosine * cosine + sine * sine).sqrt()
        distance = (distance * _hypot(cosine, sine)).shortened()
        a, b = mix([(cosine, a), (sine, b)]), mix([(cosine, b), (-sine, a)])
        if number < len(steps):
            reach = _ceiling(stretch * size * min(edge[1], _ONE))
            b, noise = _absolute(wiring, turn["bank"], b.loosened(distance), reach, label)
            distance += noise
    least = stretch / Ball(1 + edge[1] * edge[1]).sqrt()
    share = max(_ceiling(abs(stretch - 1)), _ceiling(abs(least - 1)))
    return a.loosened(distance + Error.both(share * size)), size


def _absolute(
    wiring: Wiring, bank: Hint, signal: Signal, size: Rational, label: str
) -> tuple[Signal, Error]:
    """A form that stands for itself, and how far it is from the size of the computed signal."""
    knots = [(Rational(0), -1), (Rational(0), 1)]
    hinges = wiring.hinges(bank, signal, Interval(-size, size), knots, label)
    total = mix((_ONE, hinge.signal) for hinge in hinges)
    return total.itself(), total.error


def _hypot(one: Rational, other: Rational) -> Rational:
    return _ceiling(Ball(one * one + other * other).sqrt())


def _ceiling(ball: Ball) -> Rational:
    return rational(float_up(upper(ball)))
