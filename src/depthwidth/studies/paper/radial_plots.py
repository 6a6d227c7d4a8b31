"""The pictures of Theorems 1 and 3: floors, trained networks and built ones on the same axes."""

from collections.abc import Sequence
from typing import Literal

from matplotlib.axes import Axes

from depthwidth.core import style
from depthwidth.studies.paper.section import Case

_BALL_LINES = (
    ("trained_depth2", "Depth 2, trained (estimated)", style.TRAINED, "o-"),
    ("trained_depth3", "Depth 3, trained (estimated)", style.COLOURS[3], "s-"),
    ("built_depth3", "Depth 3, built (estimated)", style.BUILT, "D-"),
    ("rmse_floor", "Depth 2, floor (proven)", style.FLOOR, "^-"),
)
_BALL_AXES = {"width": "Neurons in the first layer", "dimension": "Dimension"}


def plot_ball(rows: Sequence[Case], against: Literal["width", "dimension"], far_width: int) -> Axes:
    """RMSE on the ball. Each row also has the floor at `far_width`, as `far_rmse_floor`."""
    ax = style.new_axes((6.4, 4.6))
    far = ("far_rmse_floor", f"Depth 2, floor at width {far_width:,} (proven)", style.FLOOR, "--")
    for key, label, colour, line in (*_BALL_LINES, far):
        points = [(row[against], row[key]) for row in rows if row[key]]
        if points:
            ax.plot(*zip(*points, strict=True), line, color=colour, label=label, markersize=5)
    ax.set(xlabel=_BALL_AXES[against], ylabel="RMSE", xscale="log", yscale="log")
    _finish(ax, [row[against] for row in rows])
    return ax


def plot_shells(rows: Sequence[Case], exact_width: int, exact_ratio: str) -> Axes:
    """Trained depth-2 MSE over δ in one dimension, with the exact network below the scale."""
    ax = style.new_axes((6.4, 4.6))
    shells = sorted({row["shell"] for row in rows}, reverse=True)
    for shell, colour, marker in zip(shells, style.COLOURS[2:], "osD^v", strict=False):
        points = [
            (row["width"], row["mse_over_delta"])
            for row in rows
            if row["shell"] == shell and row["mse_over_delta"]
        ]
        if points:
            label = f"Depth 2, trained, ε = {shell:g} (estimated)"
            ax.plot(*zip(*points, strict=True), f"{marker}-", color=colour, label=label)
    ax.axhline(0.5, color=style.FLOOR, linestyle="--", label="δ/2, the theorem's level")
    ax.set(xlabel="Neurons in the first layer", ylabel="MSE / δ", xscale="log", yscale="log")
    low, high = ax.get_ylim()
    ax.set_ylim(low / 1.6, high)
    label = f"Depth 3, built: at most {exact_ratio} (proven)"
    ax.plot([exact_width], [low / 1.5], "v", color=style.BUILT, markersize=9, label=label)
    ax.annotate(
        "off the scale",
        (exact_width, low / 1.5),
        (9, -3),
        textcoords="offset points",
        color=style.BUILT,
        fontsize=8.5,
    )
    _finish(ax, [exact_width, *(row["width"] for row in rows)])
    return ax


def _finish(ax: Axes, ticks: Sequence[int]) -> None:
    style.plain_log_ticks(ax.xaxis)
    style.plain_log_ticks(ax.yaxis)
    ax.set_xticks(sorted(set(ticks)))
    ax.set_xticks([], minor=True)
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, fontsize=8.5)
