"""Symbols that record the arithmetic that Python and NumPy do on them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import count
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from depthwidth.core.errors import InputError
from depthwidth.core.exact import number_text
from depthwidth.target.formula.lowering import is_function

COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(6)
"""How tightly a piece of text binds."""

_SERIALS = count()
# For each NumPy operator: its text, how tightly that binds, and how tightly its operands must.
_OPERATORS: dict[str, tuple[str, int, tuple[int, ...]]] = {
    "add": ("{} + {}", SUM, (SUM, PRODUCT)),
    "subtract": ("{} - {}", SUM, (SUM, PRODUCT)),
    "multiply": ("{}*{}", PRODUCT, (PRODUCT, SIGN)),
    "divide": ("{}/{}", PRODUCT, (PRODUCT, SIGN)),
    "power": ("{}^{}", POWER, (ATOM, SIGN)),
    "negative": ("-{}", SIGN, (POWER,)),
    "positive": ("+{}", SIGN, (POWER,)),
    "reciprocal": ("1/{}", PRODUCT, (SIGN,)),
    "exp2": ("2^{}", POWER, (SIGN,)),
    "less": ("{} < {}", COMPARISON, (SUM, SUM)),
    "less_equal": ("{} <= {}", COMPARISON, (SUM, SUM)),
    "greater": ("{} > {}", COMPARISON, (SUM, SUM)),
    "greater_equal": ("{} >= {}", COMPARISON, (SUM, SUM)),
    "equal": ("{} == {}", COMPARISON, (SUM, SUM)),
    "not_equal": ("{} != {}", COMPARISON, (SUM, SUM)),
    "floor_divide": ("floor({}/{})", ATOM, (PRODUCT, SIGN)),
    "erfc": ("1 - erf({})", SUM, ()),
    "exprel": ("expm1({0})/{0}", PRODUCT, (SIGN,)),
    "logit": ("log({0}/(1 - {0}))", ATOM, (SIGN,)),
    "ndtr": ("(1 + erf({}/sqrt(2)))/2", PRODUCT, (PRODUCT,)),
    "heaviside": ("where({0} > 0, 1, where({0} < 0, 0, {1}))", ATOM, (SUM, SUM)),
    "copysign": ("where({1} < 0, -abs({0}), abs({0}))", ATOM, (SUM, SUM)),
    "conjugate": ("{}", ATOM, (ATOM,)),
}
_SYNONYMS = {
    "float_power": "power",
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "invert": "logical_not",
    "fmax": "max",
    "fmin": "min",
    "maximum": "max",
    "minimum": "min",
    "remainder": "mod",
}


_OPEN_ENDS = {"max": -np.inf, "min": np.inf}
_LARGEST_SOLVED = 4


class _Hooks:
    """NumPy hands its functions to these methods when an argument is a symbol."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        outs = options.pop("out", None)
        if ufunc is np.matmul:
            result = np.matmul(*map(plain, inputs))
        else:
            rule = np.frompyfunc(partial(_operation, ufunc.__name__), ufunc.nin, 1)
            result = getattr(rule, method)(*map(plain, inputs), **options)
        # `total += x` rebinds the name of a number, but changes an array in place.
        if outs and isinstance(outs[0], np.ndarray):
            if outs[0].dtype != object:
                # Other names of that array would keep its old values.
                raise InputError(
                    "The function changes an array of floats in place. Write a = a + b for a += b."
                )
            outs[0][...] = result
            return wrapped(outs[0])
        return wrapped(result)

    def __array_function__(
        self, function: Any, types: object, arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> Any:
        if function.__name__ in _FUNCTIONS:
            return wrapped(_FUNCTIONS[function.__name__](*arguments, **options))
        unwrapped = [
            [*map(plain, one)] if isinstance(one, list | tuple) and is_traced(one) else one
            for one in arguments
        ]
        return wrapped(
            function(
                *(plain(one) if isinstance(one, _Hooks) else one for one in unwrapped), **options
            )
        )


class Term(_Hooks, NDArrayOperatorsMixin):
    """One traced number: a pattern such as "{} + {}", and the terms that fill it.

    A term that is `held` stands for an array, a spline or a network, which gets a name.
    """

    def __init__(
        self,
        pattern: str,
        operands: tuple["Term", ...] = (),
        binding: int = ATOM,
        needs: tuple[int, ...] = (),
        held: object = None,
    ) -> None:
        self.operands, self.held, self.serial = operands, held, next(_SERIALS)
        self._pattern, self._binding, self._needs = pattern, binding, needs

    def written(self, operands: Sequence[tuple[str, int]]) -> tuple[str, int]:
        """Its text and how tightly that binds, given the same for its operands."""
        texts = [
            f"({text})" if self._needs and binding < self._needs[at] else text
            for at, (text, binding) in enumerate(operands)
        ]
        return self._pattern.format(*texts), self._binding

    def __bool__(self) -> NoReturn:
        raise InputError(
            "The function branches on a value, as `if`, `and`, `or` and Python's own max and min "
            "do. Write np.where(condition, a, b), np.maximum(a, b) or np.clip(x, low, high), and "
            "make arrays with np.stack."
        )

    def __float__(self) -> NoReturn:
        raise InputError(
            "The function turns a value into a float, as math.sin and arrays of floats do. "
            "Use np.sin and its like, make arrays with np.stack, and interpolate with np.interp "
            "or a PPoly, such as CubicSpline."
        )

    __int__ = __index__ = __complex__ = __float__

    def astype(self, dtype: type) -> "Term":
        return self if np.dtype(dtype) == float else self.__float__()

    def clip(self, *ends: object, **named: object) -> Any:
        return _clip(self, *ends, **named)

    def __getattr__(self, name: str) -> Callable[..., "Term"]:
        """np.sin on a plain array of objects calls the method `sin` of each."""
        if not isinstance(getattr(np, name, None), np.ufunc):
            raise AttributeError(f"a traced number has no {name!r}")
        return partial(_operation, name, self)


class Terms(_Hooks, np.ndarray):  # type: ignore[misc]
    """An array of traced numbers."""


def is_traced(value: object) -> bool:
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.ravel().tolist()
    return any(map(is_traced, value)) if isinstance(value, list | tuple) else type(value) is Term


def plain(value: object) -> Any:
    """An ordinary array of objects, which NumPy treats without the hooks."""
    return np.asarray(value, dtype=object)


def wrapped(value: object) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.view(Terms) if value.ndim else value.item()
    return value


def as_term(value: object) -> Term:
    value = wrapped(value)
    if isinstance(value, Term):
        return value
    text = number_text(int(value) if isinstance(value, bool | np.bool_) else value)
    if text is None:
        raise InputError(
            f"The function uses or returns a {type(value).__name__} where a real number belongs. "
            "Use real numbers only."
        )
    return Term(text, binding=PRODUCT if "/" in text else SIGN if text[0] == "-" else ATOM)


def called(function: str, *operands: object) -> Term:
    """function(a, b, ...). The function "{}" is the first operand."""
    places = ", ".join(["{}"] * (len(operands) - (function == "{}")))
    return Term(f"{function}({places})", tuple(map(as_term, operands)))


def _operation(name: str, *operands: object) -> Term:
    name = _SYNONYMS.get(name, name)
    if name in _OPEN_ENDS:
        kept = [one for one in operands if is_traced(one) or one != _OPEN_ENDS[name]]
        if len(kept) == 1:
            return as_term(kept[0])
    if name in _OPERATORS:
        pattern, binding, needs = _OPERATORS[name]
        return Term(pattern, tuple(map(as_term, operands)), binding, needs)
    if not is_function(name):
        raise InputError(f"A formula has no function {name}. Write it in terms of the others.")
    return called(name, *operands)


def _entrywise(function: str, *operands: object) -> Any:
    return np.frompyfunc(partial(called, function), len(operands), 1)(*map(plain, operands))


def _vector(values: object) -> Term:
    items = tuple(map(as_term, plain(values).ravel()))
    return Term(f"[{', '.join(['{}'] * len(items))}]", items)


def _reduction(function: str, values: object, axis: int | None = None) -> Any:
    if axis is None:
        return called(function, _vector(values))
    return np.apply_along_axis(lambda line: plain(_reduction(function, line)), axis, plain(values))


def _clip(x: object, a_min: object = None, a_max: object = None, **named: object) -> Any:
    ends = (np.maximum, named.pop("min", a_min)), (np.minimum, named.pop("max", a_max))
    if named:
        raise TypeError(f"clip is traced without {min(named)}")
    for function, end in ends:
        x = x if end is None else function(wrapped(plain(x)), plain(end))
    return x


def _norm(x: object, ord: float | None = None, axis: int | None = None) -> Any:
    if ord not in (None, 1, 2, np.inf) or (ord and axis is None and np.ndim(plain(x)) > 1):
        raise TypeError("only the vector norms 1, 2 and inf are traced")
    if ord == np.inf:
        return _reduction("max", _entrywise("abs", x), axis)
    return _reduction("norm1" if ord == 1 else "norm2", x, axis)


def _select(conditions: Sequence[object], choices: Sequence[object], default: object = 0) -> Any:
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        # SymPy's lambdify ends with the condition True, and a default of NaN.
        default = choice if condition is True else _entrywise("where", condition, choice, default)
    return default


def _piecewise(x: object, conditions: Sequence[object], pieces: Sequence[object]) -> Any:
    """Unlike np.select, the last condition that holds decides."""
    values = [piece(x) if callable(piece) and not is_traced(piece) else piece for piece in pieces]
    taken, default = values[: len(conditions)], values[len(conditions) :]
    return _select(conditions[::-1], taken[::-1], *default)


def _determinant(matrix: object) -> Any:
    rows = plain(matrix)
    if rows.ndim != 2 or not len(rows) == rows.shape[1] <= _LARGEST_SOLVED:
        raise TypeError(f"only square matrices of up to {_LARGEST_SOLVED} rows are solved")
    total = as_term(rows[0, 0]) * (_determinant(rows[1:, 1:]) if len(rows) > 1 else 1)
    for at in range(1, len(rows)):
        minor = rows[0, at] * _determinant(np.delete(rows[1:], at, axis=1))
        total = total - minor if at % 2 else total + minor
    return total


def _solve(matrix: object, right: object) -> Any:
    """By Cramer's rule. Elimination could divide by a pivot that passes zero."""
    rows, right, divisor = plain(matrix), plain(right), _determinant(matrix)
    if right.ndim == 2:
        return np.stack([_solve(rows, column) for column in right.T], axis=1)
    swapped = (np.where(column, right[:, None], rows) for column in np.eye(len(rows), dtype=bool))
    return plain([_determinant(one) / divisor for one in swapped])


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: partial(_reduction, name) for name in ("sum", "mean", "prod", "max", "min")},
    "amax": partial(_reduction, "max"),
    "amin": partial(_reduction, "min"),
    "clip": _clip,
    "det": _determinant,
    "inv": lambda a: _solve(a, np.eye(len(a), dtype=int)),
    "solve": _solve,
    "piecewise": _piecewise,
    "norm": _norm,
    "select": _select,
    "sinc": partial(_entrywise, "sinc"),
    "where": partial(_entrywise, "where"),
    "interp": lambda x, xp, fp: _entrywise("interp", x, _vector(xp), _vector(fp)),
    "polyval": lambda p, x: reduce(lambda total, term: total * x + term, p),
}
