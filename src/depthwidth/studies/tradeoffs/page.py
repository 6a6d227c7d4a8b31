"""The page of a trade-off, and its display in a notebook."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from depthwidth.core.arguments import option
from depthwidth.core.page import Block, Part, Picture, Verdict, render_fragment, render_page
from depthwidth.studies.tradeoffs import wording

if TYPE_CHECKING:
    from depthwidth.studies.tradeoffs.result import Tradeoff

_WIDTHS = (
    "No ReLU network in the shaded region reaches this error, whatever its weights. Between the "
    "floor and what is built, we know neither a network nor a proof that there is none."
)
_SCALING = (
    "Corollary 1: at a fixed depth, size grows as a power of 1/eps; when depth may grow, as a "
    "power of its logarithm. Dots are networks with proven bounds. Solid lines are only fits."
)
_ERRORS = (
    "All three are the largest error on the box, at the same layer sizes. No weights can reach the "
    "shaded region. A trained network's true error is at least the one shown."
)
_METHOD = (
    "Depth counts the hidden layers and the output layer. Width is the largest hidden layer. A "
    "row's depth is a limit: where its network is shallower, the table says so.",
    "A bound holds at every point of the box, with the rounding of the network's float type "
    "included. The check command proves it again from the saved file alone.",
    "Along any line, a ReLU network of width w and depth d has at most (w + 1)^(d − 1) linear "
    "pieces. The floor is the least width that allows as many pieces as the formula is proven to "
    "need. In several variables, a count of regions on slices of the box can raise it. It holds in "
    "real arithmetic, for all weights.",
)


def fragment(result: "Tradeoff") -> str:
    parts = _results(result, draw(result))
    return render_fragment([_subtitle(result), *(block for part in parts for block in part.blocks)])


def whole_page(result: "Tradeoff", pictures: Mapping[str, Picture]) -> str:
    parts = _results(result, pictures)
    if others := [eps for eps in result.accuracies if eps != result.at()[0].level]:
        tables: list[Block] = []
        for rows in map(result.at, others):
            tables += [wording.size_table(rows), *wording.training_tables(rows)]
        parts.append(Part("The other accuracies", tables))
    parts.append(Part("What is proven", _METHOD))
    return render_page("How deep, how wide?", parts, _subtitle(result))


def _results(result: "Tradeoff", pictures: Mapping[str, Picture]) -> list[Part]:
    rows = result.at()
    built = any(row.network for row in rows)
    answer: list[Block] = [
        Verdict("The answer", " ".join(wording.findings(result)), "good" if built else "bad"),
        *(Verdict("Take care", note, "mixed") for note in result.notes),
        pictures["tradeoff"],
        wording.size_table(rows),
    ]
    if any(row.fitted for row in rows):
        answer.append(wording.fitted_table(rows))
    parts = [Part("Width against depth", answer)]
    if "scaling" in pictures:
        growth = result.growth
        tables = (
            wording.growth_table(growth),
            wording.ratio_table(result),
            wording.fit_table(growth),
        )
        parts.append(Part("Size against accuracy", [pictures["scaling"], *tables]))
    if "errors" in pictures:
        blocks: list[Block] = [pictures["errors"], wording.error_table(rows)]
        parts.append(Part("Floor, built and trained", blocks))
    return parts


def draw(result: "Tradeoff") -> dict[str, Picture]:
    pictures = [Picture.of("tradeoff", _WIDTHS, result.plot())]
    if result.growth:
        pictures.append(Picture.of("scaling", _SCALING, result.plot_scaling()))
    if wording.distinct_shapes(result.at()):
        pictures.append(Picture.of("errors", _ERRORS, result.plot_errors()))
    return {picture.name: picture for picture in pictures}


def _subtitle(result: "Tradeoff") -> str:
    options = [f"{wording.title(result.target, 300)}, in {result.dtype}"]
    options += [option("method", result.method)] * (result.method != "auto")
    options += [option("prefer", result.prefer)] * (result.prefer != "size")
    return ", ".join(options)
