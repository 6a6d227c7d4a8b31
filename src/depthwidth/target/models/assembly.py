"""Gathering a model, a formula and the arguments that override them into one stored target."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from inspect import isfunction
from itertools import pairwise
from pathlib import Path
from typing import Any

from depthwidth.core.arguments import option, shown, whole
from depthwidth.core.errors import InputError
from depthwidth.core.exact import number_text
from depthwidth.core.tolerance import amount, share
from depthwidth.target.definition import Target
from depthwidth.target.description import Description, declared, placed
from depthwidth.target.expansion import shapes_of
from depthwidth.target.formula.boxes import box_text
from depthwidth.target.formula.constants import store_constant
from depthwidth.target.formula.limits import MAX_UNROLL
from depthwidth.target.formula.symbolic import is_symbolic, symbolic_text
from depthwidth.target.formula.syntax import parse
from depthwidth.target.formula.tokens import NAME, plain_name
from depthwidth.target.models.model import Model, NetworkSource, Stored
from depthwidth.target.models.ordering import in_order, state_of
from depthwidth.target.models.reading import named_file
from depthwidth.target.models.splines import is_spline, store_spline

_TERMS = {"eps": amount, "rtol": share}


@dataclass(frozen=True)
class Networks:
    """What this package needs to know of networks, which are defined above it."""

    kind: type
    store: Callable[[str, object], dict[str, Any]]
    """The stored form of the network with this name and source."""


class Draft:
    """A target in the making. Each name is an input, a constant, a step or a function."""

    def __init__(self, model: Model | None = None, networks: Networks | None = None) -> None:
        self._networks, self._has_model = networks, model is not None
        self._inputs: dict[str, dict[str, str]] = {}
        self._values: dict[str, Any] = {}
        """Constants and functions, as they were given."""
        self._steps: dict[str, Any] = {}
        self._outputs: dict[str, Any] = {}
        self._places: dict[str, str] = {}
        self._added: list[str] = []
        """The names that arguments brought, and that the model does not define."""
        if model is not None:
            self._take_model(model)

    def _take_model(self, model: Model) -> None:
        self._places = dict(model.places)
        for written, domain in _items("inputs", model.inputs, '{"x": (0, 1)}'):
            with placed(self._places.get(written.partition("[")[0])):
                name = self._new(declared(written)[0])
                is_law = isinstance(domain, str) and domain.lstrip().startswith("~")
                text = domain.lstrip("~ ") if is_law else box_text(written, domain)
                self._inputs[name] = {"name": written, "dist" if is_law else "box": text}
        self._take_steps(model.steps)
        outputs = [model.outputs] if isinstance(model.outputs, str) else model.outputs
        if isinstance(outputs, list | tuple):
            outputs = dict.fromkeys(outputs)
        self._outputs = {plain_name(name): one for name, one in _items("outputs", outputs, '["y"]')}

    def _take_steps(self, steps: object) -> None:
        for written, given in _items("steps", steps, '{"y": "x^2"}'):
            name, value = self._new(plain_name(written)), named_file(given, Path())
            is_formula = isinstance(value, str) or is_symbolic(value)
            (self._steps if is_formula else self._values)[name] = value

    def _new(self, name: str) -> str:
        if self._defines(name):
            raise InputError(f"{name} is declared twice. Rename or remove one.")
        return name

    def _defines(self, name: str) -> bool:
        return name in self._inputs or name in self._values or name in self._steps

    def override(
        self, box: object = None, dist: object = None, const: object = None, net: object = None
    ) -> None:
        """Each name takes the place of what the model says of it. An input keeps its position."""
        given: list[tuple[str, str, Any]] = []
        for kind, mapping, example in (
            ("box", box, '{"x": (0, 1)}'),
            ("dist", dist, '{"x[20]": "normal()"}'),
            ("const", const, '{"a": 2}'),
            ("net", net, '{"controller": "net.onnx"}'),
        ):
            given += [(kind, *item) for item in _items(kind, mapping, example)]
        seen = set()
        for kind, written, value in given:
            name, shape = declared(written)
            if name in seen:
                raise InputError(
                    f"{name} is declared twice. Give it one {option('box')}, {option('dist')} or "
                    f"{option('const')}."
                )
            seen.add(name)
            if not self._defines(name):
                self._added.append(name)
            for table in (self._values, self._steps, self._places):
                table.pop(name, None)
            if kind in ("const", "net"):
                self._inputs.pop(name, None)
                self._values[written] = NetworkSource(value) if kind == "net" else value
                continue
            if kind == "dist" and not isinstance(value, str):
                raise InputError(f'The distribution of {name} is not text. Write it as "normal()".')
            if not shape and name in self._inputs:
                written = self._inputs[name]["name"]
            text = box_text(written, value) if kind == "box" else value.strip()
            self._inputs[name] = {"name": written, kind: text}

    def target(self, formula: object = None, unroll: object = None) -> Target:
        """The outputs are `formula`, if one is given, and otherwise the model's."""
        texts, names = self._formulas(formula)
        stored = {**self._stored(texts), "outputs": names}
        if unroll is not None:
            count = whole("unroll", unroll, 1, MAX_UNROLL)
            stored["unroll"] = {"count": count, "state": state_of(names, list(self._inputs))}
        if self._outputs:
            self._refuse_unused([*texts, *(text for _, text in stored["steps"])])
        target = Target.from_json(stored, places=self._places)
        return self._with_tolerances(target) if self._outputs and names else target

    def _stored(self, texts: list[str]) -> dict[str, Any]:
        known = self._names()
        steps = {name: _formula_text(given, known) for name, given in self._steps.items()}
        stored: dict[str, Any] = {"formulas": texts, "inputs": list(self._inputs.values())}
        stored["steps"] = in_order(steps, self._places)
        stored["constants"], stored["functions"] = self._stored_values([*texts, *steps.values()])
        return stored

    def _names(self) -> set[str]:
        return {*self._inputs, *map(plain_name, self._values), *self._steps}

    def _formulas(self, formula: object) -> tuple[list[str], list[str]]:
        """The text of each output, and their names if all have one."""
        if callable(formula) and not is_symbolic(formula):
            formula = self._traced(formula)
        if isinstance(formula, Mapping):
            self._take_steps(formula)
            formula, named = [str(name) for name in formula], True
        else:
            named = bool(self._outputs)
        parts = formula if isinstance(formula, list | tuple) else [formula]
        if formula is None or not parts:
            parts = self._model_outputs()
        parts = [self._traced_whole(part) if isfunction(part) else part for part in parts]
        known = self._names()
        texts = [_formula_text(part, known) for part in parts]
        names = list(map(plain_name, texts))
        named = named and len(set(names) & (known - self._inputs.keys())) == len(names)
        return texts, names if named else []

    def _model_outputs(self) -> list[str]:
        if not self._has_model:
            raise InputError(
                f'No formula was given. Give one, as "x*y + sin(x)", or {option("model", "m.txt")}.'
            )
        if not self._outputs:
            example = next(reversed(self._steps), "y")
            raise InputError(f'The model has no output. Name one, as "output {example} eps 1e-6".')
        for name in self._outputs:
            with placed(self._places.get(f"output {name}")):
                if name in self._inputs:
                    raise InputError(
                        f"{name} is an input, so an output cannot take its name. "
                        f'Add the step "{name}_out = {name}", and name that.'
                    )
                if not self._defines(name):
                    hint = _nearest(name, list(self._steps))
                    raise InputError(f'No step is named {name}. {hint}Add a line "{name} = ...".')
        return list(self._outputs)

    def _traced(self, function: Callable[..., object]) -> list[str] | dict[str, str]:
        from depthwidth.target.models.tracing import parameters, trace

        inputs = {name: declared(item["name"])[1] for name, item in self._inputs.items()}
        kind = self._networks.kind if self._networks else None
        others: dict[str, tuple[int, ...]] = dict.fromkeys(self._names() - inputs.keys(), ())
        if others.keys() & parameters(function):
            others |= shapes_of(Description.read(self._stored(["0"]), self._places), others)
        traced = trace(function, inputs, others, kind)
        self._take_steps(traced.steps)
        return traced.formulas

    def _traced_whole(self, function: Callable[..., object]) -> str:
        """The one formula of a function that is one of a list of outputs."""
        formulas = self._traced(function)
        if isinstance(formulas, dict):
            raise InputError("Only the function of all outputs may name them. Return a list here.")
        return formulas[0] if len(formulas) == 1 else f"[{', '.join(formulas)}]"

    def _stored_values(self, texts: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The constants and the functions. Files are read here."""
        constants: dict[str, Any] = {}
        functions: dict[str, Any] = {}
        maps = _map_names(texts)
        for name, value in self._values.items():
            with placed(self._places.get(name)):
                if isinstance(value, Stored):
                    is_function = isinstance(value.value, dict) and "kind" in value.value
                    (functions if is_function else constants)[name] = value.value
                elif is_spline(value):
                    functions[name] = store_spline(name, value)
                elif isinstance(value, NetworkSource) or (
                    callable(value) and not is_symbolic(value)
                ):
                    functions[name] = self._stored_network(name, value)
                else:
                    constants[name] = store_constant(name, value, is_map=plain_name(name) in maps)
        return constants, functions

    def _stored_network(self, name: str, value: object) -> dict[str, Any]:
        library = type(value).__module__.partition(".")[0]
        if library == "scipy":
            raise InputError(
                f"{name} is SciPy's {type(value).__name__}, not a PPoly. Give a CubicSpline, "
                "convert a B-spline with PPoly.from_spline, or use interp or interp2."
            )
        if self._networks is None or isfunction(value) or library == "numpy":
            raise InputError(
                f"{name} is neither numbers nor a PPoly. Give a Python function as the formula, "
                f"where it may call others, and a network as {option('net')}."
            )
        return self._networks.store(
            name, value.source if isinstance(value, NetworkSource) else value
        )

    def _refuse_unused(self, texts: Sequence[str]) -> None:
        """A misspelt override would otherwise leave the model's own value in force."""
        domains = [item.get("box") or item.get("dist", "") for item in self._inputs.values()]
        used = set(map(plain_name, re.findall(NAME, " ".join([*texts, *domains]))))
        for name in self._added:
            if name not in used:
                hint = _nearest(name, list(self._names() - {name}))
                raise InputError(
                    f"The model does not use {name}. {hint}Correct it, or leave it out."
                )

    def _with_tolerances(self, target: Target) -> Target:
        stated = {}
        for name, given in self._outputs.items():
            with placed(self._places.get(f"output {name}")):
                stated[name] = _tolerance(name, given)
        stems = [name.partition("[")[0] for name in target.formula.output_names]
        eps, rtol = (tuple(stated.get(stem, {}).get(key) for stem in stems) for key in _TERMS)
        lines = {name: self._places.get(f"output {name}") for name in stated}
        places = {name: line for name, line in lines.items() if line}
        return replace(target, stated_eps=eps, stated_rtol=rtol, stated_places=places)


def _tolerance(name: str, given: object) -> dict[str, float]:
    terms = given if isinstance(given, Mapping) else {"eps": given}
    found: dict[str, float] = {}
    for key, value in terms.items():
        if key not in _TERMS:
            raise InputError(f"The output {name} has the unknown key {key!r}. Use eps and rtol.")
        try:
            found |= {} if value is None else {key: _TERMS[key](value)}
        except InputError:
            # The flags' own messages would name a flag that was never given.
            raise InputError(
                f"The {key} of {name} is {shown(value)}. Give eps as a positive amount, not a "
                'share, and rtol as a share below 1, as "eps 1e-6 rtol 0.1%".'
            ) from None
    return found


def _items(keyword: str, given: object, example: str) -> list[tuple[str, Any]]:
    if given is None:
        return []
    if not isinstance(given, Mapping) or not all(
        isinstance(name, str) or is_symbolic(name) for name in given
    ):
        raise InputError(f"Cannot read {keyword}. Give a mapping by name, as {keyword}={example}.")
    return [(str(name).strip(), value) for name, value in given.items()]


def _formula_text(given: object, known: set[str]) -> str:
    if isinstance(given, str):
        return given.strip()
    if is_symbolic(given):
        return symbolic_text(given, known)
    if (text := number_text(given)) is None:
        raise InputError(
            f"A {type(given).__name__} is not a formula. "
            'Give text, as "x*y + sin(x)", a SymPy expression or a Python function.'
        )
    return text


def _map_names(texts: Sequence[str]) -> set[str]:
    """Each M in a call interp2(x, y, M) or interp2(y, x, M.T), whose file has axes to keep."""
    names: set[str] = set()
    for text in texts:
        with suppress(InputError):
            steps = parse(text) if "interp2" in text else []
            for last, call in pairwise(step for step in steps if step.operation != ".T"):
                if (call.operation, call.operands, call.words) == ("call", 3, ("interp2",)):
                    names.update(last.words if last.operation == "name" else ())
    return names


def _nearest(name: str, names: Sequence[str]) -> str:
    by_case = {other.lower(): other for other in sorted(names)}
    nearest = get_close_matches(name.lower()[:40], by_case, n=1)
    return f"Did you mean {by_case[nearest[0]]}? " if nearest else ""
