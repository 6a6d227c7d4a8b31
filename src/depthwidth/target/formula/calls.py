"""The functions that a formula may call: the elementary table, and those written in its terms."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from fractions import Fraction
from functools import partial

from depthwidth.core.errors import InputError
from depthwidth.core.printing import counted, shortened
from depthwidth.target.formula.arrays import (
    Value,
    described,
    elementwise,
    entries,
    matrix_product,
    shape_of,
)
from depthwidth.target.formula.builder import MINUS_ONE, ONE, GraphBuilder, Scalar, number
from depthwidth.target.formula.tables import TABLES
from depthwidth.target.functions import FUNCTIONS

_HALF, _TWO = Fraction(1, 2), Fraction(2)


def _logarithm(builder: GraphBuilder, value: Scalar, base: Scalar) -> Scalar:
    logarithm = builder.call("log", value)
    return builder.product([logarithm, builder.raised(builder.call("log", base), MINUS_ONE)])


def _hyperbolic(builder: GraphBuilder, value: Scalar, sign: int) -> Scalar:
    rising = builder.call("exp", value)
    falling = builder.call("exp", builder.scaled(MINUS_ONE, value))
    return builder.combine([(_HALF, rising), (sign * _HALF, falling)])


def _clip(builder: GraphBuilder, value: Scalar, low: Scalar, high: Scalar) -> Scalar:
    if not low.terms and not high.terms and low.constant > high.constant:
        raise InputError(f"{builder.label} has reversed limits. Write clip(x, low, high).")
    return builder.minimum([builder.maximum([value, low]), high])


def _norm1(builder: GraphBuilder, values: Sequence[Scalar]) -> Scalar:
    return builder.total([builder.call("abs", value) for value in values])


def _norm2(builder: GraphBuilder, values: Sequence[Scalar]) -> Scalar:
    return builder.raised(builder.total([builder.raised(value, _TWO) for value in values]), _HALF)


def _mean(builder: GraphBuilder, values: Sequence[Scalar]) -> Scalar:
    return builder.scaled(Fraction(1, len(values)), builder.total(values))


# Applied entry by entry: the arguments as a user would write them, and the rule.
_DERIVED: dict[str, tuple[str, Callable[..., Scalar]]] = {
    "sqrt": ("x", lambda builder, x: builder.raised(x, _HALF)),
    "square": ("x", lambda builder, x: builder.raised(x, _TWO)),
    "pow": ("x, y", GraphBuilder.power),
    "log2": ("x", lambda builder, x: _logarithm(builder, x, number(_TWO))),
    "log10": ("x", lambda builder, x: _logarithm(builder, x, number(Fraction(10)))),
    "log1p": ("x", lambda builder, x: builder.call("log", builder.total([x, number(ONE)]))),
    "expm1": ("x", lambda builder, x: builder.total([builder.call("exp", x), number(MINUS_ONE)])),
    "sinh": ("x", partial(_hyperbolic, sign=-1)),
    "cosh": ("x", partial(_hyperbolic, sign=1)),
    "hypot": ("x, y", lambda builder, x, y: _norm2(builder, [x, y])),
    "clip": ("x, low, high", _clip),
}
# Applied to all the entries of one argument.
_REDUCTIONS: dict[str, Callable[[GraphBuilder, Sequence[Scalar]], Scalar]] = {
    "sum": GraphBuilder.total,
    "mean": _mean,
    "prod": GraphBuilder.product,
    "norm1": _norm1,
    "norm2": _norm2,
    "min": GraphBuilder.minimum,
    "max": GraphBuilder.maximum,
}
ALIASES = {
    **{alias: name for name, record in FUNCTIONS.items() for alias in record.aliases},
    "power": "pow",
    "clamp": "clip",
    "norm": "norm2",
    "minimum": "min",
    "maximum": "max",
    "Min": "min",
    "Max": "max",
}
FUNCTION_NAMES = (*FUNCTIONS, *_DERIVED, *_REDUCTIONS, *TABLES, "dot")


def apply(builder: GraphBuilder, written: str, arguments: Sequence[Value]) -> Value:
    name = ALIASES.get(written, written)
    if frozen := builder.shorthands.get((name, len(arguments))):
        return elementwise(builder, partial(frozen, builder), arguments)
    if name in ("min", "max") and len(arguments) > 1:
        return elementwise(builder, lambda *values: _REDUCTIONS[name](builder, values), arguments)
    if name in _REDUCTIONS:
        return _reduce(builder, name, arguments)
    if name in TABLES:
        return TABLES[name](builder, arguments)
    if name == "dot":
        _require(name, "u, v", arguments)
        return matrix_product(builder, *arguments)
    if name == "log" and len(arguments) == 2:
        return elementwise(builder, partial(_logarithm, builder), arguments)
    if name in _DERIVED:
        parameters, rule = _DERIVED[name]
        _require(written, parameters, arguments)
        return elementwise(builder, partial(rule, builder), arguments)
    if name in FUNCTIONS:
        _require(written, "x", arguments)
        return elementwise(builder, partial(builder.call, name), arguments)
    nearest = get_close_matches(name.lower()[:40], [*FUNCTION_NAMES, *ALIASES], n=1, cutoff=0.5)
    hint = f"Did you mean {ALIASES.get(nearest[0], nearest[0])}? " if nearest else ""
    raise InputError(
        f"Unknown function {shortened(written)}. {hint}Choose from: {' '.join(FUNCTION_NAMES)}."
    )


def _reduce(builder: GraphBuilder, name: str, arguments: Sequence[Value]) -> Scalar:
    if len(arguments) > 1:
        raise InputError(f"{name} takes one vector. Write {name}(x) or {name}([x, y]).")
    shape = shape_of(arguments[0])
    if name in ("min", "max") and not shape:
        raise InputError(f"{name} takes a vector or several values. Write it as {name}(x, 0).")
    if name.startswith("norm") and len(shape) > 1 and 1 not in shape:
        raise InputError(f"{name} takes a vector, not {described(shape)}. Write {name}(A @ x).")
    return _REDUCTIONS[name](builder, entries(arguments[0]))


def _require(name: str, parameters: str, arguments: Sequence[Value]) -> None:
    wanted = parameters.count(",") + 1
    if len(arguments) != wanted:
        raise InputError(
            f"{name} takes {counted(wanted, 'argument')}, not {len(arguments)}. "
            f"Write it as {name}({parameters})."
        )
