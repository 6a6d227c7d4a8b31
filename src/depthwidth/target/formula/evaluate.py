"""A formula's values in float64: NaN where it is undefined, infinite where it overflows."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depthwidth.target.formula.graph import (
    Formula,
    Indicator,
    Linear,
    Maximum,
    Node,
    Pi,
    Product,
    Shortfall,
    operands,
    renumbered,
)
from depthwidth.target.formula.walker import Interpretation, Step, per_formula
from depthwidth.target.functions.record import Values

_TABLE_ENTRIES = 1 << 18
_FEWEST_ROWS = 64
_SHORT_SUM = 4
# Long sums share one matrix product if at least this share of its entries is used.
_DENSE = 0.03


def _as_float(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _linear(node: Linear) -> Step[Any]:
    terms = [(operand, _as_float(weight)) for operand, weight in node.terms]
    constant = np.float64(_as_float(node.constant))
    return lambda known: sum((weight * known[operand] for operand, weight in terms), constant)


def _shortfall(node: Shortfall) -> Step[Any]:
    def step(known: Mapping[int, Any]) -> Any:
        base, exponent = known[node.base], known[node.exponent]
        return np.maximum(base, float(node.floor)) ** exponent - base**exponent

    return step


_FLOATS: Interpretation[Any] = Interpretation(
    lambda function, operand: lambda known: function.values(known[operand]),
    {
        Pi: lambda node: lambda known: np.float64(math.pi),
        Linear: _linear,
        Shortfall: _shortfall,
        Product: lambda node: lambda known: known[node.left] * known[node.right],
        Maximum: lambda node: lambda known: np.maximum(known[node.left], known[node.right]),
    },
)


def values(formula: Formula, root: int, given: Mapping[int, ArrayLike]) -> Values:
    """The root as a function of the given nodes, whose arrays are broadcast together."""
    arrays = {node: np.asarray(array, dtype=np.float64) for node, array in given.items()}
    with np.errstate(all="ignore"):
        found = _FLOATS.walk(formula, root, arrays)[root]
    result = np.empty(np.broadcast_shapes(*(array.shape for array in arrays.values())))
    result[...] = found
    return result


def evaluate(formula: Formula, points: ArrayLike) -> Values:
    """Every output at each row of `points`, as an array of shape (rows, outputs)."""
    rows = np.asarray(points)
    inputs = len(formula.input_names)
    if rows.ndim != 2 or rows.shape[1] != inputs:
        raise ValueError(f"points must have the shape (rows, {inputs}), not {rows.shape}")
    plan = _plan(formula)
    chunk = max(_FEWEST_ROWS, _TABLE_ENTRIES // plan.size)
    result = np.empty((len(rows), len(formula.outputs)))
    space = np.empty((plan.size, min(chunk, len(rows))))
    with np.errstate(all="ignore"):
        for start in range(0, len(rows), chunk):
            part = rows[start : start + chunk]
            table = space[:, : len(part)]
            table[:inputs] = part.T
            for filled, batch in plan.batches:
                table[filled] = batch(table)
            result[start : start + chunk] = table[plan.outputs].T
    return result


_Batch = Callable[[Values], Values]
"""Computes many like nodes at once, from a table with a row for each node."""


@dataclass(frozen=True)
class _Plan:
    size: int
    batches: list[tuple[slice, _Batch]]
    outputs: list[int]


@per_formula
def _plan(formula: Formula) -> _Plan:
    row_of = {position: position for position in range(len(formula.input_names))}
    levels = dict.fromkeys(row_of, 0)
    groups: defaultdict[tuple[int, Hashable, tuple[bool, ...]], list[int]] = defaultdict(list)
    masks: set[int] = set()
    for position in formula.needed_for(formula.outputs, row_of):
        node = formula.nodes[position]
        sides = tuple(operand in masks for operand in operands(node))
        if isinstance(node, Indicator) or (
            any(sides) and (isinstance(node, Product) or all(sides))
        ):
            masks.add(position)
        levels[position] = 1 + max((levels[operand] for operand in operands(node)), default=0)
        groups[levels[position], _pattern(node), sides if isinstance(node, Product) else ()].append(
            position
        )
    batches = []
    for key in sorted(groups, key=lambda key: key[0]):
        nodes = [formula.nodes[position] for position in groups[key]]
        sources = [[row_of[operand] for operand in operands(node)] for node in nodes]
        first = len(row_of)
        row_of.update((position, row) for row, position in enumerate(groups[key], first))
        batch = _masked(key[2], sources) if any(key[2]) else _batch(nodes, sources)
        batches.append((slice(first, len(row_of)), batch))
    return _Plan(len(row_of), batches, [row_of[output] for output in formula.outputs])


def _pattern(node: Node) -> Node:
    """The node with its operands numbered from zero, and a sum's coefficients left out."""
    if isinstance(node, Linear):
        count = min(len(node.terms), _SHORT_SUM + 1)
        return Linear(tuple((slot, Fraction(1)) for slot in range(count)), Fraction(0))
    if isinstance(node, Shortfall):
        return Shortfall(0, 1, node.floor)
    if isinstance(node, Product | Maximum):
        return type(node)(0, 1)
    return renumbered(node, dict.fromkeys(operands(node), 0))


def _selector(rows: Sequence[int]) -> Any:
    """A slice where the rows are consecutive, which saves a copy."""
    consecutive = list(rows) == list(range(rows[0], rows[0] + len(rows)))
    return slice(rows[0], rows[-1] + 1) if consecutive else np.array(rows)


def _batch(nodes: list[Node], sources: list[list[int]]) -> _Batch:
    sums = [node for node in nodes if isinstance(node, Linear)]
    if sums:
        weights = [np.array([_as_float(weight) for _, weight in node.terms]) for node in sums]
        constants = np.array([[_as_float(node.constant)] for node in sums])
        make = _long_sums if len(sources[0]) > _SHORT_SUM else _short_sums
        return make(weights, constants, sources)
    step = _FLOATS.step(_pattern(nodes[0]))
    slots = [_selector(rows) for rows in zip(*sources, strict=True)]
    return lambda table: step({slot: table[rows] for slot, rows in enumerate(slots)})


def _masked(is_mask: tuple[bool, ...], sources: list[list[int]]) -> _Batch:
    """Products that are 0 where a comparison makes one factor 0, whatever the other is."""
    slots = [_selector(rows) for rows in zip(*sources, strict=True)]

    def products(table: Values) -> Values:
        left, right = (table[rows] for rows in slots)
        return np.where((left == 0) & is_mask[0] | (right == 0) & is_mask[1], 0.0, left * right)

    return products


def _short_sums(weights: list[Values], constants: Values, sources: list[list[int]]) -> _Batch:
    slots = [_selector(rows) for rows in zip(*sources, strict=True)]
    terms = list(zip(np.array(weights).T[:, :, None], slots, strict=True))
    return lambda table: sum((column * table[rows] for column, rows in terms), constants)


def _long_sums(weights: list[Values], constants: Values, sources: list[list[int]]) -> _Batch:
    each = [(row, _selector(rows)) for row, rows in zip(weights, sources, strict=True)]

    def separately(table: Values) -> Values:
        return constants + np.stack([row @ table[rows] for row, rows in each], dtype=np.float64)

    used = sorted({row for rows in sources for row in rows})
    if len(each) == 1 or sum(map(len, sources)) < _DENSE * len(each) * len(used):
        return separately
    matrix = np.zeros((len(each), len(used)))
    for line, row, rows in zip(matrix, weights, sources, strict=True):
        line[np.searchsorted(used, rows)] = row
    shared = _selector(used)

    def together(table: Values) -> Values:
        result = matrix @ table[shared] + constants
        # The matrix's zeros would spread one undefined operand to the sums that do not use it.
        return separately(table) if np.isnan(result).any() else result

    return together
