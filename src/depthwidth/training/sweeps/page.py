"""The pictures and the page of a sweep."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from depthwidth.core import style
from depthwidth.core.arguments import one_of
from depthwidth.core.page import (
    Block,
    Code,
    Part,
    Picture,
    Table,
    Verdict,
    render_fragment,
    render_page,
)
from depthwidth.core.printing import shortened
from depthwidth.training.sweeps.analysis import readable
from depthwidth.training.sweeps.runs import TINY, Shape

if TYPE_CHECKING:
    from depthwidth.training.sweeps.results import SweepResult

_ROWS = {"train": "Training", "val": "Validation"}
_MOST_CURVES = len(style.COLOURS)
_MOST_LABELS = 12
_TITLE_LENGTH = 300
_TONES: dict[str, Literal["good", "mixed", "plain"]] = {"helped": "good", "hurt": "mixed"}


def plot_curves(result: SweepResult, ax: Axes | None = None, rows: str = "val") -> Axes:
    """Lines are geometric means over the seeds, and bands run from the least to the greatest."""
    one_of("rows", rows, *_ROWS)
    ax = style.axes(ax)
    shapes = _trained(result)
    best = sorted(shapes, key=lambda shape: shape.mean("val"))[:_MOST_CURVES]
    drawn = [shape for shape in shapes if shape in best]
    early = []
    for shape, colour in zip(drawn, style.COLOURS, strict=False):
        steps = shape.good[0].curve.steps
        errors = np.maximum([getattr(run.curve, rows) for run in shape.good], TINY)
        ax.plot(
            steps,
            np.exp(np.log(errors).mean(axis=0)),
            color=colour,
            label=shortened(shape.label, 20),
        )
        ax.fill_between(steps, errors.min(0), errors.max(0), color=colour, alpha=0.18, linewidth=0)
        early.append((errors.min(), errors[:, 1:].max()))
    ax.set(xlabel="Batches", ylabel=f"{_ROWS[rows]} RMSE", yscale="log")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.locator_params(axis="x", nbins=6, integer=True)
    if drawn:
        # The error before any training would flatten everything else.
        ax.set_ylim(min(low for low, _ in early) / 1.08, max(high for _, high in early) * 1.08)
        ax.set_xlim(0, drawn[0].good[0].curve.steps[-1])
        _legend(ax, "Hidden layers")
    style.plain_log_ticks(ax.yaxis)
    return ax


def plot_parameters(result: SweepResult, ax: Axes | None = None) -> Axes:
    ax = style.axes(ax)
    ax.set(xlabel="Parameters", ylabel="Validation RMSE", xscale="log", yscale="log")
    shapes = sorted(_trained(result), key=lambda shape: shape.parameters)
    for number, depth in enumerate(sorted({shape.depth for shape in shapes})):
        colour = style.COLOURS[number % len(style.COLOURS)]
        line = [shape for shape in shapes if shape.depth == depth]
        sizes, means = [s.parameters for s in line], [s.mean("val") for s in line]
        ax.plot(sizes, means, "o-", color=colour, label=str(depth))
        for shape in line:
            errors = shape.errors("val")
            ax.plot([shape.parameters] * len(errors), errors, "_", color=colour, markersize=11)
            if len(shapes) <= _MOST_LABELS:
                place = (shape.parameters, shape.mean("val"))
                ax.annotate(
                    shortened(shape.label, 20),
                    place,
                    (7, 5),
                    textcoords="offset points",
                    fontsize=8,
                )
    if shapes:
        ax.set_xlim(*_padded([shape.parameters for shape in shapes]))
        ax.set_ylim(*_padded([error for shape in shapes for error in shape.errors("val")]))
        _legend(ax, "Depth")
    style.plain_log_ticks(ax.xaxis)
    style.plain_log_ticks(ax.yaxis)
    return ax


def plot_heat_map(result: SweepResult, ax: Axes | None = None) -> Axes:
    """Width is the largest hidden layer. Of shapes that share a cell, the best is shown."""
    depths = sorted({shape.depth for shape in result.shapes})
    widths = sorted({max(shape.hidden) for shape in result.shapes})
    if ax is None:
        ax = style.new_axes((6.4, min(6.4, 1.2 + 0.6 * len(depths))))
    errors = np.full((len(depths), len(widths)), np.nan)
    cells = {}
    for shape in result.shapes:
        cell = cells[shape.hidden] = (depths.index(shape.depth), widths.index(max(shape.hidden)))
        if shape.good:
            errors[cell] = np.fmin(errors[cell], shape.mean("val"))
    known = errors[np.isfinite(errors)]
    low, high = (known.min(), known.max()) if known.size else (1, 1)
    # Differences of a few percent must not look like the whole range of colour.
    shade = LogNorm(low, max(high, 1.5 * low))
    palette = colormaps["viridis_r"].with_extremes(bad="#f4f6f8")
    image = ax.imshow(errors, cmap=palette, norm=shade, aspect="auto", origin="lower")
    if len(widths) <= _MOST_LABELS and len(depths) <= _MOST_LABELS:
        for row, column in set(cells.values()):
            value = errors[row, column]
            failed = np.isnan(value)
            ax.text(
                column,
                row,
                "failed" if failed else readable(value, 3),
                color="black" if failed or shade(value) < 0.5 else "white",
                fontsize=10 if len(widths) <= 6 else 7,
                ha="center",
                va="center",
            )
    for axis, values in ((ax.xaxis, widths), (ax.yaxis, depths)):
        stride = -(-len(values) // _MOST_LABELS)
        axis.set_ticks(range(0, len(values), stride), [str(v) for v in values[::stride]])
    ax.set(xlabel="Width", ylabel="Depth")
    ax.grid(False)
    style.plain_log_ticks(ax.figure.colorbar(image, ax=ax, label="Validation RMSE").ax.yaxis)
    return ax


def shape_table(result: SweepResult) -> Table:
    return Table(
        "Estimated RMSE in the target's units: geometric means over the seeds that trained well. "
        f"A constant has validation RMSE {readable(result.baseline_rmse)}.",
        *result.table(),
    )


def run_table(result: SweepResult) -> Table:
    return Table(
        "Each run at the learning rate that did best on the validation rows. Step is when its "
        "weights were kept.",
        ["Hidden", "Seed", "Status", "Rate", "Step", "Train", "Validation", "Test"],
        [
            [
                *(shape.label, str(run.seed), run.status, run.rate, run.kept_step),
                *(run.train_rmse, run.val_rmse, run.test_rmse),
            ]
            for shape in result.shapes
            for run in shape.runs
        ],
    )


def fragment(result: SweepResult) -> str:
    blocks = [
        f"Sweep of {shortened(result.title, _TITLE_LENGTH)}",
        *_findings(result),
        shape_table(result),
    ]
    return render_fragment([*blocks, *_curve_pictures(result, ["val"])])


def page(result: SweepResult) -> str:
    parts = [Part("The answer", [*_findings(result), shape_table(result)])]
    if _trained(result):
        by_size = "Dots are geometric means, and dashes single seeds."
        by_shape = "Width is the largest hidden layer. Blank cells were not tried."
        pictures = [
            Picture.of("parameters", by_size, plot_parameters(result)),
            Picture.of("heat-map", by_shape, plot_heat_map(result)),
        ]
        parts.append(Part("Error against size", pictures))
        parts.append(Part("Learning curves", _curve_pictures(result, ["val", "train"])))
    parts.append(Part("Runs", [run_table(result), *_rate_table(result)]))
    parts.append(Part("What was run", _method(result)))
    return render_page("Depth against width", parts, shortened(result.title, _TITLE_LENGTH))


def _findings(result: SweepResult) -> list[Block]:
    *choices, last = result.answer.findings()
    return [
        *(Verdict(*finding) for finding in choices),
        Verdict(*last, _TONES.get(result.answer.depth.verdict, "plain") if choices else "bad"),
        *(Verdict("Take care", warning, "mixed") for warning in result.warnings()),
    ]


def _curve_pictures(result: SweepResult, panels: Sequence[str]) -> list[Picture]:
    count = len(_trained(result))
    which = f"the best {_MOST_CURVES} shapes" if count > _MOST_CURVES else "each shape"
    return [
        Picture.of(
            f"curves-{rows}",
            f"{_ROWS[rows]} error of {which}. A band runs from the best seed to the worst.",
            plot_curves(result, rows=rows),
        )
        for rows in panels
        if count
    ]


def _rate_table(result: SweepResult) -> list[Table]:
    rates = [trial.rate for trial in result.runs[0].trials]
    rows = [
        [
            shape.label,
            str(run.seed),
            *(t.val_rmse if t.status == "ok" else t.status for t in run.trials),
        ]
        for shape in result.shapes
        for run in shape.runs
    ]
    header = ["Hidden", "Seed", *(f"{rate:g}" for rate in rates)]
    return [Table("Validation RMSE at each learning rate.", header, rows)] if rates[1:] else []


def _method(result: SweepResult) -> list[Block]:
    settings = dict(result.study)
    source = settings.pop("source")
    if settings["schedule"] != "staircase":
        del settings["decay"], settings["decay_every"]
    blocks: list[Block] = [
        "Shapes, rates and stopping points were chosen on the validation rows alone. Intervals "
        "cover the spread of seeds and the sampling of rows. No figure on this page is proven."
    ]
    if "inputs" in source:
        blocks.append(f"Input columns: {', '.join(source['inputs'])}")
    lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
    versions = ", ".join(f"{name} {version}" for name, version in result.environment.items())
    return [*blocks, Code("\n".join(lines)), versions]


def _trained(result: SweepResult) -> list[Shape]:
    return [shape for shape in result.shapes if shape.good]


def _padded(values: Sequence[float]) -> tuple[float, float]:
    room = max(1.05, (max(values) / min(values)) ** 0.12)
    return min(values) / room, max(values) * room


def _legend(ax: Axes, title: str) -> None:
    ax.legend(title=title, frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)
