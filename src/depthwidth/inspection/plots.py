"""Pictures of a network on a line or in a plane. Regions are exact; errors are sampled to draw."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from depthwidth.core.arguments import one_of, whole
from depthwidth.core.errors import InputError
from depthwidth.core.printing import shortened
from depthwidth.core.style import BUILT, FLOOR, axes, new_axes, plain
from depthwidth.inspection.estimates import in_float64
from depthwidth.inspection.regions import Slice
from depthwidth.network import FloatArray

if TYPE_CHECKING:
    from depthwidth.inspection.result import Inspection

_COLUMNS = 1_500
_PIXELS = 480
_MARKED_KINKS = 80
_PLANE = (6.0, 5.0)


def plot_function(
    result: Inspection, ax: Axes | None = None, output: int | str | None = None
) -> Axes:
    where, output = _slice(result), _output(result, output)
    label = output_label(result, output) or "network"
    if where.dimension == 2:
        return _image(result, ax, _on_grid(result, output, subtract=False), label, cmap="viridis")
    ax = _labelled(result, ax)
    places, values = _along_line(result, output)
    if result.target:
        formula = result.target(where.points(places[:, None]))[:, output]
        _curve(ax, places, formula, color="#bdbdbd", linewidth=4, label="formula")
    _curve(ax, places, values, color=BUILT, linewidth=1.3, label="network")
    found = result.partition
    if found and found.begins_piece is not None and 1 < found.begins_piece.sum() <= _MARKED_KINKS:
        kinks = 2 * np.flatnonzero(found.begins_piece)[1:]
        heights = found.values[kinks, output]
        ax.plot(found.corners[kinks, 0], heights, "o", color=BUILT, markersize=3.5, label="kinks")
    ax.set_ylabel(label)
    ax.legend()
    return ax


def plot_error(result: Inspection, ax: Axes | None = None, output: int | str | None = None) -> Axes:
    where, output = _slice(result), _output(result, output)
    if result.target is None or (worst := result.worst) is None:
        raise InputError("There is no error to draw. Pass a formula as `against`.")
    label = error_label(result, output)
    mark: dict[str, Any] = {"markersize": 9, "markerfacecolor": "none", "markeredgewidth": 1.8}
    mark |= {"label": "worst point", "clip_on": False, "zorder": 5}
    if where.dimension == 2:
        errors = _on_grid(result, output, subtract=True)
        size = max(float(np.nanmax(np.abs(errors))), worst.error * (output == worst.output)) or 1
        ax = _image(result, ax, errors, label, cmap="RdBu_r", vmin=-size, vmax=size)
        place = worst.coordinates
    else:
        ax = _labelled(result, ax)
        places, values = _along_line(result, output)
        errors = values - result.target(where.points(places[:, None]))[:, output]
        _curve(ax, places, errors, color=BUILT, linewidth=1)
        if result.sup_floor:
            ax.axhline(result.sup_floor, color=FLOOR, linestyle="--", label="floor for this shape")
            ax.axhline(-result.sup_floor, color=FLOOR, linestyle="--")
        point = np.array([worst.point])
        sign = np.sign(in_float64(result.network)(point) - result.target(point))[0, output]
        place = (worst.coordinates[0], sign * worst.error)
        ax.set_ylabel(label)
    if output == worst.output:
        ax.plot(*place, "o", color="black", **mark)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return ax


def plot_regions(result: Inspection, ax: Axes | None = None) -> Axes:
    where, found = _slice(result), result.partition
    if found is None:
        raise InputError(f"There are no regions to draw. {' '.join(result.notes)}")
    ax = _labelled(result, ax)
    if found.begins_piece is not None:
        counts = np.repeat(np.cumsum(found.begins_piece), 2).astype(float)
        _curve(ax, found.corners[:, 0], counts, color=BUILT, linewidth=1.3)
        ax.set_ylabel("pieces so far")
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        return ax
    rng = np.random.default_rng(0)
    colours = colormaps["turbo"](rng.uniform(0.05, 0.95, found.regions))[:, :3]
    strength = rng.uniform(0.25, 0.6, (found.regions, 1))
    ax.add_collection(
        PolyCollection(
            found.polygons(),
            facecolors=1 - strength * (1 - colours),
            edgecolors="#333333",
            linewidths=min(0.8, 12 / found.regions**0.5),
            rasterized=found.regions > 5_000,
        )
    )
    ax.set(xlim=np.array(where.ranges[0], float), ylim=np.array(where.ranges[1], float))
    return ax


def _slice(result: Inspection) -> Slice:
    if result.scope is None or result.scope.slice is None:
        raise InputError("A picture needs a line or a plane. Pass `box`, `fix` or `through`.")
    return result.scope.slice


def output_label(result: Inspection, output: int) -> str:
    """The output's name, or nothing for a single one that has none."""
    return (
        "" if result.output_names == ("f",) else plain(shortened(result.output_names[output], 30))
    )


def error_label(result: Inspection, output: int) -> str:
    return ", ".join(filter(None, ["network − formula", output_label(result, output)]))


def _output(result: Inspection, output: int | str | None) -> int:
    if isinstance(output, str):
        return result.output_names.index(one_of("output", output, *result.output_names))
    if output is None:
        return result.worst.output if result.worst else 0
    return whole("output", output, 0, result.network.outputs - 1)


def _labelled(result: Inspection, ax: Axes | None) -> Axes:
    """The given axes or new ones, labelled with the slice's coordinates."""
    assert result.scope is not None
    across, *up = map(plain, result.scope.axes)
    if up:
        ax = ax or new_axes(_PLANE)
        ax.set_ylabel(up[0])
        ax.grid(False)
    ax = axes(ax)
    ax.set_xlabel(across)
    return ax


def _along_line(result: Inspection, output: int) -> tuple[FloatArray, FloatArray]:
    """Even places, and every region's ends and middle, with the network's values there."""
    where, found = _slice(result), result.partition
    low, high = map(float, where.ranges[0])
    places = np.linspace(low, high, 2 * _COLUMNS)
    if found is None:
        return places, in_float64(result.network)(where.points(places[:, None]))[:, output]
    knots = found.corners[:, 0]
    places = np.unique(np.concatenate([places, knots, (knots[::2] + knots[1::2]) / 2]))
    return places, np.interp(places, knots, found.values[:, output])


def _curve(ax: Axes, places: FloatArray, values: FloatArray, **style: Any) -> None:
    """A curve with more points than pixels is drawn as its band, so that no peak is lost."""
    if len(places) <= 4 * _COLUMNS:
        ax.plot(places, values, **style)
        return
    edges = np.linspace(places[0], places[-1], _COLUMNS, endpoint=False)
    starts = np.unique(np.searchsorted(places, edges))
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    ax.plot(places[starts], low, **style)
    ax.fill_between(places[starts], low, high, color=style["color"], linewidth=style["linewidth"])


def _on_grid(result: Inspection, output: int, subtract: bool) -> FloatArray:
    """One random point in each pixel: a regular grid would beat against a sawtooth."""
    where, network = _slice(result), in_float64(result.network)
    lows, highs = np.array(where.ranges, dtype=float).T
    rng = np.random.default_rng(0)
    rows = []
    for row in range(_PIXELS):
        pixels = np.stack([np.arange(_PIXELS), np.full(_PIXELS, row)], axis=1)
        shares = (pixels + rng.random(pixels.shape)) / _PIXELS
        points = where.points(lows + shares * (highs - lows))
        values = network(points)
        rows.append(values - result.target(points) if subtract and result.target else values)
    return np.array([values[:, output] for values in rows])


def _image(
    result: Inspection, ax: Axes | None, values: FloatArray, label: str, **style: Any
) -> Axes:
    ax = _labelled(result, ax)
    style |= {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    style["extent"] = [float(end) for ends in _slice(result).ranges for end in ends]
    ax.figure.colorbar(ax.imshow(values, **style), ax=ax, label=label)
    return ax
