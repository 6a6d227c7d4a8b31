"""The learning rates of one shape and seed: the grid, and more where its edge did best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

MAX_EXTRA_RATES = 6
_FACTOR = 3

Merit = tuple[int, float]
"""How well a training ended, least being best: the rank of its status, then its error."""


@dataclass(frozen=True)
class Rates:
    grid: Sequence[float]
    extend: bool
    least: float = 0

    def to_try(self, merit: Callable[[float], Merit | None]) -> list[float]:
        """The rates so far, in order. `merit` is None for a rate that has not finished.

        If 0.02 did best of 0.002, 0.006 and 0.02, then 0.06 joins them, and next perhaps 0.2.
        """
        rates = list(self.grid)
        for _ in range(MAX_EXTRA_RATES if self.extend else 0):
            merits = [found for rate in rates if (found := merit(rate))]
            if len(merits) < len(rates):
                break
            best = min(merits)
            # Where every rate failed, they were too high.
            if best[0] or merits[0] < min(merits[1:], default=(1, 0)):
                lower = _rounded(rates[0] / _FACTOR)
                if lower >= self.least and lower > 0:
                    rates.insert(0, lower)
                    continue
            if best[0] or merits[-1] >= min(merits[:-1], default=(1, 0)):
                break
            rates.append(_rounded(rates[-1] * _FACTOR))
        return rates


def _rounded(rate: float) -> float:
    return float(f"{rate:.1g}")
