"""Quotients at the cost of products: a·b/q is q times the product of a/q and b/q."""

from collections.abc import Sequence
from dataclasses import replace

from depthwidth.compiler.circuit.circuit import Circuit
from depthwidth.compiler.circuit.homogeneous import Homogeneous
from depthwidth.compiler.constructions.design import Block, Design, Emit, Style
from depthwidth.compiler.constructions.squares import Multiplication, Span, choose_square
from depthwidth.core.affine import Form, combine


def over(emit: Emit, largest: float) -> Emit:
    """Q·g(P/Q, …), from the construction for g. Q is the last operand, and is at most `largest`."""

    def emit_over(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
        view = Homogeneous(circuit, operands[-1], largest)
        form, block = emit(view, [*map(view.ratio, operands[:-1])])
        return view.product(form), block

    return emit_over


class Quotient:
    """One or two factors over a divisor. Its operands are the factors, and then the divisor."""

    def __init__(
        self,
        factors: Sequence[Span],
        divisor: Span,
        ratios: Sequence[Span],
        size: float,
        same: bool,
    ) -> None:
        """`ratios` hold each factor over |divisor|, or 1 over it. `size` bounds the result."""
        self._sign, self._largest = 1 if divisor[0] > 0 else -1, max(map(abs, divisor))
        self._ratios, self._same, self._size = ratios, same, size
        self.product = Multiplication(*ratios)
        least = min(map(abs, divisor))
        others = [max(map(abs, span)) for span in factors][::-1] if len(factors) == 2 else [1.0]
        self._gains = tuple(gain / least for gain in (*others, size))

    def design(self, price: float, style: Style) -> Design:
        inner = self._plain(price * self._largest, style)

        def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
            factors = [*operands[:-1], combine([], 1)][:2]
            divisor = combine([(self._sign, operands[-1])])
            form, block = over(inner.emit, self._largest)(circuit, [*factors, divisor])
            return combine([(self._sign, form)]), block

        return replace(
            inner,
            # The divisor is carried to each layer but the first.
            hinges=inner.hinges + max(inner.levels - 1, 0),
            error=inner.error * self._largest,
            gains=self._gains,
            rounding=2 * inner.rounding * self._largest + 4 * self._size,
            emit=emit,
        )

    def _plain(self, price: float, style: Style) -> Design:
        if not self._same:
            return self.product.design(price, style)
        lo, hi = self._ratios[0]
        area = (hi - lo) ** 2
        shape = choose_square(price * area, style)
        rounding = area * shape.rounding + 4 * max(lo * lo, hi * hi)
        emit = shape.emitter(lo, hi)
        return Design(shape, shape.hinges, shape.levels, area * shape.error, (), rounding, emit)
