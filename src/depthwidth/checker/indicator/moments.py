"""The mean and variance of Q when the direction is uniform on the sphere."""

from depthwidth.checker.indicator.summands import PiecewiseSummand
from depthwidth.core.rigor import Ball, Rational, upper

_NEGLIGIBLE = 2.0**-70


def sum_moments(summand: PiecewiseSummand, radius: Rational) -> tuple[Ball, Rational] | None:
    """E[Q] and an upper bound of Var[Q] on the sphere of this radius; None if they are unknown.

    A direction's W = |u₁|^p has the law Beta(1/p, (k−1)/p), and the k of them sum to 1.
    """
    rows, order = summand.rows, summand.order
    law = _Coordinate(rows, order)
    mean = square = mixed = Ball(0)
    pieces = [piece for piece in summand.pieces if piece.start < radius]
    beyond = [Ball(0)] * (order + 2)
    for start, intercept, slope in reversed(pieces):
        tails = law.tails(start / radius)
        within = [tail - further for tail, further in zip(tails, beyond, strict=True)]
        beyond, height, rise = tails, Ball(intercept), Ball(slope * radius)
        mean += height * within[0] + rise * within[1]
        square += height * (height * within[0] + 2 * rise * within[1]) + rise * rise * within[2]
        mixed += height * within[order] + rise * within[order + 1]
    covariance = mixed - mean / rows
    variance_of_power = Rational((rows - 1) * order, rows * rows * (rows + order))
    unexplained = square - mean * mean - covariance * covariance / variance_of_power
    variance = unexplained * rows * (1 + Rational(1 + order, rows - 1 + order))
    return (rows * mean, max(upper(variance), Rational(0))) if variance.is_finite() else None


class _Coordinate:
    """The law of U = |u₁| for a direction u that is uniform on the unit sphere of the norm."""

    def __init__(self, rows: int, order: int) -> None:
        self.order = order
        self.a, self.b = Ball(1) / order, Ball(rows - 1) / order
        self.beta = (self.a.lgamma() + self.b.lgamma() - (self.a + self.b).lgamma()).exp()

    def tails(self, start: Rational) -> list[Ball]:
        """E[Uⁿ; U ≥ start] for n = 0, …, p+1, by parts from one incomplete beta function."""
        point, rest = Ball(start), Ball(1 - start**self.order)
        boundary = rest**self.b / self.beta
        tails = [boundary / self.b]
        if self.order == 2:
            tails.insert(0, self._probability(start, tails[0]))
        for power in range(2):
            shape = Ball(power + 1) / self.order
            added = boundary * point * point if power else boundary * point
            tails.append((shape * tails[power] + added) / (shape + self.b))
        return tails

    def _probability(self, start: Rational, first_moment: Ball) -> Ball:
        if start == 0:
            return Ball(1)
        markov = first_moment / start
        if markov < _NEGLIGIBLE:
            return markov.union(Ball(0))
        if 2 * start * start > 1:
            return Ball(1 - start * start).beta_lower(self.b, self.a, regularized=1)
        return 1 - Ball(start * start).beta_lower(self.a, self.b, regularized=1)
