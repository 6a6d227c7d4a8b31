"""Which formulas get a floor: those that are defined on the box, or only touch a domain's edge.

A floor proves the formula to be defined wherever it reads it, so it holds without this check. The
check keeps a pole from getting an answer that means nothing.
"""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from depthwidth.core.rigor import Interval, Rational, rational, to_fraction, working_precision
from depthwidth.target.box import Box
from depthwidth.target.formula.builder import ONE, GraphBuilder, Scalar, number
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.graph import (
    Call,
    Formula,
    Linear,
    Product,
    Shortfall,
    domain_of,
    operands,
)
from depthwidth.target.formula.poles import explain
from depthwidth.target.formula.ranges import NoRange, Ranges
from depthwidth.target.formula.search import Search
from depthwidth.target.functions.record import Domain

_LEAST_BASE = Fraction(1, 2**200)
_MARGIN = Fraction(1, 2**50)
_WORK = 10_000


@working_precision()
def usable_box(formula: Formula, box: Box) -> tuple[Box, list[Rational]]:
    """The box for floors to read, and a bound of each output's size. Raises InputError."""
    written = Ranges(formula, box)
    try:
        return box, [written[root].magnitude for root in formula.outputs]
    except NoRange as error:
        failure = error.failure
    graph, domains = _guarded(formula, written)
    ranges, count = Ranges(graph, box), len(formula.outputs)
    with suppress(NoRange):
        sizes = [ranges[root].magnitude for root in graph.outputs[:count]]
        clipped = zip(graph.outputs[count:], domains, strict=True)
        if not any(_leaves(graph, box, ranges, *one, _WORK // len(domains)) for one in clipped):
            has_power = any(isinstance(node, Shortfall) for node in graph.nodes)
            return _off_the_faces(box) if has_power else box, sizes
    raise explain(formula, box, failure, written.__getitem__)


def _guarded(formula: Formula, ranges: Ranges) -> tuple[Formula, list[Domain]]:
    """A graph that equals the formula wherever that is defined, and the domains that it clips to.

    The operands that it clips follow the formula's outputs. A power of zero is zero.
    """
    builder, inputs = GraphBuilder(formula.input_names), len(formula.input_names)
    values = [builder.input(index) for index in range(inputs)]
    clipped: list[tuple[Scalar, Domain]] = []

    def as_power(position: int) -> tuple[Scalar, Scalar] | None:
        """u and p, if the node is p·log(u) and u may reach zero."""
        match formula.nodes[position]:
            case Call("log", base) if not _is_defined(ranges, position):
                return values[base], number(ONE)
            case Linear(((term, weight),), 0) if found := as_power(term):
                return found[0], builder.scaled(weight, found[1])
            case Product(left, right):
                for one, other in (left, right), (right, left):
                    if found := as_power(one):
                        return found[0], builder.product([found[1], values[other]])
        return None

    for node, label in zip(formula.nodes[inputs:], formula.labels[inputs:], strict=True):
        builder.label, domain = label, domain_of(node)
        if isinstance(node, Call) and node.function == "exp" and (found := as_power(node.argument)):
            lifted = builder.power(builder.maximum([found[0], number(_LEAST_BASE)]), found[1])
            value = builder.difference(
                lifted, builder.repeated(Shortfall(0, 1, _LEAST_BASE), found)
            )
        elif domain and not (domain.holes or domain.poles):
            (operand,) = operands(node)
            clipped.append((inside := values[operand], domain))
            if domain.lo is not None:
                inside = builder.maximum([inside, number(to_fraction(domain.lo))])
            if domain.hi is not None:
                inside = builder.minimum([inside, number(to_fraction(domain.hi))])
            value = builder.repeated(node, {operand: inside})
        else:
            value = builder.repeated(node, values)
        values.append(value)
    outputs = [*(values[root] for root in formula.outputs), *(value for value, _ in clipped)]
    return builder.finish(outputs, [""] * len(outputs)), [domain for _, domain in clipped]


def _off_the_faces(box: Box) -> Box:
    """A power is read through a logarithm, which has no value where its base is zero."""
    inner = ((lo + (hi - lo) * _MARGIN, hi - (hi - lo) * _MARGIN) for lo, hi in box.inner)
    return replace(box, inner=tuple(inner))


def _is_defined(ranges: Ranges, position: int) -> bool:
    with suppress(NoRange):
        return bool(ranges[position])
    return False


def _leaves(graph: Formula, box: Box, ranges: Ranges, root: int, domain: Domain, work: int) -> bool:
    """Whether a point of the box is found at which the node is outside the domain."""
    limits = {node: ranges[node] for node in graph.needed_for([root])}
    sides = [Interval(*map(rational, side)) for side in box.inner]
    search = Search(replace(graph, outputs=(root,)), sides, limits)
    search.narrow(lambda _: True, work)
    with suppress(Undefined):
        return any(domain.excludes(enclose(graph, root, at)) for at in search.extremes.values())
    return False
