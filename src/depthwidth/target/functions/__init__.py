"""The elementary functions, one record each. Their rules expect `working_precision()`."""

from collections.abc import Mapping
from types import MappingProxyType

from depthwidth.target.functions.exponential import EXP, LOG, SIGMOID, SOFTPLUS, TANH
from depthwidth.target.functions.gaussian import ERF, GELU
from depthwidth.target.functions.inverse import ACOS, ACOSH, ASIN, ASINH, ATANH
from depthwidth.target.functions.kinked import ABS, RELU, step
from depthwidth.target.functions.powers import power
from depthwidth.target.functions.record import Function, OutsideDomain
from depthwidth.target.functions.trigonometric import ATAN, COS, SIN, TAN

__all__ = ["ABS", "EXP", "FUNCTIONS", "LOG", "RELU", "Function", "OutsideDomain", "power", "step"]

_RECORDS = (
    *(EXP, LOG, SIN, COS, TAN, ASIN, ACOS, ATAN, TANH, ASINH, ACOSH, ATANH),
    *(SIGMOID, SOFTPLUS, ERF, GELU, ABS, RELU),
)
FUNCTIONS: Mapping[str, Function] = MappingProxyType({record.name: record for record in _RECORDS})
