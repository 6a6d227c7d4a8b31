"""From a formula as written to a graph that equals it and is defined on the whole box."""

from collections.abc import Sequence
from dataclasses import replace

from depthwidth.core.printing import abridged
from depthwidth.core.rigor import Interval, Rational, to_fraction, working_precision
from depthwidth.target.formula.branches import without_branches
from depthwidth.target.formula.builder import Scalar, number
from depthwidth.target.formula.editor import Editor, Substitution
from depthwidth.target.formula.graph import (
    Call,
    Formula,
    Pi,
    domain_of,
    is_indicator,
    jumps,
    operands,
)
from depthwidth.target.formula.ranges import NoRange, Ranges
from depthwidth.target.formula.singularities import with_limits
from depthwidth.target.functions.record import Domain

_MOST_EDGES = 32
_ROUNDING, _MOST_ROUNDING = Rational(1, 1 << 110), Rational(1, 1 << 64)


def extended(
    editor: Editor, outputs: Sequence[Scalar], names: Sequence[str]
) -> tuple[Formula, tuple[str, ...]]:
    """The finished graph, with limits taken and branches joined, and a note on those limits."""
    written = editor.finish(outputs, names)
    # One comparison alone has constructions of its own, which read it as it was written.
    if editor.box is None or (sum(map(jumps, written.nodes)) == 1 and is_indicator(written)):
        return written, ()
    editor.is_editing = True
    with working_precision():
        edited, limits = with_limits(editor, outputs)
        edited = without_branches(editor, edited)
        edited, edges = _up_to_the_edges(editor, edited)
    if edited == list(outputs):
        return written, ()
    labels = list(dict.fromkeys(map(editor.label_of, limits)))
    notes = []
    if labels:
        notes.append(
            f"The target is the continuous extension of {abridged(labels, 4)}: its limit is taken "
            "where it is undefined."
        )
    if edges:
        notes.append(
            f"The target is the continuous extension of {abridged(edges, 4)} to the edge of its "
            "domain, which the box passes only by rounding."
        )
    return editor.finish(edited, names), tuple(notes)


def _up_to_the_edges(editor: Editor, outputs: list[Scalar]) -> tuple[list[Scalar], list[str]]:
    """Clips each operand that leaves its domain by rounding alone, and names its function.

    sin(x) is negative at the float above pi, so sqrt(sin(x)) on 0:pi becomes sqrt(relu(sin(x))).
    """
    labels = []
    for _ in range(_MOST_EDGES):
        if (position := _first_edge(editor, outputs)) is None:
            break
        node = editor.node(position)
        editor.label, domain = editor.label_of(operands(node)[0]), domain_of(node)
        operand = editor.value(operands(node)[0])
        if domain and domain.lo is not None:
            operand = editor.maximum([operand, number(to_fraction(domain.lo))])
        if domain and domain.hi is not None:
            operand = editor.minimum([operand, number(to_fraction(domain.hi))])
        clipped = Substitution(editor, {position: editor.applied(position, [operand])})
        outputs = list(map(clipped, outputs))
        labels.append(editor.label_of(position))
    return outputs, labels


def _first_edge(editor: Editor, outputs: list[Scalar]) -> int | None:
    box = editor.box
    assert box is not None
    doubtful = {
        position: _only_rounding_passes(editor, operands(editor.node(position))[0], domain)
        for position in editor.beneath(outputs)
        if (domain := domain_of(editor.node(position)))
        and not (domain.holes or domain.poles)
        and editor.interval(editor.value(position)) is None
    }
    if box.inner == box.outer:
        doubtful = {position: True for position, is_near in doubtful.items() if is_near}
    if not doubtful:
        return None
    formula = editor.finish(list(map(editor.value, doubtful)), ())
    outer, inner = Ranges(formula, box), Ranges(formula, replace(box, outer=box.inner))
    for (position, is_near), root in zip(doubtful.items(), formula.outputs, strict=True):
        if not _has(outer, root):
            return position if is_near or _has(inner, root) else None
    return None


def _only_rounding_passes(editor: Editor, operand: int, domain: Domain) -> bool:
    """Whether an inexact range passes the domain by no more than its own rounding could."""
    found = editor.interval(editor.value(operand))
    below = map(editor.node, editor.unvisited([operand], ()))
    if found is None or not any(isinstance(node, Pi | Call) for node in below):
        return False
    # A share of a huge range, as that of exp(x) - 1 on -1:100, would hide a real excess.
    inside = found.widened(-min(_ROUNDING * found.radius, _MOST_ROUNDING))
    return not any(domain.excludes(Interval.point(end)) for end in (inside.lo, inside.hi))


def _has(ranges: Ranges, node: int) -> bool:
    try:
        ranges[node]
    except NoRange:
        return False
    return True
