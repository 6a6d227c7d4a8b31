"""Splits a formula into operations that the constructions can build.

One way of splitting is a *cut*. x·sin(x) has two: one curve in x, or a sine and then a product.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, get_args

from depthwidth.checker.uniform.quotients import as_quotient
from depthwidth.compiler.constructions.allowance import Allowance
from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.design import Construction
from depthwidth.compiler.constructions.kinks import ExactLine, Larger, Sum
from depthwidth.compiler.constructions.rotations import EuclideanNorm
from depthwidth.compiler.constructions.smooth import Smooth
from depthwidth.compiler.constructions.squares import Multiplication, Span
from depthwidth.compiler.constructions.stairs import Stairs
from depthwidth.compiler.quotients import find_quotient, find_root, span_of
from depthwidth.compiler.variables import Merging, Variables
from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Interval, Rational, float_up, rational
from depthwidth.target.formula.graph import (
    Formula,
    Input,
    Linear,
    Maximum,
    Product,
    Shortfall,
    jumps,
)
from depthwidth.target.formula.ranges import Ranges
from depthwidth.target.formula.roots import euclidean_terms
from depthwidth.target.formula.univariate import Terms, piecewise_linear, restrict, terms_of

MAX_OPERATIONS = 20_000
MAX_CURVES = 400
# A value that varies by less than this share is constant, as far as float64 can tell.
_UNSEEN = Rational(1, 1 << 64)


@dataclass(frozen=True)
class Operation:
    """Computes `value` from `operands`. A value is a node, or past the nodes, part of a sum."""

    value: int
    operands: tuple[int, ...]
    construction: Construction
    step: dict[str, Any]
    """What the checker is told about it."""
    approximate: bool = False
    curve: Curve | None = None
    allowance: Allowance | None = None
    """Set if the tolerance is more than one `eps`."""


_Groups = dict[tuple[tuple[int, Fraction], ...], tuple[Operation, Fraction]]
"""Parts of sums that are built as one curve, keyed up to a factor, with their first weight."""


class Cutter:
    """Makes the cuts of a formula. Equal curves share one construction, so each is fitted once."""

    def __init__(self, formula: Formula, ranges: Ranges) -> None:
        self._formula, self._ranges = formula, ranges
        self._curves: dict[tuple[Formula, Interval, bool], tuple[Construction, Curve]] = {}
        self._products: dict[tuple[Span, Span], Multiplication] = {}
        self._smooth_curves = 0

    def cuts(self) -> Iterator[list[Operation]]:
        """Each different way to cut the formula, with operands before their users."""
        seen: list[list[dict[str, Any]]] = []
        nodes = range(len(self._formula.nodes))
        norms = {position for position in nodes if euclidean_terms(self._formula, position)}
        roots = {at: root for at in nodes if (root := find_root(self._formula, self._ranges, at))}
        ways = [(norms, False), (set[int](), False)][: 1 + bool(norms)]
        if roots or any(next(as_quotient(self._formula, at), None) for at in nodes):
            ways.append((norms, True))
        for (own, dividing), merging in product(ways, get_args(Merging)):
            if dividing:
                # The root of one variable stays inside a whole curve.
                own = own | {at for at in roots if merging != "whole" or roots[at].operands[1:]}
            try:
                operations = self._cut(Variables(self._formula, merging, own), dividing)
            except InputError:
                if not seen:
                    raise
                continue
            if (steps := [operation.step for operation in operations]) not in seen:
                seen.append(steps)
                yield operations

    def with_whole_sums(self) -> list[Operation] | None:
        """A cut in which a sum such as exp(x) − 1 − x is one curve, if the formula has one.

        Its terms may cancel, so only the whole can be fitted to a share of its value.
        """
        variables = Variables(self._formula, "whole", ())
        sums = {
            position: variables.seen_as[position]
            for position, node in enumerate(self._formula.nodes)
            if isinstance(node, Linear) and len(node.terms) + bool(node.constant) > 1
            if position not in variables.affine and position not in variables.constant
        }
        variables.argument.update(sums)
        try:
            return self._cut(variables, False) if sums else None
        except InputError:
            return None

    def _cut(self, variables: Variables, dividing: bool) -> list[Operation]:
        """`dividing` builds a quotient or a root in one step, with no reciprocal or curve."""
        groups: _Groups = {}
        needed = set(self._formula.outputs)
        found: dict[int, Operation] = {}
        for position in reversed(range(len(self._formula.nodes))):
            if position in needed and not isinstance(self._formula.nodes[position], Input):
                for operation in self._operations(position, variables, groups, dividing):
                    found[operation.value] = operation
                    needed.update(operation.operands)
                if len(found) > MAX_OPERATIONS:
                    raise InputError(
                        f"The formula has more than {MAX_OPERATIONS:,} operations, which is the "
                        "limit for building. Build its parts separately, or use fewer inputs."
                    )
        # Part of a sum takes its place after the last of its terms.
        order = sorted(
            found.values(), key=lambda one: (max(one.step.get("terms", [one.value])), one.value)
        )
        numbers = {operation.value: number for number, operation in enumerate(order)}
        for operation in order:
            if "groups" in operation.step:
                operation.step["groups"] = [numbers[value] for value in operation.step["groups"]]
        return order

    def _operations(
        self, position: int, variables: Variables, groups: _Groups, dividing: bool
    ) -> Iterator[Operation]:
        node = self._formula.nodes[position]
        step: dict[str, Any] = {"node": position}
        interval = self._ranges[position]
        is_slight = isinstance(node, Shortfall) or interval.radius <= _UNSEEN * interval.magnitude
        if is_slight or position in variables.constant or position in variables.jumping:
            constant = Sum((), interval.middle, float_up(interval.radius))
            yield Operation(position, (), constant, {"rule": "constant", **step})
        elif isinstance(node, Linear) and position not in variables.argument:
            terms, parts = terms_of(node), []
            for variable, group in (
                *variables.groups(node).items(),
                *variables.stairs(node).items(),
            ):
                if len(group) > 1:
                    first = next(iter(group.values()))
                    key = tuple((term, terms.pop(term) / first) for term in group)
                    if key not in groups:
                        value = len(self._formula.nodes) + len(groups)
                        part = self._curve(value, group, variable, {**step, "terms": [*group]})
                        groups[key] = part, first
                        yield groups[key][0]
                    parts.append(groups[key][0].value)
                    terms[parts[-1]] = first / groups[key][1]
            total = Sum([*map(rational, terms.values())], rational(node.constant))
            yield Operation(position, (*terms,), total, {"rule": "sum", **step, "groups": parts})
        elif position in variables.argument:
            yield self._curve(position, {position: Fraction(1)}, variables.argument[position], step)
        elif squares := euclidean_terms(self._formula, position):
            bases = {base: float(weight) for weight, base in squares if base is not None}
            offset = sum(float(weight) for weight, base in squares if base is None)
            norm = EuclideanNorm([*bases.values()], [*map(self._span, bases)], offset)
            yield Operation(position, (*bases,), norm, {"rule": "norm", **step}, True)
        elif dividing and (
            found := find_root(self._formula, self._ranges, position)
            or find_quotient(self._formula, self._ranges, position, variables)
        ):
            yield Operation(position, *found, approximate=True)
        else:
            assert isinstance(node, Product | Maximum)
            pair, spans = (node.left, node.right), (self._span(node.left), self._span(node.right))
            if isinstance(node, Maximum):
                yield Operation(position, pair, Larger(*spans), {"rule": "maximum", **step})
            else:
                times = self._products.setdefault(spans, Multiplication(*spans))
                step = {"rule": "product", **step}
                yield Operation(position, pair, times, step, not times.is_scaling)

    def _span(self, node: int) -> Span:
        return span_of(self._ranges[node])

    def _curve(self, value: int, terms: Terms, argument: int, step: dict[str, Any]) -> Operation:
        curve, interval = restrict(self._formula, terms, argument), self._ranges[argument]
        key = curve, interval, isinstance(self._formula.nodes[argument], Input)
        if key not in self._curves and any(map(jumps, curve.nodes)):
            stepped = Curve(*key)
            self._curves[key] = Stairs(stepped), stepped
        if key not in self._curves:
            graph = piecewise_linear(curve, interval)
            self._smooth_curves += graph is None
            if self._smooth_curves > MAX_CURVES:
                raise InputError(
                    f"The formula has more than {MAX_CURVES} different smooth functions, which is "
                    "the limit for building. Build its parts separately."
                )
            sampled = Curve(*key)
            self._curves[key] = ExactLine(graph) if graph else Smooth(sampled), sampled
        construction, sampled = self._curves[key]
        step = {"rule": "curve", **step, "argument": argument}
        approximate = isinstance(construction, Smooth)
        return Operation(value, (argument,), construction, step, approximate, sampled)
