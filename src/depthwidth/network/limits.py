"""What any network must satisfy to be read or written."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from depthwidth.core.errors import InputError

if TYPE_CHECKING:
    from depthwidth.network.model import Layer

# 1 GiB of float64, which leaves room for a certificate under protobuf's limit of 2 GiB.
MAX_PARAMETERS = 2**27
MAX_FILE_BYTES = 3 * 2**29
MAX_NODES = 200_000


def require_size(parameters: int) -> None:
    if parameters > MAX_PARAMETERS:
        raise InputError(
            f"The network needs more than the limit of {MAX_PARAMETERS:,} weights and biases. "
            "Use a smaller network."
        )


def require_storable(layers: Sequence["Layer"]) -> None:
    require_size(sum(math.prod(layer.shape) + layer.bias.size for layer in layers))
    if 3 * len(layers) > MAX_NODES:
        raise InputError(
            f"The network has more than the limit of {MAX_NODES // 3:,} layers. "
            "Use a shallower network."
        )
    for number, layer in enumerate(layers, start=1):
        if 0 in layer.shape:
            raise InputError(f"Layer {number} has no inputs or no neurons. Give it at least one.")
        if not (np.isfinite(layer.held).all() and np.isfinite(layer.bias).all()):
            raise InputError(
                f"Layer {number} has a weight that is NaN or beyond the range of "
                f"{layer.bias.dtype}. Use a network with finite weights."
            )
