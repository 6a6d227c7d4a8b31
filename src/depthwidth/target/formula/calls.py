"""The functions that a formula may call: the elementary table, and those written in its terms."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

from depthwidth.core.errors import InputError
from depthwidth.core.printing import counted, shortened
from depthwidth.target.formula import shorthands as short
from depthwidth.target.formula.arrays import (
    Value,
    array,
    described,
    elementwise,
    entries,
    matrix_product,
    shape_of,
)
from depthwidth.target.formula.builder import MINUS_ONE, ONE, GraphBuilder, Scalar, number
from depthwidth.target.formula.spelling import intended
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


def _degree(builder: GraphBuilder) -> Scalar:
    return builder.scaled(Fraction(1, 180), builder.pi())


def _ceiling(builder: GraphBuilder, value: Scalar) -> Scalar:
    return builder.scaled(MINUS_ONE, short.floor(builder, builder.scaled(MINUS_ONE, value)))


def _norm1(builder: GraphBuilder, values: Sequence[Scalar]) -> Scalar:
    return builder.total([builder.call("abs", value) for value in values])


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
    "hypot": ("x, y", lambda builder, x, y: short.norm2(builder, [x, y])),
    "clip": ("x, low, high", _clip),
    "cot": (
        "x",
        lambda builder, x: short.quotient(builder, builder.call("cos", x), builder.call("sin", x)),
    ),
    "sec": ("x", lambda builder, x: builder.raised(builder.call("cos", x), MINUS_ONE)),
    "csc": ("x", lambda builder, x: builder.raised(builder.call("sin", x), MINUS_ONE)),
    "sinc": ("x", lambda builder, x: builder.call("sin_rest1", builder.product([builder.pi(), x]))),
    "atan2": ("y, x", short.angle),
    "deg2rad": ("x", lambda builder, x: builder.product([x, _degree(builder)])),
    "rad2deg": ("x", lambda builder, x: short.quotient(builder, x, _degree(builder))),
    "cbrt": ("x", short.cube_root),
    "silu": ("x", lambda builder, x: builder.product([x, builder.call("sigmoid", x)])),
    "logaddexp": ("x, y", short.log_add_exp),
    "sign": ("x", short.sign),
    "floor": ("x", short.floor),
    "ceil": ("x", _ceiling),
    "mod": ("x, period", short.modulo),
    "where": ("condition, a, b", short.where),
    "logical_and": ("a, b", short.both),
    "logical_or": ("a, b", short.either),
    "logical_not": ("a", short.negation),
}
# What the parser calls for an operator. No user can write these names.
_OPERATORS: dict[str, Callable[..., Scalar]] = {
    "a if c else b": lambda builder, a, condition, b: short.where(builder, condition, a, b),
    "a and b": short.both,
    "a or b": short.either,
}
# Applied to all the entries of one argument.
_REDUCTIONS: dict[str, Callable[[GraphBuilder, Sequence[Scalar]], Scalar]] = {
    "sum": GraphBuilder.total,
    "mean": _mean,
    "prod": GraphBuilder.product,
    "norm1": _norm1,
    "norm2": short.norm2,
    "min": GraphBuilder.minimum,
    "max": GraphBuilder.maximum,
    "logsumexp": short.log_sum_exp,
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
    "arctan2": "atan2",
    "radians": "deg2rad",
    "degrees": "rad2deg",
    "swish": "silu",
    "sgn": "sign",
    "ceiling": "ceil",
    "Mod": "mod",
}
FUNCTION_NAMES = (*FUNCTIONS, *_DERIVED, *_REDUCTIONS, *TABLES, "softmax", "dot")


def apply(builder: GraphBuilder, written: str, arguments: Sequence[Value]) -> Value:
    name = ALIASES.get(written, written)
    if frozen := builder.shorthands.get((name, len(arguments))):
        return elementwise(builder, partial(frozen, builder), arguments)
    if name in _OPERATORS or (name == "where" and len(arguments) == 2):
        return elementwise(builder, partial(_OPERATORS.get(name, short.where), builder), arguments)
    if name == "softmax":
        if len(arguments) > 1 or len(shape := shape_of(arguments[0])) != 1:
            raise InputError("softmax takes one vector. Write softmax(x) or softmax([x, y]).")
        return array(short.softmax(builder, entries(arguments[0])), shape)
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
    meant = intended(written[:40], [*FUNCTION_NAMES, *ALIASES])
    listed = [one for one in FUNCTION_NAMES if not one.startswith("logical_")]
    hint = f"Did you mean {ALIASES.get(meant, meant)}? " if meant else ""
    raise InputError(
        f"Unknown function {shortened(written)}. {hint}Choose from: {' '.join(listed)}."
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
