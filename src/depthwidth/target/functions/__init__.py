"""The elementary functions, one record each. Their rules expect `working_precision()`."""

from collections.abc import Iterator, Mapping

from depthwidth.target.functions.exponential import EXP, LOG, SIGMOID, SOFTPLUS, TANH
from depthwidth.target.functions.gaussian import ERF, GELU
from depthwidth.target.functions.inverse import ACOS, ACOSH, ASIN, ASINH, ATANH
from depthwidth.target.functions.kinked import ABS, FLOOR, RELU, step
from depthwidth.target.functions.limits import MAX_ORDER, XLOGX, rest_of
from depthwidth.target.functions.powers import CUT, power
from depthwidth.target.functions.record import Function, OutsideDomain
from depthwidth.target.functions.trigonometric import ATAN, COS, SIN, TAN

__all__ = [
    "ABS",
    "ATAN",
    "CUT",
    "EXP",
    "FLOOR",
    "FUNCTIONS",
    "LOG",
    "RELU",
    "SIGMOID",
    "SOFTPLUS",
    "XLOGX",
    "Function",
    "OutsideDomain",
    "power",
    "rest_of",
    "step",
]

_RECORDS = (
    *(EXP, LOG, SIN, COS, TAN, ASIN, ACOS, ATAN, TANH, ASINH, ACOSH, ATANH),
    *(SIGMOID, SOFTPLUS, ERF, GELU, ABS, RELU),
)


class _Table(Mapping[str, Function]):
    """Lists the functions that users call. It also finds those that only rewriting makes."""

    def __init__(self) -> None:
        self._known = {record.name: record for record in (*_RECORDS, FLOOR, XLOGX, CUT)}

    def __getitem__(self, name: str) -> Function:
        if name not in self._known:
            base, _, order = name.rpartition("_rest")
            record = self._known[base] if order in map(str, range(1, MAX_ORDER + 1)) else None
            for _ in range(int(order) if record else 0):
                record = record and rest_of(record)
            if record is None or record.name != name:
                raise KeyError(name)
            self._known[name] = record
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return (record.name for record in _RECORDS)

    def __len__(self) -> int:
        return len(_RECORDS)


FUNCTIONS: Mapping[str, Function] = _Table()
