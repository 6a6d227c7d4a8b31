"""Protobuf's framing, so that large tensors pass between a file and NumPy without a copy.

The protobuf library copies whatever it parses or writes, which triples the memory for a large
network. It still reads and writes everything but the tensors' bytes.
"""

from collections.abc import Iterator
from itertools import count

from onnx import GraphProto, ModelProto, TensorProto

GRAPH = ModelProto.GRAPH_FIELD_NUMBER
INITIALIZER = GraphProto.INITIALIZER_FIELD_NUMBER
RAW_DATA = TensorProto.RAW_DATA_FIELD_NUMBER

_VARINT, _SIZED = 0, 2
_LARGE_TENSOR = 1 << 12
_MOST_FIELDS = 1_000_000


def field_start(number: int, size: int) -> bytes:
    """What precedes the `size` bytes of a field. Field 7 with 300 bytes has 3A AC 02."""
    return _varint(number << 3 | _SIZED) + _varint(size)


def without_large_tensors(data: bytes) -> tuple[bytes, dict[int, memoryview]]:
    """A model with the bytes of its large initializers emptied, and those bytes by position.

    A model that is framed in any unusual way comes back whole, for the library to judge.
    """
    splitter = _Splitter()
    try:
        return splitter.model(memoryview(data)), splitter.taken
    except (_Unusual, IndexError):
        return data, {}


class _Unusual(Exception):
    pass


class _Splitter:
    def __init__(self) -> None:
        self.taken: dict[int, memoryview] = {}
        self._positions, self._fields_read = count(), count()

    def model(self, message: memoryview) -> bytes:
        fields = self._fields(message, GRAPH)
        return b"".join(_field(GRAPH, self._graph(part)) if hit else part for hit, part in fields)

    def _graph(self, message: memoryview) -> bytes:
        fields = self._fields(message, INITIALIZER)
        return b"".join(
            _field(INITIALIZER, self._tensor(part)) if hit else part for hit, part in fields
        )

    def _tensor(self, message: memoryview) -> bytes:
        position = next(self._positions)
        if len(message) < _LARGE_TENSOR:
            return bytes(message)
        fields = list(self._fields(message, RAW_DATA))
        # Of several, the last counts, as in the library.
        self.taken.update((position, part) for hit, part in fields if hit)
        return b"".join(_field(RAW_DATA, b"") if hit else part for hit, part in fields)

    def _fields(self, message: memoryview, wanted: int) -> Iterator[tuple[bool, memoryview]]:
        """True and the content of each field numbered `wanted`; False and the whole of others."""
        end = 0
        while (start := end) < len(message):
            tag, middle = _read_varint(message, start)
            size, content = _read_varint(message, middle)
            end = content + (size if tag & 7 == _SIZED else 0)
            is_plain = tag & 7 in (_VARINT, _SIZED) and end <= len(message)
            if not is_plain or next(self._fields_read) > _MOST_FIELDS:
                raise _Unusual
            hit = tag == wanted << 3 | _SIZED
            yield hit, message[content if hit else start : end]


def _field(number: int, content: bytes) -> bytes:
    return field_start(number, len(content)) + content


def _varint(number: int) -> bytes:
    """Seven bits to a byte, lowest first. A set top bit says that more follow."""
    shifts = range(0, max(1, number.bit_length()), 7)
    return bytes(number >> shift & 127 | (128 if shift < shifts[-1] else 0) for shift in shifts)


def _read_varint(message: memoryview, start: int) -> tuple[int, int]:
    """A number in its shortest spelling, and where it ends."""
    number = 0
    for at in range(10):
        byte = message[start + at]
        number |= (byte & 127) << 7 * at
        if byte < 128 and (byte or not at):
            return number, start + at + 1
        if byte < 128:
            break
    raise _Unusual
