"""A formula's graph as JSON. A node is stored as its class and its fields, so those names last.

`sin(x)` is {"node": "Call", "function": "sin", "argument": 0, "name": "sin(x)"}. An exact number is
a JSON number if a float holds it, and otherwise text such as "1/3".
"""

import re
import sys
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from depthwidth.core.exact import MAX_NUMBER_BITS
from depthwidth.core.printing import shortened
from depthwidth.target.formula.graph import Call, Formula, Input, Linear, Node, Power, operands
from depthwidth.target.formula.limits import MAX_EXPONENT
from depthwidth.target.functions import FUNCTIONS

_FIELDS = {kind: get_type_hints(kind) for kind in get_args(Node)}
_KINDS = {kind.__name__: kind for kind in _FIELDS}
_DIGITS = rf"[1-9][0-9]{{0,{MAX_NUMBER_BITS // 3}}}"
_RATIO = re.compile(rf"(-?{_DIGITS})(?:/({_DIGITS}))?")


def graph_to_json(formula: Formula) -> dict[str, Any]:
    """The nodes in order, each with its name for messages, and the outputs' positions."""
    nodes = [
        {
            "node": type(node).__name__,
            **{field: _written(getattr(node, field)) for field in _FIELDS[type(node)]},
            "name": label,
        }
        for node, label in zip(formula.nodes, formula.labels, strict=True)
    ]
    return {"nodes": nodes, "outputs": list(formula.outputs)}


def graph_from_json(data: Any, like: Formula) -> Formula:
    """A stored graph with the inputs and output names of `like`. ValueError if it is unsound."""
    if not (isinstance(data, Mapping) and isinstance(stored := data.get("nodes"), list)):
        raise ValueError("it lists no nodes")
    inputs, nodes = len(like.input_names), []
    for position, entry in enumerate(stored):
        try:
            kind = _KINDS[entry["node"]]
            fields = _FIELDS[kind].items()
            nodes.append(kind(**{field: _reader(hint)(entry[field]) for field, hint in fields}))
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"node {position} cannot be read") from None
        if not _is_in_order(nodes[-1], position, inputs):
            raise ValueError(f"node {position} is out of order or out of range")
    outputs = _reader(tuple[int, ...])(data.get("outputs"))
    if len(outputs) != len(like.outputs) or not all(0 <= at < len(nodes) for at in outputs):
        raise ValueError("its outputs are not those of the formula")
    labels = tuple(shortened(str(entry.get("name")), 80) for entry in stored)
    graph = Formula(tuple(nodes), outputs, like.input_names, like.output_names, labels)
    if len(nodes) < inputs or len(graph.needed_for([*range(inputs), *outputs])) < len(nodes):
        raise ValueError("it lacks an input, or has a node that no output needs")
    return graph


def _is_in_order(node: Node, position: int, inputs: int) -> bool:
    """Whether the node keeps the promises of `graph.py` that proofs rely on."""
    if position < inputs or isinstance(node, Input):
        return position < inputs and node == Input(position)
    below = operands(node)
    if not all(0 <= operand < position for operand in below):
        return False
    if isinstance(node, Linear):
        return list(below) == sorted(set(below))
    if isinstance(node, Power):
        return node.exponent not in (0, 1) and abs(node.exponent) <= MAX_EXPONENT
    return not isinstance(node, Call) or node.function in FUNCTIONS


def _written(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_written, value))
    if type(value) is not Fraction:
        return value
    top, bottom = value.as_integer_ratio()
    if top.bit_length() > 53 or bottom.bit_count() > 1 or bottom.bit_length() > 1000:
        return str(value)
    return top if bottom == 1 else top / bottom


@cache
def _reader(hint: Any) -> Callable[[Any], Any]:
    """Turns JSON into a value of the type `hint`, or raises ValueError."""
    if hint is Fraction:
        return _exact
    parts = [_reader(part) for part in get_args(hint) if part is not ...]
    repeats = ... in get_args(hint)

    def read(value: Any) -> Any:
        if get_origin(hint) is tuple and isinstance(value, list):
            each = zip(parts * len(value) if repeats else parts, value, strict=True)
            return tuple([reader(entry) for reader, entry in each])
        if type(value) is not hint:
            raise ValueError("a field has the wrong type")
        return value

    return read


def _exact(value: Any) -> Fraction:
    if type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return Fraction(*value.as_integer_ratio())
    if not (isinstance(value, str) and (ratio := _RATIO.fullmatch(value))):
        raise ValueError("a field is not an exact number")
    return Fraction(int(ratio[1]), int(ratio[2] or 1))
