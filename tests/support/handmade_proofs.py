"""Small networks with proofs written out in full, so that one term of a bound decides it."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from depthwidth.network import Layer, Network
from depthwidth.network.certificate import make_certificate
from depthwidth.target import make_target


def certified(text, box, layers, steps, banks=(), limits=(), dtype="float64"):
    """It claims next to nothing, so `check` gives what is proven. Node -1 is the formula."""
    target = make_target(text, box)
    top = target.formula.outputs[0]
    steps = [{**step, "node": top} if step["node"] == -1 else step for step in steps]
    proof = {"steps": steps, "banks": list(banks), "limits": list(limits)}
    return Network(
        tuple(Layer(np.array(weights, dtype), np.array(bias, dtype)) for weights, bias in layers),
        certificate=make_certificate("uniform", target, 1e300, proof, real_bound=1e300),
    )


def line(value=0, slope=0, weights=()):
    return {"value": value, "slope": slope, "weights": list(weights)}


def bank(number, main, knots=(), parts=()):
    return {
        "kind": "bank",
        "bank": number,
        "knots": list(knots),
        "sides": [1] * len(knots),
        "origin": 0,
        "line": main,
        "parts": list(parts),
    }


def curve(block, node=-1, argument=0, **hints):
    return {"rule": "curve", "node": node, "argument": argument, "block": block, **hints}


def shifted(node, by):
    """A step after which an input is known only as input + by. Bank 0 must be empty."""
    return curve(bank(0, line(by, 1)), node, node)


def parabola(lo, hi, cells=64):
    """Knots, and the line through t² at each of them."""
    points = [lo + Fraction(hi - lo) * k / cells for k in range(cells + 1)]
    slopes = [0, *(left + right for left, right in pairwise(points))]
    weights = [float(after - before) for before, after in pairwise(slopes)]
    return [float(point) for point in points[:-1]], line(lo * lo, 0, weights)
