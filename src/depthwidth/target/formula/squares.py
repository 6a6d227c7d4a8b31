"""Completing the square: a quadratic such as (x-m) @ S @ (x-m) as a weighted sum of squares."""

from collections.abc import Sequence
from fractions import Fraction

from depthwidth.core.errors import InputError
from depthwidth.core.rigor import Rational, rational, to_fraction
from depthwidth.target.distributions.norms import Row

# Exact elimination of a dense form takes cubic time on ever longer numbers.
MAX_COUPLED_INPUTS = 100


def complete_squares(
    products: Sequence[tuple[Fraction, Row, Row]], size: int
) -> tuple[tuple[Row, ...], Fraction, Fraction] | None:
    """Rows, scale and constant with Σ weight·left·right = scale·Σ rows + constant.

    None unless the quadratic is bounded on one side.
    """
    # The upper triangle of the symmetric matrix, where index `size` stands for the number 1.
    matrix: list[dict[int, Rational]] = [{} for _ in range(size + 1)]
    for weight, left, right in products:
        second = _entries(right, size)
        for i, first in _entries(left, size):
            scaled = rational(weight) * first
            for j, value in second:
                row, column = matrix[min(i, j)], max(i, j)
                row[column] = scaled * value / (1 if i == j else 2) + row.get(column, 0)
    if max(len(row) for row in matrix) > MAX_COUPLED_INPUTS + 1:
        raise InputError(
            f"A quadratic form couples more than {MAX_COUPLED_INPUTS} inputs. "
            "Factor its matrix as A^T A, and write it as norm2(A @ x + b)."
        )
    rows: list[Row] = []
    scale = Rational(0)
    for i in range(size):
        pivot = matrix[i].pop(i, Rational(0))
        rest = sorted((j, value) for j, value in matrix[i].items() if value != 0)
        if pivot == 0 and not rest:
            continue
        scale = scale if rows else pivot
        if not pivot * scale > 0:
            return None
        ratios = {j: value / pivot for j, value in rest}
        for start, (j, _) in enumerate(rest):
            for k, value in rest[start:]:
                matrix[j][k] = -ratios[j] * value + matrix[j].get(k, 0)
        offset = to_fraction(ratios.pop(size, Rational(0)))
        terms = ((i, Fraction(1)), *((j, to_fraction(value)) for j, value in ratios.items()))
        rows.append(Row(terms, offset, to_fraction(pivot / scale)))
    if not rows:
        return None
    return tuple(rows), to_fraction(scale), to_fraction(matrix[size].get(size, Rational(0)))


def _entries(row: Row, size: int) -> list[tuple[int, Rational]]:
    return [(index, rational(value)) for index, value in (*row.terms, (size, row.offset)) if value]
