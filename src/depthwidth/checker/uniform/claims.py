"""The figures of a uniform claim: as they are derived, as they are stored, and in words.

Each entry of "outputs" claims |network − f| ≤ bound + relative_bound·|f|. The top "bound" is the
largest error of any output anywhere, so it keeps its meaning when the claim is relative.
"""

import math
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any

from depthwidth.checker.uniform.derivation import Derivation
from depthwidth.checker.uniform.point import errors_at
from depthwidth.core.printing import abridged, rounded_up
from depthwidth.core.rigor import float_up, rational
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Network
from depthwidth.target import Target

HEADROOM = 1 + 2.0**-20
"""A stored bound is this far above the proven one, so that it holds whether its digits are read as
a float or as a decimal, and so that any build of Arb proves it."""
_MOST_LISTED = 12


def derived_figures(
    network: Network,
    target: Target,
    derivation: Derivation,
    tolerance: Tolerance,
    point: Sequence[float] | None,
) -> dict[str, Any]:
    """What is proven. A relative bound is the least multiple of its `tolerance` that holds."""
    outputs = []
    for at, name in enumerate(target.formula.output_names):
        bound, share = derivation.bounds[at], 0.0
        if tolerance.rtol[at] and 0 < bound < math.inf:
            terms = tolerance.eps[at], tolerance.rtol[at]
            load = derivation.outputs[at].load(*terms)[1]
            bound, share = (_times(load, term) for term in terms)
        outputs.append({"name": name, "bound": bound, "relative_bound": share})
    figures = {"bound": max(derivation.bounds), "real_bound": max(derivation.real_bounds)}
    if point is None:
        return {**figures, "outputs": outputs}
    error = float_up(max(error.magnitude for error in errors_at(network, target, point)))
    return {**figures, "outputs": outputs, "exact_at": {"point": [*point], "real_bound": error}}


def _times(load: float, term: float) -> float:
    return float_up(rational(load) * rational(term)) if load < math.inf else load


def stored_figures(figures: Mapping[str, Any], within: Tolerance | None = None) -> dict[str, Any]:
    """The figures with headroom, in three digits, or in more if they must stay `within`.

    A tolerance must leave that headroom.
    """
    count = len(figures["outputs"])
    limits = within or Tolerance((math.inf,) * count, (math.inf,) * count)
    outputs = [
        {
            "name": one["name"],
            "bound": min(_padded(one["bound"]), eps),
            "relative_bound": min(_padded(one["relative_bound"]), rtol),
        }
        for one, eps, rtol in zip(figures["outputs"], limits.eps, limits.rtol, strict=True)
    ]
    bound = min(_padded(figures["bound"]), math.inf if limits.is_relative else max(limits.eps))
    stored = {"bound": bound, "real_bound": min(bound, _padded(figures["real_bound"]))}
    if (exact := figures.get("exact_at")) is None:
        return {**stored, "outputs": outputs}
    exact = {**exact, "real_bound": _padded(exact["real_bound"])}
    return {**stored, "outputs": outputs, "exact_at": exact}


def _padded(bound: float) -> float:
    raised = max(bound * HEADROOM, math.nextafter(bound, math.inf)) if bound else 0.0
    return float(Context(prec=3, rounding=ROUND_CEILING).plus(Decimal(raised)))


def uniform_statement(network: Network, figures: Mapping[str, Any]) -> str:
    bound, real_bound = (rounded_up(figures[key]) for key in ("bound", "real_bound"))
    outputs = figures["outputs"]
    where = f"at every point of the box, evaluated in {network.dtype} in any order of summation"
    limits = [output_limit(one) for one in outputs]
    if len(outputs) == 1 and outputs[0]["relative_bound"]:
        lines = [f"Proven bound: the error is at most {limits[0]} {where}, and never over {bound}."]
    else:
        lines = [
            f"Proven bound: the error is at most {bound} {where}, and at most {real_bound} in real "
            "arithmetic."
        ]
    if len(outputs) > 1:
        each = zip(outputs[:_MOST_LISTED], limits, strict=False)
        lines += [f"  {one['name']}: at most {limit}" for one, limit in each]
        lines += ["  The JSON lists the other outputs."] * (len(outputs) > _MOST_LISTED)
    if exact := figures.get("exact_at"):
        names = network.input_names or [f"input {at}" for at in range(network.inputs)]
        point = abridged([f"{name} = {x!r}" for name, x in zip(names, exact["point"], strict=True)])
        lines.append(
            f"At the float64 point {point}, the error in real arithmetic is at most "
            f"{rounded_up(exact['real_bound'])}."
        )
    return "\n".join(lines)


def output_limit(output: Mapping[str, Any]) -> str:
    if not output["relative_bound"]:
        return rounded_up(output["bound"])
    share = f"{rounded_up(output['relative_bound'])}·|{output['name']}|"
    return f"{rounded_up(output['bound'])} + {share}" if output["bound"] else share
