"""The answer to a sweep's question. Shapes are chosen on validation rows, and judged on test rows.

Everything here is an estimate. Intervals cover both the luck of seeds and the luck of rows.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from depthwidth.training.sweeps.runs import TINY, Shape

_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        value, low, high = (readable(x, 3) for x in (self.value, self.low, self.high))
        return f"{value} (95% interval {low} to {high})"


def readable(value: float, digits: int = 4) -> str:
    """An estimate to a few digits, with thousands written out."""
    short = f"{value:.{digits}g}"
    return f"{float(short):,.0f}" if 1e3 <= float(short) < 1e9 else short


@dataclass(frozen=True)
class DepthEffect:
    """The best of the shallowest shapes against the best deeper one.

    `ratio` is the deeper one's test error over the shallower one's.
    """

    verdict: Literal["helped", "hurt", "no clear effect", "not tested"]
    shallow: Shape | None = None
    deep: Shape | None = None
    ratio: Estimate | None = None


@dataclass(frozen=True)
class Answer:
    """`best` is None if no run trained well, and `smallest` also if `best` has only one seed."""

    best: Shape | None
    smallest: Shape | None
    depth: DepthEffect

    def summary(self) -> dict[str, Any]:
        effect = self.depth
        return {
            "best": _chosen(self.best),
            "smallest": _chosen(self.smallest),
            "depth": {
                "verdict": effect.verdict,
                "shallow": effect.shallow and list(effect.shallow.hidden),
                "deep": effect.deep and list(effect.deep.hidden),
                "test_ratio": effect.ratio and asdict(effect.ratio),
            },
        }

    def findings(self) -> list[tuple[str, str]]:
        """The answer in words, as headings with their sentences."""
        if self.best is None:
            return [("No run trained well", "Every one diverged or went dead. Try lower rates.")]
        findings = [(f"Best shape: {self.best.label}", _described(self.best))]
        return [*findings, _smallest_finding(self.smallest, self.best), _depth_finding(self.depth)]


def answer(shapes: Sequence[Shape]) -> Answer:
    trained = [shape for shape in shapes if shape.good]
    if not trained:
        return Answer(None, None, DepthEffect("not tested"))
    best = _best(trained)
    smallest = None
    if len(best.good) > 1:
        # A shape whose seeds fail more often can be told from the best by that alone.
        rivals = [shape for shape in trained if len(shape.good) >= len(best.good)]
        matching = [s for s in rivals if s is best or _matches(s, best)]
        smallest = min(matching, key=lambda shape: (shape.parameters, shape.mean("val")))
    return Answer(best, smallest, _depth_effect(trained))


def compare(shape: Shape, other: Shape, rows: str) -> Estimate:
    """The RMSE of `shape` over that of `other`, on the "val" or "test" rows."""
    # Both shapes met the same rows, so it is their difference on each block that varies.
    paired = _block_effects(shape, rows) - _block_effects(other, rows)
    samples = [np.log(shape.errors(rows)), np.log(other.errors(rows)), paired]
    return _estimate(shape.mean(rows) / other.mean(rows), samples)


def error(shape: Shape, rows: str) -> Estimate:
    """The shape's RMSE on the "val" or "test" rows."""
    return _estimate(shape.mean(rows), [np.log(shape.errors(rows)), _block_effects(shape, rows)])


def _matches(shape: Shape, best: Shape) -> bool:
    """Whether the shape cannot be told from the best, even if its seeds were as steady."""
    spread = np.log(best.errors("val"))
    paired = _block_effects(shape, "val") - _block_effects(best, "val")
    ratio = compare(shape, best, "val")
    return max(ratio.low, _estimate(ratio.value, [spread, spread, paired]).low) <= 1


def _block_effects(shape: Shape, rows: str) -> NDArray[np.float64]:
    """One number for each block of rows. To first order, log RMSE varies as their mean does."""
    blocks = np.array([run.blocks[rows] for run in shape.good]) + TINY**2
    effects: NDArray[np.float64] = (blocks / blocks.mean(axis=1, keepdims=True)).mean(axis=0) / 2
    return effects


def _estimate(value: float, samples: Iterable[NDArray[np.float64]]) -> Estimate:
    """Welch's interval, where log(value) errs by the sum of the errors of the samples' means."""
    terms = [(float(s.var(ddof=1)) / len(s), len(s) - 1) for s in samples if len(s) > 1]
    variance = sum(term for term, _ in terms)
    if variance == 0:
        return Estimate(value, value, value)
    freedom = 1 / sum((term / variance) ** 2 / degrees for term, degrees in terms)
    reach = stdtrit(freedom, (1 + _CONFIDENCE) / 2) * math.sqrt(variance)
    factor = math.exp(min(reach, 100))
    return Estimate(value, value / factor, value * factor)


def _best(shapes: Iterable[Shape]) -> Shape:
    return min(shapes, key=lambda shape: (shape.mean("val"), shape.parameters))


def _depth_effect(trained: Sequence[Shape]) -> DepthEffect:
    least = min(shape.depth for shape in trained)
    deeper = [shape for shape in trained if shape.depth > least]
    if not deeper:
        return DepthEffect("not tested")
    shallow, deep = _best(s for s in trained if s.depth == least), _best(deeper)
    if min(len(shallow.good), len(deep.good)) < 2:
        return DepthEffect("not tested", shallow, deep)
    ratio = compare(deep, shallow, "test")
    if ratio.low <= 1 <= ratio.high:
        return DepthEffect("no clear effect", shallow, deep, ratio)
    return DepthEffect("helped" if ratio.high < 1 else "hurt", shallow, deep, ratio)


def _smallest_finding(smallest: Shape | None, best: Shape) -> tuple[str, str]:
    if smallest is None:
        return "Smallest as good: unknown", "Telling shapes apart takes two seeds."
    if smallest is best:
        return f"Smallest as good: {best.label}", "No smaller shape tried matches it."
    ratio = f"Its validation error over the best's is {compare(smallest, best, 'val')}."
    heading = f"Smallest that cannot be told from it: {smallest.label}"
    return heading, f"{_described(smallest)} {ratio}"


def _depth_finding(effect: DepthEffect) -> tuple[str, str]:
    if effect.shallow is None or effect.deep is None:
        return "Depth was not tested", "That takes trained shapes of two depths."
    if effect.ratio is None:
        return "Depth was not tested", "That takes two good seeds at each depth."
    heading = {"helped": "Depth helped", "hurt": "Depth hurt"}
    return (
        heading.get(effect.verdict, "Depth had no clear effect"),
        f"The test error of {effect.deep.label} ({effect.deep.parameters:,} parameters) over that "
        f"of {effect.shallow.label} ({effect.shallow.parameters:,}) is {effect.ratio}.",
    )


def _described(shape: Shape) -> str:
    text = f"{shape.parameters:,} parameters, estimated test RMSE {error(shape, 'test')}"
    if len(shape.good) < len(shape.runs):
        return f"{text}, from the {len(shape.good)} of {len(shape.runs)} seeds that trained well."
    return f"{text}, for its one seed." if len(shape.good) == 1 else f"{text}."


def _chosen(shape: Shape | None) -> dict[str, Any] | None:
    if shape is None:
        return None
    test = error(shape, "test")
    return shape.summary() | {"test_interval": [test.low, test.high]}
