"""The search for the smallest shape whose validation errors meet a goal."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from depthwidth.core.arguments import one_of, option, positive, shown
from depthwidth.core.errors import InputError
from depthwidth.core.printing import abridged
from depthwidth.core.tables.names import loose, without_unit
from depthwidth.training.sweeps.runs import Run, Shape
from depthwidth.training.sweeps.shapes import Hidden

# A shape whose first seed misses the goal by this factor is too small, and gets no others.
_PLAIN = 1.5
_NEAR_MISSES = 2


@dataclass(frozen=True)
class Goal:
    """The largest RMSE allowed for each target that has a goal, and what to keep small."""

    rmse: Mapping[str, float]
    size_by: str = "parameters"

    def excess(self, run: Run) -> float:
        """The run's largest validation error over its goal. At most 1 meets the goal."""
        if run.status != "ok":
            return math.inf
        return max(float(run.per_target[n]["val_rmse"]) / goal for n, goal in self.rmse.items())

    def typical_excess(self, shape: Shape) -> float:
        """The excess that at least half of the shape's seeds reach."""
        return statistics.median_low(map(self.excess, shape.runs))

    def size(self, hidden: Hidden, parameters: int) -> tuple[int, ...]:
        by_neurons = (sum(hidden), parameters, len(hidden))
        return by_neurons if self.size_by == "neurons" else (parameters, *by_neurons)

    def choice(self, shapes: Sequence[Shape]) -> "Choice | None":
        """The smallest of the shapes that meets the goal, or else the one that came closest."""
        trained = [shape for shape in shapes if shape.good]
        if not trained:
            return None
        shape = min(
            trained,
            key=lambda s: (max(1, self.typical_excess(s)), self.size(s.hidden, s.parameters)),
        )
        return Choice(self.typical_excess(shape) <= 1, shape, min(shape.good, key=self.excess))


@dataclass(frozen=True)
class Choice:
    """`run` is the seed of `shape` that has the most room under the goal."""

    met: bool
    shape: Shape
    run: Run

    @property
    def hidden(self) -> Hidden:
        return self.shape.hidden

    def summary(self, file: str | None) -> dict[str, Any]:
        """The shape, with the errors of the one network that is offered."""
        figures = self.run.summary()
        del figures["trials"]
        return self.shape.summary() | figures | {"network": file or self.run.file}


def read_goal(options: Mapping[str, Any], targets: Sequence[str]) -> Goal | None:
    size_by = one_of("size_by", options.get("size_by", "parameters"), "parameters", "neurons")
    if "goal_rmse" not in options:
        if "size_by" in options:
            raise InputError(f"{option('size_by')} needs a goal. Add {option('goal_rmse', 0.01)}.")
        return None
    given = options["goal_rmse"]
    named = given if isinstance(given, Mapping) and given else dict.fromkeys(targets, given)
    rmse = {_target(name, targets): positive("goal_rmse", x, 0.01) for name, x in named.items()}
    if len(rmse) < len(named):
        raise InputError(f"{option('goal_rmse')} names a target twice. Give each once.")
    return Goal(rmse, size_by)


def _target(name: object, targets: Sequence[str]) -> str:
    for spelling in (str, loose, without_unit):
        found = [target for target in targets if spelling(target) == spelling(str(name))]
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"{option('goal_rmse')} names {shown(name)}, which is not a target. "
        f"Use {abridged([*map(repr, targets)])}."
    )


class Search:
    """Trains few of the shapes. `excess(hidden, all_seeds)` trains one, and gives its excess.

    With one seed, it bisects the sizes of each depth in turn, among shapes smaller than the best
    so far. Near misses then get every seed. So do the shapes below them, since error need not
    fall steadily with size.
    """

    def __init__(self, shapes: Sequence[Hidden], excess: Callable[[Hidden, bool], float]) -> None:
        self._shapes, self._excess = list(shapes), excess
        self._tried: dict[Hidden, float] = {}

    def run(self) -> Hidden:
        """The first of the shapes that meets the goal, or else the closest. It gets every seed."""
        smaller = self._shapes
        found = None
        for depth in sorted({len(hidden) for hidden in self._shapes}):
            line = [hidden for hidden in smaller if len(hidden) == depth]
            if best := self._smallest(line, start_at_top=bool(self._tried)):
                found, smaller = best, smaller[: smaller.index(best)]
        if found is None:
            found = min(self._tried, key=self._tried.__getitem__)
            self._excess(found, True)
        return found

    def _smallest(self, line: list[Hidden], start_at_top: bool) -> Hidden | None:
        if not line:
            return None
        low, high = 0, len(line)
        middle = high - 1 if start_at_top else high // 2
        while low < high:
            if self._try(line[middle], False) <= 1:
                high = middle
            else:
                low = middle + 1
            middle = (low + high) // 2
        misses = 0
        for place in reversed(range(high)):
            excess = self._try(line[place], False)
            if excess <= _PLAIN or excess == math.inf:
                excess = self._try(line[place], True)
            high, misses = (place, 0) if excess <= 1 else (high, misses + 1)
            if excess > _PLAIN or misses == _NEAR_MISSES:
                break
        return next((hidden for hidden in line[high:] if self._try(hidden, True) <= 1), None)

    def _try(self, hidden: Hidden, all_seeds: bool) -> float:
        self._tried[hidden] = self._excess(hidden, all_seeds)
        return self._tried[hidden]
