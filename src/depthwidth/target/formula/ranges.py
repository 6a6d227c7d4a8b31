"""For each node of a formula, an interval that is proven to hold all its values on a box.

Interval arithmetic is exact while a node's operands share no input. Where they do, as in x·(1-x)
on [0, 1], it gives [0, 1], and a search narrows that to about [0, 1/4]. The work allowed depends on
the formula alone, so the compiler and the checker get the same ranges whatever they ask first.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Interval, Rational, rational, working_precision
from depthwidth.target.box import Box
from depthwidth.target.formula.affine_ranges import affine_ranges
from depthwidth.target.formula.enclosure import INTERVALS, Undefined, enclose_step
from depthwidth.target.formula.graph import Formula, Input, Linear, Node, domain_of, operands
from depthwidth.target.formula.hinge_sums import hinge_sum_range
from depthwidth.target.formula.parts import extract, independent_cut, independent_groups, supports
from depthwidth.target.formula.search import GREATEST, LEAST, Search

# Work is counted in operands visited, each some 20 microseconds.
_WORK_PER_NODE = 8_000
_WORK_PER_FORMULA = 64_000
_WORK_FOR_A_DOMAIN = 60_000
# With this many nodes to search, each gets too little work to be left at that.
_MANY_ENTANGLED = 16
# At each end, as a share of the width.
_TOLERANCE = Rational(1, 2048)


class NoRange(InputError):
    """A node may be undefined. `poles.proven_ranges` says where, and what to do about it."""

    def __init__(self, label: str, failure: Undefined) -> None:
        super().__init__(f"{label} may {'overflow' if failure.overflow else 'be undefined'}.")
        self.failure = failure


@dataclass(frozen=True, slots=True)
class _Range:
    proven: Interval
    seen: Interval
    """An estimate of the true range, from inside."""
    searched: bool = False
    """Whether this node or one below it uses an input twice."""
    tight: bool = True


@dataclass(frozen=True, slots=True)
class _Goal:
    """When a range is narrow enough. `users` take it as an operand and have a limited domain."""

    position: int = -1
    users: tuple[Node, ...] = ()

    def allows(self, interval: Interval) -> bool:
        try:
            for user in self.users:
                enclose_step(self.position, INTERVALS.step(user), {self.position: interval})
        except Undefined:
            return False
        return True

    def is_open(self, side: int, proven: Interval, seen: Interval) -> bool:
        bound, best = (proven.lo, seen.lo) if side == LEAST else (proven.hi, seen.hi)
        scale = seen.hi - seen.lo
        if self.users and bound != best and self.allows(seen):
            if not self.allows(seen.hull(Interval.point(bound))):
                return True
            # A logarithm or a quotient feels the relative error of the end that is near zero.
            if bound != 0:
                scale = min(scale, abs(best))
        return side * (best - bound) > _TOLERANCE * scale

    def is_met(self, proven: Interval, seen: Interval) -> bool:
        return not any(self.is_open(side, proven, seen) for side in (LEAST, GREATEST))


_Part = tuple[Formula, tuple[Interval, ...], tuple[tuple[int, Interval], ...]]
"""A subexpression, the ranges of its inputs, and those of its other nodes."""


class Ranges:
    """`ranges[node]` holds every value of the node on `box.outer`. It is computed on first use."""

    def __init__(self, formula: Formula, box: Box) -> None:
        self._formula, self._box = formula, box
        self._found: dict[int, _Range] = {}
        self._searches: dict[tuple[_Part, int], _Range] = {}
        self._users: defaultdict[int, list[Node]] = defaultdict(list)
        self._entangled = _entangled(formula)
        for node in formula.nodes:
            if domain_of(node):
                self._users[operands(node)[0]].append(node)
        self._work = min(_WORK_PER_NODE, _WORK_PER_FORMULA // max(1, len(self._entangled)))

    def __getitem__(self, node: int) -> Interval:
        """Raises NoRange if the node may be undefined or overflow somewhere in the box."""
        if node not in self._found:
            with working_precision():
                self._compute_up_to(node)
        return self._found[node].proven

    def validate(self) -> None:
        """Raise NoRange unless every output is provably defined and finite on the whole box."""
        for output in self._formula.outputs:
            self[output]

    def _compute_up_to(self, root: int) -> None:
        missing, pending = {root}, [root]
        while pending:
            for operand in operands(self._formula.nodes[pending.pop()]):
                if operand not in self._found and operand not in missing:
                    missing.add(operand)
                    pending.append(operand)
        for position in sorted(missing):
            try:
                self._found[position] = self._compute(position)
            except Undefined as failure:
                raise NoRange(self._formula.labels[failure.node], failure) from None

    def _compute(self, position: int) -> _Range:
        node = self._formula.nodes[position]
        if isinstance(node, Input):
            side = Interval(*map(rational, self._box.outer[node.index]))
            return _Range(side, side)
        goal = _Goal(position, tuple(self._users.get(position, ())))
        found = self._propagate(position, node)
        if position in self._entangled:
            if isinstance(node, Linear):
                found = _within(found, hinge_sum_range(self._formula, node, self.__getitem__))
            found = self._disentangle(position, node, goal, found)
            if not found.tight and len(self._entangled) >= _MANY_ENTANGLED:
                found = _within(found, self._affine_ranges.get(position))
        if not found.searched:
            return found
        if goal.allows(found.proven) and (not found.tight or goal.is_met(found.proven, found.seen)):
            return found
        # This node magnifies what earlier searches left open, so search through them.
        part = self._part(node, found.proven, goal, lambda below: self._found[below].searched)
        return self._search(part, goal, self._work) if part else _loose(found)

    @cached_property
    def _affine_ranges(self) -> dict[int, Interval]:
        return affine_ranges(self._formula, self._box)

    def _propagate(self, position: int, node: Node) -> _Range:
        step = INTERVALS.step(node)
        below = {operand: self._found[operand] for operand in operands(node)}
        proven = enclose_step(position, step, {key: one.proven for key, one in below.items()})
        if not any(one.searched for one in below.values()):
            return _Range(proven, proven)
        seen = enclose_step(position, step, {key: one.seen for key, one in below.items()})
        return _Range(proven, seen, True, all(one.tight for one in below.values()))

    def _disentangle(self, position: int, node: Node, goal: _Goal, natural: _Range) -> _Range:
        if isinstance(node, Linear):
            groups = independent_groups(self._formula, operands(node))
            if len(groups) > 1:
                return self._sum_of_groups(position, node, groups, natural)
        part = self._part(node, natural.proven, goal)
        return self._search(part, goal, self._work) if part else _loose(natural)

    def _sum_of_groups(
        self, position: int, node: Linear, groups: list[list[int]], natural: _Range
    ) -> _Range:
        weights = dict(node.terms)
        plans: list[tuple[_Range, _Part | None]] = []
        for group in groups:
            partial = Linear(tuple((term, weights[term]) for term in group), Fraction(0))
            found, part = self._propagate(position, partial), None
            if len(group) > 1:
                found, part = _loose(found), self._part(partial, found.proven, _Goal())
            plans.append((found, part))
        distinct = len({part for _, part in plans if part})
        work = min(self._work, _WORK_PER_FORMULA // len(self._entangled) // max(1, distinct))
        proven = seen = Interval.point(rational(node.constant))
        tight = True
        for found, part in plans:
            if part:
                found = self._search(part, _Goal(), work)
            proven, seen, tight = proven + found.proven, seen + found.seen, tight and found.tight
        return _Range(proven.meet(natural.proven), seen, True, tight)

    def _part(
        self,
        top: Node,
        proven: Interval,
        goal: _Goal,
        see_through: Callable[[int], bool] = lambda _: False,
    ) -> _Part | None:
        """None if the subexpression is too large to search."""
        work = self._work if goal.allows(proven) else _WORK_FOR_A_DOMAIN
        found = independent_cut(self._formula, top, work // 4, see_through)
        if found is None:
            return None
        cut, between = found
        limits = [*(self._found[node].proven for node in between), proven]
        return (
            extract(self._formula, top, cut, between),
            tuple(self._found[node].proven for node in cut),
            tuple(enumerate(limits, len(cut))),
        )

    def _search(self, part: _Part, goal: _Goal, work: int) -> _Range:
        if not goal.users and (known := self._searches.get((part, work))):
            return known
        formula, cell, limits = part
        search = Search(formula, cell, dict(limits))

        def is_open(side: int) -> bool:
            return goal.is_open(side, search.proven, search.seen)

        search.narrow(is_open, work)
        search.narrow(
            lambda side: (
                not goal.allows(search.proven) and goal.allows(search.seen) and is_open(side)
            ),
            _WORK_FOR_A_DOMAIN if goal.users else 0,
        )
        seen = search.seen.meet(search.proven)
        if seen.lo > seen.hi:
            seen = search.proven
        found = _Range(search.proven, seen, True, goal.is_met(search.proven, seen))
        if not goal.users:
            self._searches[part, work] = found
        return found


def _entangled(formula: Formula) -> set[int]:
    """The nodes whose operands share an input."""
    uses = [operand for node in formula.nodes for operand in operands(node)]
    if len(uses) == len(set(uses)):  # Spares the masks, whose size is quadratic in the inputs.
        return set()
    masks = supports(formula)
    return {
        position
        for position, node in enumerate(formula.nodes)
        if sum(masks[operand].bit_count() for operand in operands(node))
        > masks[position].bit_count()
    }


def _within(found: _Range, other: Interval | None) -> _Range:
    """Narrowed by another proven range of the same node."""
    if other is None:
        return found
    proven = found.proven.meet(other)
    seen = found.seen.meet(proven)
    return replace(found, proven=proven, seen=seen if seen.lo <= seen.hi else proven)


def _loose(found: _Range) -> _Range:
    return _Range(found.proven, found.seen, searched=True, tight=False)
