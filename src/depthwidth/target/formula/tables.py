"""Look-up tables, written exactly with sums, `relu` and products. See docs/proofs/models.md."""

import warnings
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise

from depthwidth.core.errors import InputError
from depthwidth.core.printing import approximately
from depthwidth.core.rigor import to_fraction
from depthwidth.target.formula.arrays import Value, described, elementwise, entries, shape_of
from depthwidth.target.formula.builder import MINUS_ONE, ONE, ZERO, GraphBuilder, Scalar, number
from depthwidth.target.formula.limits import MAX_MAP_POINTS, MAX_TABLE_POINTS

_Numbers = Sequence[Fraction]
# Rows of a map that are this far apart are never both needed, or both in transition.
_ROW_CLASSES = 3


def interp(builder: GraphBuilder, arguments: Sequence[Value]) -> Value:
    """`interp(x, xs, ys)` as in NumPy, or `interp(x, T)` for a table with the columns xs and ys."""
    match arguments:
        case [x, xs, ys]:
            pass
        case [x, table] if shape_of(table)[1:] == (2,) and not isinstance(table, Scalar):
            xs, ys = table.T
        case _:
            raise InputError(
                "Write interp(x, xs, ys), or interp(x, T) for a table T of two columns."
            )
    points, direction = _axis("xs", xs, MAX_TABLE_POINTS)
    if shape_of(ys) != (len(points),):
        raise InputError(
            f"xs has {len(points)} points, but ys is {described(shape_of(ys))}. "
            "Give one value for each point."
        )
    _warn_if_outside(builder, x, "xs", points)
    return elementwise(builder, partial(_look_up, builder, points, entries(ys)[::direction]), [x])


def interp2(builder: GraphBuilder, arguments: Sequence[Value]) -> Value:
    """Bilinear `interp2(x, y, xs, ys, Z)`, with Z[i, j] at (xs[i], ys[j]), or `interp2(x, y, M)`.

    M holds xs in its first column and ys in its first row, after a zero in the corner.
    """
    match arguments:
        case [x, y, xs, ys, grid]:
            pass
        case [x, y, table] if len(shape_of(table)) == 2 and not isinstance(table, Scalar):
            if table[0, 0] != number(ZERO):
                raise InputError(
                    "The map seems to have no axes, as its corner is not 0. Put xs in its first "
                    "column and ys in its first row, or write interp2(x, y, xs, ys, Z)."
                )
            xs, ys, grid = table[1:, 0], table[0, 1:], table[1:, 1:]
        case _:
            raise InputError(
                "Write interp2(x, y, xs, ys, Z), or interp2(x, y, M) for a map M with its axes "
                "in the first column and row."
            )
    rows, down = _axis("xs", xs, MAX_MAP_POINTS)
    columns, across = _axis("ys", ys, MAX_MAP_POINTS)
    if isinstance(grid, Scalar) or grid.shape != (len(rows), len(columns)):
        raise InputError(
            f"Z is {described(shape_of(grid))}. Give it {len(rows)} rows, one for each of xs, and "
            f"{len(columns)} columns, one for each of ys. Z.T swaps rows and columns."
        )
    _warn_if_outside(builder, x, "xs", rows)
    _warn_if_outside(builder, y, "ys", columns)
    values = [_numbers("Z", row) for row in grid[::down, ::across]]
    if len(rows) > len(columns):
        x, y, rows, columns, values = y, x, columns, rows, [*map(list, zip(*values, strict=True))]
    return elementwise(builder, partial(_bilinear, builder, rows, columns, values), [x, y])


TABLES: dict[str, Callable[[GraphBuilder, Sequence[Value]], Value]] = {
    "interp": interp,
    "interp2": interp2,
}


def _numbers(role: str, value: Value) -> list[Fraction]:
    if any(entry.terms for entry in entries(value)):
        raise InputError(
            f"{role} must hold plain numbers, with no input, pi or function in them. "
            "Write them as decimals, or scale the argument instead."
        )
    return [entry.constant for entry in entries(value)]


def _axis(role: str, value: Value, most: int) -> tuple[list[Fraction], int]:
    """The points in rising order, with 1 if they were given so and -1 if they were falling."""
    shape = shape_of(value)
    if len(shape) != 1 or not 2 <= shape[0] <= most:
        raise InputError(f"{role} is {described(shape)}. Give a vector of 2 to {most:,} points.")
    points = _numbers(role, value)
    direction = 1 if points[0] < points[-1] else -1
    for before, after in pairwise(points):
        if (after - before) * direction <= 0:
            raise InputError(
                f"{role} has {approximately(after)} after {approximately(before)}. "
                "Sort the table, and give each point once."
            )
    return points[::direction], direction


def _warn_if_outside(builder: GraphBuilder, argument: Value, role: str, points: _Numbers) -> None:
    """Only the end of the table would be read, which mostly means swapped arguments or units."""
    for entry in entries(argument):
        reach = builder.interval(entry) if entry.terms else None
        if reach and not (points[0] < to_fraction(reach.hi) and to_fraction(reach.lo) < points[-1]):
            warnings.warn(
                f"In {builder.label}, an argument never enters its axis {role}, which runs from "
                f"{approximately(points[0])} to {approximately(points[-1])}. Check the order of "
                "the arguments, and their units.",
                stacklevel=2,
            )
            return


class _Hinges:
    """relu(t − point) for each point of an axis, from which any table on that axis is a sum."""

    def __init__(self, builder: GraphBuilder, points: _Numbers, t: Scalar) -> None:
        self._builder, self._points = builder, points
        self._hinges = [builder.call("relu", builder.total([t, number(-at)])) for at in points]

    def through(self, values: _Numbers) -> Scalar:
        """The broken line through these values, which is flat beyond its ends."""
        steps = zip(pairwise(self._points), pairwise(values), strict=True)
        slopes = [(high - low) / (right - left) for (left, right), (low, high) in steps]
        bends = [after - before for before, after in pairwise([ZERO, *slopes, ZERO])]
        terms = zip(bends, self._hinges, strict=True)
        return self._builder.combine([(values[0], number(ONE)), *terms])

    def marking(self, chosen: range) -> Scalar:
        """The broken line that is 1 at the chosen points and 0 at the others."""
        return self.through([Fraction(at in chosen) for at in range(len(self._points))])


def _look_up(
    builder: GraphBuilder, points: _Numbers, values: Sequence[Scalar], x: Scalar
) -> Scalar:
    hinges = _Hinges(builder, points, x)
    parts = [hinges.through([value.constant for value in values])]
    for at, value in enumerate(values):
        if value.terms:
            varying = Scalar(value.terms, ZERO)
            parts.append(builder.product([varying, hinges.marking(range(at, at + 1))]))
    return builder.total(parts)


def _bilinear(
    builder: GraphBuilder,
    xs: _Numbers,
    ys: _Numbers,
    grid: Sequence[_Numbers],
    x: Scalar,
    y: Scalar,
) -> Scalar:
    """Σ hat_i(x)·row_i(y), with three products however many rows there are.

    Rows 0, 3, 6, ... share one product: each is switched off, by subtracting its largest value
    inside a relu, before x reaches the cells in which the next is needed.
    """
    least, greatest = min(map(min, grid)), max(map(max, grid))
    along_x, along_y = _Hinges(builder, xs, x), _Hinges(builder, ys, y)
    products = []
    for first in range(min(_ROW_CLASSES, len(xs))):
        members = range(first, len(xs), _ROW_CLASSES)
        rows = []
        for at in members:
            row = along_y.through([value - least for value in grid[at]])
            if len(members) > 1:
                far = builder.total(
                    [along_x.marking(range(at - 1)), along_x.marking(range(at + 2, len(xs)))]
                )
                row = builder.call(
                    "relu", builder.combine([(ONE, row), (least - max(grid[at]), far)])
                )
            rows.append(row)
        products.append(builder.product([along_x.marking(members), builder.total(rows)]))
    # The sum never passes the greatest value. Saying so gives the steps after it an exact range.
    room = builder.combine([(greatest - least, number(ONE)), (MINUS_ONE, builder.total(products))])
    return builder.combine([(greatest, number(ONE)), (MINUS_ONE, builder.call("relu", room))])
