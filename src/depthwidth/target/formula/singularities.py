"""Giving a formula its limit where it is 0/0 or 0·log(0), as sin(x)/x and x·log(x) are at zero."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

from depthwidth.core.rigor import Interval, Rational, to_fraction
from depthwidth.target.formula.builder import MINUS_ONE, ONE, ZERO, Scalar, number
from depthwidth.target.formula.editor import Editor, Substitution, without_zeros
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.germs import Germs, NoGerm
from depthwidth.target.formula.graph import (
    Input,
    Linear,
    Power,
    Product,
    domain_of,
    function_of,
    operands,
)

_MOST_ROUNDS, _MOST_GUESSES, _MOST_FRUITLESS_STEPS = 8, 16, 20_000
_CELLS, _MOST_SPLIT_INPUTS, _LONGEST_DIVISOR = 256, 2, 24
_ORIGIN = Rational(0)


def with_limits(editor: Editor, outputs: Sequence[Scalar]) -> tuple[list[Scalar], list[int]]:
    """Outputs that are equal wherever the given ones are defined, and the nodes given a limit."""
    found = _in_rounds(editor, outputs)
    if (apart := _between_zeros(editor, outputs)) and not editor.is_defined(found[0]):
        separately = _in_rounds(editor, apart)
        if editor.is_defined(separately[0]):
            return separately
    return found


def _in_rounds(editor: Editor, outputs: Sequence[Scalar]) -> tuple[list[Scalar], list[int]]:
    outputs, extended = list(outputs), list[int]()
    for _ in range(_MOST_ROUNDS):
        if not (replacements := _Round(editor, outputs).replacements()):
            break
        extended += replacements
        substitution = Substitution(editor, replacements)
        outputs = [substitution.of(editor.position(output)) for output in outputs]
    return outputs, extended


def _may_meet_zero(editor: Editor, position: int) -> bool:
    """Whether the node divides by, or takes the logarithm of, something that may be zero."""
    node = editor.node(position)
    domain = domain_of(node)
    if not (domain and _ORIGIN in domain.holes and editor.varies(position)):
        return False
    return editor.sign(editor.value(operands(node)[0])) is None


def _between_zeros(editor: Editor, outputs: Sequence[Scalar]) -> list[Scalar] | None:
    """The outputs in pieces that each meet one zero, if an input meets several. Else None.

    f(x) is f(min(x, m)) + f(max(x, m)) - f(m), and each term can take a limit of its own.
    """
    doubts: defaultdict[int, set[int]] = defaultdict(set)
    failing = [at for at in editor.beneath(outputs) if _may_meet_zero(editor, at)]
    for position in failing[:_MOST_GUESSES]:
        operand = editor.value(operands(editor.node(position))[0])
        below = editor.beneath([operand])
        inputs = [part for part in below if isinstance(editor.node(part), Input)]
        if len(inputs) == 1 and len(below) <= _LONGEST_DIVISOR:
            doubts[inputs[0]].update(_cells_with_zeros(editor, operand, inputs[0]))
    split = None
    for index, cells in list(doubts.items())[:_MOST_SPLIT_INPUTS]:
        gaps = [(a + 1 + b) / Fraction(2 * _CELLS) for a, b in pairwise(sorted(cells)) if b > a + 1]
        if gaps and editor.box:
            lo, hi = editor.box.outer[index]
            cuts = [number(lo + share * (hi - lo)) for share in gaps]
            split = _in_pieces(editor, split or outputs, index, cuts, failing)
    return split


def _cells_with_zeros(editor: Editor, value: Scalar, index: int) -> Iterator[int]:
    formula, side = editor.finish([value], ()), editor.interval(editor.input(index))
    assert side is not None
    pending = [(0, _CELLS)]
    while pending:
        first, last = pending.pop()
        share = Interval(Rational(first, _CELLS), Rational(last, _CELLS))
        given = {index: share.scaled(side.hi - side.lo).shifted(side.lo)}
        with suppress(Undefined):
            if not enclose(formula, formula.outputs[0], given).holds(_ORIGIN):
                continue
        if last == first + 1:
            yield first
        else:
            pending += [(first, (first + last) // 2), ((first + last) // 2, last)]


def _in_pieces(
    editor: Editor, outputs: Sequence[Scalar], index: int, cuts: list[Scalar], failing: list[int]
) -> list[Scalar]:
    x = editor.input(index)
    editor.label = x.label
    above = [x, *(editor.maximum([x, cut]) for cut in cuts)]
    pieces = [*map(editor.minimum, zip(above, cuts, strict=False)), above[-1]]
    signed = [*((ONE, piece) for piece in pieces), *((MINUS_ONE, cut) for cut in cuts)]
    copies = [(sign, Substitution(editor, {index: value})) for sign, value in signed]
    found = []
    for output in outputs:
        terms = (
            t for t in output.terms if not set(failing).isdisjoint(editor.unvisited([t[0]], ()))
        )
        part = Scalar(tuple(terms), ZERO, output.label)
        rest = Scalar(tuple(sorted(set(output.terms) - set(part.terms))), output.constant)
        parts = [(sign, copy(part)) for sign, copy in copies]
        editor.label = output.label
        found.append(editor.combine([(ONE, rest), *parts]))
    return found


class _Round:
    def __init__(self, editor: Editor, outputs: Sequence[Scalar]) -> None:
        self._editor = editor
        self._failing = [at for at in editor.beneath(outputs) if _may_meet_zero(editor, at)]
        self._roots = set(map(editor.position, outputs)) if self._failing else set()
        self._users: defaultdict[int, list[int]] = defaultdict(list)
        self._suspects = set(self._failing)
        for position in editor.unvisited(self._roots, ()):
            for operand in operands(editor.node(position)):
                self._users[operand].append(position)
                if operand in self._suspects:
                    self._suspects.add(position)

    def replacements(self) -> dict[int, Scalar]:
        found: dict[int, Scalar] = {}
        covered: set[int] = set()
        steps = 0
        for position in self._failing:
            if position in covered or steps > _MOST_FRUITLESS_STEPS:
                continue
            for t in self._guesses(position):
                germs = Germs(self._editor, t, self._suspects)
                tops = self._extension(position, t, germs)
                if tops and self._is_needed(position, t):
                    found = tops | found
                    covered |= germs.replaced
                    break
                steps += germs.steps + _MOST_GUESSES
        return found

    def _extension(self, start: int, t: Scalar, germs: Germs) -> dict[int, Scalar]:
        """New values for the first nodes above `start` that have a limit. Empty if one has none."""
        pending, seen, tops = [start], {start}, {}
        try:
            while pending:
                position = heapq.heappop(pending)
                germ = germs.of(position)
                if not germ.is_singular:
                    tops[position] = germ.unit
                elif position in self._roots:
                    return {}
                else:
                    for user in set(self._users[position]) - seen:
                        seen.add(user)
                        heapq.heappush(pending, user)
        except NoGerm:
            return {}
        if start in tops:
            return {}
        return {top: self._guarded(top, value, t, germs) for top, value in tops.items()}

    def _guarded(self, top: int, value: Scalar, t: Scalar, germs: Germs) -> Scalar:
        """The value plus 0·u for each u that it has lost and that may be undefined by itself."""
        editor = self._editor
        kept = {*editor.beneath([value]), *germs.replaced}
        guards = [
            editor.value(position)
            for position in editor.beneath([editor.value(top)])
            if position not in kept
            and domain_of(editor.node(position))
            and editor.interval(editor.value(position)) is None
        ]
        guards += [editor.value(term) for term, weight in value.terms if not weight]
        editor.label = editor.label_of(top)
        if germs.needs_positive:
            guards.append(editor.raised(t, Fraction(1, 2)))
        # In (x > 0)*x*log(x), nothing need be defined where the comparison fails.
        masks = self._comparisons_multiplying(top)
        masked = [editor.product([*masks, guard]) for guard in guards] if masks else guards
        return editor.combine([(ONE, without_zeros(value)), *((ZERO, guard) for guard in masked)])

    def _comparisons_multiplying(self, top: int) -> list[Scalar]:
        editor, factors, pending = self._editor, {top}, [top]
        while pending:
            if isinstance(node := editor.node(pending.pop()), Product):
                pending += set(operands(node)) - factors
                factors.update(operands(node))
        return list(filter(editor.is_truth, map(editor.value, sorted(factors))))

    def _is_needed(self, position: int, t: Scalar) -> bool:
        """A formula that is defined on the box keeps its graph, as saved proofs expect."""
        return self._is_affine(t) or not self._editor.is_defined([self._editor.value(position)])

    def _is_affine(self, t: Scalar) -> bool:
        terms = self._editor.separated(t)[0].terms
        return all(isinstance(self._editor.node(term), Input) for term, _ in terms)

    def _guesses(self, position: int) -> list[Scalar]:
        """Sums that may reach zero where the node's operand does, the plainest first."""
        editor = self._editor
        guesses: dict[object, Scalar] = {}
        for t in self._candidates(position):
            varying, found = editor.separated(t)[0].terms, editor.interval(t)
            if not editor.may_jump(t) and varying and (found is None or found.holds(_ORIGIN)):
                unit = editor.scaled(1 / varying[-1][1], t)
                # A root or a logarithm of t needs t ≥ 0.
                is_negative = found is not None and found.hi == 0 and found.lo < 0
                t = editor.scaled(MINUS_ONE, t) if is_negative else t
                guesses.setdefault((unit.terms, unit.constant), t)
        return sorted(guesses.values(), key=lambda t: not self._is_affine(t))[:_MOST_GUESSES]

    def _candidates(self, position: int) -> Iterator[Scalar]:
        editor = self._editor
        operand = editor.value(operands(editor.node(position))[0])
        yield operand
        below = editor.beneath([operand])[::-1][: 16 * _MOST_GUESSES]
        for part in below:
            node = editor.node(part)
            yield editor.value(part)
            if function := function_of(node):
                centre = number(-to_fraction(function.centre))
                yield editor.total([argument := editor.value(operands(node)[0]), centre])
                if function.at_right_angles and (reach := editor.interval(argument)):
                    first, last = (
                        int((end * Rational(113, 355)).floor()) * 2 for end in (reach.lo, reach.hi)
                    )
                    for turns in range(first - 1, min(last + 3, first + _MOST_GUESSES)):
                        yield editor.combine([(ONE, argument), (Fraction(-turns, 2), editor.pi())])
        # The other factors may show the zero more plainly, as a - b does for log(a/b).
        top = position
        while (users := self._users[top]) and isinstance(editor.node(users[0]), Product | Power):
            top = users[0]
        for part in editor.beneath([editor.value(top)])[: 16 * _MOST_GUESSES]:
            if isinstance(editor.node(part), Linear | Power):
                yield editor.value(part)
        inputs = [editor.value(part) for part in below if isinstance(editor.node(part), Input)]
        if len(inputs) == 2:
            yield from (
                editor.combine([(ONE, inputs[0]), (w, inputs[1])]) for w in (MINUS_ONE, ONE)
            )
        elif len(inputs) == 1 and (side := editor.interval(inputs[0])):
            for root in (ONE, MINUS_ONE, to_fraction(side.lo), to_fraction(side.hi)):
                yield editor.total([inputs[0], number(-root)])
