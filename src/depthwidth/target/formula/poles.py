"""The message for a node whose range could not be proven: what is wrong, where, and the cure.

It states a fault as a fact only with a proof: exact points of the box at which the node is
undefined, or between which a continuous operand must cross a pole. Otherwise it says "may".
"""

from collections.abc import Callable, Sequence
from fractions import Fraction

from depthwidth.core.errors import InputError
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.core.rigor import Interval, Rational, float_down, float_up, rational, to_fraction
from depthwidth.target.box import Box
from depthwidth.target.formula.enclosure import LARGEST, Undefined, enclose
from depthwidth.target.formula.graph import Call, Formula, Indicator, Input, Power, operands
from depthwidth.target.formula.parts import extract
from depthwidth.target.formula.search import Search

_Point = dict[int, Interval]
_WORK = 20_000
_MOST_NAMED_INPUTS = 4


def explain(
    formula: Formula, box: Box, failure: Undefined, range_of: Callable[[int], Interval]
) -> InputError:
    position = failure.node
    inputs = [
        node for node in formula.needed_for([position]) if isinstance(formula.nodes[node], Input)
    ]
    sides = {index: Interval(*map(rational, box.inner[index])) for index in inputs}
    points = [_pick(sides, choice) for choice in _CHOICES]
    for operand in operands(formula.nodes[position])[:2]:
        points += _extreme_points(formula, operand, sides, range_of)
    if failure.overflow:
        return InputError(_overflow(formula, position, points))
    return InputError(_outside_domain(formula, position, points, range_of))


_CHOICES: tuple[Callable[[Interval], Rational], ...] = (
    lambda side: min(max(side.lo, Rational(0)), side.hi),
    lambda side: side.lo,
    lambda side: side.hi,
    lambda side: side.middle,
)


def _pick(sides: _Point, choice: Callable[[Interval], Rational]) -> _Point:
    return {index: Interval.point(choice(side)) for index, side in sides.items()}


def _extreme_points(
    formula: Formula, root: int, sides: _Point, range_of: Callable[[int], Interval]
) -> list[_Point]:
    """Where the root is about least and greatest, and the simple fractions near there."""
    between = formula.needed_for([root], sides)
    if not between or sum(len(operands(formula.nodes[node])) for node in between) > _WORK:
        return []
    part = extract(formula, formula.nodes[root], list(sides), between[:-1])
    limits = dict(enumerate(map(range_of, between), len(sides)))
    search = Search(part, list(sides.values()), limits)
    search.narrow(lambda _: True, min(_WORK, 100 * len(part.nodes) * (len(sides) + 1)))
    points = []
    for extreme in search.extremes.values():
        for denominator in (10, 10**3, 10**6, 10**30):
            point = {}
            for (index, side), found in zip(sides.items(), extreme.values(), strict=True):
                simple = rational(to_fraction(found.lo).limit_denominator(denominator))
                point[index] = Interval.point(min(max(simple, side.lo), side.hi))
            points.append(point)
    return points


def _overflow(formula: Formula, position: int, points: Sequence[_Point]) -> str:
    label = formula.labels[position]
    cure = (
        f"The largest float64 is {float_down(LARGEST):.1e}. Shrink the box or rescale the formula."
    )
    for point in points:
        try:
            enclose(formula, position, point)
        except Undefined as failure:
            if failure.overflow and failure.node == position:
                return f"{label} overflows{_place(formula, point)}. {cure}"
    return f"{label} may overflow inside the box. {cure}"


def _outside_domain(
    formula: Formula, position: int, points: Sequence[_Point], range_of: Callable[[int], Interval]
) -> str:
    node = formula.nodes[position]
    (operand,) = operands(node)
    label, inner = formula.labels[position], formula.labels[operand]
    exponent = node.exponent if isinstance(node, Power) else Fraction(-1, 2)
    tangent = isinstance(node, Call) and node.function == "tan"
    has_poles = tangent or exponent.denominator == 1
    if tangent:
        need = "away from the odd multiples of pi/2"
    else:
        need = "away from zero" if has_poles else "above zero" if exponent < 0 else "at least zero"
    cure = f"Choose a box on which {inner} stays {need}."

    samples = []
    for point in points:
        try:
            samples.append((enclose(formula, operand, point), point))
        except Undefined:
            continue
    for value, point in samples:
        is_zero = value.lo == value.hi == 0 and exponent < 0
        if not tangent and (is_zero or (value.hi < 0 and not has_poles)):
            fault = "has a pole (a division by zero)" if has_poles else "is undefined"
            if not point:
                return f"{label} is undefined. Change it so that its operand is {need}."
            detail = "" if operand in point else f", where {inner} is {_text(value)}"
            return f"{label} {fault}{_place(formula, point)}{detail}. {cure}"
    if has_poles and samples and _must_cross(formula, position, [value for value, _ in samples]):
        crossed = "an odd multiple of pi/2" if tangent else "zero"
        return f"{label} has a pole inside the box, where {inner} crosses {crossed}. {cure}"

    proven = range_of(operand)
    fault = "may have a pole" if has_poles else "may be undefined"
    if not has_poles and exponent > 0:
        cure += f" If it only touches zero, write relu({inner}) in its place."
    return (
        f"{label} {fault} inside the box: all that could be proven is that {inner} lies in "
        f"[{rounded_down(float_down(proven.lo))}, {rounded_up(float_up(proven.hi))}]. {cure}"
    )


def _must_cross(formula: Formula, position: int, values: Sequence[Interval]) -> bool:
    """Whether the intermediate value theorem takes the operand through a pole."""
    (operand,) = operands(formula.nodes[position])
    if any(isinstance(formula.nodes[node], Indicator) for node in formula.needed_for([operand])):
        return False
    attained = Interval(min(value.hi for value in values), max(value.lo for value in values))
    # The margin outweighs the rounding of pi, so that a near miss is not called a pole.
    attained = attained.widened(-attained.magnitude / 2**120)
    try:
        if attained.lo < attained.hi:
            enclose(formula, position, {operand: attained})
    except Undefined as failure:
        return not failure.overflow
    return False


def _text(value: Interval) -> str:
    return f"{float_down(value.middle):.6g}"


def _place(formula: Formula, point: _Point) -> str:
    named = [f"{formula.input_names[index]} = {_text(value)}" for index, value in point.items()]
    if len(named) > _MOST_NAMED_INPUTS:
        named[_MOST_NAMED_INPUTS - 1 :] = ["…"]
    return f" at {', '.join(named)}" if named else ""
