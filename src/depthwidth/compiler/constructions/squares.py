"""Squares and products, in whichever way the style asks for."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from depthwidth.compiler.circuit.circuit import Circuit
from depthwidth.compiler.constructions.bits import (
    HINGES_PER_DIGIT,
    MAX_DIGITS,
    bits_error,
    long_multiplication,
)
from depthwidth.compiler.constructions.clamped import clamped_sawtooth
from depthwidth.compiler.constructions.design import MAX_BANK, Block, Design, Emit, Style, least
from depthwidth.compiler.constructions.sawtooth import sawtooth, sawtooth_pieces
from depthwidth.core.affine import Form, combine
from depthwidth.core.rigor import rational

Span = tuple[float, float]
# Past this many pieces, the error is far below float64's rounding.
_MOST_PIECES = 2.0**30


@dataclass(frozen=True, slots=True)
class SquareShape:
    """The best square within a number of hinges. Its figures are for a range of width 1."""

    kind: str
    pieces: tuple[int, ...]
    hinges: int
    levels: int
    error: float
    rounding: float

    def emitter(self, lo: float, hi: float) -> Emit:
        if self.kind == "clamped":
            return clamped_sawtooth(len(self.pieces), lo, hi)
        if self.kind != "bits":
            return sawtooth(self.pieces, lo, hi)
        multiply = _bits_product((lo, hi), (lo, hi), len(self.pieces))
        return lambda circuit, operands: multiply(circuit, [operands[0], operands[0]])


@cache
def square_shape(hinges: int, kind: str, levels: int) -> SquareShape:
    if kind == "bits" and (digits := min(hinges // HINGES_PER_DIGIT, levels - 1, MAX_DIGITS)):
        error = bits_error(digits) / 4
        return SquareShape(
            kind, (2,) * digits, HINGES_PER_DIGIT * digits, digits + 1, error, 8 * digits
        )
    if kind == "bits":
        pieces: tuple[int, ...] = (1,)
    elif kind == "sawtooth":
        pieces = sawtooth_pieces(hinges, levels)
    else:
        pieces = (2,) * min((hinges + 1) // 2, levels) or (1,)
    used = sum(pieces) - 1
    error = 1 / (8 * float(math.prod(pieces)) ** 2)
    rounding = sum(count + 4 for count in pieces) / 2
    kind = kind if used and kind == "clamped" else "sawtooth"
    return SquareShape(kind, pieces, used, len(pieces) if used else 0, error, rounding)


@cache
def most_square_hinges(kind: str, levels: int) -> int:
    """More than this gain nothing."""
    if kind == "bits":
        return HINGES_PER_DIGIT * min(MAX_DIGITS, levels - 1)
    if kind != "sawtooth":
        return 2 * min(levels, 30)
    return least(lambda n: math.prod(sawtooth_pieces(n, levels)) >= _MOST_PIECES, 0, MAX_BANK)


def _worth(hinges: float, kind: str, levels: int) -> float:
    """How many more hinges would divide a square's error by e."""
    if kind == "sawtooth":
        return max(1.4, hinges / (2 * levels))
    return 1.4 * (HINGES_PER_DIGIT if kind == "bits" else 1)


@cache
def _highest_price(kind: str, levels: int, hinges: int) -> float:
    """The price above which a square should have more hinges than this."""
    return _worth(hinges, kind, levels) / square_shape(hinges, kind, levels).error


def _pair(kind: str, levels: int, hinges: int) -> tuple[SquareShape, SquareShape]:
    half = hinges // 2
    return square_shape(hinges - half, kind, levels), square_shape(half, kind, levels)


@cache
def _highest_pair_price(kind: str, levels: int, hinges: int) -> float:
    error = sum(shape.error for shape in _pair(kind, levels, hinges))
    return 2 * _worth(hinges / 2, kind, levels) / error


def choose_square(price: float, style: Style) -> SquareShape:
    """The square that suits this price, on a range of width 1."""
    kind, levels = style.squares, style.levels
    sizes = range(most_square_hinges(kind, levels))
    hinges = bisect_left(sizes, price, key=partial(_highest_price, kind, levels))
    return square_shape(hinges, kind, levels)


class Multiplication:
    """a·b = (p² − q²)/(4αβ), with p and q = α·a ± β·b about the centres of a and b."""

    def __init__(self, left: Span, right: Span) -> None:
        self._spans = left, right
        self._centres = [_centre(span) for span in self._spans]
        self._radii = [_radius(span) for span in self._spans]
        self._gains = max(map(abs, right)), max(map(abs, left))
        self._area = self._radii[0] * self._radii[1]
        self.is_scaling = any(
            _radius(span) <= 2.0**-51 * abs(_centre(span)) + 1e-300 for span in self._spans
        )
        """Whether a factor is constant, as far as float64 can tell."""

    def design(self, price: float, style: Style) -> Design:
        size = self._gains[0] * self._gains[1]
        if self.is_scaling:
            return Design("linear", 0, 0, self._area, self._gains, 2 * size, self._emit_linear)
        if style.squares == "bits":
            shape = choose_square(4 * self._area * price, style)
            emit = _bits_product(*self._spans, len(shape.pieces)) if shape.hinges else None
            error = self._area * (4 * shape.error if emit else 1)
            rounding = 4 * self._area * shape.rounding + 4 * size
            emit = emit or self._emit_linear
            return Design(shape, shape.hinges, shape.levels, error, self._gains, rounding, emit)
        kind, levels = style.squares, style.levels
        sizes = range(2 * most_square_hinges(kind, levels))
        highest = partial(_highest_pair_price, kind, levels)
        shapes = _pair(kind, levels, bisect_left(sizes, 4 * self._area * price, key=highest))
        return Design(
            key=shapes,
            hinges=shapes[0].hinges + shapes[1].hinges,
            levels=shapes[0].levels,
            error=4 * self._area * (shapes[0].error + shapes[1].error),
            gains=self._gains,
            rounding=4 * self._area * (shapes[0].rounding + shapes[1].rounding) + 4 * size,
            emit=lambda circuit, operands: self._emit_squares(circuit, operands, shapes),
        )

    def _emit_linear(self, circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
        form = _about_centres(Form(), operands, self._centres)
        return form, {"kind": "linear", "centres": self._centres}

    def _emit_squares(
        self, circuit: Circuit, operands: Sequence[Form], shapes: Sequence[SquareShape]
    ) -> tuple[Form, Block]:
        # Short scales are exact in every type.
        alpha, beta = (_short(1 / radius) for radius in self._radii)
        a, b = _centred(operands, self._centres)
        reach = alpha * self._radii[0] + beta * self._radii[1]
        terms, blocks = [], []
        for sign, shape in zip((1, -1), shapes, strict=True):
            argument = combine([(alpha, a), (sign * beta, b)])
            form, block = shape.emitter(-reach, reach)(circuit, [argument])
            terms.append((sign / (4 * rational(alpha) * rational(beta)), form))
            blocks.append(block)
        hints = {"centres": self._centres, "scales": [alpha, beta], "squares": blocks}
        return _about_centres(combine(terms), operands, self._centres), {"kind": "squares", **hints}


def _bits_product(left: Span, right: Span, digits: int) -> Emit:
    centres, radii = [_centre(left), _centre(right)], (_radius(left), _radius(right))

    def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
        core, hints = long_multiplication(circuit, _centred(operands, centres), radii, digits)
        block = {"kind": "bits", "centres": centres, "digits": hints}
        return _about_centres(core, operands, centres), block

    return emit


def _centre(span: Span) -> float:
    return span[0] / 2 + span[1] / 2


def _radius(span: Span) -> float:
    centre = _centre(span)
    return max(span[1] - centre, centre - span[0])


def _short(value: float) -> float:
    mantissa, exponent = math.frexp(value)
    return math.ldexp(round(mantissa * 1024), exponent - 10)


def _centred(operands: Sequence[Form], centres: Sequence[float]) -> tuple[Form, Form]:
    return combine([(1, operands[0])], -centres[0]), combine([(1, operands[1])], -centres[1])


def _about_centres(core: Form, operands: Sequence[Form], centres: Sequence[float]) -> Form:
    """The whole product, from that of the centred factors."""
    terms = [(1.0, core), (centres[1], operands[0]), (centres[0], operands[1])]
    return combine(terms, -rational(centres[0]) * rational(centres[1]))
