"""Shares the error budget among the operations of a formula.

A *price* is how many hinges one unit of error is worth. At a price of 1e6, an operation adds hinges
while each removes more than 1e-6 of error. If the outputs move 3 times as much as that operation,
its own price is 3e6. The outputs' price is raised until the total error is within the budget.
"""

import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace

from depthwidth.compiler.circuit.carries import connected
from depthwidth.compiler.constructions.design import Design, Style
from depthwidth.compiler.operations import Operation

# Prices are 2^p over the size of the outputs, for p on a grid that no budget affects. A larger
# budget can therefore never end at a higher price.
_EXPONENTS = range(-8, 72, 4)
_BISECTIONS = 16
_PRICES = 1e-290, 1e290


@dataclass(frozen=True)
class Plan:
    """A design for each operation, by its number. The figures are estimates."""

    designs: dict[int, Design]
    prices: dict[int, float]
    error: float
    rounding: float
    """In units of the type's roundoff."""

    @property
    def hinges(self) -> int:
        return sum(design.hinges for design in self.designs.values())

    @property
    def levels(self) -> int:
        return max((design.levels for design in self.designs.values()), default=0)


class Planner:
    """Sizes the operations of one cut."""

    def __init__(
        self, operations: Sequence[Operation], outputs: Mapping[int, float], size: float
    ) -> None:
        """`outputs` says by what factor the error of each output's value counts."""
        self.operations, self._size = operations, size
        numbers = {operation.value: number for number, operation in enumerate(operations)}
        self._outputs = {numbers[at]: weight for at, weight in outputs.items() if at in numbers}
        self.inexact = inexact_values(operations)
        self._sources = [
            [(at, numbers[value]) for at, value in enumerate(one.operands) if value in numbers]
            for one in operations
        ]
        links = {at: [at, *dict(sources).values()] for at, sources in enumerate(self._sources)}
        self._parts = [sorted(part) for part in connected(links)]
        """Groups of operations that share no value. Each gets the whole budget."""
        self._ahead = self._paths_ahead()
        self.least_layers = max((sum(path) for path in self._ahead), default=0)
        self.longest_path = max((path[0] for path in self._ahead), default=0)
        """The most approximate operations that feed one another."""

    def _paths_ahead(self) -> list[tuple[int, int]]:
        """On each operation's longest path out: the approximate operations and the exact layers."""
        ahead = [(0, 0)] * len(self.operations)
        for number in reversed(range(len(ahead))):
            operation, (flexible, fixed) = self.operations[number], ahead[number]
            exact = 0 if operation.approximate else self._exact_levels(number)
            own = ahead[number] = flexible + operation.approximate, fixed + exact
            for _, source in self._sources[number]:
                ahead[source] = max(ahead[source], own, key=lambda path: (sum(path), path))
        return ahead

    def _exact_levels(self, number: int) -> int:
        return self.operations[number].construction.design(1.0, Style(1)).levels

    def styles(self, style: Style, layers: int, early: bool) -> tuple[Style, ...]:
        """A style for each operation, with `layers` shared evenly along each path."""
        finished: list[int] = []
        styles = []
        for number, (flexible, fixed) in enumerate(self._ahead):
            start = max((finished[source] for _, source in self._sources[number]), default=0)
            if self.operations[number].approximate:
                share = (layers - start - fixed) / flexible
                levels = max(1, min(style.levels, math.ceil(share) if early else math.floor(share)))
            else:
                levels = self._exact_levels(number)
            finished.append(start + levels)
            styles.append(style.with_levels(levels))
        return tuple(styles)

    def cheapest(
        self, styles: Sequence[Style], budget: float
    ) -> Generator[Plan, None, Plan | None]:
        """The plan at the lowest price that meets the budget. Yields smaller plans on the way."""
        found = Plan({}, {}, 0.0, 0.0)
        for part in self._parts:
            adjustable = any(self.operations[number].approximate for number in part)
            low, below = -math.inf, None
            for high in map(float, _EXPONENTS):
                plan = self._at(part, styles, high)
                if plan.error <= budget:
                    break
                if not adjustable:
                    return None
                low, below = high, plan
                yield plan
            else:
                return None
            for _ in range(_BISECTIONS):
                if below is None or plan.hinges - below.hinges <= 1:
                    break
                middle = (low + high) / 2
                trial = self._at(part, styles, middle)
                if trial.error <= budget:
                    high, plan = middle, trial
                else:
                    low, below = middle, trial
            found.designs.update(plan.designs)
            found.prices.update(plan.prices)
            error, rounding = max(found.error, plan.error), max(found.rounding, plan.rounding)
            found = replace(found, error=error, rounding=rounding)
        return found

    def _at(self, part: Sequence[int], styles: Sequence[Style], exponent: float) -> Plan:
        price = 2.0**exponent / self._size
        prices = {number: price * self._outputs.get(number, 0) for number in part}
        designs: dict[int, Design] = {}
        known: dict[tuple[object, float, int], Design] = {}
        for number in reversed(part):
            construction, style = self.operations[number].construction, styles[number]
            own = prices[number] = min(max(prices[number], _PRICES[0]), _PRICES[1])
            if (key := (construction, own, style.levels)) not in known:
                known[key] = construction.design(own, style)
            design = designs[number] = known[key]
            for at, source in self._sources[number]:
                prices[source] += own * design.gains[at]
        return self._totalled(part, designs, prices)

    def repeats(self, plan: Plan, styles: Sequence[Style]) -> bool:
        """Whether these styles give the same sizes and errors at the plan's prices."""
        for number, old in plan.designs.items():
            new = self.operations[number].construction.design(plan.prices[number], styles[number])
            if (new.hinges, new.levels, new.error) != (old.hinges, old.levels, old.error):
                return False
        return True

    def layers(self, plan: Plan) -> int:
        """The hidden layers on the plan's longest path."""
        finished: dict[int, int] = {}
        for number in sorted(plan.designs):
            start = max((finished[source] for _, source in self._sources[number]), default=0)
            finished[number] = start + plan.designs[number].levels
        return max(finished.values(), default=0)

    def measured(self, plan: Plan) -> Plan:
        """The same plan, with its errors taken from real fits instead of their trend."""
        designs = {
            number: replace(design, error=design.measure()) if design.measure else design
            for number, design in plan.designs.items()
        }
        return self._totalled(range(len(self.operations)), designs, plan.prices)

    def _totalled(
        self, part: Sequence[int], designs: dict[int, Design], prices: dict[int, float]
    ) -> Plan:
        errors: dict[int, float] = {}
        roundings: dict[int, float] = {}
        for number in part:
            design = designs[number]
            error = rounding = 0.0
            larger = self.operations[number].step["rule"] == "maximum"
            for at, source in self._sources[number]:
                inherited = design.gains[at] * errors[source]
                error = max(error, inherited) if larger else error + inherited
                rounding += design.gains[at] * roundings[source]
            errors[number], roundings[number] = error + design.error, rounding + design.rounding
        ends = [(number, self._outputs[number]) for number in part if number in self._outputs]
        error, rounding = (
            max((found[number] * weight for number, weight in ends), default=0.0)
            for found in (errors, roundings)
        )
        return Plan(designs, prices, error, rounding)


def inexact_values(operations: Sequence[Operation]) -> set[int]:
    """The values that are approximated, or are computed from one that is."""
    inexact: set[int] = set()
    for one in operations:
        if one.approximate or inexact.intersection(one.operands):
            inexact.add(one.value)
    return inexact
