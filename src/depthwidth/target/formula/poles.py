"""The message for a node whose range could not be proven: what is wrong, where, and the cure.

It states a fault as a fact only with a proof: exact points of the box at which the node is
undefined, or between which a continuous operand must cross a pole. Otherwise it says "may". A
quotient that seems to stay bounded beside the zero of its divisor is not said to have a pole.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

from depthwidth.core.errors import InputError
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.core.rigor import (
    Interval,
    Rational,
    float_down,
    float_up,
    rational,
    to_fraction,
    working_precision,
)
from depthwidth.target.box import Box
from depthwidth.target.formula.enclosure import LARGEST, Undefined, enclose
from depthwidth.target.formula.graph import (
    Formula,
    Input,
    Shortfall,
    domain_of,
    jumps,
    operands,
)
from depthwidth.target.formula.parts import extract
from depthwidth.target.formula.ranges import NoRange, Ranges
from depthwidth.target.formula.search import Search
from depthwidth.target.functions.record import Domain

_Point = dict[int, Interval]
_WORK = 20_000
_MOST_NAMED_INPUTS, _BISECTIONS = 4, 80
_NO_LIMIT = ", and no limit there could be proven."


def proven_ranges(formula: Formula, box: Box) -> Ranges:
    """The ranges of a formula that is defined on the whole box. Else an InputError says why not."""
    ranges = Ranges(formula, box)
    try:
        ranges.validate()
    except NoRange as error:
        if isinstance(formula.nodes[error.failure.node], Shortfall):  # No user writes one.
            raise
        with working_precision():
            raise explain(formula, box, error.failure, ranges.__getitem__) from None
    return ranges


def explain(
    formula: Formula, box: Box, failure: Undefined, range_of: Callable[[int], Interval]
) -> InputError:
    position = failure.node
    inputs = [
        node for node in formula.needed_for([position]) if isinstance(formula.nodes[node], Input)
    ]
    sides = {index: Interval(*map(rational, box.inner[index])) for index in inputs}
    landmarks = [
        (min(max(side.lo, Rational(0)), side.hi), side.lo, side.hi, side.middle)
        for side in sides.values()
    ]
    points = [
        {index: Interval.point(marks[k]) for index, marks in zip(sides, landmarks, strict=True)}
        for k in range(4)
    ]
    for operand in operands(formula.nodes[position])[:2]:
        points += _extreme_points(formula, operand, sides, range_of)
    if failure.overflow:
        return InputError(formula.located(position, _overflow(formula, position, points)))
    message = _outside_domain(formula, position, points, range_of)
    return InputError(formula.located(position, message))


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
    domain = domain_of(node)
    assert domain is not None
    # The steps of a shorthand, such as the sine in cot(x), have no text of their own.
    is_written = inner != label
    inner = inner if is_written else "its divisor" if domain.poles else "its operand"
    cure = f"Choose a box on which {inner} stays {domain.wording}."
    samples = []
    for point in points:
        try:
            samples.append((enclose(formula, operand, point), point))
        except Undefined:
            continue
    for value, point in samples:
        if domain.excludes(value):
            fault = "has a pole (a division by zero)" if domain.poles else "is undefined"
            if domain.poles and _stays_bounded(formula, position, point, points[3]):
                return f"{label} divides by zero{_place(formula, point)}{_NO_LIMIT} {cure}"
            if not point:
                return f"{label} is undefined. Change it so that its operand is {domain.wording}."
            detail = "" if operand in point else f", where {inner} is {_text(value)}"
            return f"{label} {fault}{_place(formula, point)}{detail}. {cure}"
    if domain.poles and samples and _must_cross(formula, position, [value for value, _ in samples]):
        point = _near_zero(formula, operand, samples) if domain.holes else {}
        if point and _stays_bounded(formula, position, point, points[3]):
            return f"{label} divides by zero{_place(formula, point)}{_NO_LIMIT} {cure}"
        return f"{label} has a pole inside the box, where {inner} crosses {domain.poles}. {cure}"

    proven = range_of(operand)
    fault = "may have a pole" if domain.poles else "may be undefined"
    if is_written and not (domain.poles or domain.holes):
        cure += f" If it only touches the edge, write {_kept_inside(inner, domain)} in its place."
    return (
        f"{label} {fault} inside the box: all that could be proven is that {inner} lies in "
        f"[{rounded_down(float_down(proven.lo))}, {rounded_up(float_up(proven.hi))}]. {cure}"
    )


def _between(start: _Point, end: _Point, share: Rational) -> _Point:
    return {index: at + (end[index] - at).scaled(share) for index, at in start.items()}


def _near_zero(formula: Formula, node: int, samples: list[tuple[Interval, _Point]]) -> _Point:
    """A point very near one at which the node crosses zero, as it does between two samples."""
    (_, below), *_, (_, above) = sorted(samples, key=lambda sample: sample[0].middle)
    with suppress(Undefined):
        for _ in range(_BISECTIONS):
            middle = _between(below, above, Rational(1, 2))
            is_below = enclose(formula, node, middle).middle < 0
            below, above = (middle, above) if is_below else (below, middle)
    return below


def _stays_bounded(formula: Formula, position: int, point: _Point, centre: _Point) -> bool:
    """Whether the quotient that has this divisor does not grow on the way to the point."""
    label = formula.labels[position]
    whole = max(at for at, other in enumerate(formula.labels) if other == label)
    # Off every line of symmetry, and inside the box unless the point is its centre.
    aside = {k: at + (at - point[k]).scaled(Rational(1, 7 + k)) for k, at in centre.items()}
    aside = {k: at if at != point[k] else at.shifted(Rational(1, 7 + k)) for k, at in aside.items()}
    try:
        far, near = (
            enclose(formula, whole, _between(point, aside, Rational(1, 1 << bits))).magnitude
            for bits in (20, 40)
        )
    except (Undefined, KeyError):  # The quotient may have inputs that its divisor lacks.
        return False
    return near <= 2 * far


def _kept_inside(inner: str, domain: Domain) -> str:
    if domain.hi is not None:
        return f"clip({inner}, {domain.lo}, {domain.hi})"
    return f"relu({inner})" if domain.lo == 0 else f"max({inner}, {domain.lo})"


def _must_cross(formula: Formula, position: int, values: Sequence[Interval]) -> bool:
    """Whether the intermediate value theorem takes the operand through a pole."""
    (operand,) = operands(formula.nodes[position])
    if any(jumps(formula.nodes[node]) for node in formula.needed_for([operand])):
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
