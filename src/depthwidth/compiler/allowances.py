"""Shares a tolerance that differs between outputs, or grows with |f|, among a cut's operations.

Walking back from the outputs, each value gets an *allowance*: how its error may grow with its size.
The planner then counts a value's error where its allowance is tightest, so it stays one number.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from depthwidth.checker.uniform import relative
from depthwidth.checker.uniform.relative import Envelope, nearest_zero
from depthwidth.checker.uniform.signals import Error
from depthwidth.compiler.constructions.allowance import Allowance
from depthwidth.compiler.constructions.curve import Curve
from depthwidth.compiler.constructions.design import Construction, Design, Style
from depthwidth.compiler.constructions.kinks import Sum
from depthwidth.compiler.constructions.outlet import Outlet
from depthwidth.compiler.constructions.squares import Multiplication, Span
from depthwidth.compiler.constructions.weighted import SampledCurve, WeightedSpline
from depthwidth.compiler.operations import Operation
from depthwidth.compiler.plan import Planner, inexact_values
from depthwidth.core.rigor import Interval, Rational, float_down, float_up, rational
from depthwidth.core.tolerance import Tolerance
from depthwidth.target.formula.graph import Formula
from depthwidth.target.formula.ranges import Ranges

_RELATIVE_RULES = ("sum", "product", "maximum", "curve")
# Under this range of allowances, rounding needs no outlet even in float32.
_WIDE = 8.0
# Prices start from the outputs' size in tolerances, and reach only so far above it.
_LARGEST_SIZE = 2.0**48


@dataclass(frozen=True)
class _Regained:
    """A construction whose gains are restated in the allowances of its operands and result."""

    inner: Construction
    factors: tuple[float, ...]
    least: tuple[float, ...]

    def design(self, price: float, style: Style) -> Design:
        design = self.inner.design(price, style)
        each = zip(design.gains, self.factors, self.least, strict=True)
        return replace(design, gains=tuple(max(gain * by, least) for gain, by, least in each))


class Sharing:
    """Makes planners for one formula. Equal curves with equal allowances are fitted once."""

    def __init__(self, formula: Formula, ranges: Ranges) -> None:
        self._formula, self._ranges = formula, ranges
        self._sampled: dict[Curve, SampledCurve] = {}
        self._splines: dict[tuple[Curve, Allowance, Allowance], WeightedSpline] = {}

    def planners(
        self, cut: Sequence[Operation], tolerance: Tolerance, is_relative: bool
    ) -> list[Planner]:
        """Their errors are multiples of the tolerance. There is none if that may be zero.

        Unless `is_relative`, every value keeps to its tightest allowance everywhere.
        """
        spans = self._spans(cut, is_relative)
        outputs = [
            (node, Allowance.on(spans[node], eps, rtol))
            for node, eps, rtol in zip(
                self._formula.outputs, tolerance.eps, tolerance.rtol, strict=True
            )
        ]
        if not all(allowance.tightest > 0 for _, allowance in outputs):
            return []
        allowances = self._allowances(cut, spans, outputs, is_relative)
        if is_relative and not any(one.is_relative for one in allowances.values()):
            return []
        weights: dict[int, float] = {}
        for node, wanted in outputs:
            if own := allowances.get(node):
                # The checker measures shares against the network's value, not the formula's.
                weight = own.over(wanted) / own.tightest * (1 + wanted.share * own.is_relative) ** 2
                weights[node] = max(weights.get(node, 0), weight)
        size = max(wanted.greatest / wanted.tightest for _, wanted in outputs)
        operations = [self._restated(one, spans, allowances) for one in cut]
        ways = operations, self._with_outlet(operations, spans, allowances)
        return [
            Planner(way, weights, min(size, _LARGEST_SIZE) or 1.0)
            for way in ways
            if way is not None
        ]

    def _with_outlet(
        self,
        cut: Sequence[Operation],
        spans: Mapping[int, Interval],
        allowances: Mapping[int, Allowance],
    ) -> list[Operation] | None:
        """The cut with an outlet, if its only output is a multiple of a curve of wide range."""
        if len(self._formula.outputs) > 1 or not cut:
            return None
        last, scale, top = len(cut) - 1, 1.0, cut[-1]
        total = getattr(top.construction, "inner", None)
        if isinstance(total, Sum) and len(top.operands) == 1 and not total.constant and last:
            last, scale = last - 1, abs(float(total.weights[0]))
        one, own = cut[last], allowances[cut[last].value]
        if not (one.curve and one.approximate and own.widest > _WIDE * own.tightest):
            return None
        argument = _allowance_of(one.operands[0], spans, allowances)
        outlet = Outlet(self._samples(one.curve), own.shape, argument.shape)
        step = {key: value for key, value in one.step.items() if key != "floor"}
        one = replace(one, construction=outlet, step=step | {"outlet": scale * own.floor})
        return [*cut[:last], one, *cut[last + 1 :]]

    def _spans(self, cut: Sequence[Operation], sampled: bool) -> dict[int, Interval]:
        """The range of each value. A curve's samples show its least size better than a proof."""
        nodes = len(self._formula.nodes)
        spans = {node: self._ranges[node] for node in range(len(self._formula.input_names))}
        for one in cut:
            proven = self._ranges[one.value] if one.value < nodes else None
            found = proven
            if one.curve and (sampled or not proven):
                found = self._samples(one.curve).span
            elif sampled and isinstance(one.construction, Sum):
                found = _sum_range(one, spans)
            elif sampled and one.step["rule"] == "product":
                found = spans[one.operands[0]] * spans[one.operands[1]]
            assert found is not None
            both = found.meet(proven or found)
            spans[one.value] = both if both.lo <= both.hi else found
        return spans

    def _samples(self, curve: Curve) -> SampledCurve:
        if curve not in self._sampled:
            self._sampled[curve] = SampledCurve(curve)
        return self._sampled[curve]

    def _allowances(
        self,
        cut: Sequence[Operation],
        spans: Mapping[int, Interval],
        outputs: Sequence[tuple[int, Allowance]],
        is_relative: bool,
    ) -> dict[int, Allowance]:
        wanted: dict[int, list[Allowance]] = {}
        for node, allowance in outputs:
            wanted.setdefault(node, []).append(allowance)
        inexact = inexact_values(cut)
        found = {}
        for one in reversed(cut):
            own = reduce(Allowance.meet, wanted[one.value])
            # An exact value errs by rounding, which does not shrink with it.
            may_grow = is_relative and one.value in inexact and one.step["rule"] in _RELATIVE_RULES
            own = found[one.value] = own if may_grow and own.is_relative else own.flat()
            for operand, allowance in zip(one.operands, self._needs(one, own, spans), strict=True):
                wanted.setdefault(operand, []).append(allowance)
        return found

    def _needs(
        self, one: Operation, own: Allowance, spans: Mapping[int, Interval]
    ) -> list[Allowance]:
        """What each operand may err by, if it alone may use up the result's allowance."""
        below = [spans[operand] for operand in one.operands]
        if one.curve:
            return [self._samples(one.curve).argument_allowance(own, below[0])]
        gains = one.construction.design(1.0, Style(1)).gains
        shares = [own.share] * len(below)
        if isinstance(one.construction, Sum) and len(below) + bool(one.construction.constant) > 1:
            # A term may err by a share of itself only as far as the others cannot cancel it.
            total = _sum_range(one, spans)
            each = zip(one.construction.weights, below, strict=True)
            shares = [own.share_for_term(span.scaled(weight), total) for weight, span in each]
        return [
            own.passed_to(span, gain, share)
            for span, gain, share in zip(below, gains, shares, strict=True)
        ]

    def _restated(
        self, one: Operation, spans: Mapping[int, Interval], allowances: Mapping[int, Allowance]
    ) -> Operation:
        own = allowances[one.value]
        below = [_allowance_of(at, spans, allowances) for at in one.operands]
        one = replace(one, allowance=own)
        if not (own.is_relative or (one.curve and below[0].is_relative)):
            if not any(other.is_relative for other in below):
                return one
            factors = tuple(other.widest / other.tightest for other in below)
            return replace(
                one, construction=_Regained(one.construction, factors, (0.0,) * len(below))
            )
        one = replace(one, step={**one.step, "floor": own.floor})
        if isinstance(one.construction, Multiplication) and one.approximate:
            # A square errs past its range, and a large factor may overshoot its own by far.
            ends = (
                _widened(spans[at], other) for at, other in zip(one.operands, below, strict=True)
            )
            one = replace(one, construction=Multiplication(*ends))
        if one.curve is None:
            factors = tuple(
                other.widest / other.tightest / own.widest * own.tightest for other in below
            )
            least = tuple(
                share * (own.floor + own.least) / other.tightest
                for share, other in zip(_passed_shares(one, spans, below, own), below, strict=True)
            )
            return replace(one, construction=_Regained(one.construction, factors, least))
        samples = self._samples(one.curve)
        if not one.approximate:
            gain = samples.gain(own, below[0])
            return replace(one, construction=_Regained(one.construction, (0.0,), (gain,)))
        if (key := (one.curve, own.shape, below[0].shape)) not in self._splines:
            self._splines[key] = WeightedSpline(samples, *key[1:])
        return replace(one, construction=self._splines[key])


def _allowance_of(
    value: int, spans: Mapping[int, Interval], allowances: Mapping[int, Allowance]
) -> Allowance:
    """An input has none, since it is not approximated."""
    return allowances.get(value) or Allowance.on(spans[value], 0.0, 0.0).flat()


def _sum_range(one: Operation, spans: Mapping[int, Interval]) -> Interval:
    total = one.construction
    assert isinstance(total, Sum)
    terms = list(zip(total.weights, (spans[operand] for operand in one.operands), strict=True))
    return relative.sum_range(terms, total.constant)


def _passed_shares(
    one: Operation, spans: Mapping[int, Interval], below: Sequence[Allowance], own: Allowance
) -> list[float]:
    """The share that the checker will derive from each operand that uses up its allowance."""
    floor, span = rational(own.floor), spans[one.value]
    full = [_envelope(spans[at], other) for at, other in zip(one.operands, below, strict=True)]
    exact = [Envelope(spans[at], Error()) for at in one.operands]
    if isinstance(one.construction, Sum):
        total, terms = _sum_range(one, spans), zip(one.construction.weights, full, strict=True)
        found = [relative.through_term(*term, total, nearest_zero(span), floor) for term in terms]
    elif one.step["rule"] == "product":
        pairs = (full[0], exact[1]), (exact[0], full[1])
        found = [relative.through_product(*pair, floor) for pair in pairs]
    else:
        found = [relative.through_maximum(side, exact[0], span, floor) for side in full]
    return [math.inf if share is None else float_up(share.rounded) for share in found]


def _widened(span: Interval, allowance: Allowance) -> Span:
    room = min(2 * allowance.widest, float_up(span.radius))
    return float_down(span.lo) - room, float_up(span.hi) + room


def _envelope(span: Interval, allowance: Allowance) -> Envelope:
    most = Error(Rational(0), rational(allowance.widest))
    if not allowance.is_relative:
        return Envelope(span, most)
    return Envelope(
        span, most, Error(Rational(0), rational(allowance.share)), rational(allowance.floor)
    )
