"""Recognising, exactly, a formula that depends on its inputs through one norm ‖Ax+b‖."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from depthwidth.core.errors import InputError
from depthwidth.target.distributions.norms import AffineNorm, Row
from depthwidth.target.formula.builder import ZERO, GraphBuilder, Scalar, number
from depthwidth.target.formula.graph import (
    Call,
    Formula,
    Input,
    Linear,
    Power,
    Product,
    left_slope,
    operands,
)
from depthwidth.target.formula.squares import complete_squares
from depthwidth.target.formula.threshold import Threshold, find_threshold

__all__ = ["RadialForm", "Threshold", "affine_rows", "radial_form"]


@dataclass(frozen=True)
class RadialForm:
    """formula(x) = profile(norm.level(x)), where the level is norm^order."""

    norm: AffineNorm
    profile: Formula
    """Its one input is the level."""
    threshold: Threshold | None
    """Set when the formula is the indicator of a ball or of its outside."""


class _Reading(NamedTuple):
    """A sum that equals scale·norm.level + constant."""

    norm: AffineNorm
    scale: Fraction
    constant: Fraction


def radial_form(formula: Formula, root: int | None = None) -> RadialForm | None:
    """Node `root`, by default the first output, as a function of one norm; None if it is not."""
    root = formula.outputs[0] if root is None else root
    sums = _find_sums(formula, root)
    readings = {position: _read(formula, terms) for position, terms in sums.items()}
    norm: AffineNorm | None = None
    levels: dict[int, Linear] = {}
    for position, reading in sorted(readings.items()):
        if reading is None:
            return None
        norm = norm or reading.norm
        ratio = reading.norm.ratio_to(norm)
        if ratio is None:
            return None
        levels[position] = Linear(((0, reading.scale * ratio),), reading.constant)
    if norm is None:
        return None
    profile = _profile(formula, root, sums, levels)
    return RadialForm(norm, profile, find_threshold(profile, norm.order))


def affine_rows(formula: Formula) -> tuple[Row, ...]:
    """Each output as a row of A @ x + b."""
    rows = []
    for output in formula.outputs:
        row = _affine(formula, output)
        if row is None:
            raise InputError(
                f"{formula.labels[output]} is not affine in the inputs with rational coefficients. "
                "Write the vector as A @ x + b."
            )
        rows.append(row)
    return tuple(rows)


def _affine(formula: Formula, position: int) -> Row | None:
    match formula.nodes[position]:
        case Input(index):
            return Row(((index, Fraction(1)),), Fraction(0))
        case Linear(terms, constant) if not terms or terms[-1][0] < len(formula.input_names):
            return Row(tuple(term for term in terms if term[1]), constant)
    return None


def _is_summand(formula: Formula, position: int) -> bool:
    """Whether the node is an input, or an absolute value, square or product of affine forms."""
    node = formula.nodes[position]
    is_square = isinstance(node, Power) and node.exponent == 2
    if not (isinstance(node, Input | Product) or is_square or left_slope(node) == -1):
        return False
    rows = [_affine(formula, operand) for operand in operands(node)]
    return all(row is not None and row.terms for row in rows)


def _find_sums(formula: Formula, root: int) -> dict[int, dict[int, Fraction]]:
    """The first summands met on each path down from the root, by the node that adds them up."""
    sums: dict[int, dict[int, Fraction]] = {}
    pending, seen = [root], {root}
    while pending:
        position = pending.pop()
        node = formula.nodes[position]
        terms = node.terms if isinstance(node, Linear) else ((position, Fraction(1)),)
        summands = {term: weight for term, weight in terms if _is_summand(formula, term)}
        if summands:
            sums[position] = summands
        if position not in summands:
            fresh = set(operands(node)) - summands.keys() - seen
            seen |= fresh
            pending.extend(fresh)
    return sums


def _read(formula: Formula, summands: Mapping[int, Fraction]) -> _Reading | None:
    size = len(formula.input_names)
    weighted = [(formula.nodes[term], weight) for term, weight in summands.items() if weight]
    kinds = {type(node) for node, _ in weighted}
    factors = [
        [row for operand in operands(node) if (row := _affine(formula, operand))]
        for node, _ in weighted
    ]
    if kinds in ({Call}, {Power}) and len({weight > 0 for _, weight in weighted}) == 1:
        scale = weighted[0][1]
        rows = tuple(
            row._replace(weight=weight / scale)
            for (row,), (_, weight) in zip(factors, weighted, strict=True)
        )
        return _Reading(AffineNorm(1 if Call in kinds else 2, size, rows), scale, Fraction(0))
    if Call in kinds or not kinds & {Power, Product}:
        return None
    products = []
    for (node, weight), rows_of_node in zip(weighted, factors, strict=True):
        if isinstance(node, Input):
            rows_of_node = [Row(((node.index, Fraction(1)),), Fraction(0)), Row((), Fraction(1))]
        products.append((weight, rows_of_node[0], rows_of_node[-1]))
    completed = complete_squares(products, size)
    if completed is None:
        return None
    rows, scale, constant = completed
    return _Reading(AffineNorm(2, size, rows), scale, constant)


def _profile(
    formula: Formula,
    root: int,
    sums: Mapping[int, Mapping[int, Fraction]],
    levels: Mapping[int, Linear],
) -> Formula:
    """A copy of the formula above the sums, which now read the level."""
    builder = GraphBuilder(["level"])
    values: dict[int, Scalar] = {}

    def above(position: int) -> list[int]:
        summands = sums.get(position, {})
        below = () if position in summands else operands(formula.nodes[position])
        return [operand for operand in below if operand not in summands]

    needed, pending = {root}, [root]
    while pending:
        fresh = set(above(pending.pop())) - needed
        needed |= fresh
        pending.extend(fresh)
    for position in sorted(needed):
        node, builder.label = formula.nodes[position], formula.labels[position]
        parts = [builder.repeated(levels[position], [builder.input(0)])] if position in sums else []
        if position not in sums.get(position, ()):
            counted = dict.fromkeys(sums.get(position, ()), number(ZERO))
            parts.append(builder.repeated(node, ChainMap(counted, values)))
        values[position] = builder.total(parts)
    return builder.finish([values[root]], ["profile"])
