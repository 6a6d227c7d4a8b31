"""Writing branches as a continuous formula plus their jumps, each branch only where it is taken.

where(x < 1, a(x), b(x)) is a(min(x, 1)) + b(max(x, 1)) - (a(1) + b(1))/2 + J·((x < 1) - 1/2), with
the jump J = a(1) - b(1). If J is zero no comparison is left. `docs/proofs/branches.md` has the
identity for any number of branches.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Rational, float_down
from depthwidth.target.formula.builder import ONE, ZERO, Scalar, number
from depthwidth.target.formula.conditions import Place, Solver, Variable, by_variable, cells_of
from depthwidth.target.formula.editor import Editor, Substitution, is_zero, without_zeros
from depthwidth.target.formula.graph import Indicator, Linear, Product, domain_of, operands

# A round takes one variable of each part of the formula. After the patient rounds, a part with a
# jump no longer waits for a term that might cancel it.
_ROUNDS, _PATIENT_ROUNDS = 16, 4
_TRUTHS = number(ZERO), number(ONE)
_HALF, _ROUNDING = Fraction(1, 2), Rational(1, 1 << 64)


def without_branches(editor: Editor, outputs: Sequence[Scalar]) -> list[Scalar]:
    """Outputs that are equal wherever the taken branches are defined. Only jumps still compare."""
    outputs = list(outputs)
    for count in range(_ROUNDS):
        nodes = editor.beneath(outputs)
        if not (comparisons := _comparisons(editor, nodes)):
            break
        solver, solved = Solver(editor, nodes), Substitution(editor, {})
        for position in comparisons:
            editor.label, node = editor.label_of(position), editor.node(position)
            assert isinstance(node, Indicator)
            value = solver.below(editor.value(node.argument), number(ZERO), node.strict)
            if value != editor.value(position):
                solved.add(position, solved(value))
        roots = [editor.position(solved(output)) for output in outputs]
        outputs = _Round(editor, roots, count < _PATIENT_ROUNDS).outputs()
    return outputs


def _comparisons(editor: Editor, nodes: Sequence[int]) -> list[int]:
    """Those that are still to be taken apart."""
    return [at for at in nodes if isinstance(editor.node(at), Indicator) and at not in editor.jumps]


@dataclass
class _Cases:
    """A value in each cell of a variable."""

    editor: Editor
    variable: Variable
    cells: list[Scalar]
    early: Scalar | None = None
    """The same value with its jumps taken at an earlier node, which spares a copy of this one."""

    @cached_property
    def _own(self) -> tuple[Scalar, list[Scalar]]:
        """The terms that all cells have, and the rest of each."""
        distinct = {id(cell): cell for cell in self.cells}
        shared = set.intersection(*(set(cell.terms) for cell in distinct.values()))
        own = {
            key: Scalar(tuple(term for term in cell.terms if term not in shared), cell.constant)
            for key, cell in distinct.items()
        }
        return Scalar(tuple(sorted(shared)), ZERO), [own[id(cell)] for cell in self.cells]

    @cached_property
    def sides(self) -> dict[int, list[Scalar]]:
        """For each cut at which the formula changes: its value from below, on it and above."""
        around = {cut: self._own[1][2 * cut : 2 * cut + 3] for cut in range(len(self.cells) // 2)}
        return {
            cut: list(map(self.variable.kept_between(cut, cut), cells))
            for cut, cells in around.items()
            if not cells[0] == cells[1] == cells[2]
        }

    @cached_property
    def jumps(self) -> dict[tuple[int, bool], Scalar]:
        """The fall on the way to each cut (True) and on the way from it (False), unless it is 0."""
        falls = {
            (cut, strict): self.editor.difference(*pair)
            for cut, values in self.sides.items()
            for strict, pair in zip((True, False), pairwise(values), strict=True)
        }
        return {key: without_zeros(fall) for key, fall in falls.items() if not self._is_0(fall)}

    def _is_0(self, fall: Scalar) -> bool:
        return is_zero(fall) or self.editor.sign(fall) == 0

    @cached_property
    def is_continuous(self) -> bool:
        """As far as rounding shows. It only decides when to join the cases."""
        found = map(self.editor.interval, self.jumps.values())
        return all(jump and jump.holds(Rational(0)) and jump.radius < _ROUNDING for jump in found)

    def joined(self) -> Scalar:
        editor, variable, (shared, own) = self.editor, self.variable, self._own
        label = editor.label
        if not self.sides:
            return self.cells[0]
        parts = [(ONE, shared)]
        for first, last in pairwise([-1, *self.sides, len(variable.cuts)]):
            parts.append((ONE, variable.kept_between(first, last)(own[2 * first + 2])))
        for below, on, above in self.sides.values():
            parts += [(-_HALF, below), (-_HALF, above), (ONE, editor.faults(on))]
        for (cut, strict), fall in self.jumps.items():
            editor.label = label
            step = editor.jump(variable.value, variable.cuts[cut], strict)
            parts.append((ONE, editor.product([fall, editor.total([step, number(-_HALF)])])))
        editor.label = label
        return editor.combine(parts)

    def require_defined(self) -> None:
        editor = self.editor
        for cut, values in self.sides.items():
            nodes = editor.beneath(values)
            # A comparison that is still to be taken apart may rule the fault out.
            for position in () if _comparisons(editor, nodes) else nodes:
                node = editor.node(position)
                domain = None if editor.varies(position) else domain_of(node)
                found = domain and editor.interval(editor.value(operands(node)[0]))
                place = editor.interval(self.variable.cuts[cut])
                if domain and found and place and domain.excludes(found):
                    name = editor.text_of(self.variable.value)
                    raise InputError(
                        f"{editor.located(position)} is undefined at {name} = "
                        f"{float_down(place.middle):.6g}, which its branch reaches. Change the "
                        "condition so that the branch keeps clear of where it is undefined."
                    )


class _Round:
    """Carries cases up from the comparisons, and joins them as soon as they are continuous."""

    def __init__(self, editor: Editor, roots: Sequence[int], is_patient: bool) -> None:
        self._editor, self._roots, self._is_patient = editor, roots, is_patient
        self._nodes = editor.unvisited(roots, ())
        self._found: dict[int, Scalar | _Cases] = {}
        self._has_faults = any(editor.interval(editor.value(root)) is None for root in roots)

    def outputs(self) -> list[Scalar]:
        editor = self._editor
        groups = by_variable(editor, _comparisons(editor, self._nodes))
        leaders = {min(group): group for group in groups}
        for position in self._nodes:
            if position in leaders:
                self._start(position, leaders[position])
            parts = operands(editor.node(position))
            if position not in self._found and not self._found.keys().isdisjoint(parts):
                self._found[position] = self._applied(position)
        return list(map(self._joined, self._roots))

    def _start(self, leader: int, group: dict[int, Place]) -> None:
        """Makes the cases of all the comparisons of one variable."""
        editor, (argument,) = self._editor, operands(self._editor.node(leader))
        editor.label, found = editor.label_of(argument), self._of(argument)
        # The variable may have had branches of its own. Unless they are joined, this must wait.
        if isinstance(found, _Cases) and not (found.is_continuous or found.early):
            return
        place = group[leader]
        value = editor.combine([(1 / place.scale, self._joined(argument)), (ONE, place.cut)])
        varying, fixed = editor.separated(value)
        variable = Scalar(
            tuple(sorted(varying.terms + editor.faults(value).terms)), ZERO, value.label
        )
        moved = {
            position: Place(variable, editor.difference(own.cut, fixed), own.scale)
            for position, own in group.items()
        }
        cells = cells_of(editor, moved, rank=leader) if varying.terms else {}
        for position, (shared, values) in cells.items():
            editor.label = editor.label_of(position)
            cases = _Cases(editor, shared, [_TRUTHS[value] for value in values])
            self._found[position] = self._settled(cases, [])
        for position in group.keys() - cells.keys():
            editor.jumps.add(position)
            if (side := editor.sign(editor.value(position))) is not None:
                one_cell = Variable(editor, variable, (), rank=-1)
                self._found[position] = _Cases(editor, one_cell, [_TRUTHS[side]])

    def _of(self, position: int) -> Scalar | _Cases:
        return self._found.get(position) or self._editor.value(position)

    def _joined(self, position: int) -> Scalar:
        if isinstance(found := self._of(position), Scalar):
            return found
        found.require_defined()
        self._editor.label = self._editor.label_of(position)
        return found.early if found.early and not found.is_continuous else found.joined()

    def _applied(self, position: int) -> Scalar | _Cases:
        editor, node = self._editor, self._editor.node(position)
        parts = list(map(self._of, operands(node)))
        variables = [part.variable for part in parts if isinstance(part, _Cases)]
        variable = min(variables, key=lambda one: one.rank, default=None)
        others: defaultdict[Variable, list[int]] = defaultdict(list)
        for index, part in enumerate(parts):
            if isinstance(part, _Cases) and part.variable is not variable:
                others[part.variable].append(index)
        for indices in others.values():
            self._set_aside(position, parts, indices)
        if variable is None:
            return editor.applied(position, [_in_cell(part, 0) for part in parts])
        cells: list[Scalar] = []
        split = [part for part in parts if isinstance(part, _Cases)]
        for cell in range(2 * len(variable.cuts) + 1):
            if cell and all(part.cells[cell] is part.cells[cell - 1] for part in split):
                cells.append(cells[-1])
                continue
            arguments = [_in_cell(part, cell) for part in parts]
            zeros = [part.cells[cell] for part in split]
            # A branch that is not taken need not be defined.
            zero = next(filter(is_zero, zeros), None) if isinstance(node, Product) else None
            cells.append(zero or editor.applied(position, arguments))
        editor.label = editor.label_of(position)
        return self._settled(_Cases(editor, variable, cells), parts, position)

    def _set_aside(self, position: int, parts: list[Scalar | _Cases], indices: list[int]) -> None:
        """Joins the operands that branch on another variable, or leaves them for the next round."""
        editor, node = self._editor, self._editor.node(position)
        group = [part for index in indices if isinstance(part := parts[index], _Cases)]
        for index in indices:
            parts[index] = editor.value(operands(node)[index])
        if isinstance(node, Linear) and all(weights := [node.terms[at][1] for at in indices]):
            columns = zip(*(part.cells for part in group), strict=True)
            cells = [editor.combine(zip(weights, column, strict=True)) for column in columns]
            total = _Cases(editor, group[0].variable, cells)
            if total.is_continuous or not self._is_patient:
                total.require_defined()
                for index in indices:
                    parts[index] = number(ZERO)
                parts[indices[0]] = editor.scaled(1 / weights[0], total.joined())

    def _settled(
        self, cases: _Cases, parts: Sequence[Scalar | _Cases], position: int = -1
    ) -> Scalar | _Cases:
        editor, label = self._editor, self._editor.label
        # A zero may yet be multiplied by something that is undefined in its cell.
        if self._has_faults and any(map(is_zero, cases.cells)):
            return cases
        if cases.is_continuous:
            editor.label = label
            return cases.joined()
        falls = list(cases.jumps.values())
        split = [part for part in parts if isinstance(part, _Cases)]
        if not any(editor.separated(fall)[0].terms for fall in falls):
            editor.label = label
            joined, sizes = cases.joined(), list(map(editor.interval, falls))
            reach = editor.interval(joined)
            if reach and all(size and 2 * size.magnitude < reach.radius for size in sizes):
                cases.early = joined
        elif len(split) == 1 and (early := split[0].early):
            cases.early = editor.applied(
                position, [p if isinstance(p, Scalar) else early for p in parts]
            )
        return cases


def _in_cell(part: Scalar | _Cases, cell: int) -> Scalar:
    return part if isinstance(part, Scalar) else part.cells[cell]
