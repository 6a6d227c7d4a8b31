"""The parts of an ONNX file below the graph: the message, its tensors and its metadata."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import TensorProto

from depthwidth.core.errors import InputError
from depthwidth.network.limits import MAX_NODES, MAX_PARAMETERS, require_size
from depthwidth.network.names import NAMES_KEY, Names, decode_names, decode_ranges
from depthwidth.network.wire import without_large_tensors

if TYPE_CHECKING:
    from depthwidth.network.model import Activation

MAX_RANK = 8
OPSET = 13
IR_VERSION = 8
ACTIVATION_OPERATORS: dict["Activation", str] = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "threshold": "Greater",
}

# For each element type: how raw bytes hold it, and the field that holds it otherwise.
_STORAGE: dict[int, tuple[str, str]] = {
    TensorProto.FLOAT16: ("<f2", "int32_data"),
    TensorProto.FLOAT: ("<f4", "float_data"),
    TensorProto.DOUBLE: ("<f8", "double_data"),
    TensorProto.INT32: ("<i4", "int32_data"),
    TensorProto.INT64: ("<i8", "int64_data"),
    TensorProto.BOOL: ("?", "int32_data"),
}


def parse_model(data: bytes) -> onnx.ModelProto:
    model = onnx.ModelProto()
    try:
        model.ParseFromString(data)
        # A file cut at a field's end still parses. The opset is written after the graph.
        whole = bool(model.graph.output and model.opset_import)
    except (DecodeError, UnicodeDecodeError):
        whole = False
    if not whole:
        raise InputError(
            "It is truncated, or is not an ONNX file. Copy or export it again, as ONNX or NNet."
        )
    if max(len(model.graph.node), len(model.graph.initializer)) > MAX_NODES:
        raise InputError(
            f"The graph has more than the limit of {MAX_NODES:,} nodes or tensors. "
            "Use a smaller network."
        )
    return model


def parse_outline(data: bytes) -> tuple[onnx.ModelProto, dict[int, memoryview]]:
    """The model without the bytes of its large initializers, and those by position, uncopied."""
    outline, values = without_large_tensors(data)
    return parse_model(outline), values


def quoted(name: str | bytes) -> str:
    """A name from a file, safe to print and of bounded length."""
    return repr(name[:80])


def describe(node: onnx.NodeProto, index: int) -> str:
    """How messages name a node. An unnamed one goes by its place and its output."""
    operator = quoted(node.op_type).strip("'")
    if node.name:
        return f"node {quoted(node.name)} ({operator})"
    output = f", output {quoted(node.output[0])}" if node.output else ""
    return f"unnamed node {index} ({operator}{output})"


def type_name(element: int) -> str:
    known = element in TensorProto.DataType.values()
    return TensorProto.DataType.Name(element).lower() if known else f"number {element}"


def read_tensor(
    tensor: TensorProto, folder: Path | None = None, raw: bytes | memoryview | None = None
) -> NDArray[Any]:
    """A tensor's values, from `raw` if given. External data is read only from inside `folder`."""
    label = f"The tensor {quoted(tensor.name)}"
    if tensor.data_type not in _STORAGE:
        raise InputError(
            f"{label} has the type {type_name(tensor.data_type)}. "
            "Export the network in float32 or float64, without quantisation."
        )
    code, field = _STORAGE[tensor.data_type]
    dtype, shape = np.dtype(code), tuple(tensor.dims)
    damaged = InputError(f"{label} does not hold the values that its shape says. Export it again.")
    if len(shape) > MAX_RANK or not all(0 <= size <= MAX_PARAMETERS for size in shape):
        raise damaged
    require_size(math.prod(max(size, 1) for size in shape))
    count, listed = math.prod(shape), getattr(tensor, field)
    external = tensor.data_location == TensorProto.EXTERNAL
    if tensor.HasField("segment") or (len(listed) and (external or tensor.HasField("raw_data"))):
        raise damaged
    if len(listed):
        half = tensor.data_type == TensorProto.FLOAT16
        values = np.array(listed).astype("<u2").view(dtype) if half else np.array(listed, dtype)
    else:
        if external:
            raw = _external_bytes(tensor, folder, count * dtype.itemsize)
        elif raw is None:
            raw = tensor.raw_data
        if len(raw) % dtype.itemsize:
            raise damaged
        values = np.frombuffer(raw, dtype)
    if values.size != count:
        raise damaged
    return values.reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def _external_bytes(tensor: TensorProto, folder: Path | None, size: int) -> bytes:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    label = f"The tensor {quoted(tensor.name)} keeps its values in {quoted(location)}"
    if folder is None:
        raise InputError(f"{label}. Load the model by its path, with that file beside it.")
    try:
        path = Path(os.path.realpath(folder / location))
        inside = not os.path.isabs(location) and path.is_relative_to(os.path.realpath(folder))
        offset, length = int(entries.get("offset", 0)), int(entries.get("length", size))
    except (TypeError, ValueError) as error:
        raise InputError(f"{label}, but the reference is damaged. Export it again.") from error
    if not inside:
        raise InputError(
            f"{label}, which is outside the model's folder. "
            "Export the model with its data beside it, or in one file."
        )
    try:
        if not path.is_file():
            raise InputError(f"{label}, which is missing. Copy that file beside the model.")
        if length != size or not 0 <= offset <= path.stat().st_size - size:
            raise InputError(
                f"{label}, which is truncated or belongs to another model. Copy it again."
            )
        with path.open("rb") as stream:
            stream.seek(offset)
            return stream.read(size)
    except OSError as error:
        raise InputError(f"{label}, which cannot be read: {error.strerror}. Check it.") from error


def metadata(model: onnx.ModelProto, key: str) -> list[str]:
    """Every value stored under `key`. One that is not UTF-8 comes back empty."""
    values = [entry.value for entry in model.metadata_props if entry.key == key]
    return [value if isinstance(value, str) else "" for value in values]


def read_ranges(model: onnx.ModelProto) -> dict[str, tuple[float, float]]:
    stored = metadata(model, NAMES_KEY)
    return decode_ranges(stored[0]) if len(stored) == 1 else {}


def read_names(model: onnx.ModelProto, inputs: int, outputs: int) -> tuple[Names, Names]:
    stored = metadata(model, NAMES_KEY)
    return decode_names(stored[0] if len(stored) == 1 else "", inputs, outputs)
