"""The page for one inspection."""

from pathlib import Path

from depthwidth.core.files import write_atomically
from depthwidth.core.page import (
    Block,
    Part,
    Picture,
    Table,
    Verdict,
    render_fragment,
    render_page,
)
from depthwidth.inspection.plots import plot_error, plot_function, plot_regions
from depthwidth.inspection.result import Inspection

__all__ = ["fragment", "plot_error", "plot_function", "plot_regions", "write_report"]

_MEANING = (
    "Counts and errors are those of the stored weights in real arithmetic; running the network in "
    "floating point adds its rounding. A region is a set with interior on which no neuron switches "
    "on or off. The MSE is the mean over uniformly spread inputs, and over the outputs."
)


def write_report(result: Inspection, folder: Path) -> None:
    pictures = _pictures(result)
    for picture in pictures:
        write_atomically(folder / f"{picture.name}.png", picture.png)
    parts = [Part("Findings", [*_findings(result), _MEANING])]
    if pictures:
        parts.append(Part("Pictures", pictures))
    title = "Inside a network"
    if result.target:
        title = f"A network against {_shortened('; '.join(result.target.texts))}"
    page = render_page(title, parts, f"On {result.scope.text}" if result.scope else "")
    write_atomically(folder / "report.html", page)


def fragment(result: Inspection) -> str:
    return render_fragment([*_findings(result), *_pictures(result)])


def _findings(result: Inspection) -> list[Block]:
    notes = [Verdict("Note", note, "mixed") for note in result.notes]
    return [Table("What was found", ["Finding", "Value"], result.facts()), *notes]


def _pictures(result: Inspection) -> list[Picture]:
    if result.scope is None or result.scope.slice is None:
        return []
    beside = " and the formula" if result.target and result.scope.slice.dimension == 1 else ""
    pictures = [Picture.of("function", f"The network{beside}.", plot_function(result))]
    if result.partition:
        caption = (
            f"All {result.regions:,} activation regions. The colours only tell them apart."
            if result.pieces is None
            else f"Where the {result.pieces:,} linear pieces lie: a steep count means short pieces."
        )
        pictures.append(Picture.of("regions", caption, plot_regions(result)))
    if result.error:
        caption = "The error, sampled in float64 for this picture only."
        pictures.append(Picture.of("error", caption, plot_error(result)))
    return pictures


def _shortened(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}..."
