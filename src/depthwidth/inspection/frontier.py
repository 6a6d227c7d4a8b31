"""The boxes of a search: bounding a batch of them, and keeping those that need halving."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwidth.checker.boxes import surely_allowed
from depthwidth.checker.boxes.bounds import ErrorBounds
from depthwidth.checker.boxes.cube import NARROWEST, TINY, Floats, half_widths
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Network
from depthwidth.target import Target

BLURRED = -1
"""In place of an axis: rounding is all that loosens the box's bound."""
_PEAKS_PER_BATCH = 256


class Boxes(NamedTuple):
    """A row for each box."""

    numbers: NDArray[np.int32]
    """In order of creation: the halves of the k-th box to be halved are 2k + 1 and 2k + 2."""
    centres: Floats
    real: Floats
    rounded: Floats
    excess: Floats
    """The largest bound of any output: as a share of its tolerance, if there is one."""
    axes: NDArray[np.int16]
    """The axis to halve next."""

    def take(self, chosen: NDArray[Any]) -> "Boxes":
        return Boxes(*(column[chosen] for column in self))

    @staticmethod
    def joined(parts: Sequence["Boxes"]) -> "Boxes":
        return Boxes(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Problem:
    """All that a worker needs. `network` is in float64."""

    bounds: ErrorBounds
    network: Network
    target: Target
    tolerance: Tolerance | None
    gap: float

    def excess_at(self, places: Floats) -> Floats:
        """`Boxes.excess` for each output at points of the cube, in plain floats."""
        with np.errstate(all="ignore"):
            points = self.bounds.cube.inputs(places)
            values = self.target(points)
            errors = np.abs(self.network(points) - values)
            if self.tolerance:
                errors /= self.tolerance.allowed(values)
        return np.asarray(np.nan_to_num(errors))


def bound_batch(problem: Problem, batch: tuple[int, Floats]) -> tuple[Boxes, Floats, Floats]:
    """The boxes that are numbered from batch[0] on, then some bad points and their excess."""
    first, centres = batch
    found, radii, rows = problem.bounds(centres), half_widths(centres), np.arange(len(centres))
    with np.errstate(all="ignore"):
        # Another machine sums in another order. A second slack is far more than that changes.
        real, rounded = found.real + found.slack, found.rounded + found.slack
        drift, blame = np.nan_to_num(rounded - real), found.blame
        if problem.tolerance:
            allowed = surely_allowed(problem.tolerance, found.least)
            # The quotient may round to 1 from above.
            excesses = np.fmin(
                rounded / allowed * np.where(rounded <= allowed, 1, 1 + 1e-9), np.inf
            )
            blame = blame + found.change * np.array(problem.tolerance.rtol)[:, None]
        else:
            # While a runtime's rounding takes little of the gap, it is brought inside too.
            excesses = real + np.minimum(drift, real * problem.gap / 2)
        outputs = excesses.argmax(axis=1)
        excess, blame = excesses[rows, outputs], blame[rows, outputs]
        blame = np.where(np.isfinite(blame + real[rows, outputs, None]), blame, radii / TINY)
        blame = blame * (radii > NARROWEST)
        noise = np.nan_to_num(64 * found.slack + drift / 16, posinf=0)[rows, outputs]
        axes = np.where(blame.sum(axis=1) > noise, blame.argmax(axis=1), BLURRED)
    worst = np.argsort(-excess, kind="stable")[:_PEAKS_PER_BATCH]
    peaks = centres[worst] + radii[worst] * np.nan_to_num(found.peak[worst, outputs[worst]])
    boxes = Boxes(
        (first + rows).astype(np.int32), centres, real, rounded, excess, axes.astype("i2")
    )
    return boxes, peaks, problem.excess_at(peaks).max(axis=1)


def in_level_order(halved: Sequence[tuple[NDArray[Any], NDArray[Any]]]) -> NDArray[np.uint16]:
    """The tree as a certificate lists it, from each round's halved boxes and their axes."""
    count = sum(len(numbers) for numbers, _ in halved)
    codes, lower_halves = np.zeros(1 + 2 * count, np.uint16), np.zeros(1 + 2 * count, np.int32)
    done = 0
    for numbers, axes in halved:
        codes[numbers] = axes + 1
        lower_halves[numbers] = 1 + 2 * np.arange(done, done + len(numbers))
        done += len(numbers)
    levels, level = [], np.zeros(1, np.int32)
    while len(level):
        levels.append(codes[level])
        level = (lower_halves[level[levels[-1] > 0], None] + np.arange(2)).ravel().astype(np.int32)
    return np.concatenate(levels)


def spread_out(places: Floats, heights: Floats, count: int) -> tuple[Floats, Floats]:
    """The highest `count` points, highest first, with at most one in each cell of a grid."""
    order = np.argsort(-heights, kind="stable")
    steps = max(2.0, (64 * count) ** (1 / places.shape[1]))
    cells = np.floor(places[order] * steps / 2)
    # One number for each cell, and almost surely another for any other.
    keys = (cells * np.random.default_rng(0).random(places.shape[1])).sum(axis=1)
    kept = order[np.sort(np.unique(keys, return_index=True)[1])[:count]]
    return places[kept], heights[kept]
