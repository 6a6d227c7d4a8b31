"""Checks a bound on any network's error, by bounding it again on each box of a stored tree."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from depthwidth.checker.boxes.bounds import ErrorBounds
from depthwidth.checker.boxes.cube import Cube, Floats
from depthwidth.checker.boxes.layers import is_piecewise_linear
from depthwidth.checker.boxes.tree import leaves, most_boxes, read_tree
from depthwidth.checker.hints import Hint
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.printing import abridged, rounded_up
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Certificate, Network
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges

_LARGEST = float(np.finfo(np.float64).max)


def boxes_statement(network: Network, figures: Mapping[str, Any]) -> str:
    bound, real_bound = (rounded_up(figures[key]) for key in ("bound", "real_bound"))
    text = f"Proven bound: the error is at most {bound} at every point of the box, " + (
        f"evaluated in {network.dtype} in any order of summation, and at most {real_bound} in "
        "real arithmetic."
        if is_piecewise_linear(network)
        else f"in real arithmetic only. A runtime rounds {network.activation} in its own way."
    )
    if stored := figures.get("tolerance"):
        text += f" It is also within {tolerance_text(Tolerance(stored['eps'], stored['rtol']))}."
    return text


def tolerance_text(tolerance: Tolerance) -> str:
    """As "0.01 + 0.001·|f|", once if all outputs have the same."""
    texts = [
        " + ".join([f"{eps!r}"] * bool(eps) + [f"{rtol!r}·|f|"] * bool(rtol))
        for eps, rtol in zip(tolerance.eps, tolerance.rtol, strict=True)
    ]
    return texts[0] if len(set(texts)) == 1 else f"{abridged(texts)} in turn"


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
    tolerance = _tolerance(claims, network.outputs)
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
        tests = [("bound", found.rounded, bound), ("real_bound", found.real, real_bound)]
        allowed = surely_allowed(tolerance, found.least) if tolerance else np.inf
        for key, proven, claimed in (*tests, ("tolerance", found.rounded, allowed)):
            if len(failures := np.argwhere(~(proven <= claimed))):
                box, output = failures[0]
                place = abridged([f"{value:.6g}" for value in cube.inputs(centres[box])])
                raise CheckFailed(
                    f"The stored {key} is {certificate[key]}, but only "
                    f"{rounded_up(proven[box, output])} is proven for output {output} on the box "
                    f"around ({place})."
                )
        most_real = np.maximum(most_real, found.real.max(axis=0))
        most = np.maximum(most, found.rounded.max(axis=0))
    return {
        "bound": float(most.max()),
        "real_bound": float(most_real.max()),
        "output_bounds": most.tolist(),
        "covers_rounding": is_piecewise_linear(network),
        "boxes": (len(nodes) + 1) // 2,
        **({"tolerance": vars(tolerance)} if tolerance else {}),
    }


def _tolerance(claims: Hint, outputs: int) -> Tolerance | None:
    if not claims.has("tolerance"):
        return None
    rows = (claims["tolerance"][key].entries(outputs) for key in ("eps", "rtol"))
    return Tolerance(*(tuple(entry.within(0) for entry in row) for row in rows))
