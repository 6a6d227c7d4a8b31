"""Checks a bound on any network's error, by bounding it again on each box of a stored tree."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from depthwidth.checker.boxes.bounds import ErrorBounds
from depthwidth.checker.boxes.cube import Cube, Floats
from depthwidth.checker.boxes.layers import is_piecewise_linear
from depthwidth.checker.boxes.tree import leaves, most_boxes, read_tree
from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.claims import output_limit, uniform_statement
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.printing import abridged, rounded_up
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Certificate, Network
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges

_LARGEST = float(np.finfo(np.float64).max)


def boxes_statement(network: Network, figures: Mapping[str, Any]) -> str:
    if is_piecewise_linear(network):
        return uniform_statement(network, figures)
    text = (
        f"Proven bound: the error is at most {rounded_up(figures['bound'])} at every point of the "
        f"box, in real arithmetic only. A runtime rounds {network.activation} in its own way."
    )
    limits = [f"{one['name']}: at most {output_limit(one)}" for one in figures["outputs"]]
    has_more = len(limits) > 1 or figures["outputs"][0]["relative_bound"]
    return f"{text}\n  {abridged(limits, separator='; ')}" if has_more else text


def surely_allowed(tolerance: Tolerance, least: Floats) -> Floats:
    """At most eps + rtol·|f|, if |f| is at least `least`."""
    allowed = tolerance.allowed(least)
    lowered = np.nextafter(np.minimum(allowed, _LARGEST) * (1 - 2.0**-50), 0)
    return np.maximum(lowered, tolerance.eps)


def check_boxes(network: Network, target: Target, certificate: Certificate) -> dict[str, Any]:
    if target.box is None:
        raise CheckFailed("The certificate claims a bound on a box, but states no box.")
    claims, cube = Hint(certificate), Cube.of_box(target.box.outer)
    bound, real_bound = (claims[key].within(0) for key in ("bound", "real_bound"))
    names = target.formula.output_names
    tolerance = _by_output(claims["outputs"], names)
    ranges = Ranges(target.formula, target.box)
    try:
        ranges.validate()
        bounds_on = ErrorBounds(network, target.formula, ranges, cube, is_piecewise_linear(network))
    except InputError as error:
        raise CheckFailed(f"The stored claim has no proof on the stored box. {error}") from error
    nodes = read_tree(claims["proof"]["tree"], cube.axes, most_boxes(bounds_on.cost))
    most_real = most = np.zeros(network.outputs)
    for centres in leaves(nodes, cube.axes, bounds_on.batch):
        found = bounds_on(centres)
        allowed = surely_allowed(tolerance, found.least)
        for key, proven, claimed in (
            ("bound", found.rounded, np.full_like(allowed, bound)),
            ("real_bound", found.real, np.full_like(allowed, real_bound)),
            ("bound of the output", found.rounded, allowed),
        ):
            if len(failures := np.argwhere(~(proven <= claimed))):
                box, output = failures[0]
                place = abridged([f"{value:.6g}" for value in cube.inputs(centres[box])])
                raise CheckFailed(
                    f"The stored {key} is {claimed[box, output]:.6g}, but only "
                    f"{rounded_up(proven[box, output], 6)} is proven for {names[output]} on the "
                    f"box around ({place}). For the true error, use `depthwidth inspect`."
                )
        most_real = np.maximum(most_real, found.real.max(axis=0))
        most = np.maximum(most, found.rounded.max(axis=0))
    rows = zip(names, tolerance.eps, tolerance.rtol, most.tolist(), strict=True)
    outputs = [
        {"name": name, "bound": eps if rtol else largest, "relative_bound": rtol}
        for name, eps, rtol, largest in rows
    ]
    return {
        "bound": float(most.max()),
        "real_bound": float(most_real.max()),
        "outputs": outputs,
        "output_bounds": most.tolist(),
        "covers_rounding": is_piecewise_linear(network),
        "boxes": (len(nodes) + 1) // 2,
    }


def _by_output(stored: Hint, names: Sequence[str]) -> Tolerance:
    """Each output's claim: its error is at most bound + relative_bound·|f|."""
    outputs = stored.entries(len(names))
    if [one["name"].value for one in outputs] != list(names):
        raise malformed("its 'outputs' are not named as those of the formula")
    keys = "bound", "relative_bound"
    return Tolerance(*(tuple(one[key].within(0) for one in outputs) for key in keys))
