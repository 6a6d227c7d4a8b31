"""Whether depth helped, judged only among shapes with the same number of parameters."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from depthwidth.core.arguments import option
from depthwidth.training.sweeps.intervals import Estimate, compare
from depthwidth.training.sweeps.runs import Shape, best_of
from depthwidth.training.sweeps.shapes import EQUAL_SIZE

_HEADINGS = {
    "helped": "Depth helped",
    "hurt": "Depth hurt",
    "no clear effect": "Depth made no clear difference",
}


@dataclass(frozen=True)
class DepthEffect:
    """The best of the shallowest shapes against the best deeper one of the same size.

    Both are chosen on validation rows. `ratio` is the deeper one's test error over the other's.
    """

    verdict: Literal["helped", "hurt", "no clear effect", "not tested"]
    shallow: Shape | None = None
    deep: Shape | None = None
    ratio: Estimate | None = None

    def summary(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "shallow": self.shallow and list(self.shallow.hidden),
            "deep": self.deep and list(self.deep.hidden),
            "test_ratio": self.ratio and asdict(self.ratio),
        }

    def finding(self, comparison: Sequence["Match"]) -> tuple[str, str]:
        """A heading and its sentences, with the verdict at each of the other budgets."""
        if not comparison:
            return "Depth was not tested", (
                f"No two shapes of different depths match in size, to within {EQUAL_SIZE:.0%} of "
                f"their parameters. {option('budgets', 1000)} gives some that do."
            )
        if not (self.shallow and self.deep and self.ratio):
            return "Depth was not tested", "That takes two good seeds at each depth."
        text = (
            f"The test error of {self.deep.label} ({self.deep.parameters:,} parameters) over that "
            f"of {self.shallow.label} ({self.shallow.parameters:,}) is {self.ratio}."
        )
        others = [m for m in comparison if m.effect.ratio and m.effect is not self]
        text += "".join(f" At {m.budget:,} parameters: {m.verdict}." for m in others)
        budget = next(match.budget for match in comparison if match.effect is self)
        return f"{_HEADINGS[self.verdict]} at about {budget:,} parameters", text


@dataclass(frozen=True)
class Match:
    """Shapes of different depths within 10% of one budget. `winner` is a depth, if one is clear."""

    budget: int
    shapes: Sequence[Shape]
    effect: DepthEffect
    winner: int | None = None

    @property
    def verdict(self) -> str:
        if self.effect.ratio is None:
            return "not tested"
        return "no clear difference" if self.winner is None else f"depth {self.winner} wins"

    def summary(self) -> dict[str, Any]:
        return {
            "budget": self.budget,
            "shapes": [list(shape.hidden) for shape in self.shapes],
            "depths": [shape.depth for shape in self.shapes],
            "parameters": [shape.parameters for shape in self.shapes],
            "test_rmse": [shape.mean("test") if shape.good else None for shape in self.shapes],
            **self.effect.summary(),
            "verdict": self.verdict,
            "winner": self.winner,
        }


def matches_in_size(shapes: Sequence[Shape], budgets: Sequence[int]) -> list[Match]:
    """A comparison at each budget, and at the size of each shape that no budget covers."""
    ordered = sorted(shapes, key=lambda shape: (shape.depth, shape.parameters))
    sizes = [shape.parameters for shape in ordered]
    found: dict[int, Match] = {}
    covered: set[int] = set()

    def compare_at(budget: int) -> None:
        near = [k for k, size in enumerate(sizes) if abs(size - budget) <= EQUAL_SIZE * budget]
        if len({ordered[k].depth for k in near}) > 1:
            found[budget] = _judged(budget, [ordered[k] for k in near])
            covered.update(near)

    for budget in budgets:
        compare_at(budget)
    for place, size in enumerate(sizes):
        if place not in covered:
            compare_at(size)
    return [found[budget] for budget in sorted(found)]


def depth_effect(comparison: Sequence[Match]) -> DepthEffect:
    """The effect at the budget that did best on the validation rows."""

    def least_error(effect: DepthEffect) -> float:
        return min(shape.mean("val") for shape in (effect.shallow, effect.deep) if shape)

    tested = [match.effect for match in comparison if match.effect.ratio]
    return min(tested, key=least_error, default=DepthEffect("not tested"))


def _judged(budget: int, shapes: Sequence[Shape]) -> Match:
    steady = [shape for shape in shapes if len(shape.good) > 1]
    depths = sorted({shape.depth for shape in steady})
    if len(depths) < 2:
        return Match(budget, shapes, DepthEffect("not tested"))
    shallow, *deeper = (best_of(s for s in steady if s.depth == depth) for depth in depths)
    deep = best_of(deeper)
    ratio = compare(deep, shallow, "test")
    if ratio.low <= 1 <= ratio.high:
        return Match(budget, shapes, DepthEffect("no clear effect", shallow, deep, ratio))
    if ratio.low > 1:
        return Match(budget, shapes, DepthEffect("hurt", shallow, deep, ratio), shallow.depth)
    # Further layers get the credit only if they add to it.
    winner = next(
        shape
        for shape in deeper
        if compare(shape, shallow, "test").high < 1 and compare(shape, deep, "test").low <= 1
    )
    return Match(budget, shapes, DepthEffect("helped", shallow, deep, ratio), winner.depth)
