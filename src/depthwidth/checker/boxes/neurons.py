"""Lines and parabolas that enclose a layer's activations on a batch of boxes.

On a box, a neuron's sum is z = centre + L + rest. L is linear in the inputs, with |L| ≤ `linear`,
and |rest| ≤ `rest`. Arrays have a row for each box and a column for each neuron.
"""

from typing import NamedTuple

import numpy as np

from depthwidth.checker.boxes.cube import HUGE, TINY, Floats
from depthwidth.checker.boxes.curves import Curve
from depthwidth.core.rigor import Interval, rational
from depthwidth.target.functions import FUNCTIONS


class Parabola(NamedTuple):
    """slope·z + bend·L² + offset."""

    slope: Floats
    bend: Floats
    offset: Floats


class Enclosure(NamedTuple):
    """Each holds but for the rounding of its own figures, which is tiny beside `size`."""

    slope: Floats
    middle: Floats
    gap: Floats
    """The activation is within `gap` of middle + slope·(z − centre)."""
    above: Parabola
    below: Parabola | Floats
    """An array is the slope of a line through zero."""
    size: Floats
    """At least |z|, and at least a quarter of the summed sizes of any of those bounds' terms."""


def enclose_relu(centre: Floats, linear: Floats, rest: Floats, is_first: bool) -> Enclosure:
    """With y = z or −z, whichever has a negative centre, relu(z) is relu(y), or z + relu(y).

    The shapes of the parabolas were tuned on trained networks. Their offsets make any shape hold.
    """
    radius, distance = linear + rest, np.abs(centre)
    # 1 where the kink is at the centre, and 0 where it is out of reach.
    nearness = 1 - np.minimum(distance, radius) / radius
    half = nearness / 2
    height = half * (2 - nearness)
    gap = height * radius / 2
    # A slope s in y is the slope ½ + (s − ½)·flip in z.
    flip = np.copysign(1.0, -centre)
    is_on = 0.5 - flip / 2
    slope = is_on + flip * half

    rising = half * (nearness * linear + rest) / radius
    falling = 1 - rising
    offset = np.maximum(
        _peak(rising, height) * linear + rising * (rest + distance),
        _peak(falling, height) * linear + falling * (rest - distance),
    )
    above = Parabola(is_on + flip * rising, height / linear, offset)

    below: Parabola | Floats
    if is_first:
        # relu(y) is above q·y·(y − least y) for any q up to 1/(2·radius).
        bend = np.clip(1.5 * nearness - 0.75, 0, 0.5) / radius
        rising = bend * (radius - distance)
        offset = -bend * (distance * distance + 2 * linear * rest)
        below = Parabola(is_on + flip * rising, bend, offset)
    else:
        below = is_on + flip * np.clip(2 * nearness - 1.5, 0, 0.5)
    return Enclosure(slope, slope * centre + gap, gap, above, below, distance + radius)


def _peak(slope: Floats, bend: Floats) -> Floats:
    """The most of slope·t − bend·t² on [−1, 1], where neither is negative."""
    t = slope / np.maximum(bend + bend, slope + TINY)
    return np.asarray(t * (slope - bend * t))


def activation_curve(name: str) -> Curve:
    """tanh or sigmoid, which are flat to 1e-27 beyond ±64."""
    domain = Interval(rational(-4 * HUGE), rational(4 * HUGE))
    return Curve(FUNCTIONS[name], domain, 2.0**-6, np.arange(-64.0, 65, 2).tolist())


def enclose_smooth(curve: Curve, centre: Floats, linear: Floats, rest: Floats) -> Enclosure:
    """From the curve's parabola in z − centre, whose square is L² within 2·linear·rest + rest²."""
    distance = np.abs(centre) + linear + rest
    rest = rest + 2.0**-49 * distance  # For the rounding of the ends and of their middle.
    radius = linear + rest
    arc = curve.arcs(centre - radius, centre + radius)
    slope, bend = arc.slope * arc.scale, arc.bend * arc.scale * arc.scale
    sag = bend * radius * radius / 2
    offset = arc.value - slope * centre
    doubt = arc.error + np.abs(bend) * rest * (2 * linear + rest)
    size = (1 + np.abs(slope)) * distance + np.abs(arc.value) + np.abs(arc.bend) + arc.error
    above, below = Parabola(slope, bend, offset + doubt), Parabola(slope, bend, offset - doubt)
    return Enclosure(slope, arc.value + sag, arc.error + np.abs(sag), above, below, size)
