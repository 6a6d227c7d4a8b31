"""The lemma for quotients P²/Q, a/q and a·b/q. Its proof is in docs/proofs/quotients.md."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.fans import Fan, Ratio, hull, span_of
from depthwidth.checker.uniform.residual import quadratic_range
from depthwidth.checker.uniform.signals import Error, Signal, mix
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Interval, Rational, float_up, rational
from depthwidth.target.formula.graph import Formula, Power, Product

_ONE = Rational(1)
Operand = tuple[Signal, Interval]


def square_over(wiring: Wiring, hint: Hint, ratio: Ratio, label: str) -> tuple[Signal, Rational]:
    """A signal for a quantity that is within share·Q of P²/Q, and that share."""
    fan = Fan(wiring, hint, ratio, label)
    main, signal = fan.line(hint["line"])
    total, share = [(_ONE, signal)], Rational(0)
    # On each piece, the coefficients of line(t) + Σ weight·zigzag(t)² − t².
    gaps = {at: (*main[at], -_ONE) for at, _ in fan.cells}
    for part in hint["parts"].entries():
        weight, (zigzag, top) = part["weight"].number(), fan.line(part["line"])
        inner = replace(ratio, top=top, span=span_of(zigzag, fan.cells))
        square, own = square_over(wiring, part["block"], inner, label)
        wiring.work.read(square.form)
        total.append((weight, square))
        share += abs(weight) * own
        for at, (a, b, c) in gaps.items():
            p, q = zigzag[at]
            gaps[at] = a + weight * p * p, b + 2 * weight * p * q, c + weight * q * q
    share += max(quadratic_range(gaps[at], cell).magnitude for at, cell in fan.cells)
    return mix(total), rational(float_up(share))


def as_quotient(formula: Formula, position: int) -> Iterator[tuple[list[int], int]]:
    """Each way to read a node as two factors, or else one, over a divisor."""
    if not isinstance(node := formula.nodes[position], Product):
        return
    sides = (node.left, node.right), (node.right, node.left)
    for one, other in sides:
        if isinstance(inner := formula.nodes[one], Product):
            pairs = (inner.left, inner.right), (inner.right, inner.left)
            yield from (([a, other], q) for a, b in pairs for q in _divisor(formula, b))
            yield from (([inner.left, inner.right], q) for q in _divisor(formula, other))
        elif isinstance(inner, Power) and inner.exponent == 2:
            yield from (([inner.base] * 2, q) for q in _divisor(formula, other))
    yield from (([one], q) for one, other in sides for q in _divisor(formula, other))


def stated_quotient(formula: Formula, position: int, step: Hint) -> list[int] | None:
    """The step's factors and then its divisor, if the node really is that quotient."""
    stated = step["factors"].value, step["divisor"].value
    return next(
        ([*way[0], way[1]] for way in as_quotient(formula, position) if way == stated), None
    )


def _divisor(formula: Formula, position: int) -> list[int]:
    node = formula.nodes[position]
    return [node.base] if isinstance(node, Power) and node.exponent == -1 else []


def ratio_spans(factors: Sequence[Interval], divisor: Interval, whole: Interval) -> list[Interval]:
    """The range of each of two factors over a positive divisor. A missing second factor is 1."""
    inverse = Interval(1 / divisor.hi, 1 / divisor.lo)
    spans = [factor * inverse for factor in factors]
    spans = spans if len(spans) == 2 else [spans[0].meet(whole), inverse]
    return [hull((span.lo, span.hi)) for span in spans]


def quotient(
    wiring: Wiring,
    hint: Hint,
    factors: Sequence[Operand],
    divisor: Operand,
    whole: Interval,
    label: str,
) -> Signal:
    """The product of one or two factors over a divisor. `whole` holds the result."""
    sign = _ONE if divisor[1].lo > 0 else -_ONE
    bottom, bottoms = mix([(sign, divisor[0].itself())]), divisor[0].reach(divisor[1]).scaled(sign)
    if not bottoms.lo > 0:
        raise CheckFailed(f"The computed divisor of {label} may be zero.")
    (a, a_span), (b, b_span) = [*factors, (mix([], 1), Interval.point(_ONE))][:2]
    moved = a.error * b_span.magnitude + b.error * a_span.magnitude
    moved += a.error.joined(b.error, Rational.__mul__) + divisor[0].error * whole.magnitude
    moved *= 1 / bottoms.lo
    reaches = [signal.reach(span) for signal, span in factors]
    spans = ratio_spans(reaches, bottoms, whole.scaled(sign).widened(moved.rounded))
    left = Ratio(a.itself(), bottom, spans[0], bottoms)
    right = Ratio(b.itself(), bottom, spans[1], bottoms)
    if hint["kind"].word("bank", "squares") == "squares":
        computed, share = _product_over(wiring, hint, left, right, label)
    elif left.top == right.top:
        computed, share = square_over(wiring, hint, left, label)
    else:
        raise malformed(f"{label} is not a square over a divisor")
    layer = max(computed.layer, a.layer, b.layer, bottom.layer)
    error = computed.error + moved + Error.both(share * bottoms.hi)
    return Signal(mix([(sign, computed)]).form, error.shortened(), layer)


def _product_over(
    wiring: Wiring, hint: Hint, left: Ratio, right: Ratio, label: str
) -> tuple[Signal, Rational]:
    """As `square_over`, for a·b/Q: Q times the product of the two ratios, about their centres."""
    (c, d), (alpha, beta) = hint["centres"].numbers(2), hint["scales"].numbers(2)
    if not alpha * beta:
        raise malformed(f"a scale of {label} is zero")
    a, b = mix([(_ONE, left.top), (-c, left.bottom)]), mix([(_ONE, right.top), (-d, left.bottom)])
    total, share = [(d, a), (c, b), (c * d, left.bottom)], Rational(0)
    for sign, block in zip((1, -1), hint["squares"].entries(2), strict=True):
        span = left.span.shifted(-c).scaled(alpha) + right.span.shifted(-d).scaled(sign * beta)
        ratio = replace(left, top=mix([(alpha, a), (sign * beta, b)]), span=span)
        square, own = square_over(wiring, block, ratio, label)
        total.append((sign / (4 * alpha * beta), square))
        share += own / abs(4 * alpha * beta)
    return mix(total), share
