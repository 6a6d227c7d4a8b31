"""What a purely relative tolerance means for an output that reaches zero."""

import math
from dataclasses import replace
from fractions import Fraction

from depthwidth.compiler.request import Request
from depthwidth.compiler.search import Compiler
from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError, UnreachableError
from depthwidth.core.rigor import float_up
from depthwidth.core.tolerance import Tolerance
from depthwidth.target.formula.graph import Power
from depthwidth.target.formula.ranges import Ranges


def allowing_for_zeros(compiler: Compiler, request: Request) -> Request:
    """The request, with room for rounding alone in each exact output that reaches zero.

    Raises UnreachableError if any other output reaches zero and has no `eps`.
    """
    if request.tolerance is None:
        return request
    formula, inexact = compiler.target.formula, compiler.planners[0].inexact
    eps, rtol = [*request.tolerance.eps], [*request.tolerance.rtol]
    for at, node in enumerate(formula.outputs):
        if eps[at] or not _may_be_zero(compiler, node):
            continue
        size = float_up(compiler.ranges[node].magnitude) or 1.0
        if node in inexact:
            name = formula.output_names[at]
            near_zero = float(f"{size * rtol[at] * request.eps / 1000:.0e}")
            example = option("eps", {name: near_zero} if len(eps) > 1 else near_zero)
            place = compiler.target.stated_places.get(name.partition("[")[0])
            subject = f"{place}: {name}" if place else f"`{formula.labels[node]}`"
            raise UnreachableError(
                f"{subject} reaches zero in the box, or cannot be shown not to, and "
                f"there {option('rtol')} alone allows no error. Add the error that is allowed near "
                f"zero, as {example}, or choose a box that keeps clear of zero."
            )
        eps[at], rtol[at] = size * math.sqrt(request.roundoff) / request.eps, 0.0
    return replace(request, tolerance=Tolerance(tuple(eps), tuple(rtol)))


def _may_be_zero(compiler: Compiler, node: int) -> bool:
    """A range is searched much further when it is needed for a reciprocal."""
    formula, box = compiler.target.formula, compiler.target.box
    if box is None or not compiler.ranges[node].lo <= 0 <= compiler.ranges[node].hi:
        return False
    nodes, labels = (*formula.nodes, Power(node, Fraction(-1))), (*formula.labels, "")
    try:
        Ranges(replace(formula, nodes=nodes, labels=labels), box)[len(formula.nodes)]
    except InputError:
        return True
    return False
