"""From the text of a formula to scalar nodes: names are looked up and vectors expanded."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from itertools import pairwise

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.exact import exact_number
from depthwidth.target.formula import arrays, calls, shorthands
from depthwidth.target.formula.arrays import Value
from depthwidth.target.formula.builder import MINUS_ONE, ONE, ZERO, GraphBuilder, Scalar, number
from depthwidth.target.formula.syntax import Step, parse
from depthwidth.target.formula.tokens import error_at, excerpt
from depthwidth.target.functions import EXP

_NOT_FINITE = ("inf", "infinity", "oo", "zoo", "nan")

Function = Callable[[Sequence[Value]], Value]
"""A function that the target defines, such as a network."""
Names = Mapping[str, Value | Function]


def lower(
    builder: GraphBuilder, text: str, names: Names, cure: str = "", undefined: str = ""
) -> Value:
    """The value of `text`.

    For a name that is not in `names`, `cure` is the advice where only constants may stand, and
    `undefined` the advice in a model, with {name} for the name.
    """
    stack: list[Value] = []
    is_own_call = False
    for step in parse(text):
        first = len(stack) - step.operands
        builder.label = excerpt(text, step.start, step.end)
        # A network with one output gives a number, which may still be indexed as its output 0.
        if is_own_call and step.subscripts == (0,) and isinstance(stack[-1], Scalar):
            continue
        own = names.get(step.words[0]) if step.operation == "call" else None
        is_own_call = callable(own)
        try:
            if step.operation in ("name", "qualified"):
                value = _look_up(builder, step, names, cure, undefined)
            elif callable(own):
                value = own(stack[first:])
            elif step.operation == "call" and _is_only_a_value(step.words[0], names):
                name = step.words[0]
                raise InputError(f"{name} is not a function. For a product, write {name}*(...).")
            else:
                value = _perform(builder, step, stack[first:])
        except InputError as error:
            raise error_at(text, step.start, str(error)) from None
        stack[first:] = [value]
    return stack[0]


def names_in(text: str) -> list[str]:
    """The names whose values `text` reads."""
    return [step.words[0] for step in parse(text) if step.operation == "name"]


def _perform(builder: GraphBuilder, step: Step, operands: Sequence[Value]) -> Value:
    match step.operation:
        case "number":
            return Scalar((), exact_number(step.words[0]) or ZERO, builder.label)
        case "sum":
            return arrays.elementwise(builder, partial(_sum, builder, step.words), operands)
        case "product":
            return arrays.elementwise(builder, partial(_product, builder, step.words), operands)
        case "compare":
            return arrays.elementwise(builder, partial(_compare, builder, step.words), operands)
        case "^":
            return arrays.elementwise(builder, builder.power, operands)
        case "@":
            return arrays.matrix_product(builder, *operands)
        case "list":
            return arrays.stacked(builder, operands)
        case "[]":
            return arrays.indexed(builder.label, operands[0], step.subscripts)
        case ".T":
            return operands[0] if isinstance(operands[0], Scalar) else operands[0].T
        case _:
            return calls.apply(builder, step.words[0], operands)


def _sum(builder: GraphBuilder, signs: Sequence[str], *terms: Scalar) -> Scalar:
    factors = (ONE if sign == "+" else MINUS_ONE for sign in signs)
    return builder.combine(zip(factors, terms, strict=True))


def _product(builder: GraphBuilder, operators: Sequence[str], *factors: Scalar) -> Scalar:
    return builder.product(
        factor if operator == "*" else builder.raised(factor, MINUS_ONE)
        for operator, factor in zip(operators, factors, strict=True)
    )


def _compare(builder: GraphBuilder, relations: Sequence[str], *sides: Scalar) -> Scalar:
    """A chain such as 1 <= r <= 2 holds where each of its links does."""

    def link(relation: str, pair: tuple[Scalar, Scalar]) -> Scalar:
        if relation[0] in "<>":
            left, right = pair if relation[0] == "<" else pair[::-1]
            return builder.below(left, right, strict=len(relation) == 1)
        same = shorthands.equal(builder, *pair)
        return same if relation == "==" else shorthands.negation(builder, same)

    return builder.product(map(link, relations, pairwise(sides)))


def _is_only_a_value(name: str, names: Names) -> bool:
    return (name in names or name in ("pi", "e")) and not is_function(name)


def is_function(name: str) -> bool:
    return name in calls.FUNCTION_NAMES or name in calls.ALIASES


def _look_up(builder: GraphBuilder, step: Step, names: Names, cure: str, undefined: str) -> Value:
    name = step.words[0]
    value = names.get(name) if step.operation == "name" else None
    if callable(value):
        raise InputError(f"{name} is a function. Call it, as {name}(x).")
    if value is not None:
        return value
    if name == "pi":
        return builder.pi()
    if name == "e":
        return builder.call(EXP.name, number(ONE))
    if is_function(name):
        raise InputError(f"{name} is a function. Write {name}(x), and its square as {name}(x)^2.")
    if name.lower() in _NOT_FINITE:
        raise InputError(f"{builder.label} is not finite. Use finite numbers only.")
    if step.operation == "qualified":
        raise InputError(f"Unknown constant {builder.label}. The constants are pi and e.")
    if cure:
        raise InputError(f"{builder.label} is not a constant. {cure}")
    if undefined:
        advice = undefined.format(name=builder.label)
        raise InputError(f"{builder.label} is not defined. {_guess(name, names)}{advice}")
    raise InputError(
        f"The variable {builder.label} has no box. {_guess(name, names)}"
        f"Give its range, as {option('box', {builder.label: '0:1'})}, or its value with "
        f"{option('const')}."
    )


def _guess(name: str, names: Names) -> str:
    known = dict.fromkeys([*names, "pi"])
    for left in known:
        rest = name[len(left) :].lstrip("_")
        if name.startswith(left) and rest in known:
            return f"Did you mean {left}*{rest}? "
        if name.startswith(left) and rest.isdigit() and left in names:
            is_vector = not isinstance(names[left], Scalar)
            return f"Did you mean {left}[{rest}]? " if is_vector else ""
    by_case = {other.lower(): other for other in known}
    nearest = get_close_matches(name.lower()[:40], by_case, n=1, cutoff=0.75)
    return f"Did you mean {by_case[nearest[0]]}? " if nearest else ""
