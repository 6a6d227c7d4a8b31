"""The files of one inspection: its page, its pictures, and its pieces or regions as data."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from depthwidth.core.files import write_atomically
from depthwidth.core.page import Block, Part, Picture, Table, Verdict, render_fragment, render_page
from depthwidth.core.printing import shortened
from depthwidth.core.stamps import stamp
from depthwidth.core.tables import write_csv
from depthwidth.inspection.regions import Partition

if TYPE_CHECKING:
    from depthwidth.inspection.result import Inspection

_MOST_OTHER_OUTPUTS = 3
_MEANING = (
    "Counts and errors are those of the stored weights in real arithmetic; running the network in "
    "floating point adds its rounding. A region is a set with interior on which no neuron switches "
    "on or off. The MSE is the mean over uniformly spread inputs, and over the outputs."
)


def write_report(result: "Inspection", folder: Path) -> None:
    _write_data(result, folder)
    pictures = _pictures(result)
    for picture in pictures:
        write_atomically(folder / f"{picture.name}.png", picture.png)
    parts = [Part("Findings", [*_findings(result), _MEANING])]
    if pictures:
        parts.append(Part("Pictures", pictures))
    title = "Inside a network"
    if result.target:
        title = f"A network against {shortened('; '.join(result.target.texts))}"
    page = render_page(title, parts, f"On {result.scope.text}" if result.scope else "")
    write_atomically(folder / "report.html", page)


def fragment(result: "Inspection") -> str:
    return render_fragment([*_findings(result), *_pictures(result)])


def _findings(result: "Inspection") -> list[Block]:
    notes = [Verdict("Note", note, "mixed") for note in result.notes]
    return [Table("What was found", ["Finding", "Value"], result.facts()), *notes]


def _pictures(result: "Inspection") -> list[Picture]:
    if result.scope is None or (result.scope.slice is None and not result.error):
        return []
    if result.scope.slice is None:
        along = "The error along each input through the worst point, sampled in float64."
        where = (
            "The largest sampled error for each pair of inputs, over all the others. "
            "The ring marks the worst point."
        )
        return [
            Picture.of("slices", along, result.plot_slices()),
            Picture.of("hotspots", where, result.plot_hotspots()),
        ]
    beside = " and the formula" if result.target and result.scope.slice.dimension == 1 else ""
    pictures = [Picture.of("function", f"The network{beside}.", result.plot_function())]
    if result.partition:
        caption = (
            f"All {result.regions:,} activation regions. The colours only tell them apart."
            if result.pieces is None
            else f"Where the {result.pieces:,} linear pieces lie: a steep count means short pieces."
        )
        pictures.append(Picture.of("regions", caption, result.plot_regions()))
    if result.error:
        caption = "The error, sampled in float64 for this picture only."
        pictures.append(Picture.of("error", caption, result.plot_error()))
    shown = result.worst.output if result.worst else 0
    others = [output for output in range(result.network.outputs) if output != shown]
    for output in others[:_MOST_OTHER_OUTPUTS]:
        name, drawn = result.output_names[output], result.plot_function(output=output)
        pictures.append(Picture.of(f"function-{output}", f"The output {name}.", drawn))
        if result.error:
            drawn = result.plot_error(output=output)
            pictures.append(Picture.of(f"error-{output}", f"The sampled error of {name}.", drawn))
    return pictures


def _write_data(result: "Inspection", folder: Path) -> None:
    found = result.partition
    if found and result.scope and found.dimension == 1:
        _write_pieces(found, folder / "pieces.csv")
    elif found and result.scope:
        regions = [
            {"corners": corners.tolist(), "slopes": slopes.tolist(), "offsets": offsets.tolist()}
            for corners, slopes, offsets in zip(
                found.polygons(), found.slopes, found.offsets, strict=True
            )
        ]
        data = {**stamp("regions", 1), "format": 1, **result.scope.summary()["slice"]}
        data["regions"] = regions
        write_atomically(folder / "regions.json", json.dumps(data, separators=(",", ":")) + "\n")
    summary = {**stamp("inspection", 1), "format": 1, **result.summary()}
    write_atomically(folder / "summary.json", json.dumps(summary, indent=2) + "\n")


def _write_pieces(found: Partition, path: Path) -> None:
    assert found.begins_piece is not None
    first = np.flatnonzero(found.begins_piece)
    stop = np.append(first[1:], found.regions)
    columns = {
        "start": found.corners[2 * first, 0],
        "end": found.corners[2 * stop - 1, 0],
        "regions": stop - first,
    }
    outputs = found.values.shape[1]
    for output in range(outputs):
        suffix = f"[{output}]" if outputs > 1 else ""
        columns[f"slope{suffix}"] = found.slopes[first, output, 0]
        columns[f"offset{suffix}"] = found.offsets[first, output]
        columns[f"start_value{suffix}"] = found.values[2 * first, output]
        columns[f"end_value{suffix}"] = found.values[2 * stop - 1, output]
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    write_csv(path, list(columns), rows)
