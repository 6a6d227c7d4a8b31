"""The lemmas: what each kind of block computes, and how far off it can be.

A block is the group of neurons for one operation. Each method takes the operands as the network
computes them, with intervals that hold their true values. It returns the result as the network
computes it, with a proven bound on its distance from the true result.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.chebyshev import polynomial_range
from depthwidth.checker.uniform.conics import conic
from depthwidth.checker.uniform.lines import Cells, Line, cells_between, read_knots
from depthwidth.checker.uniform.multiplication import long_multiplication
from depthwidth.checker.uniform.reflections import reflected
from depthwidth.checker.uniform.residual import Difference, Worst, largest_residual, quadratic_range
from depthwidth.checker.uniform.signals import Error, Signal, mix
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.checker.uniform.work import cost_of
from depthwidth.core.affine import Form
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Interval, Polynomial, Rational, float_up, rational
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.univariate import Vertices, height, piecewise_linear

MAX_DEGREE = 160
_ONE = Rational(1)
_Part = tuple[Rational, Line]


@dataclass
class Blocks:
    """Checks the blocks of one step of the proof."""

    wiring: Wiring
    label: str
    expected: float
    """The step's own error, as the builder foresaw it. It only decides how hard we look."""
    residuals: list[Worst] = field(default_factory=list)

    def maximum(self, hint: Hint, left: Signal, right: Signal, gap: Interval) -> Signal:
        """max(a, b) = a + relu(b − a), where `gap` holds b − a."""
        difference = mix([(_ONE, right), (-_ONE, left)])
        knots = [(Rational(0), 1)]
        (hinge,) = self.wiring.hinges(hint["bank"], difference, gap, knots, self.label)
        computed = mix([(_ONE, left.itself()), (_ONE, hinge.signal)])
        return computed.loosened(left.error.joined(right.error, max))

    def product(
        self, hint: Hint, left: Signal, left_range: Interval, right: Signal, right_range: Interval
    ) -> Signal:
        """The product: that of the computed factors, widened by what their errors can add."""
        left_centre, right_centre = hint["centres"].numbers(2)
        a = mix([(_ONE, left.itself())], -left_centre)
        b = mix([(_ONE, right.itself())], -right_centre)
        a_range = left_range.widened(left.error.rounded).shifted(-left_centre)
        b_range = right_range.widened(right.error.rounded).shifted(-right_centre)
        kind = hint["kind"].word("linear", "squares", "bits")
        if kind == "linear":
            core = Signal(Form(), Error.both(a_range.magnitude * b_range.magnitude))
        elif kind == "bits":
            core = long_multiplication(self.wiring, hint, (a, a_range), (b, b_range), self.label)
        else:
            alpha, beta = hint["scales"].numbers(2)
            if not alpha * beta:
                raise malformed(f"a scale of {self.label} is zero")
            squares = []
            for sign, block in zip((1, -1), hint["squares"].entries(2), strict=True):
                argument = mix([(alpha, a), (sign * beta, b)])
                interval = a_range.scaled(alpha) + b_range.scaled(sign * beta)
                squares.append((sign / (4 * alpha * beta), self.square(block, argument, interval)))
            core = mix(squares)
        computed = mix(
            [(_ONE, core), (right_centre, a), (left_centre, b)], left_centre * right_centre
        )
        inherited = (
            left.error * right_range.magnitude
            + right.error * left_range.magnitude
            + left.error.joined(right.error, lambda one, other: one * other)
        )
        layer = max(computed.layer, left.layer, right.layer)
        return Signal(computed.form, (computed.error + inherited).shortened(), layer)

    def square(self, hint: Hint, argument: Signal, interval: Interval) -> Signal:
        """The square: that of the computed argument, widened by what its error can add."""
        if hint["kind"].word("bank", "bits") == "bits":
            return self.product(hint, argument, interval, argument, interval)
        reach = interval.widened(argument.error.rounded)
        computed = self._bank(hint, None, argument.itself(), reach)
        size = interval.magnitude
        return computed.loosened(
            argument.error.joined(argument.error, lambda error, _: (2 * size + error) * error)
        )

    def curve(self, hint: Hint, curve: Formula, argument: Signal, interval: Interval) -> Signal:
        kind = hint["kind"].word("bank", "polynomial", "conic", "odd")
        if kind == "bank":
            return self._bank(hint, curve, argument, interval)
        if kind == "polynomial":
            return self._polynomial(hint, curve, argument, interval)
        if kind == "conic":
            computed, pieces = conic(self.wiring, hint, argument, interval, self.label)
        else:
            operand = argument, interval
            computed, pieces = reflected(self.wiring, hint, curve, operand, self.curve, self.label)
        return computed.loosened(Error.both(self._residual(curve, pieces, 2.0**-7)))

    def _bank(
        self, hint: Hint, curve: Formula | None, argument: Signal, interval: Interval
    ) -> Signal:
        """The curve f, or t² if there is none, from broken lines that share one set of hinges.

        f(t) = line(t) + Σ c·line(t)² + Σ c·f(line(t)) + residual, and the residual is bounded.
        """
        computed, pieces_on = self.stand_in(hint, curve, argument, interval)
        pieces = pieces_on(interval)
        if curve is None:
            return computed.loosened(Error.both(max(map(_distance_to_square, pieces))))
        return computed.loosened(Error.both(self.distance(curve, pieces)))

    def stand_in(
        self, hint: Hint, curve: Formula | None, argument: Signal, interval: Interval
    ) -> tuple[Signal, Callable[[Interval], tuple[Difference, ...]]]:
        """The signal for a bank's sum without its residual, and its pieces on any interval."""
        placed = read_knots(hint, self.label)
        knots = [knot for knot, _ in placed]
        hinges = self.wiring.hinges(hint["bank"], argument, interval, placed, self.label)
        cells, origin = cells_between(knots, interval), hint["origin"].number()
        work, parts = self.wiring.work, hint["parts"].entries()
        work.spend(
            20 * (len(parts) + 1) * (len(knots) + 1) * cost_of((interval.lo, interval.hi)) // 3
        )
        reached = cells_between(knots, argument.reach(interval))
        main = Line.read(hint["line"], origin, argument, hinges, reached)
        total = [(_ONE, main.signal)]
        squares: list[_Part] = []
        copies: list[_Part] = []
        for part in parts:
            weight = part["weight"].number()
            line = Line.read(part["line"], origin, argument, hinges, reached)
            if part["of"].word("square", "curve") == "square" or curve is None:
                squares.append((weight, line))
                inner = self.square(part["block"], line.signal, line.range_on(cells))
            else:
                copies.append((weight, line))
                inner = self.curve(part["block"], curve, line.signal, line.range_on(cells))
            work.read(line.signal.form)
            work.read(inner.form)
            total.append((weight, inner))
        return mix(total), lambda part: _pieces(cells_between(knots, part), main, squares, copies)

    def distance(self, curve: Formula, pieces: tuple[Difference, ...]) -> Rational:
        """A bound of the residual on pieces that cover an interval from left to right."""
        interval, spend = Interval(pieces[0].cell.lo, pieces[-1].cell.hi), self.wiring.work.spend
        has_squares = any(piece.polynomial[2] for piece in pieces)
        is_line = not (has_squares or pieces[0].copies)
        if is_line and (graph := piecewise_linear(curve, interval, spend)):
            residual, near = max(_distance_to_graph(piece, graph) for piece in pieces)
            self.residuals.append(Worst(float_up(residual), float_up(near)))
            return residual
        return self._residual(curve, pieces, 2.0**-7 if has_squares else 2.0**-10)

    def _polynomial(
        self, hint: Hint, curve: Formula, argument: Signal, interval: Interval
    ) -> Signal:
        """The curve, from sums and squares that make a polynomial P in u = scale·(t − centre)."""
        work = self.wiring.work
        scale, centre = hint["scale"].number(), hint["centre"].number()
        reach = interval.widened(argument.error.rounded).shifted(-centre).scaled(scale)
        stretch = rational(float_up(reach.magnitude)) or _ONE
        # Polynomials are kept in v = u/stretch, which lies in [−1, 1] for computed and true t.
        polynomials = [Polynomial([1]), Polynomial([0, stretch])]
        signals = [Signal(Form({}, _ONE)), mix([(scale, argument.itself())], -scale * centre)]

        def combination(weights: Hint) -> tuple[Polynomial, Signal]:
            numbers = weights.numbers(len(signals))
            used = [at for at, number in enumerate(numbers) if number]
            polynomial = sum((polynomials[at] * numbers[at] for at in used), Polynomial())
            # Squaring doubles the length of the coefficients, even where the degree stays low.
            work.spend((polynomial.degree() + 2) ** 2 * cost_of(polynomial.coeffs()))
            for at in used:
                work.read(signals[at].form)
            return polynomial, mix((numbers[at], signals[at]) for at in used)

        for step in hint["squares"].entries():
            polynomial, signal = combination(step["of"])
            if 2 * polynomial.degree() > MAX_DEGREE or len(signals) > 2 * MAX_DEGREE:
                raise malformed(f"the polynomial of {self.label} is past degree {MAX_DEGREE}")
            signals.append(self.square(step["block"], signal, polynomial_range(polynomial)))
            polynomials.append(polynomial * polynomial)
        polynomial, computed = combination(hint["sum"])
        scale /= stretch
        piece = Difference(
            interval, (*polynomial.coeffs(), Rational(0)), (), scale, -scale * centre
        )
        residual = self._residual(curve, (piece,), 2.0**-6)
        lipschitz = polynomial_range(polynomial.derivative()).magnitude * scale
        computed = Signal(computed.form, computed.error, max(computed.layer, argument.layer))
        return computed.loosened(argument.error * lipschitz + Error.both(residual))

    def _residual(
        self, curve: Formula, pieces: tuple[Difference, ...], closeness: float
    ) -> Rational:
        worst = largest_residual(curve, pieces, closeness, self.expected, self.wiring.work)
        if not worst.bound < float("inf"):
            raise CheckFailed(
                f"The error of {self.label} cannot be bounded where its argument is near "
                f"{worst.near:.6g}."
            )
        self.residuals.append(worst)
        return rational(worst.bound)


def _pieces(
    cells: Cells, main: Line, squares: list[_Part], copies: list[_Part]
) -> tuple[Difference, ...]:
    pieces = []
    for at, cell in cells:
        (constant, linear), quadratic = main.pieces[at], Rational(0)
        for weight, line in squares:
            intercept, slope = line.pieces[at]
            constant += weight * intercept * intercept
            linear += 2 * weight * intercept * slope
            quadratic += weight * slope * slope
        images = tuple((weight, line.pieces[at][1], line.pieces[at][0]) for weight, line in copies)
        pieces.append(Difference(cell, (constant, linear, quadratic), images))
    return tuple(pieces)


def _distance_to_square(piece: Difference) -> Rational:
    constant, linear, quadratic = piece.polynomial
    return quadratic_range((constant, linear, quadratic - 1), piece.cell).magnitude


def _distance_to_graph(piece: Difference, graph: Vertices) -> tuple[Rational, Rational]:
    """The largest distance, and where."""
    constant, linear, _ = piece.polynomial
    lo, hi = piece.cell.lo, piece.cell.hi
    vertices = [(lo, height(graph, lo)), (hi, height(graph, hi))]
    vertices += graph[bisect_left(graph, (lo,)) : bisect_left(graph, (hi,))]
    return max((abs(constant + linear * point - value), point) for point, value in vertices)
