"""The three pictures of a trade-off: widths, growth with accuracy, and errors after training."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from depthwidth.core import style
from depthwidth.core.errors import InputError
from depthwidth.floors import counting
from depthwidth.network import FloatArray
from depthwidth.studies.tradeoffs import wording
from depthwidth.studies.tradeoffs.rows import DepthResult
from depthwidth.studies.tradeoffs.scaling import Growth

if TYPE_CHECKING:
    from depthwidth.studies.tradeoffs.result import Tradeoff

_SIZE = (7.2, 4.5)
_NARROW = style.COLOURS[5]
_DARK_FLOOR = "#a84a00"
_GREY = "#525c68"
_LEGEND: dict[str, Any] = {"framealpha": 0.9, "edgecolor": "none", "fontsize": 9}
_IMPOSSIBLE: dict[str, Any] = {
    "facecolor": to_rgba(style.FLOOR, 0.13),
    "edgecolor": to_rgba(style.FLOOR, 0.18),
    "hatch": "///",
    "linewidth": 0,
}
_MOST_LABELS = 16
_MOST_FIXED_DEPTHS = 3
_DEPTH_COLOURS = (style.BUILT, style.COLOURS[4], style.COLOURS[3])


def plot_widths(result: "Tradeoff", ax: Axes | None = None, eps: float | None = None) -> Axes:
    rows = result.at(eps)
    ax = style.new_axes(_SIZE) if ax is None else ax
    depths = [row.depth for row in rows]
    widths = _numbers([row.width for row in rows])
    ends = _depth_axis(ax, depths)
    if any(row.network for row in rows):
        ax.plot(depths, widths, "o-", color=style.BUILT, label="Built: fewest neurons", zorder=4)
    if any(row.narrower for row in rows):
        narrowest = _numbers([row.narrowest.width if row.narrowest else None for row in rows])
        ax.plot(depths, narrowest, "D--", color=_NARROW, ms=5, label="Built: narrowest found")
    fitted = _numbers([row.fitted.width if row.fitted else None for row in rows])
    if any(row.fitted for row in rows):
        ax.plot(depths, fitted, "^-", color=style.TRAINED, label="Fit: trained and proven")
    _draw_floor(ax, rows, ends)
    if missing := [row.depth for row in rows if row.network is None]:
        top = ax.get_xaxis_transform()
        ax.plot(missing, [0.97] * len(missing), "x", color=_GREY, label="Not built", transform=top)
    largest = max(int(np.nan_to_num(fitted).max()), *(row.width or row.min_width for row in rows))
    _size_axis(ax, float(largest), 6 if missing or any(fitted > 0) else 2.2)
    ax.set_ylabel("Width: neurons in the largest layer")
    if len(rows) <= _MOST_LABELS:
        _label_widths(ax, rows)
    _title(ax, result, f"for an error of at most {wording.goal(rows[0])}")
    ax.legend(loc="upper right", bbox_to_anchor=(1, 0.96 if missing else 1), **_LEGEND)
    return ax


def plot_scaling(result: "Tradeoff", ax: Axes | None = None) -> Axes:
    if not result.growth:
        raise InputError("Growth needs several accuracies. Give a list, as eps=[1e-2, 1e-4, 1e-6].")
    ax = style.new_axes(_SIZE) if ax is None else ax
    *fixed, free = result.growth
    built = [line for line in fixed if any(line.neurons)]
    lines = (built or fixed)[:_MOST_FIXED_DEPTHS]
    handles = [
        _draw_growth(ax, line, colour)
        for line, colour in (*zip(lines, _DEPTH_COLOURS, strict=False), (free, "black"))
    ]
    fits = [[row.fitted.neurons for row in result.at(eps) if row.fitted] for eps in free.eps]
    fewest = [min(sizes, default=None) for sizes in fits]
    if any(fits):
        look: dict[str, Any] = {"color": style.TRAINED, "label": "Trained by fit, and proven"}
        handles += ax.plot(-np.log10(free.eps), _numbers(fewest), "^", zorder=5, **look)
    handles.append(Line2D([], [], color=_GREY, ls=":", marker="_", label="Proven floors"))
    sizes = [size or 0 for line in (*lines, free) for size in (*line.neurons, *line.min_neurons)]
    _size_axis(ax, float(max(*sizes, *(size or 0 for size in fewest))), 2)
    if min(size for line in (*lines, free) for size in line.min_neurons) > 0:
        ax.set_ylim(bottom=1)
    # 1/eps can overflow, so the axis holds its logarithm.
    ax.locator_params(axis="x", integer=True)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda power, _: f"$10^{{{power:g}}}$"))
    ax.set(xlabel=f"1/{result.varied}", ylabel="Neurons")
    _title(ax, result, "size against accuracy")
    ax.legend(handles=handles, loc="upper left", **_LEGEND)
    return ax


def plot_errors(result: "Tradeoff", ax: Axes | None = None, eps: float | None = None) -> Axes:
    rows = wording.distinct_shapes(result.at(eps))
    if not rows:
        raise InputError("Nothing was trained. Pass train=True, with an eps that can be built.")
    ax = style.new_axes(_SIZE) if ax is None else ax
    places = np.arange(len(rows))
    best = _positive([row.trained.error if row.trained else None for row in rows])
    ax.plot(places, best, "^-", color=style.TRAINED, label="Trained: best seed (estimated)")
    seeds = [row.trained.errors[1:] if row.trained else () for row in rows]
    if others := [(place, error) for place, errors in enumerate(seeds) for error in errors]:
        label = "Trained: other seeds (estimated)"
        ax.plot(*zip(*others, strict=True), "^", color=style.TRAINED, mfc="none", label=label)
    bounds = _positive([row.bound for row in rows])
    ax.plot(places, bounds, "o-", color=style.BUILT, label="Built: at most this (proven)", zorder=4)
    floors = _positive([row.error_floor for row in rows])
    label = "Floor: at least this (proven)" if any(floors > 0) else "Floor: 0, off the scale"
    ax.plot(places, floors, "s", color=style.FLOOR, ms=5, label=label)
    ax.set(yscale="log", ylabel="Largest error on the box", xlabel="Depth (neurons)")
    low, high = ax.get_ylim()
    bottom = low / 3 or low
    ax.bar(places, floors - bottom, 0.8, bottom, **_IMPOSSIBLE)
    ax.set(xlim=(-0.5, len(rows) - 0.5), ylim=(bottom, high))
    stride = -(-len(rows) // _MOST_LABELS)
    shapes = [row.network for row in rows if row.network]
    ticks = [f"{shape.depth}\n({shape.neurons:,})" for shape in shapes]
    ax.set_xticks(places[::stride], ticks[::stride])
    _title(ax, result, f"at the layer sizes built for {wording.goal(rows[0])}")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2, **_LEGEND)
    return ax


def _draw_floor(ax: Axes, rows: Sequence[DepthResult], ends: tuple[float, float]) -> None:
    """Draw the floor at every depth: a line between far rows would shade possible shapes."""
    depths = range(max(2, math.ceil(ends[0])), math.floor(ends[1]) + 1)
    floors = []
    for depth in depths:
        deeper = [row.min_width for row in rows if row.depth >= depth]
        floors.append(float(max([counting.least_width(rows[0].min_pieces, depth), *deeper])))
    marked = [depths.index(row.depth) for row in rows]
    label = "Floor: proven least width"
    ax.plot(depths, floors, "s-", color=style.FLOOR, ms=5, markevery=marked, label=label)
    edge = [ends[0], *depths, ends[1]], [floors[0], *floors, floors[-1]]
    ax.fill_between(*edge, label="Impossible for any weights", **_IMPOSSIBLE)


def _draw_growth(ax: Axes, line: Growth, colour: str) -> Line2D:
    """Dots for what is built, their fit, and the floor. Returns the entry for the legend."""
    powers = -np.log10(line.eps)
    ax.plot(powers, _numbers(line.neurons), "o", color=colour, ms=5, zorder=4)
    ax.plot(powers, _numbers(line.min_neurons), ":", marker="_", color=colour, linewidth=1.3)
    label = line.label
    if fit := line.fit:
        fitted = [
            power
            for power, size in zip(powers, line.neurons, strict=True)
            if size and (fit.law == "power" or power > 0)
        ]
        along = np.linspace(fitted[0], fitted[-1], 100)
        ax.plot(along, fit(10.0**-along), color=colour, linewidth=1.3)
        variable = "(1/\\mathrm{eps})" if fit.law == "power" else "\\ln(1/\\mathrm{eps})"
        label += f": fit ${variable.replace('eps', line.varied)}^{{{fit.slope:.2f}}}$"
    return Line2D([], [], color=colour, marker="o", ms=5, linewidth=1.3, label=label)


def _label_widths(ax: Axes, rows: Sequence[DepthResult]) -> None:
    """Write each width beside its dot, where the falling lines leave room."""

    def write(depth: int, size: int, colour: str, above: bool) -> None:
        ax.annotate(
            wording.count(size),
            (depth, float(size)),
            (-3, 9) if above else (2, -11),
            textcoords="offset points",
            ha="left" if above else "right",
            va="center",
            color=colour,
            fontsize=9,
        )

    height = math.log1p(ax.get_ylim()[1])
    for row in rows:
        if row.min_width:
            write(row.depth, row.min_width, _DARK_FLOOR, above=row.network is None)
        if row.width is not None:
            write(row.depth, row.width, style.BUILT, above=True)
        if (
            row.narrower
            and math.log1p(row.narrower.width) > math.log1p(row.min_width) + height / 13
        ):
            write(row.depth, row.narrower.width, _GREY, above=False)


def _depth_axis(ax: Axes, depths: Sequence[int]) -> tuple[float, float]:
    """Logarithmic when the depths thin out. Returns its ends."""
    first, last = depths[0], depths[-1]
    if last - first > 1.5 * len(depths):
        ax.set_xscale("log")
        margin = (last / first) ** 0.07
        ends = first / margin, last * margin
    else:
        margin = max(0.45, 0.065 * (last - first))
        ends = first - margin, last + margin
    shown = depths[:: -(-len(depths) // _MOST_LABELS)]
    ax.set_xticks(shown, list(map(str, shown)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set(xlim=ends, xlabel="Depth, at most: hidden layers plus the output layer")
    return ends


def _size_axis(ax: Axes, largest: float, headroom: float) -> None:
    """Logarithmic from 1 up, with room for a size of 0."""
    ax.set_yscale("symlog", linthresh=1, linscale=0.35)
    ax.set_ylim(0, max(largest * headroom, largest**1.12, 10))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda n, _: f"{n:,.0f}" if n < 1e7 else f"{n:.0e}"))
    ax.yaxis.set_minor_locator(NullLocator())


def _title(ax: Axes, result: "Tradeoff", subject: str) -> None:
    text = textwrap.fill(f"{wording.title(result.target, 100)}, {subject}", 72)
    ax.set_title(style.plain(text), loc="left", fontsize=11)


def _numbers(values: Sequence[float | None]) -> FloatArray:
    return np.array([np.nan if value is None else float(value) for value in values])


def _positive(values: Sequence[float | None]) -> FloatArray:
    return _numbers([value or None for value in values])
