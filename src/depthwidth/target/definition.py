"""The one notion of a target: formulas, on a box or under a distribution."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.exact import number_text
from depthwidth.core.printing import shortened
from depthwidth.target.box import Box
from depthwidth.target.distributions import Distribution
from depthwidth.target.formula.arrays import Value, array, described, entries, shape_of
from depthwidth.target.formula.boxes import box_text, read_box
from depthwidth.target.formula.builder import GraphBuilder, Scalar, Shorthands
from depthwidth.target.formula.constants import constant_value, store_constant
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.limits import MAX_INPUTS
from depthwidth.target.formula.lowering import lower
from depthwidth.target.formula.symbolic import is_symbolic, symbolic_text
from depthwidth.target.formula.tokens import NAME, plain_name

_DECLARATION = re.compile(rf"\s*({NAME})\s*(?:\[\s*([0-9]{{1,18}})\s*\]\s*)?")


@dataclass(frozen=True)
class Target:
    """Make one with `make_target`. Two are equal when their stored forms are."""

    formula: Formula = field(repr=False, compare=False)
    texts: tuple[str, ...]
    box: Box | None = field(repr=False, compare=False)
    """Set when every input has a box."""
    distribution: Distribution | None = field(repr=False, compare=False)
    """Set when one distribution covers all the inputs."""
    _domains: tuple[Box | Distribution, ...] = field(repr=False, compare=False)
    _stored: dict[str, Any] = field(repr=False, hash=False)

    @property
    def inputs(self) -> int:
        return len(self.formula.input_names)

    @property
    def outputs(self) -> int:
        return len(self.formula.outputs)

    def sample(self, rng: np.random.Generator, count: int) -> NDArray[np.float64]:
        """Points of shape (count, inputs). Boxes are uniform, and variables independent."""
        if self.box is not None:
            return self.box.sample(rng, count)
        parts = [domain.sample(rng, count) for domain in self._domains]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def __call__(self, points: ArrayLike) -> NDArray[np.float64]:
        """The formulas in float64, with shape (count, outputs)."""
        from depthwidth.target.formula.evaluate import evaluate

        rows = np.asarray(points, dtype=np.float64)
        if rows.ndim < 2:
            rows = rows.reshape((-1, 1) if self.inputs == 1 else (1, -1))
        if rows.shape[1:] != (self.inputs,):
            raise InputError(
                f"The points have shape {np.shape(points)}, but the target has {self.inputs} "
                f"inputs. Pass an array of shape (N, {self.inputs})."
            )
        return evaluate(self.formula, rows)

    def to_json(self) -> dict[str, Any]:
        """A self-contained, exact description. Constants are held by value."""
        return copy.deepcopy(self._stored)

    @staticmethod
    def from_json(data: Mapping[str, Any], shorthands: Shorthands | None = None) -> "Target":
        """The inverse of `to_json`. It reads no file, and trusts nothing in `data`."""
        texts, variables, constants = _unpack(data)
        domains = _domains(variables, constants)
        return Target(
            formula=_formula(texts, variables, constants, shorthands),
            texts=tuple(texts),
            box=_joined_box(domains),
            distribution=None if len(domains) > 1 or isinstance(domains[0], Box) else domains[0],
            _domains=tuple(domains),
            _stored=copy.deepcopy(
                {"formulas": texts, "inputs": data["inputs"], "constants": constants}
            ),
        )


def make_target(
    formula: object,
    box: Mapping[str, Any] | None = None,
    dist: Mapping[str, str] | None = None,
    const: Mapping[str, Any] | None = None,
) -> Target:
    """A target from text, a SymPy expression, or a sequence of them.

    `box` maps "x" or "x[100]" to a pair of ends or to text such as "0:pi". `dist` maps the same
    kind of name to a law such as "normal()". Inputs are the boxes in order, then the laws.
    `const` maps names to numbers, arrays, constant formulas or CSV paths.
    """
    inputs = [
        {"name": name, "box": box_text(name, ends)}
        for name, ends in _items("box", box, '{"x": (0, 1)}')
    ]
    for name, law in _items("dist", dist, '{"x[20]": "normal()"}'):
        if not isinstance(law, str):
            raise InputError(f'The distribution of {name} is not text. Write it as "normal()".')
        inputs.append({"name": name, "dist": law.strip()})
    constants = {
        name: store_constant(name, value) for name, value in _items("const", const, '{"a": 2}')
    }
    declared = {_declared(name)[0] for name in [*(item["name"] for item in inputs), *constants]}
    parts = formula if isinstance(formula, list | tuple) else [formula]
    if not parts:
        raise InputError('No formula was given. Give one, as "x*y + sin(x)".')
    texts = [_formula_text(part, declared) for part in parts]
    return Target.from_json({"formulas": texts, "inputs": inputs, "constants": constants})


def box_from_json(data: Mapping[str, Any]) -> Box | None:
    """The box of a stored target, without the cost of expanding its formulas."""
    _, variables, constants = _unpack(data)
    if any(variable.kind == "dist" for variable in variables):
        return None
    return _joined_box(_domains(variables, constants))


class _Variable(NamedTuple):
    name: str
    shape: tuple[int, ...]
    kind: Literal["box", "dist"]
    text: str

    @property
    def scalar_names(self) -> list[str]:
        return [f"{self.name}[{i}]" for i in range(*self.shape)] if self.shape else [self.name]


def _items(keyword: str, given: object, example: str) -> list[tuple[str, Any]]:
    if given is None:
        return []
    if not isinstance(given, Mapping) or not all(
        isinstance(name, str) or is_symbolic(name) for name in given
    ):
        raise InputError(f"Cannot read {keyword}. Give a mapping by name, as {keyword}={example}.")
    return [(str(name).strip(), value) for name, value in given.items()]


def _formula_text(given: object, declared: set[str]) -> str:
    if isinstance(given, str):
        return given.strip()
    if is_symbolic(given):
        return symbolic_text(given, declared)
    if (text := number_text(given)) is None:
        raise InputError(
            f"A {type(given).__name__} is not a formula. "
            'Give text, as "x*y + sin(x)", or a SymPy expression.'
        )
    return text


def _declared(written: str) -> tuple[str, tuple[int, ...]]:
    """The name and shape in "x" or "x[100]"."""
    match = _DECLARATION.fullmatch(written)
    if match is None:
        raise InputError(
            f"{shortened(written)!r} is not a name. Use letters, digits and _, starting with a "
            "letter, and declare a vector as x[10]."
        )
    name = plain_name(match[1])
    if name == "pi":
        raise InputError("pi is already a constant. Choose another name.")
    if match[2] and not int(match[2]):
        raise InputError(
            f"{name}[0] declares a vector with no entries. Give its length, as {name}[2]=0:1, "
            f"or with a range for each entry, as {name}[2]=[0,-5]:[1,5]."
        )
    return name, (int(match[2]),) if match[2] else ()


def _unpack(data: object) -> tuple[list[str], list[_Variable], dict[str, Any]]:
    damaged = InputError("The stored target is damaged. Make the file again.")
    match data:
        case {"formulas": [_, *_] as texts, "inputs": [*inputs], "constants": dict(constants)}:
            pass
        case _:
            raise damaged
    if not all(isinstance(text, str) for text in (*texts, *constants)):
        raise damaged
    variables = []
    for item in inputs:
        match item:
            case {"name": str(name), "box": str(text)} if len(item) == 2:
                variables.append(_Variable(*_declared(name), "box", text))
            case {"name": str(name), "dist": str(text)} if len(item) == 2:
                variables.append(_Variable(*_declared(name), "dist", text))
            case _:
                raise damaged
    if sum(max(variable.shape, default=1) for variable in variables) > MAX_INPUTS:
        raise InputError(f"The inputs are past the limit of {MAX_INPUTS:,}. Use fewer.")
    seen = set()
    for name in [*(variable.name for variable in variables), *map(_constant_name, constants)]:
        if name in seen:
            kinds = f"{option('box')}, {option('dist')} or {option('const')}"
            raise InputError(f"{name} is declared twice. Give it one {kinds}.")
        seen.add(name)
    if not variables:
        # An undeclared variable in the formula makes the more helpful message.
        _formula(texts, variables, constants)
        raise InputError(
            f"There is no input. Give one with its range, as {option('box', {'x': '0:1'})}."
        )
    return list(texts), variables, constants


def _constant_name(written: str) -> str:
    name, shape = _declared(written)
    if shape:
        raise InputError(f"A constant takes its shape from its value. Write {name} for {written}.")
    return name


def _constant_values(builder: GraphBuilder, constants: Mapping[str, Any]) -> dict[str, Value]:
    # Constants cannot name each other, and are read by name, so their order never matters.
    return {
        _constant_name(name): constant_value(builder, name, constants[name])
        for name in sorted(constants)
    }


def _domains(
    variables: Sequence[_Variable], constants: Mapping[str, Any]
) -> list[Box | Distribution]:
    boxes = " ".join(variable.text for variable in variables if variable.kind == "box")
    mentioned = set(map(plain_name, re.findall(NAME, boxes)))
    builder = GraphBuilder(())
    values = _constant_values(
        builder, {name: constants[name] for name in constants if _constant_name(name) in mentioned}
    )
    return [
        read_box(variable.name, variable.scalar_names, variable.text, builder, values)
        if variable.kind == "box"
        else _law(variable, constants)
        for variable in variables
    ]


def _law(variable: _Variable, constants: Mapping[str, Any]) -> Distribution:
    # Imported late, so that a proof on a box loads none of the laws.
    from depthwidth.target.distributions.reading import read_law

    size = len(variable.scalar_names)
    return read_law(variable.text, size, lambda vector: _formula([vector], [variable], constants))


def _joined_box(domains: Sequence[Box | Distribution]) -> Box | None:
    boxes = [domain for domain in domains if isinstance(domain, Box)]
    if len(boxes) < len(domains):
        return None
    return Box(
        names=tuple(name for box in boxes for name in box.names),
        outer=tuple(ends for box in boxes for ends in box.outer),
        inner=tuple(ends for box in boxes for ends in box.inner),
    )


def _formula(
    texts: Sequence[str],
    variables: Sequence[_Variable],
    constants: Mapping[str, Any],
    shorthands: Shorthands | None = None,
) -> Formula:
    inputs = [name for variable in variables for name in variable.scalar_names]
    builder = GraphBuilder(inputs, shorthands)
    names = _constant_values(builder, constants)
    start = 0
    for variable in variables:
        end = start + max(variable.shape, default=1)
        names[variable.name] = array(map(builder.input, range(start, end)), variable.shape)
        start = end
    outputs: list[Scalar] = []
    for text in texts:
        value = lower(builder, text, names)
        if len(shape_of(value)) > 1 and 1 not in shape_of(value):
            raise InputError(
                f"{shortened(text)} is {described(shape_of(value))}. "
                "Give a formula whose value is a number or a vector."
            )
        builder.spend(len(entries(value)))
        outputs += entries(value)
    stem = "f"
    while stem in names:
        stem += "_"
    output_names = [f"{stem}[{i}]" for i in range(len(outputs))] if len(outputs) > 1 else [stem]
    return builder.finish(outputs, output_names)
