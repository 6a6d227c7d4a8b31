"""Lays banks into layers as early as possible, and carries what later layers still need."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from depthwidth.compiler.circuit.carries import Combination, carry, size_of
from depthwidth.compiler.circuit.circuit import Circuit
from depthwidth.core.rigor import Rational

# A narrow layer gives up after this many banks that do not fit.
_MOST_MISFITS = 2


@dataclass(frozen=True, slots=True)
class Placement:
    """The hinges `start` to `stop` of a bank, and their argument in the layer before."""

    bank: int
    start: int
    stop: int
    row: Combination


@dataclass(frozen=True, slots=True)
class Stage:
    """One hidden layer. A row's column is an input, a tap, or ~i for the i-th carry."""

    placements: list[Placement]
    carries: list[Combination]

    @property
    def width(self) -> int:
        return sum(one.stop - one.start for one in self.placements) + len(self.carries)


@dataclass(frozen=True)
class Layout:
    stages: list[Stage]
    outputs: list[Combination]

    @property
    def hidden(self) -> list[int]:
        return [stage.width for stage in self.stages]


def schedule(
    circuit: Circuit, max_width: int | None, max_layers: int, pace: Sequence[float] = (math.inf,)
) -> Layout | None:
    """The layers, or None if the limits cannot be met. Banks that do not fit wait, or are split.

    With a `pace` of (4, 0), every other layer takes banks until it has 4 hinges for each sum that
    is under way, and the layers between only gather those sums.
    """
    return _Scheduler(circuit).run(max_width, max_layers, pace)


class _Scheduler:
    """A reader is a bank or, numbered after the banks, an output."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        forms = [*(bank.argument for bank in circuit.banks), *circuit.outputs]
        self._readers: defaultdict[int, list[tuple[int, Rational]]] = defaultdict(list)
        self._waits_for: list[set[int]] = []
        self._taps_of: defaultdict[int, list[int]] = defaultdict(list)
        self._partial: dict[int, Combination] = {}
        """The part of each reader's form that has been computed, over the last layer."""
        for reader, form in enumerate(forms):
            banks = set()
            for symbol, weight in form.terms.items():
                if symbol in circuit.taps:
                    self._readers[symbol].append((reader, weight))
                    banks.add(circuit.taps[symbol].bank)
                else:
                    self._partial.setdefault(reader, {})[symbol] = weight
            self._waits_for.append(banks)
        for symbol in self._readers:
            self._taps_of[circuit.taps[symbol].bank].append(symbol)
        self._sizes = {at: max(-lo, hi) for at, (lo, hi) in enumerate(circuit.input_ranges)}
        counts = (len(bank.knots) for bank in circuit.banks)
        self._left = {bank: count for bank, count in enumerate(counts) if count}
        self._followers: defaultdict[int, list[int]] = defaultdict(list)
        for follower in self._left:
            for bank in circuit.banks[follower].after & self._left.keys():
                self._followers[bank].append(follower)
                self._waits_for[follower].add(bank)
        self._ready = {bank for bank in self._left if not self._waits_for[bank]}
        for bank in range(len(circuit.banks)):
            if bank not in self._left:
                self._partial.pop(bank, None)

    def run(self, max_width: int | None, max_layers: int, pace: Sequence[float]) -> Layout | None:
        stages: list[Stage] = []
        while self._left:
            share = pace[len(stages) % len(pace)]
            counts = self._oldest(share * max(1, len(self._partial)))
            basis, rewritten = self._carry(counts)
            if max_width is not None and sum(counts.values()) + len(basis) > max_width:
                counts = self._fit(max_width, counts)
                basis, rewritten = self._carry(counts)
            stages.append(Stage([self._place(*entry) for entry in counts.items()], basis))
            if (share and not counts) or len(stages) > max_layers:
                return None
            self._advance(stages[-1], rewritten)
        first = len(self._circuit.banks)
        outputs = range(first, first + len(self._circuit.outputs))
        return Layout(stages, [self._partial.get(reader, {}) for reader in outputs])

    def _oldest(self, hinges: float) -> dict[int, int]:
        """The first banks that are ready, until they have this many hinges."""
        counts = {}
        for bank in sorted(self._ready):
            if hinges <= 0:
                break
            counts[bank] = self._left[bank]
            hinges -= counts[bank]
        return counts

    def _carry(self, counts: dict[int, int]) -> tuple[list[Combination], dict[int, Combination]]:
        waiting = {
            reader: row
            for reader, row in self._partial.items()
            if reader not in counts or counts[reader] < self._left[reader]
        }
        return carry(waiting, self._sizes)

    def _fit(self, max_width: int, offered: Iterable[int]) -> dict[int, int]:
        """How many hinges of each bank go in this layer. The oldest banks come first."""
        counts: dict[int, int] = {}
        misfits: list[int] = []
        carries = len(self._carry(counts)[0])
        for bank in offered:
            trial = {**counts, bank: self._left[bank]}
            hinges = sum(trial.values())
            # Placing a bank frees a carry at best, so they are counted again only when it matters.
            close = hinges + carries > max_width >= hinges + carries - len(trial)
            needed = len(self._carry(trial)[0]) if close else carries
            if hinges + needed <= max_width:
                counts, carries = trial, needed
                continue
            misfits.append(bank)
            if len(misfits) == _MOST_MISFITS:
                break
        room = max_width - sum(counts.values()) - len(self._carry(counts)[0])
        # A split bank needs carries of its own, which pay off only if it is large.
        if misfits and room > 0 and (not counts or self._left[misfits[0]] > max_width // 2):
            counts[misfits[0]] = min(room, self._left[misfits[0]])
        if sum(counts.values()) + len(self._carry(counts)[0]) > max_width:
            return {}
        return counts

    def _place(self, bank: int, count: int) -> Placement:
        start = len(self._circuit.banks[bank].knots) - self._left[bank]
        return Placement(bank, start, start + count, self._partial.get(bank, {}))

    def _advance(self, stage: Stage, rewritten: dict[int, Combination]) -> None:
        self._sizes = {~at: size_of(row, self._sizes) for at, row in enumerate(stage.carries)}
        self._partial = rewritten
        for placement in stage.placements:
            bank, span = placement.bank, slice(placement.start, placement.stop)
            self._left[bank] -= placement.stop - placement.start
            finished = not self._left[bank]
            if finished:
                del self._left[bank]
                self._ready.remove(bank)
            reaches = self._circuit.banks[bank].reaches[span]
            for symbol in self._taps_of[bank]:
                weights = self._circuit.taps[symbol].weights[span]
                self._sizes[symbol] = float(np.abs(weights) @ reaches)
                present = weights.any()
                for reader, weight in self._readers[symbol]:
                    if reader < len(self._circuit.banks) and reader not in self._left:
                        continue
                    if present:
                        self._partial.setdefault(reader, {})[symbol] = weight
                    if finished:
                        self._release(reader, bank)
            for follower in self._followers[bank] if finished else ():
                self._release(follower, bank)

    def _release(self, reader: int, finished: int) -> None:
        self._waits_for[reader].discard(finished)
        if reader in self._left and not self._waits_for[reader]:
            self._ready.add(reader)
