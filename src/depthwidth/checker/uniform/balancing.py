"""The lemma for √(u·v), by evening out u and v. Its proof is in docs/proofs/quotients.md."""

from fractions import Fraction

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.fans import Fan, Ratio, at_ends, hull, ratio_span, span_of
from depthwidth.checker.uniform.lines import Pieces
from depthwidth.checker.uniform.quotients import Operand
from depthwidth.checker.uniform.signals import Error, Signal, mix
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Ball, Interval, Rational, lower, upper
from depthwidth.target.formula.graph import Formula, Linear, Power, Product

_ZERO, _ONE = Rational(0), Rational(1)


def as_root(formula: Formula, position: int) -> list[tuple[Fraction, list[int]]]:
    """Each way to read a node as the square root of a weight times two factors, or else one."""
    node = formula.nodes[position]
    if not (isinstance(node, Power) and node.exponent == Fraction(1, 2)):
        return []
    ways, base, weight = [(Fraction(1), [node.base])], formula.nodes[node.base], Fraction(1)
    if isinstance(base, Linear) and len(base.terms) == 1 and not base.constant:
        ((term, weight),) = base.terms
        base = formula.nodes[term]
    if isinstance(base, Product) and weight > 0:
        ways[:0] = (weight, [base.left, base.right]), (weight, [base.right, base.left])
    return ways


def stated_root(formula: Formula, position: int, step: Hint) -> tuple[Fraction, list[int]] | None:
    """The weight and the step's factors, if the node really is the root of their product."""
    stated = step["factors"].value
    return next((way for way in as_root(formula, position) if way[1] == stated), None)


def root(
    wiring: Wiring, hint: Hint, weight: Rational, factors: list[Operand], label: str
) -> Signal:
    """√(weight·u·v), for u ≥ 0 and v > 0. A missing v is 1."""
    (u, u_span), (v, v_span) = [*factors, (mix([], 1), Interval.point(_ONE))][:2]
    tops, bottoms = u.reach(u_span), v.reach(v_span).scaled(weight)
    if u_span.lo < 0 or not bottoms.lo > 0:
        raise CheckFailed(f"A factor under the root of {label} may not be positive.")
    spans = tops * Interval(1 / bottoms.hi, 1 / bottoms.lo)
    ratio = Ratio(u.itself(), mix([(weight, v.itself())]), hull((spans.lo, spans.hi)), bottoms)
    computed = _balanced(wiring, hint, ratio, _root(tops * bottoms), label)
    # So far it stands for the root of the computed factors, where a negative u counts as zero.
    in_u, in_v = _moved_root(u, u_span) * _root_up(bottoms.hi), _moved_root(v, v_span)
    return computed.loosened(in_u + in_v * _root_up(weight * u_span.hi))


def _moved_root(factor: Signal, span: Interval) -> Error:
    """How far the error of a factor moves its own root."""
    least = _root(span).lo + _root(factor.reach(span)).lo

    def moved(error: Rational) -> Rational:
        return min(_root_up(error), error / least) if least else _root_up(error)

    rounded = moved(factor.error.rounded)
    if rounding := factor.input_rounding:
        rounded = min(rounded, rounding.share * _root_up(span.hi) + _root_up(rounding.rest))
    return Error(moved(factor.error.real), rounded)


def _balanced(wiring: Wiring, hint: Hint, ratio: Ratio, roots: Interval, label: str) -> Signal:
    """A signal for √(u·v), where u and v are the top and bottom, and `roots` holds the result."""
    lost = _ZERO
    levels = hint["levels"].entries()
    if not levels:
        raise malformed(f"the root of {label} has no level")
    for level in levels[:-1]:
        fan = Fan(wiring, level, ratio, label)
        (tops, top), (bottoms, bottom) = fan.line(level["line"]), fan.line(level["other"])
        span, heights = ratio_span(tops, bottoms, fan.cells, label), ratio.bottom_span
        if not span.lo > 0:
            raise malformed(f"a factor inside {label} may not be positive")
        drift = heights.hi * max(_drift(tops, bottoms, *cell) for cell in fan.cells)
        least = min(min(at_ends(tops, *one)) * min(at_ends(bottoms, *one)) for one in fan.cells)
        floor = heights.lo * _root(Interval.point(least)).lo
        lost, roots = lost + drift, hull((max(roots.lo - drift, floor), roots.hi + drift))
        slants = _root(span)
        largest = min(roots.hi / slants.lo, heights.hi * span_of(bottoms, fan.cells).hi)
        heights = hull((roots.lo / slants.hi, largest))
        ratio = Ratio(top, bottom, span, heights, hull([roots.hi * slants.hi]).hi)
    fan = Fan(wiring, levels[-1], ratio, label)
    line, signal = fan.line(levels[-1]["line"])
    if not ratio.span.lo > 0:
        raise malformed(f"the last level of {label} may see a factor of zero")
    share = max(_relative_gap(*line[at], cell) for at, cell in fan.cells)
    return signal.loosened(Error.both(lost + share * roots.hi))


def _drift(tops: Pieces, bottoms: Pieces, at: int, cell: Interval) -> Rational:
    """The most that √(U·V) differs from √t on a cell, for positive lines U and V."""
    largest = max(at_ends(tops, at, cell)) * max(at_ends(bottoms, at, cell))
    either = _root_up(max(largest, cell.hi))
    if not cell.lo > 0:
        return either
    (a, b), (c, d), ends = tops[at], bottoms[at], _root(cell)
    # |√(UV) − √t| ≤ |UV − t|/√t, term by term.
    growing = abs(a * d + b * c - 1) + abs(b * d) * cell.hi
    return min(either, abs(a * c) / ends.lo + growing * ends.hi)


def _relative_gap(a: Rational, b: Rational, cell: Interval) -> Rational:
    """The largest |(a + b·t)/√t − 1| on a cell of positive t. It turns only at t = a/b."""
    points = [cell.lo, cell.hi, *([min(max(a / b, cell.lo), cell.hi)] if b else [])]
    return max(upper(abs(Ball(a + b * t) / Ball(t).sqrt() - 1)) for t in points)


def _root(interval: Interval) -> Interval:
    """Holds the root of each number of the interval, where negative ones count as zero."""
    least = lower(Ball(interval.lo).sqrt()) if interval.lo > 0 else _ZERO
    return Interval(least, _root_up(interval.hi))


def _root_up(value: Rational) -> Rational:
    return upper(Ball(value).sqrt()) if value > 0 else _ZERO
