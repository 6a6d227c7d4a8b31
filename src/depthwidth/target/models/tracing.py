"""Tracing a Python function of NumPy arithmetic into the text of a formula."""

import inspect
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from threading import get_ident
from typing import Any

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.core.printing import abridged
from depthwidth.target.models.terms import ATOM, Term, as_term, called, is_traced, plain, wrapped

# Longer text becomes a step of its own, which also keeps it within the limit on nesting.
_LONGEST_INLINE = 160
Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Trace:
    formulas: list[str] | dict[str, str]
    """By name if the function returned a dictionary."""
    steps: dict[str, object]
    """Values that are used twice, and the tables, splines and networks that were called."""


def trace(
    function: Callable[..., object],
    inputs: Shapes,
    others: Shapes,
    network_type: type | None,
) -> Trace:
    """Call `function` on symbols for the `inputs`, which are given with their shapes.

    `lambda x: np.sin(x) * x` gives the formula "sin(x)*x". A parameter may also take one of the
    `others`, which are constants and steps.
    """
    with _recording_calls(network_type):
        try:
            result = _result(function, inputs, others)
        except InputError:
            with _arrays_that_take_symbols():
                result = _result(function, inputs, others)
    if isinstance(result, Mapping):
        roots = {str(name): _output(value) for name, value in result.items()}
        texts, steps = _written(list(roots.values()), {*inputs, *others, *roots})
        return Trace(dict(zip(roots, texts, strict=True)), steps)
    parts = result if isinstance(result, list | tuple) else [result]
    return Trace(*_written([_output(part) for part in parts], {*inputs, *others}))


def _result(function: Callable[..., object], inputs: Shapes, others: Shapes) -> object:
    positional, keywords = _arguments(function, inputs, others)
    try:
        return function(*positional, **keywords)
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, IndexError, RuntimeError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, InputError) else None
        raise cause or InputError(
            f"The function cannot be traced: {error}. Use arithmetic and NumPy's functions "
            "only, or give the formula as text."
        ) from error


def parameters(function: Callable[..., object]) -> Collection[str]:
    """The names of a function's parameters. A built-in one may have none."""
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return ()


def _symbol(name: str, shape: tuple[int, ...]) -> object:
    entries = [Term(f"{name}{[*at]}" if at else name) for at in np.ndindex(shape)]
    return wrapped(np.array(entries, dtype=object).reshape(shape))


def _arguments(
    function: Callable[..., object], inputs: Shapes, others: Shapes
) -> tuple[list[object], dict[str, object]]:
    """Parameters are matched by name. If none is named as an input, they take those in order."""
    shapes = {name: others[name] for name in parameters(function) if name in others} | {**inputs}
    symbols = {name: _symbol(name, shape) for name, shape in shapes.items()}
    in_order = [symbols[name] for name in inputs]
    if not (inspect.isfunction(function) or parameters(function)):
        return in_order, {}
    signature = inspect.signature(function)
    by_name = {name: symbols[name] for name in signature.parameters if name in symbols}
    positional = [] if by_name.keys() & inputs.keys() else in_order
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.POSITIONAL_ONLY and name in by_name:
            positional, by_name = in_order, {}
    # A function of a model's steps may take no input.
    for leading in (positional, []) if by_name else (positional,):
        with suppress(TypeError):
            signature.bind(*leading, **by_name)
            return leading, by_name
    raise InputError(
        f"The function takes ({abridged(list(signature.parameters))}), but the inputs are "
        f"({abridged(list(inputs))}). Name each parameter in box or const."
    )


@contextmanager
def _arrays_that_take_symbols() -> Iterator[None]:
    """Let the user's own np.zeros and np.array hold symbols, as in `dx = np.zeros(2); dx[0] = v`.

    NumPy has no hook for these. They stay as they are for libraries and for other threads.
    """
    from unittest.mock import patch

    thread = get_ident()

    def replacement(name: str) -> Callable[..., Any]:
        original = getattr(np, name)

        def make(*arguments: Any, **options: Any) -> Any:
            caller = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
            if get_ident() != thread or caller in ("numpy", "scipy", "depthwidth"):
                return original(*arguments, **options)
            if is_traced(arguments[:1]):
                dtype = options.get("dtype", arguments[1] if arguments[1:] else None)
                if np.dtype(dtype) in (float, object):
                    return wrapped(original(arguments[0], dtype=object))
            made = original(*arguments, **options)
            is_blank = name in ("zeros", "ones", "empty") and made.dtype == float
            return wrapped(np.full(made.shape, int(name == "ones"), object)) if is_blank else made

        return make

    with ExitStack() as stack:
        for name in ("zeros", "ones", "empty", "array", "asarray"):
            stack.enter_context(patch.object(np, name, replacement(name)))
        yield


@contextmanager
def _recording_calls(network_type: type | None) -> Iterator[None]:
    """Let splines and networks take symbols. They convert to floats, past NumPy's hooks."""
    from unittest.mock import patch

    def recording(original: Callable[..., Any], on_symbols: Callable[..., object]) -> Any:
        def call(function: object, *arguments: object, **options: object) -> object:
            rule = on_symbols if is_traced([*arguments, *options.values()]) else original
            return rule(function, *arguments, **options)

        return call

    rules: dict[type, Callable[..., object]] = {network_type: _network_call} if network_type else {}
    if interpolate := sys.modules.get("scipy.interpolate"):
        rules[interpolate.PPoly] = _spline_call
    with ExitStack() as stack:
        for kind, rule in rules.items():
            stack.enter_context(patch.object(kind, "__call__", recording(kind.__call__, rule)))
        yield


def _spline_call(spline: Any, x: object, nu: int = 0) -> object:
    held = Term("", held=spline.derivative(nu) if nu else spline)
    return wrapped(np.frompyfunc(lambda at: called("{}", held, at), 1, 1)(plain(x)))


def _network_call(network: Any, points: object) -> object:
    """A row of outputs for each point, as a network gives."""
    held, rows = Term("", held=network), []
    for point in plain(points).reshape(-1, network.inputs):
        value = called("{}", held, *point)
        row = [Term(f"{{}}[{at}]", (value,)) for at in range(network.outputs)]
        rows.append(row if len(row) > 1 else [value])
    return wrapped(np.array(rows, dtype=object))


def _output(value: object) -> Term:
    items = [as_term(item) for item in np.ravel(plain(value))]
    if len(items) == 1:
        return items[0]
    if not items or sum(size > 1 for size in np.shape(plain(value))) > 1:
        raise InputError("The function returns no number or vector. Return one, or a list of them.")
    return Term(f"[{', '.join(['{}'] * len(items))}]", tuple(items))


def _written(roots: Sequence[Term], taken: Collection[str]) -> tuple[list[str], dict[str, object]]:
    """The text of each root, and the steps that it names. Each term is written once."""
    terms = {id(root): root for root in roots}
    uses, pending = Counter(map(id, roots)), list(terms.values())
    while pending:
        for operand in pending.pop().operands:
            uses[id(operand)] += 1
            if id(operand) not in terms:
                terms[id(operand)] = operand
                pending.append(operand)
    names = (name for number in count(1) if (name := f"step{number}") not in taken)
    steps: dict[str, object] = {}
    held: dict[int, str] = {}
    written: dict[int, tuple[str, int]] = {}
    for term in sorted(terms.values(), key=lambda term: term.serial):
        if term.held is not None:
            if id(term.held) not in held:
                held[id(term.held)] = next(names)
                steps[held[id(term.held)]] = term.held
            written[id(term)] = held[id(term.held)], ATOM
            continue
        text, binding = term.written([written[id(operand)] for operand in term.operands])
        if term.operands and (uses[id(term)] > 1 or len(text) > _LONGEST_INLINE):
            steps[name := next(names)] = text
            text, binding = name, ATOM
        written[id(term)] = text, binding
    return [written[id(root)][0] for root in roots], steps
