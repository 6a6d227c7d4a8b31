"""A network's error at one point, in real arithmetic."""

from collections.abc import Sequence

from depthwidth.checker.uniform.work import Work, cost_of
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Interval, Rational, rational, working_precision
from depthwidth.network import Network
from depthwidth.target import Target
from depthwidth.target.formula.enclosure import INTERVALS, Undefined, enclose_step


def errors_at(network: Network, target: Target, point: Sequence[float]) -> list[Interval]:
    """For each output, an interval that holds network − formula at a point of the box."""
    assert target.box is not None
    values, work = [*map(rational, point)], Work(network, target.formula)
    if not all(lo <= x <= hi for x, (lo, hi) in zip(point, target.box.outer, strict=True)):
        raise CheckFailed("The point of the certificate's 'exact_at' is outside the box.")
    truths = _formula_at(target, values)
    for number, layer in enumerate(network.layers):
        read = [max(value, Rational(0)) for value in values] if number else values
        entries = layer.entries
        work.spend(len(entries.values) * cost_of(read) // 3)
        values = [*map(rational, layer.bias.tolist())]
        each = (part.tolist() for part in (entries.rows, entries.columns, entries.values))
        for row, column, weight in zip(*each, strict=True):
            if read[column]:
                values[row] += rational(weight) * read[column]
    return [Interval.point(value) - truth for value, truth in zip(values, truths, strict=True)]


@working_precision()
def _formula_at(target: Target, point: Sequence[Rational]) -> list[Interval]:
    known = dict(enumerate(map(Interval.point, point)))
    try:
        for position, node in enumerate(target.formula.nodes[len(point) :], len(point)):
            known[position] = enclose_step(position, INTERVALS.step(node), known)
    except Undefined as failure:
        label = target.formula.labels[failure.node]
        raise CheckFailed(f"`{label}` cannot be bounded at the point of 'exact_at'.") from None
    return [known[output] for output in target.formula.outputs]
