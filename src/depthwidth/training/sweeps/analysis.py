"""A sweep's answer. Shapes are chosen on validation rows, and judged on test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from depthwidth.training.sweeps.depths import DepthEffect, Match, depth_effect, matches_in_size
from depthwidth.training.sweeps.intervals import compare, error, matches
from depthwidth.training.sweeps.runs import Shape, best_of


@dataclass(frozen=True)
class Answer:
    """`best` is None if no run trained well, and `smallest` also if `best` has only one seed."""

    best: Shape | None
    smallest: Shape | None
    depth: DepthEffect
    depth_comparison: Sequence[Match] = ()

    def summary(self) -> dict[str, Any]:
        return {
            "best": _chosen(self.best),
            "smallest": _chosen(self.smallest),
            "depth": self.depth.summary(),
            "depth_comparison": [match.summary() for match in self.depth_comparison],
        }

    def findings(self) -> list[tuple[str, str]]:
        """The answer in words, as headings with their sentences."""
        if self.best is None:
            return [("No run trained well", "Every one diverged or went dead. Try lower rates.")]
        return [
            (f"Best shape: {self.best.label}", _described(self.best)),
            _smallest_finding(self.smallest, self.best),
            self.depth.finding(self.depth_comparison),
        ]


def answer(shapes: Sequence[Shape], budgets: Sequence[int] = ()) -> Answer:
    """`budgets` are the counts of parameters that the shapes were made for, if any."""
    comparison = matches_in_size(shapes, budgets)
    trained = [shape for shape in shapes if shape.good]
    if not trained:
        return Answer(None, None, DepthEffect("not tested"), comparison)
    best = best_of(trained)
    smallest = None
    if len(best.good) > 1:
        # A shape whose seeds fail more often can be told from the best by that alone.
        rivals = [shape for shape in trained if len(shape.good) >= len(best.good)]
        matching = [s for s in rivals if s is best or matches(s, best)]
        smallest = min(matching, key=lambda shape: (shape.parameters, shape.mean("val")))
    return Answer(best, smallest, depth_effect(comparison), comparison)


def _smallest_finding(smallest: Shape | None, best: Shape) -> tuple[str, str]:
    if smallest is None:
        return "Smallest as good: unknown", "Telling shapes apart takes two seeds."
    if smallest is best:
        return f"Smallest as good: {best.label}", "No smaller shape tried matches it."
    ratio = f"Its validation error over the best's is {compare(smallest, best, 'val')}."
    heading = f"Smallest that cannot be told from it: {smallest.label}"
    return heading, f"{_described(smallest)} {ratio}"


def _described(shape: Shape) -> str:
    kind = "standardised test" if shape.good[0].standardised else "test"
    text = f"{shape.parameters:,} parameters, estimated {kind} RMSE {error(shape, 'test')}"
    if len(shape.good) < len(shape.runs):
        return f"{text}, from the {len(shape.good)} of {len(shape.runs)} seeds that trained well."
    return f"{text}, for its one seed." if len(shape.good) == 1 else f"{text}."


def _chosen(shape: Shape | None) -> dict[str, Any] | None:
    if shape is None:
        return None
    test = error(shape, "test")
    return shape.summary() | {"test_interval": [test.low, test.high]}
