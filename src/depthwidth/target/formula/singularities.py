"""Giving a formula its limit where it is 0/0 or 0·log(0), as sin(x)/x and x·log(x) are at zero."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

from depthwidth.core.rigor import Rational, to_fraction
from depthwidth.target.formula.builder import MINUS_ONE, ONE, ZERO, Scalar, number
from depthwidth.target.formula.editor import Editor, Substitution
from depthwidth.target.formula.germs import Germs, NoGerm
from depthwidth.target.formula.graph import (
    Input,
    Linear,
    Power,
    Product,
    domain_of,
    function_of,
    jumps,
    operands,
)
from depthwidth.target.formula.ranges import NoRange, Ranges

_MOST_ROUNDS, _MOST_GUESSES, _MOST_FAILURES = 8, 16, 64
_ORIGIN = Rational(0)


def with_limits(editor: Editor, outputs: Sequence[Scalar]) -> tuple[list[Scalar], list[int]]:
    """Outputs that are equal wherever the given ones are defined, and the nodes given a limit."""
    outputs, extended = list(outputs), list[int]()
    for _ in range(_MOST_ROUNDS):
        if not (replacements := _Round(editor, outputs).replacements()):
            break
        extended += replacements
        substitution = Substitution(editor, replacements)
        outputs = [substitution.of(editor.position(output)) for output in outputs]
    return outputs, extended


class _Round:
    def __init__(self, editor: Editor, outputs: Sequence[Scalar]) -> None:
        self._editor = editor
        self._failing = [at for at in editor.beneath(outputs) if self._may_meet_zero(at)]
        self._roots = set(map(editor.position, outputs)) if self._failing else set()
        self._users: defaultdict[int, list[int]] = defaultdict(list)
        self._suspects = set(self._failing)
        for position in editor.unvisited(self._roots, ()):
            for operand in operands(editor.node(position)):
                self._users[operand].append(position)
                if operand in self._suspects:
                    self._suspects.add(position)

    def _may_meet_zero(self, position: int) -> bool:
        """Whether the node divides by, or takes the logarithm of, something that may be zero."""
        editor, node = self._editor, self._editor.node(position)
        domain = domain_of(node)
        if not (domain and _ORIGIN in domain.holes and editor.varies(position)):
            return False
        return editor.sign(editor.value(operands(node)[0])) is None

    def replacements(self) -> dict[int, Scalar]:
        found: dict[int, Scalar] = {}
        covered: set[int] = set()
        failures = 0
        for position in self._failing:
            if position in covered or failures >= _MOST_FAILURES:
                continue
            for t in self._guesses(position):
                germs = Germs(self._editor, t, self._suspects)
                tops = self._extension(position, t, germs)
                if tops and self._is_needed(position, t):
                    found = tops | found
                    covered |= germs.replaced
                    break
            else:
                failures += 1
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
        editor.label = editor.label_of(top)
        if germs.needs_positive:
            guards.append(editor.raised(t, Fraction(1, 2)))
        return editor.combine([(ONE, value), *((ZERO, guard) for guard in guards)])

    def _is_needed(self, position: int, t: Scalar) -> bool:
        """A formula that is defined on the box keeps its graph, as saved proofs expect."""
        editor = self._editor
        if self._is_affine(t):
            return True
        assert editor.box is not None
        try:
            Ranges(editor.finish([editor.value(position)], ()), editor.box).validate()
        except NoRange:
            return True
        return False

    def _is_affine(self, t: Scalar) -> bool:
        terms = self._editor.separated(t)[0].terms
        return all(isinstance(self._editor.node(term), Input) for term, _ in terms)

    def _guesses(self, position: int) -> list[Scalar]:
        """Sums that may reach zero where the node's operand does, the plainest first."""
        editor = self._editor
        guesses: dict[object, Scalar] = {}
        for t in self._candidates(position):
            varying, found = editor.separated(t)[0].terms, editor.interval(t)
            is_continuous = not any(jumps(editor.node(part)) for part in editor.beneath([t]))
            if varying and is_continuous and (found is None or found.holds(_ORIGIN)):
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
                yield editor.total([editor.value(operands(node)[0]), centre])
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
