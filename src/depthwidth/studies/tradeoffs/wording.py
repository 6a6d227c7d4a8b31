"""The tables and sentences of a trade-off, which the terminal and the page share."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from depthwidth.core.page import Table
from depthwidth.core.printing import abridged, counted, rounded_down, rounded_up
from depthwidth.network import Network
from depthwidth.studies.tradeoffs.rows import DepthResult
from depthwidth.studies.tradeoffs.scaling import Growth, Trend
from depthwidth.target import Target

if TYPE_CHECKING:
    from depthwidth.studies.tradeoffs.result import Tradeoff

_LINE = 96
_NOTHING = "-"


def title(target: Target, length: int) -> str:
    """The formulas and the box, on one printable line."""
    sides = ", ".join(f"{side['name']} = {side['box']}" for side in target.to_json()["inputs"])
    text = " ".join(f"{'; '.join(target.texts)} on {sides}".split())
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= length else f"{text[: length - 3]}..."


def accuracy(eps: float) -> str:
    """`eps` as the shortest text that names the same float."""
    return f"{eps:g}" if float(f"{eps:g}") == eps else repr(eps)


def goal(row: DepthResult) -> str:
    single = row.tolerance.single
    return row.tolerance.in_words(exactly=True) if single is None else accuracy(single)


def count(size: int | None) -> str:
    """A size as text. One too long to read is always a floor, so it is rounded down."""
    if size is None:
        return _NOTHING
    digits = str(size)
    return f"{size:,}" if len(digits) <= 12 else f"{digits[0]}.{digits[1:3]}e+{len(digits) - 1}"


def size_table(rows: Sequence[DepthResult]) -> Table:
    narrows = any(row.narrower for row in rows)
    caption = (
        f"The fewest neurons that we can build within each depth, for an error of at most "
        f"{goal(rows[0])}. Floor is the width that no network can go under. Floors and "
        "bounds are proven."
    )
    columns: dict[str, Callable[[DepthResult], str]] = {
        "Depth": lambda row: str(row.depth),
        "Floor": lambda row: count(row.min_width),
        "Width": lambda row: count(row.width),
        "Neurons": lambda row: count(row.neurons),
        "Bound": lambda row: _claim(row, row.network),
        "Narrowest (neurons)": _narrowest,
        "Ratio": _ratio,
        "Hidden layers": _shape,
    }
    if narrows:
        caption += " Narrowest is the least width that we found, with the neurons that it takes."
    else:
        del columns["Narrowest (neurons)"]
    caption += " Ratio is the least width that we built, over the floor."
    return Table(caption, list(columns), [[cell(row) for cell in columns.values()] for row in rows])


def fitted_table(rows: Sequence[DepthResult]) -> Table:
    def cells(row: DepthResult) -> list[str]:
        fit, known = row.fitted, [str(row.depth), count(row.neurons)]
        if fit is None:
            return [*known, _NOTHING, _NOTHING, "not reached"]
        return [*known, count(fit.neurons), _claim(row, fit), _layers(fit, row.depth)]

    return Table(
        f"Neurons for an error of at most {goal(rows[0])}, built and trained by fit. The "
        "bound, which is proven, and the layers are those of fit.",
        ["Depth", "Built", "Fit", "Bound", "Hidden layers"],
        list(map(cells, rows)),
    )


def training_tables(rows: Sequence[DepthResult]) -> list[Table]:
    """The tables of whatever was trained at one accuracy."""
    tables = [fitted_table(rows)] if any(row.fitted for row in rows) else []
    return [*tables, error_table(rows)] if distinct_shapes(rows) else tables


def error_table(rows: Sequence[DepthResult]) -> Table:
    def cells(row: DepthResult) -> list[str]:
        figures = ["not trained", _NOTHING, _NOTHING]
        if row.trained and row.trained.errors:
            errors = row.trained.errors
            worst = rounded_down(errors[-1]) if len(errors) == row.trained.seeds else "diverged"
            figures = [rounded_down(errors[0]), worst, f"{row.trained.rmse:.3g}"]
        elif row.trained:
            figures[0] = "diverged"
        floor = rounded_down(row.error_floor or 0.0)
        return [str(row.depth), floor, _bound(row.bound), *figures, _shape(row)]

    return Table(
        f"The largest error on the box, at the layer sizes built for {goal(rows[0])}. The "
        "floor and the built bound are proven. Trained errors are estimated: the worst point that "
        "a search found. Training minimises squares, so the best seed's test RMSE is shown too.",
        ["Depth", "Floor", "Built", "Trained", "Worst seed", "RMSE", "Hidden layers"],
        [cells(row) for row in distinct_shapes(rows)],
    )


def distinct_shapes(rows: Sequence[DepthResult]) -> list[DepthResult]:
    """The first row of each shape that training was asked about."""
    first: dict[tuple[int, ...], DepthResult] = {}
    for row in rows:
        if row.network and row.error_floor is not None:
            first.setdefault(row.network.hidden, row)
    return list(first.values())


def growth_table(lines: Sequence[Growth]) -> Table:
    return Table(
        f"The fewest neurons that we can build, by depth and {lines[0].varied}. In brackets is the "
        "proven floor on the number of neurons.",
        ["Depth", *map(accuracy, lines[0].eps)],
        [
            [
                str(line.depth or "any"),
                *(
                    f"{count(built)} ({count(floor)})"
                    for built, floor in zip(line.neurons, line.min_neurons, strict=True)
                ),
            ]
            for line in lines
        ],
    )


def ratio_table(result: "Tradeoff") -> Table:
    lines = zip(result.depths, *map(result.at, result.accuracies), strict=True)
    return Table(
        f"The least width that we built, over its proven floor, by depth and {result.varied}.",
        ["Depth", *map(accuracy, result.accuracies)],
        [[str(depth), *map(_ratio, rows)] for depth, *rows in lines],
    )


def fit_table(lines: Sequence[Growth]) -> Table:
    def cells(fit: Trend | None) -> list[str]:
        if fit is None:
            return [_NOTHING] * 2
        return [
            str(fit).replace("eps", lines[0].varied),
            f"{fit.misfit:.0%}" if fit.points > 2 else "2 points",
        ]

    return Table(
        "How those numbers grow. These are least-squares fits over these accuracies, and prove "
        "nothing. Misfit is the largest gap between a fit and its points.",
        ["Depth", "Built, fitted", "Misfit", "Floor, fitted", "Misfit"],
        [[str(line.depth or "any"), *cells(line.fit), *cells(line.floor_fit)] for line in lines],
    )


def findings(result: "Tradeoff") -> list[str]:
    """The summary of the tightest accuracy, sentence by sentence."""
    rows = result.at()
    first, eps = rows[0], goal(rows[0])
    networks = [row.network for row in rows if row.network]
    if not all(network.neurons for network in networks):
        return [f"An affine map is within {eps}, so no hidden layer is needed."]
    sentences = []
    if first.min_width:
        built = f", and we build width {count(first.width)}" if first.network else ""
        sentences.append(
            f"For an error of {eps}, depth {first.depth} needs width at least "
            f"{count(first.min_width)}{built}."
        )
    if not networks:
        return [*sentences, "We could build no network at these depths."]
    best = min(networks, key=lambda network: network.neurons)
    fewest = result.any_depth.neurons[result.accuracies.index(first.level)] or best.neurons
    beaten = [row for row in rows if row.min_neurons > best.neurons]
    sentences.append(
        f"At depth {best.depth} we build {counted(best.neurons, 'neuron')}"
        + (f", which is impossible at depth {beaten[-1].depth} or less." if beaten else ".")
    )
    if fewest < best.neurons:
        sentences.append(f"With more depth we can build {count(fewest)}.")
    elif best.depth > 2:
        sentences.append(
            f"The saving stops at depth {best.depth}: we build nothing smaller past it."
        )
    else:
        sentences.append("Depth 2 is enough: we build nothing smaller with more.")
    if fits := [row.fitted for row in rows if row.fitted]:
        least = min(fits, key=lambda network: network.neurons)
        sentences.append(f"At depth {least.depth}, fit proves {counted(least.neurons, 'neuron')}.")
    return sentences


def as_text(result: "Tradeoff") -> str:
    if result.growth:
        tables = [growth_table(result.growth), ratio_table(result), fit_table(result.growth)]
    else:
        tables = [size_table(result.rows)]
    tables += [table for eps in result.accuracies for table in training_tables(result.at(eps))]
    paragraphs = [f"{title(result.target, 300)}, in {result.dtype}"]
    for table in tables:
        paragraphs += [_aligned(table), _filled(table.caption)]
    paragraphs += map(_filled, [" ".join(findings(result)), *result.notes])
    if result.folder is not None:
        paragraphs.append(f"Report: {result.folder / 'report.html'}")
    return "\n\n".join(paragraphs)


def _filled(text: str) -> str:
    return textwrap.fill(text, _LINE, break_on_hyphens=False)


def _aligned(table: Table) -> str:
    lines = [list(map(str, cells)) for cells in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    if table.header[-1] == "Hidden layers":
        widths[-1] = 0
    return "\n".join("  ".join(map(str.rjust, cells, widths)) for cells in lines)


def _bound(bound: float | None) -> str:
    if bound is None:
        return _NOTHING
    # A stored bound usually has three digits already, and rounding its float would add one unit.
    return f"{bound:.3g}" if float(f"{bound:.3g}") == bound else rounded_up(bound)


def _claim(row: DepthResult, network: Network | None) -> str:
    """The largest error if all outputs share one `eps`, and else each output's own claim."""
    if network is None or network.certificate is None:
        return _NOTHING
    if row.tolerance.single is not None or "outputs" not in network.certificate:
        return _bound(network.bound)
    claims = []
    for output in network.certificate["outputs"]:
        rest, share = output["bound"], output["relative_bound"]
        terms = [_bound(rest)] * bool(rest) + [f"{_bound(share)}·|f|"] * bool(share)
        claims.append(" + ".join(terms) or "0")
    return claims[0] if len(claims) == 1 else f"({abridged(claims, 4)})"


def _ratio(row: DepthResult) -> str:
    return _NOTHING if row.ratio is None else f"{row.ratio:,.2f}"


def _narrowest(row: DepthResult) -> str:
    network = row.narrowest
    return _NOTHING if network is None else f"{network.width:,} ({network.neurons:,})"


def _shape(row: DepthResult) -> str:
    return "not built" if row.network is None else _layers(row.network, row.depth)


def _layers(network: Network, depth: int) -> str:
    shallower = f" (depth {network.depth})" if network.depth < depth else ""
    return (abridged(network.hidden, separator=",") or "none") + shallower
