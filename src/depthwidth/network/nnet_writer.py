"""Writing NNet, the text format of the ACAS Xu networks."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.network.float_box import FloatBox
from depthwidth.network.limits import require_storable
from depthwidth.network.names import NAMES_KEY, encode_names

if TYPE_CHECKING:
    from depthwidth.network.model import Network

MAX_NNET_BYTES = 2**28
# The format has no word for "unbounded". Its own tools write the largest float32.
UNBOUNDED = float(np.finfo(np.float32).max)
NAMES_COMMENT = f"// {NAMES_KEY} "


def to_nnet_text(network: "Network", box: FloatBox | None) -> str:
    """The network as NNet with a neutral normalisation. Every weight reads back exactly."""
    require_storable(network.layers)
    if network.hidden and network.activation != "relu":
        raise InputError(
            f"NNet holds ReLU networks only, and this one uses {network.activation}. "
            "Save it as .onnx."
        )
    sizes = (network.inputs, *network.hidden, network.outputs)
    ends = np.array(box or [(-np.inf, np.inf)] * network.inputs, np.float64)
    ends = np.nan_to_num(ends, posinf=UNBOUNDED, neginf=-UNBOUNDED)
    lines = ["// A ReLU network in NNet format, written by depthwidth."]
    if network.input_names or network.output_names:
        lines.append(NAMES_COMMENT + encode_names(network))
    lines += [
        _row([network.depth, network.inputs, network.outputs, max(sizes)]),
        _row(sizes),
        _row([0]),
        *map(_row, ends.T.tolist()),
        _row([0.0] * (network.inputs + 1)),
        _row([1.0] * (network.inputs + 1)),
    ]
    for layer in network.layers:
        lines += (_row(row.tolist()) for row in layer.weights)
        lines += (_row([value]) for value in layer.bias.tolist())
    if sum(map(len, lines)) + len(lines) > MAX_NNET_BYTES:
        raise InputError(
            f"As NNet, the network is larger than the limit of {MAX_NNET_BYTES // 2**20} MiB. "
            "Save it as .onnx."
        )
    return "\n".join(lines) + "\n"


def _row(values: Iterable[float]) -> str:
    return ",".join(map(repr, values)) + ","
