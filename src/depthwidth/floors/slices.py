"""Floors for the largest error from counting regions on a slice, where a line would see too few.

Only the last layer's neurons with positive weights can bend a network upward, so a convex slice and
a concave one need neurons of their own. For x·y to 1e-6 each diagonal needs 707, which makes 1,414.
docs/proofs/floors.md has the proof. Call these inside `working_precision()`.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache

import numpy as np

from depthwidth.core.rigor import Ball, Interval, Rational, float_down, lower, rational, upper
from depthwidth.floors import counting
from depthwidth.floors.cells import second_derivative
from depthwidth.floors.directions import best_segment
from depthwidth.floors.restriction import Restriction, inputs_of, on_segment
from depthwidth.target.box import Box
from depthwidth.target.formula.graph import Formula, Linear
from depthwidth.target.formula.parts import extract, independent_groups
from depthwidth.target.functions.record import Values

_SIGNS = (1, -1)
_MOST_GROUPS = 1000
# Operands times cells, over all the groups.
_WORK = 20_000
_RUN_LEVELS = (0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9)

Demand = dict[int, Rational]
"""For slices of each dimension, a lower bound on the logarithm of the regions that they need."""


class _Axis:
    """A segment along which one term bends one way. `roots` is below √|φ″| on its equal cells."""

    def __init__(self, roots: Values, count: int) -> None:
        self.count, self._cells = count, len(roots)
        runs = set()
        for level in _RUN_LEVELS:
            edges = np.flatnonzero(np.diff(roots / roots.max() > level, prepend=0, append=0))
            spans = zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True)
            runs.add(max(spans, key=lambda span: roots[span[0] : span[1]].sum()))
        self._runs = [roots[start:stop] for start, stop in sorted(runs)]

    def length(self, root_eps: Rational) -> Rational:
        """At most ∫√|φ″| over a run, each cell counting as the flattest that a region can reach."""
        best = 0.0
        for run in self._runs:
            reach = min(int((4 * root_eps * self._cells / rational(run.min())).ceil()), len(run))
            windows = np.lib.stride_tricks.sliding_window_view(
                np.pad(run, reach, mode="edge"), 2 * reach + 1
            )
            best = max(best, math.nextafter(math.fsum(windows.min(axis=1)), 0))
        return rational(best) / self._cells


class Slices:
    """A convex and a concave slice of one output: a segment in each independent term of its sum."""

    def __init__(self, part: Restriction) -> None:
        groups = Counter(_independent_terms(part)).most_common(_MOST_GROUPS)
        cost = sum(len(group.nodes) for group, _ in groups)
        cells = min(128, max(4, _WORK // max(cost, 1)))
        self._axes: dict[int, list[_Axis]] = {sign: [] for sign in _SIGNS}
        for group, count in groups:
            for sign in _SIGNS:
                roots = _roots(_segment(group, sign, 1 / len(groups)), sign, cells)
                if roots.max() > 0:
                    self._axes[sign].append(_Axis(roots, count))
        self._demands = cache(self._demand)

    def last_layer(self, earlier: Sequence[int], eps: Rational) -> list[int]:
        """The fewest neurons that must bend the output up, and down, after the `earlier` layers."""
        sizes = Counter(earlier).items()
        return [
            max(
                (
                    _least_layer(need - sum(n * _log_regions(m, k) for m, n in sizes), k)
                    for k, need in self._demands(sign, eps).items()
                ),
                default=0,
            )
            for sign in _SIGNS
        ]

    def least_neurons(self, eps: Rational, depth: int | None) -> int:
        demands = [item for sign in _SIGNS for item in self._demands(sign, eps).items()]

        def suffices(neurons: int) -> bool:
            spread = counting.even_layers(neurons, depth).items()
            return all(
                sum(count * _log_regions(size, k) for size, count in spread) >= need
                for k, need in demands
            )

        return sum(self.last_layer((), eps)) if depth == 2 else counting.least(suffices)

    def _demand(self, sign: int, eps: Rational) -> Demand:
        root_eps = upper(Ball(eps).sqrt())
        lengths = sorted((axis.length(root_eps), axis.count) for axis in self._axes[sign])
        total = sum(count for _, count in lengths)
        demand, volume, dimension = {}, Ball(0), 0
        for length, count in reversed(lengths):
            step = Ball(length / (2 * root_eps)).log()
            for _ in range(count if length else 0):
                volume, dimension = volume + step, dimension + 1
                # Weak axes lower the floor, so the strongest 1, 2, 4, … are tried by themselves.
                if dimension == total or dimension.bit_count() == 1:
                    half = Ball(dimension) / 2
                    unit_ball = half * Ball.pi().log() - (half + 1).lgamma()
                    demand[dimension] = lower(volume - unit_ball)
        return demand


def _log_regions(neurons: int, dimension: int) -> Rational:
    """At least the logarithm of the regions into which that many hyperplanes cut a convex set."""
    many = dimension * Ball(Rational(2 * neurons + dimension + 1, 2)).log()
    return min(upper(many - Ball(dimension + 1).lgamma()), upper(neurons * Ball(2).log()))


def _least_layer(need: Rational, dimension: int) -> int:
    """The inverse of `_log_regions`, rounded so that fewer neurons certainly fall short."""
    many = ((need + Ball(dimension + 1).lgamma()) / dimension).exp() - Rational(dimension + 1, 2)
    return max(0, int(lower(many).ceil()), int(lower(need / Ball(2).log()).ceil()))


def _independent_terms(part: Restriction) -> Iterator[Formula]:
    """The parts of the output's sum that share no input, without those that are affine."""
    formula, top = part.formula, part.formula.nodes[part.root]
    terms = top.terms if isinstance(top, Linear) else ((part.root, Fraction(1)),)
    weights = {node: weight for node, weight in terms if node >= part.dimension}
    for group in independent_groups(formula, weights):
        if inputs := sorted({index for node in group for index in inputs_of(formula, node)}):
            total = Linear(tuple((node, weights[node]) for node in group), Fraction(0))
            yield extract(formula, total, inputs, formula.needed_for(group, inputs))


def _segment(group: Formula, sign: int, effort: float) -> Restriction:
    size = len(group.input_names)
    sides = ((Fraction(0), Fraction(1)),) * size
    _, ends = best_segment(Restriction(group, 0, (), (), ()), 33, effort / 4, sign)
    return on_segment(group, 0, Box(group.input_names, sides, sides), ends)


def _roots(line: Restriction, sign: int, cells: int) -> Values:
    """For each cell, at most the root of sign·φ″ there; 0 where that is not proven positive."""
    roots = np.zeros(cells)
    for index in range(cells):
        cell = Interval(Rational(index, cells), Rational(index + 1, cells))
        bend = second_derivative(line, [cell], [Rational(1)])
        if bend and (least := bend.scaled(Rational(sign)).lo) > 0:
            roots[index] = min(float_down(lower(Ball(least).sqrt())), 1e300)
    return roots
