"""A proven bound on how far a curve is from its stand-in, by Taylor's theorem on cells."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

from depthwidth.checker.uniform.relative import nearest_zero
from depthwidth.checker.uniform.work import SPARE_UNITS, Work, size_of
from depthwidth.core.rigor import (
    Ball,
    BallPolynomial,
    Interval,
    Rational,
    float_up,
    upper,
    working_precision,
)
from depthwidth.target.formula.enclosure import Undefined, enclose
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.series import expansion

_SPARE_UNITS = 2 * SPARE_UNITS // 5
_SPLITS_PER_PIECE = 8
_NARROWEST_SHARE = Rational(1, 1 << 110)
_NEGLIGIBLE = 2.0**-12
_INFINITY = float("inf")


@dataclass(frozen=True, slots=True)
class Difference:
    """On `cell`: curve(t) − polynomial(scale·t + shift) − Σ weight·curve(slope·t + intercept)."""

    cell: Interval
    polynomial: tuple[Rational, ...]
    copies: tuple[tuple[Rational, Rational, Rational], ...] = ()
    """Each is (weight, slope, intercept)."""
    scale: Rational | int = 1
    shift: Rational | int = 0
    quotients: tuple[tuple[Rational, ...], ...] = ()
    """Each is (w, a, b, c, d), and takes away w·(a + b·t)²/(c + d·t) too, where c + d·t > 0."""

    def heights(self, cell: Interval) -> Interval:
        """The exact range of the polynomial on a cell, if it is a quadratic in t itself."""
        return quadratic_range(self.polynomial, cell)


def quadratic_range(coefficients: Sequence[Rational], cell: Interval) -> Interval:
    constant, linear, quadratic = coefficients
    points = [cell.lo, cell.hi]
    if quadratic and cell.lo < (vertex := -linear / (2 * quadratic)) < cell.hi:
        points.append(vertex)
    values = [constant + point * (linear + point * quadratic) for point in points]
    return Interval(min(values), max(values))


@dataclass(frozen=True, slots=True)
class Worst:
    bound: float
    near: float
    splits: int = 0


def largest_residual(
    curve: Formula,
    pieces: tuple[Difference, ...],
    closeness: float,
    expected: float,
    work: Work,
    floor: Rational | None = None,
) -> Worst:
    """A proven bound on the size of all the differences, and a point near the largest.

    Cells are split until the bound is within a share `closeness` of a value that is taken, or is
    negligible beside `expected`, or the work allowed is done. Given a `floor`, each difference
    is divided by floor + |polynomial|, which must be positive.
    """
    degree = max(len(piece.polynomial) for piece in pieces) - 1
    images = 1 + max(len(piece.copies) for piece in pieces)
    cost = 100 * (1 + len(pieces[0].quotients)) + 50 * size_of(curve) + degree * degree // 8
    work.enclose(images * len(pieces), cost)
    splits = _SPARE_UNITS // (2 * images * cost) + _SPLITS_PER_PIECE * len(pieces)
    worst = _search(curve, pieces, closeness, expected, splits, floor)
    # A remembered search is paid for too, or the verdict would depend on what was checked before.
    work.enclose(2 * images * worst.splits, cost)
    return worst


@lru_cache(maxsize=256)
def _search(
    curve: Formula,
    pieces: tuple[Difference, ...],
    closeness: float,
    expected: float,
    splits: int,
    floor: Rational | None = None,
) -> Worst:
    degree = max(len(piece.polynomial) for piece in pieces) - 1
    order = 6 if degree < 3 and not any(one.copies or one.quotients for one in pieces) else 12
    cells: list[tuple[float, int, Interval, Difference, BallPolynomial]] = []
    tickets, reached = count(), 0.0

    def visit(cell: Interval, piece: Difference, polynomial: BallPolynomial) -> None:
        nonlocal reached
        bound, taken = _on_cell(curve, piece, polynomial, cell, order)
        if floor is not None:
            heights = piece.heights(cell)
            bound = _ceiling(Ball(bound) / (floor + nearest_zero(heights)))
            taken = float(Ball(taken) / (floor + heights.magnitude))
        reached = max(reached, taken)
        heapq.heappush(cells, (-bound, next(tickets), cell, piece, polynomial))

    # Monomials cancel more the higher the degree.
    with working_precision(128 + 3 * degree):
        for piece in pieces:
            visit(piece.cell, piece, BallPolynomial([Ball(term) for term in piece.polynomial]))
        for _ in range(splits):
            bound, _, cell, piece, polynomial = cells[0]
            # Far past what was expected, the claim is lost, and a rough figure says enough.
            share = closeness if reached <= 4 * expected else 1.0
            if -bound <= reached * (1 + share) + expected * _NEGLIGIBLE + 1e-300:
                break
            if cell.radius <= piece.cell.radius * _NARROWEST_SHARE:
                break
            heapq.heappop(cells)
            for half in cell.halves():
                visit(half, piece, polynomial)
    return Worst(-cells[0][0], float_up(cells[0][2].middle), len(cells) - len(pieces))


def _on_cell(
    curve: Formula, piece: Difference, polynomial: BallPolynomial, cell: Interval, order: int
) -> tuple[float, float]:
    """An upper bound of the residual's size on the cell, and a size that it nearly takes."""
    root, middle, radius = curve.outputs[0], Ball(cell.middle), Ball(cell.radius)
    copies = [(Rational(-1), Rational(1), Rational(0)), *piece.copies]
    local = polynomial(BallPolynomial([middle * piece.scale + piece.shift, radius * piece.scale]))
    # From here on, in s ∈ [−1, 1] with t = middle + radius·s, and with the sign reversed.
    terms = [*local.coeffs(), *[Ball(0)] * (order - local.length())]
    for quotient in piece.quotients:
        _add_quotient(terms, quotient, cell, order)
    series, remainder = list(terms), Ball(0)
    for weight, slope, intercept in copies:
        image = cell.scaled(slope).shifted(intercept)
        if (found := expansion(curve, root, 0, image, radius * slope, order)) is None:
            return _by_intervals(curve, copies, cell, terms), 0.0
        for power, term in enumerate(found[0]):
            series[power] += term * weight
        remainder += abs(found[1] * weight)
    # s⁴ is within 1/8 of s² − 1/8, and s⁵ within 1/16 of (20s³ − 5s)/16.
    a, b, c, d, fourth, fifth = series[:6]
    head = _cubic_size(a - fourth / 8, b - 5 * fifth / 16, c + fourth, d + 5 * fifth / 4)
    tail = sum(map(abs, series[6:]), remainder + abs(fourth) / 8 + abs(fifth) / 16)
    bound, taken = _ceiling(head + tail), float((head - tail).lower())
    if not taken > 0:
        bound = min(bound, _by_intervals(curve, copies, cell, terms))
    return bound, max(0.0, taken, float(abs(series[0]).lower()))


def _add_quotient(
    terms: list[Ball], quotient: Sequence[Rational], cell: Interval, order: int
) -> None:
    """Adds its series in s. From s² on that is geometric, and its tail widens the constant."""
    weight, a, b, c, d = quotient
    top, bottom = a + b * cell.middle, c + d * cell.middle
    ratio, shrink = top / bottom, -d * cell.radius / bottom
    terms[0] += Ball(weight * top * ratio)
    terms[1] += Ball(weight * ratio * (2 * b - ratio * d) * cell.radius)
    term = Ball(weight * ((b - ratio * d) * cell.radius) ** 2 / bottom)
    for power in range(2, order):
        terms[power] += term
        term *= Ball(shrink)
    tail = term / Ball(1 - abs(shrink))
    terms[0] += tail.union(-tail)


def _by_intervals(
    curve: Formula,
    copies: Sequence[tuple[Rational, Rational, Rational]],
    cell: Interval,
    polynomial: Sequence[Ball],
) -> float:
    """A rougher bound of the residual's size, which needs no derivative: for kinks and roots."""
    total = Interval.point(Rational(0))
    try:
        for weight, slope, intercept in copies:
            image = cell.scaled(slope).shifted(intercept)
            total += enclose(curve, curve.outputs[0], {0: image}).scaled(weight)
    except Undefined:
        return _INFINITY
    spread = sum((abs(term) for term in polynomial[1:]), Ball(total.radius))
    return _ceiling(abs(polynomial[0] + total.middle) + spread)


def _cubic_size(a: Ball, b: Ball, c: Ball, d: Ball) -> Ball:
    """At least the largest |a + b·s + c·s² + d·s³| on [−1, 1].

    On each stretch between cuts, the cubic lies in the hull of its four Bernstein coefficients. Any
    cuts would do. Cutting near the turning points makes the hull tight.
    """

    def value_and_slope(s: Ball) -> tuple[Ball, Ball]:
        return a + s * (b + s * (c + s * d)), b + s * (2 * c + 3 * s * d)

    left = Ball(-1)
    left_value, left_slope = value_and_slope(left)
    size = abs(left_value)
    for cut in [*_turning_points(float(b), float(c), float(d)), 1.0]:
        right = Ball(cut)
        right_value, right_slope = value_and_slope(right)
        third = (right - left) / 3
        for corner in (left_value + third * left_slope, right_value - third * right_slope):
            size = size.max(abs(corner))
        size = size.max(abs(right_value))
        left, left_value, left_slope = right, right_value, right_slope
    return size


def _turning_points(b: float, c: float, d: float) -> list[float]:
    scale = max(abs(b), abs(c), abs(d))
    if not 0 < scale < _INFINITY:
        return []
    b, c, d = b / scale, c / scale, d / scale
    discriminant = c * c - 3 * b * d
    if discriminant <= 0:
        return []
    large = -(c + (1 if c >= 0 else -1) * discriminant**0.5)
    return sorted(s for s in (b / large, large / (3 * d) if d else 1.0) if -1 < s < 1)


def _ceiling(ball: Ball) -> float:
    try:
        return float_up(upper(ball))
    except OverflowError:
        return _INFINITY
