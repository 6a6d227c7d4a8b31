"""The report of a sweep, as a page and as a notebook's output."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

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
from depthwidth.training.sweeps import plots, wording

if TYPE_CHECKING:
    from depthwidth.training.sweeps.results import SweepResult

_TITLE_LENGTH = 300
_MOST_TARGETS = 12
_TONES: dict[str, Literal["good", "mixed", "plain"]] = {"helped": "good", "hurt": "mixed"}


def page(result: SweepResult) -> str:
    answer: list[Block] = [
        *_findings(result),
        *_size_pictures(result),
        *wording.depth_table(result),
    ]
    parts = [Part("The answer", answer), Part("Shapes", [wording.shape_table(result)])]
    if result.answer.best:
        caption = "Validation error. Blank cells were not tried, and a shared cell shows its best."
        heat_map = Picture.of("heat-map", caption, plots.plot_heat_map(result))
        parts[1] = Part("Shapes", [wording.shape_table(result), heat_map])
        if result.targets:
            own: list[Block] = [*wording.target_tables(result), *_target_pictures(result)]
            parts.append(Part("Each target", own))
        parts.append(Part("Learning curves", _curve_pictures(result, ["val", "train"])))
    parts.append(Part("Runs", [wording.run_table(result), *_rate_table(result)]))
    parts.append(Part("What was run", _method(result)))
    return render_page("Depth against width", parts, shortened(result.title, _TITLE_LENGTH))


def fragment(result: SweepResult) -> str:
    title = f"Sweep of {shortened(result.title, _TITLE_LENGTH)}"
    tables = [wording.shape_table(result), *wording.target_tables(result)]
    return render_fragment([title, *_findings(result), *_size_pictures(result), *tables])


def _findings(result: SweepResult) -> list[Block]:
    *choices, depth = wording.findings(result)
    verdicts = [Verdict(*finding) for finding in choices]
    if result.choice:
        verdicts[0] = Verdict(*choices[0], "good" if result.recommended else "bad")
    return [
        *verdicts,
        Verdict(*depth, _TONES.get(result.answer.depth.verdict, "plain") if choices else "bad"),
        *(Verdict("Take care", warning, "mixed") for warning in result.warnings()),
    ]


def _size_pictures(result: SweepResult) -> list[Picture]:
    caption = "Error against size. Dots are geometric means, and dashes single seeds."
    if result.answer.best is None:
        return []
    return [Picture.of("parameters", caption, plots.plot_sizes(result))]


def _target_pictures(result: SweepResult) -> list[Picture]:
    return [
        Picture.of(f"target-{place}", f"The error of {name}.", plots.plot_sizes(result, None, name))
        for place, name in enumerate(result.targets[:_MOST_TARGETS], start=1)
        if len(result.targets) > 1
    ]


def _curve_pictures(result: SweepResult, panels: Sequence[str]) -> list[Picture]:
    count = sum(bool(shape.good) for shape in result.shapes)
    which = f"the best {plots.MOST_CURVES} shapes" if count > plots.MOST_CURVES else "each shape"
    polish = ", before the polish" if any(run.polish_steps for run in result.runs) else ""
    return [
        Picture.of(
            f"curves-{rows}",
            f"{plots.ROWS[rows]} error of {which}{polish}. A band runs from the best seed to the "
            "worst.",
            plots.plot_curves(result, rows=rows),
        )
        for rows in panels
    ]


def _rate_table(result: SweepResult) -> list[Table]:
    rates = sorted({trial.rate for run in result.runs for trial in run.trials})
    rows = []
    for shape in result.shapes:
        for run in shape.runs:
            tried = {t.rate: t.error if t.status == "ok" else t.status for t in run.trials}
            rows.append([shape.label, str(run.seed), *map(tried.get, rates)])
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
        names = ", ".join(wording.with_unit(result, name) for name in source["inputs"])
        blocks += [f"Input columns: {names}", *result.columns.notes()]
    lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
    versions = ", ".join(f"{name} {version}" for name, version in result.environment.items())
    return [*blocks, Code("\n".join(lines)), versions]
