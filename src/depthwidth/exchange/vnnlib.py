"""A network's box as VNN-LIB, the format in which verifiers take a property."""

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.network import Network
from depthwidth.network.float_box import FloatBox, certified_box, contains


def vnnlib_text(network: Network, box: FloatBox | None) -> str:
    """Declarations of the inputs X_i and outputs Y_j, and assertions that X lies in `box`."""
    if box is None or not np.isfinite(box).all():
        example = option("box", {"x": "-1:1"})
        raise InputError(f"VNN-LIB needs a finite range for each input. Give them, as {example}.")
    lines = ["; A network's box. Append assertions on Y that describe what must not happen."]
    proven = certified_box(network)
    if network.bound is not None and proven and contains(proven, box):
        lines.append(f"; Its certificate states the bound {network.bound!r}. See: depthwidth check")
    sides = ("X", network.inputs, network.input_names), ("Y", network.outputs, network.output_names)
    for letter, count, names in sides:
        # `ascii` escapes line breaks, so a name cannot end its comment.
        lines += (f"; {letter}_{index} is {name!a}" for index, name in enumerate(names))
        lines += (f"(declare-const {letter}_{index} Real)" for index in range(count))
    for index, (low, high) in enumerate(box):
        lines.append(f"(assert (>= X_{index} {_decimal(low)}))")
        lines.append(f"(assert (<= X_{index} {_decimal(high)}))")
    return "\n".join(lines) + "\n"


def _decimal(value: float) -> str:
    """Digits that read back as the same float. The format has no exponents."""
    return np.format_float_positional(value + 0.0, trim="0")
