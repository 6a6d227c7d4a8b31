"""The pictures of a sweep. Every label stands in a legend beside the axes, clear of the lines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from depthwidth.core import style
from depthwidth.core.arguments import one_of
from depthwidth.core.printing import shortened
from depthwidth.training.dataset import PerTarget
from depthwidth.training.sweeps.intervals import readable
from depthwidth.training.sweeps.runs import TINY, Run, Shape
from depthwidth.training.sweeps.shapes import EQUAL_SIZE
from depthwidth.training.sweeps.wording import BASELINES, with_unit

if TYPE_CHECKING:
    from depthwidth.training.sweeps.results import SweepResult

ROWS = {"train": "Training", "val": "Validation"}
MOST_CURVES = len(style.COLOURS)
_MOST_LABELS = 12
_R2_TICKS = (0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.998, *(1 - 10.0**-k for k in range(3, 9)))
# A level this far from every network would flatten the lines, so only the legend gives it.
_FAR = 4


def plot_sizes(result: SweepResult, ax: Axes | None = None, target: str | None = None) -> Axes:
    """Dots are geometric means over the seeds, and dashes are single seeds."""
    if target is not None:
        one_of("target", target, *result.targets)
    elif len(result.targets) == 1:
        target = result.targets[0]
    size_by = result.goal.size_by if result.goal else "parameters"

    def error(run: Run) -> float:
        return max(TINY, run.per_target[target]["val_rmse"] if target else run.error("val"))

    def place(shape: Shape) -> tuple[int, float]:
        return getattr(shape, size_by), math.exp(np.log([*map(error, shape.good)]).mean())

    ax = style.new_axes((7.6, 4.2)) if ax is None else ax
    ax.set(xlabel=size_by.capitalize(), xscale="log", yscale="log")
    ax.set_ylabel(_error_label(result, "val", target, result.standardised))
    shapes = sorted((shape for shape in result.shapes if shape.good), key=place)
    if not shapes:
        return ax
    for number, depth in enumerate(sorted({shape.depth for shape in shapes})):
        colour = style.COLOURS[number % len(style.COLOURS)]
        line = [shape for shape in shapes if shape.depth == depth]
        ax.plot(*np.transpose([*map(place, line)]), "o-", color=colour, label=f"Depth {depth}")
        seeds = [(getattr(shape, size_by), error(run)) for shape in line for run in shape.good]
        ax.plot(*np.transpose(seeds), "_", color=colour, markersize=11)
    marked = result.choice.shape if result.choice else result.answer.best
    assert marked
    role = "Recommended" if result.recommended else "Closest" if result.choice else "Best"
    ring = {"marker": "o", "markersize": 15, "fillstyle": "none", "markeredgewidth": 1.6}
    (mark,) = ax.plot(*place(marked), " ", color="black", label=f"{role}: {_short(marked)}")
    mark.set(**ring)
    errors = [error(run) for shape in shapes for run in shape.good]
    ax.set_ylim(*_padded(errors))
    errors += _draw_levels(ax, result, target, min(errors) / _FAR, max(errors) * _FAR)
    ax.set_xlim(*_padded([getattr(shape, size_by) for shape in shapes]))
    ax.set_ylim(*_padded(errors))
    style.plain_log_ticks(ax.xaxis)
    style.plain_log_ticks(ax.yaxis)
    _legend(ax, None, 1.17 if target and _draw_r2(ax, marked.good[0], target) else 1)
    return ax


def plot_curves(result: SweepResult, ax: Axes | None = None, rows: str = "val") -> Axes:
    """Lines are geometric means over the seeds, and bands run from the least to the greatest."""
    one_of("rows", rows, *ROWS)
    ax = style.axes(ax)
    shapes = [shape for shape in result.shapes if shape.good]
    best = sorted(shapes, key=lambda shape: shape.mean("val"))[:MOST_CURVES]
    drawn = [shape for shape in shapes if shape in best]
    early = []
    for shape, colour in zip(drawn, style.COLOURS, strict=False):
        curves = [run.curve for run in shape.good]
        steps = curves[0].steps
        errors = np.maximum([c.standardised.get(rows, getattr(c, rows)) for c in curves], TINY)
        ax.plot(steps, np.exp(np.log(errors).mean(axis=0)), color=colour, label=_short(shape))
        ax.fill_between(steps, errors.min(0), errors.max(0), color=colour, alpha=0.18, linewidth=0)
        early.append((errors.min(), errors[:, 1:].max()))
    standardised = any(run.curve.standardised for run in result.runs)
    ax.set(xlabel="Batches", ylabel=_error_label(result, rows, None, standardised), yscale="log")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.locator_params(axis="x", nbins=6, integer=True)
    if drawn:
        # The error before any training would flatten everything else.
        ax.set_ylim(min(low for low, _ in early) / 1.08, max(high for _, high in early) * 1.08)
        ax.set_xlim(0, drawn[0].good[0].curve.steps[-1])
        _legend(ax, "Hidden layers")
    style.plain_log_ticks(ax.yaxis)
    return ax


def plot_heat_map(result: SweepResult, ax: Axes | None = None) -> Axes:
    """Columns are budgets if every shape has one, or else the width of the largest layer."""
    budgets = [
        next((b for b in result.budgets if abs(shape.parameters - b) <= EQUAL_SIZE * b), 0)
        for shape in result.shapes
    ]
    sizes = budgets if all(budgets) else [max(shape.hidden) for shape in result.shapes]
    depths, columns = sorted({shape.depth for shape in result.shapes}), sorted(set(sizes))
    if ax is None:
        ax = style.new_axes((6.4, min(6.4, 1.2 + 0.6 * len(depths))))
    errors = np.full((len(depths), len(columns)), np.nan)
    cells = set()
    for shape, size in zip(result.shapes, sizes, strict=True):
        cells.add(cell := (depths.index(shape.depth), columns.index(size)))
        if shape.good:
            errors[cell] = np.fmin(errors[cell], shape.mean("val"))
    known = errors[np.isfinite(errors)]
    low, high = (known.min(), known.max()) if known.size else (1, 1)
    # Differences of a few percent must not look like the whole range of colour.
    shade = LogNorm(low, max(high, 1.5 * low))
    palette = colormaps["viridis_r"].with_extremes(bad="#f4f6f8")
    image = ax.imshow(errors, cmap=palette, norm=shade, aspect="auto", origin="lower")
    for row, column in cells if max(errors.shape) <= _MOST_LABELS else ():
        value = errors[row, column]
        failed = np.isnan(value)
        ax.text(
            column,
            row,
            "failed" if failed else readable(value, 3),
            color="black" if failed or shade(value) < 0.5 else "white",
            fontsize=10 if len(columns) <= 6 else 7,
            ha="center",
            va="center",
        )
    for axis, values in ((ax.xaxis, columns), (ax.yaxis, depths)):
        stride = -(-len(values) // _MOST_LABELS)
        axis.set_ticks(range(0, len(values), stride), [f"{v:,}" for v in values[::stride]])
    ax.set(xlabel="Budget of parameters" if all(budgets) else "Width", ylabel="Depth")
    ax.grid(False)
    label = "Standardised RMSE" if result.standardised else "Validation RMSE"
    style.plain_log_ticks(ax.figure.colorbar(image, ax=ax, label=label).ax.yaxis)
    return ax


def _draw_levels(
    ax: Axes, result: SweepResult, target: str | None, low: float, high: float
) -> list[float]:
    """Level lines for the simpler models, the noise and the goal. Returns those in view."""
    levels: list[tuple[str, float, str, str]] = []
    for (key, label), dashes in zip(BASELINES.items(), (":", "-."), strict=True):
        if figures := result.baselines.get(key):
            value = figures[target]["val_rmse"] if target else _standardised(figures)
            levels.append((label, value, "#6b6b6b", dashes))
    if target and target in result.noise:
        levels.append(("Noise, roughly", result.noise[target], "#c4c4c4", "-"))
    if target and result.goal and target in result.goal.rmse:
        levels.append(("Goal", result.goal.rmse[target], "black", "--"))
    for label, value, colour, dashes in levels:
        text = f"{label}: {readable(value, 3)}"
        ax.axhline(max(value, TINY), color=colour, linestyle=dashes, lw=1.2, label=text, zorder=1)
    return [value for _, value, _, _ in levels if low <= value <= high]


def _standardised(figures: PerTarget) -> float:
    """A simpler model's validation error over all targets, on the networks' scale."""
    shares = [
        own["val_rmse"] ** 2 * (1 - own["train_r2"]) / own["train_rmse"] ** 2
        if own["train_r2"] is not None and own["train_rmse"]
        else 0
        for own in figures.values()
    ]
    return math.sqrt(np.mean(shares))


def _draw_r2(ax: Axes, run: Run, target: str) -> bool:
    """A second scale on the right, if any round R² is in view."""
    own = run.per_target[target]
    if own["val_r2"] is None or own["val_r2"] == 1:
        return False
    spread = own["val_rmse"] / math.sqrt(1 - own["val_r2"])
    low, high = ax.get_ylim()
    ticks: dict[float, str] = {}
    for explained in _R2_TICKS:
        level = spread * math.sqrt(1 - explained)
        if low <= level <= min(high, min(ticks, default=math.inf) * (low / high) ** 0.07):
            ticks[level] = f"{explained:.8g}"
    if ticks:
        scale = ax.secondary_yaxis("right", ylabel="R²")
        scale.set_ticks(list(ticks), list(ticks.values()), fontsize=8)
        scale.minorticks_off()
    return bool(ticks)


def _error_label(result: SweepResult, rows: str, target: str | None, standardised: bool) -> str:
    if target is None and standardised:
        return f"{ROWS[rows]} RMSE, standardised"
    if target and len(result.targets) > 1:
        return style.plain(f"{ROWS[rows]} RMSE of {shortened(with_unit(result, target), 30)}")
    unit = result.columns.units.get(result.targets[0]) if len(result.targets) == 1 else None
    return style.plain(f"{ROWS[rows]} RMSE ({unit})" if unit else f"{ROWS[rows]} RMSE")


def _padded(values: Sequence[float]) -> tuple[float, float]:
    room = max(1.05, (max(values) / min(values)) ** 0.08)
    return min(values) / room, max(values) * room


def _legend(ax: Axes, title: str | None, left: float = 1) -> None:
    ax.legend(title=title, frameon=False, loc="upper left", bbox_to_anchor=(left, 1), fontsize=9)


def _short(shape: Shape) -> str:
    return shortened(shape.label, 20)
