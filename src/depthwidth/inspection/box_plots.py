"""Pictures of the error on a box of three or more inputs. They are sampled, and prove nothing."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from depthwidth.core.errors import InputError
from depthwidth.core.style import BUILT, FLOOR, plain
from depthwidth.inspection.estimates import in_float64
from depthwidth.inspection.plots import error_label
from depthwidth.network import FloatArray

if TYPE_CHECKING:
    from depthwidth.inspection.result import Inspection

_MOST_SLICES, _MOST_PAIRED, _COLUMNS = 12, 8, 4
_STEPS, _CELLS = 401, 16
_BATCH, _BATCHES = 2_000, 100
_RING: dict[str, Any] = {"marker": "o", "markersize": 9, "markerfacecolor": "none", "zorder": 5}
_RING |= {"markeredgewidth": 1.8, "linestyle": "none", "clip_on": False}


class _View:
    """The worst output's error, and the inputs that change it most near the worst point."""

    def __init__(self, result: Inspection, most: int) -> None:
        scope, worst = result.scope, result.worst
        if not (scope and result.target and worst) or scope.slice:
            raise InputError("This picture needs `against`, and three or more inputs that vary.")
        self._network, self._target = in_float64(result.network), result.target
        self.output, self.point = worst.output, np.array(worst.point)
        self.names = [plain(name) for name in scope.hull.names]
        self.lows, self.highs = np.array(scope.hull.inner, float).T
        self.label = error_label(result, worst.output)
        free = np.flatnonzero(self.lows < self.highs)
        changes = [np.ptp(np.nan_to_num(self.along(index, 5)[1])) for index in free.tolist()]
        self.shown = np.sort(free[np.argsort(changes)[-most:]]).tolist()

    def errors(self, points: FloatArray) -> FloatArray:
        return np.asarray((self._network(points) - self._target(points))[:, self.output])

    def along(self, index: int, steps: int) -> tuple[FloatArray, FloatArray]:
        """Values of one input, the worst point's among them, and the errors there."""
        even = np.linspace(self.lows[index], self.highs[index], steps)
        points = np.tile(self.point, (steps + 1, 1))
        points[:, index] = np.sort(np.append(even, self.point[index]))
        return points[:, index], self.errors(points)


def plot_slices(result: Inspection) -> Figure:
    view = _View(result, _MOST_SLICES)
    rows = -(-len(view.shown) // _COLUMNS)
    columns = -(-len(view.shown) // rows)
    figure = Figure(figsize=(0.6 + 2.2 * columns, 0.6 + 1.9 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    peak = view.errors(view.point[None])[0]
    # A proven bound far above the error would flatten the curves.
    bound = result.sup_error if (result.sup_error or np.inf) < 4 * abs(peak) else None
    for ax, index in zip(panels, view.shown, strict=False):
        ax.axhline(0, color="#bdbdbd", linewidth=0.8)
        ax.plot(*view.along(index, _STEPS), color=BUILT, linewidth=1.3)
        ax.plot(view.point[index], peak, color="black", label="worst point", **_RING)
        if bound:
            ax.axhline(bound, color=FLOOR, linestyle="--", linewidth=1, label="proven bound")
            ax.axhline(-bound, color=FLOOR, linestyle="--", linewidth=1)
        ax.set_xlabel(view.names[index])
        ax.spines[["top", "right"]].set_visible(False)
    for ax in panels[len(view.shown) :]:
        ax.remove()
    figure.supylabel(view.label, fontsize="medium")
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper right", ncols=2, frameon=False)
    return figure


def plot_hotspots(result: Inspection) -> Figure:
    view = _View(result, _MOST_PAIRED)
    pairs, size = list(combinations(range(len(view.shown)), 2)), len(view.shown) - 1
    heights = _highest(view, pairs, result.search.points if result.search else view.point[None])
    inches = min(2.0, 8 / size) * size
    figure = Figure(figsize=(inches + 1.6, inches + 0.4), layout="constrained")
    grid = figure.add_gridspec(size, size)
    style: dict[str, Any] = {"origin": "lower", "aspect": "auto", "cmap": "YlOrRd"}
    style |= {"vmin": 0, "vmax": heights.max() or 1}
    for (column, row), cells in zip(pairs, heights, strict=True):
        across, up = view.shown[column], view.shown[row]
        ax = figure.add_subplot(grid[row - 1, column])
        extent = view.lows[across], view.highs[across], view.lows[up], view.highs[up]
        image = ax.imshow(cells.T, extent=extent, **style)
        ax.plot(view.point[across], view.point[up], color="black", **_RING)
        ax.set(xlabel=view.names[across], ylabel=view.names[up])
        ax.locator_params(nbins=3)
        ax.label_outer()
    figure.colorbar(image, ax=figure.axes, label=f"largest |{view.label}|", shrink=0.6)
    return figure


def _highest(view: _View, pairs: list[tuple[int, int]], known: FloatArray) -> FloatArray:
    """For each pair of the shown inputs, a grid of the largest errors at random or known points."""
    rng, heights = np.random.default_rng(0), np.zeros((len(pairs), _CELLS, _CELLS))
    spans = view.highs - view.lows
    for batch in range(_BATCHES):
        # Errors peak on faces and corners, so a third of all coordinates are at an end.
        shares = np.clip(rng.uniform(-0.25, 1.25, (_BATCH, len(spans))), 0, 1)
        points = view.lows + shares * spans if batch else np.vstack([known, view.point])
        errors = np.abs(np.nan_to_num(view.errors(points)))
        places = (points - view.lows)[:, view.shown] / spans[view.shown]
        cells = np.clip(places * _CELLS, 0, _CELLS - 1).astype(int)
        for grid, (across, up) in zip(heights, pairs, strict=True):
            np.maximum.at(grid, (cells[:, across], cells[:, up]), errors)
    return heights
