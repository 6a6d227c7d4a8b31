"""Figure 2: x² from five bits, drawn from the exact linear pieces of real networks."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from depthwidth.compiler import build
from depthwidth.core import style
from depthwidth.core.page import Picture, Table
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.inspection import Inspection, ProvenError, inspect
from depthwidth.network import Layer, Network
from depthwidth.studies.paper.printed import printed_network
from depthwidth.studies.paper.section import Case, Claim, Section, Settings

BITS = 5
FORMULA = "x^2"
BOX = {"x": (0, 1)}

_STATEMENT = (
    f"The paper pictures its multiplier approximating x² from {BITS} bits of x. It notes that the "
    "number of linear pieces grows exponentially with the bits, and so with the network's size."
)


def section(settings: Settings) -> Section:
    rows: list[dict[str, Any]] = []
    shown = {}
    for bits in range(2, 8 if settings.quick else 11):
        found = {
            "printed": inspect(printed_square(bits), BOX, FORMULA, floors=False),
            "repaired": inspect(repaired_square(bits), BOX, FORMULA, floors=False),
        }
        rows.append({"bits": bits, **{name: _figures(one) for name, one in found.items()}})
        if bits == BITS:
            shown = found
    figure = next(row for row in rows if row["bits"] == BITS)
    for name, one in shown.items():
        figure[name] |= settings.keep(one.network, f"figure2/{name}.onnx")
    method = [
        "We fed x to both inputs of the printed multiplier and of the repaired one, and listed "
        "each network's linear pieces in exact arithmetic. The pictures join their ends: nothing "
        "is sampled. We had the paper's text without its figures, so we follow the caption. "
        "The printed network's ramps have δ = 1/256.",
    ]
    captions = {
        "printed": "The printed network is a staircase, x times the first bits of x. It also "
        "falls at dyadic points, in dips that a steeper ramp narrows but never closes.",
        "repaired": "The repaired network follows x² without dips. It works on x − 1/2, so each "
        "bit also buys more accuracy.",
    }
    pictures = [
        Picture.of(f"figure2-{name}", captions[name], plot_square(one, name))
        for name, one in shown.items()
    ]
    claims = [growth_claim(rows), accuracy_claim(figure)]
    title = f"Figure 2: x² from {BITS} bits"
    data = {**figure, "growth": rows}
    return Section(title, _STATEMENT, method, claims, pictures, [_table(rows)], data)


def printed_square(bits: int) -> Network:
    """The paper's multiplier with x at both inputs. Float64 holds its weights exactly."""
    first, *rest = printed_network(bits, Fraction(1), Fraction(1, 256)).in_floats().layers
    return Network((Layer(first.weights.sum(axis=1, keepdims=True), first.bias), *rest))


def repaired_square(bits: int) -> Network:
    """Our multiplier for x². It needs `bits` bits for this eps: they err by about 2^−bits/4."""
    return build(FORMULA, BOX, 1.5 * 2.0**-bits / 4, method="bits")


def _figures(found: Inspection) -> dict[str, object]:
    assert isinstance(found.error, ProvenError)
    return {
        "neurons": found.network.neurons,
        "depth": found.network.depth,
        "pieces": found.pieces,
        "sup_error": found.error.sup_upper,
        "sup_error_lower": found.error.sup_lower,
    }


def growth_claim(rows: Sequence[Case]) -> Claim:
    """Holds if k bits give 2^k pieces or more, and each bit costs only one more layer."""
    holds = all(
        all(row[name]["pieces"] >= 2 ** row["bits"] for row in rows)
        and all(more[name]["depth"] <= fewer[name]["depth"] + 1 for fewer, more in pairwise(rows))
        for name in ("printed", "repaired")
    )
    counts = ", ".join(f"{row['repaired']['pieces']:,}" for row in rows)
    return Claim.tested(
        "Figure 2: the pieces grow exponentially",
        holds,
        f"From {rows[0]['bits']} to {rows[-1]['bits']} bits, the repaired network has exactly "
        f"{counts} pieces. We ask of both networks that k bits give at least 2^k pieces, at one "
        "layer a bit.",
    )


def accuracy_claim(row: Case) -> Claim:
    promised = 2.0 ** (1 - row["bits"])
    printed, repaired = row["printed"]["sup_error_lower"], row["repaired"]["sup_error"]
    return Claim.corrected(
        f"Figure 2: {row['bits']} bits approximate x²",
        printed > promised,
        repaired <= promised,
        f"The proof of Theorem 5 promises an error of {promised:g}. The largest error is proven to "
        f"be at least {rounded_down(printed)} for the printed network, and at most "
        f"{rounded_up(repaired)} for the repaired one.",
    )


def plot_square(found: Inspection, name: str) -> Axes:
    assert found.partition is not None
    ax = style.new_axes()
    x, values = found.partition.corners[:, 0], found.partition.values[:, 0]
    label = f"The {name} network: {found.network.neurons} neurons, {found.pieces} pieces"
    ax.plot(x, values, color=style.BUILT, linewidth=1, label=label)
    along = np.linspace(0, 1, 200)
    ax.plot(along, along**2, color=style.COLOURS[4], linewidth=1, label="x²", zorder=1)
    ax.set(xlabel="x", ylabel="Output")
    ax.legend(loc="upper left")
    return ax


def _table(rows: Sequence[Case]) -> Table:
    columns = ["pieces", "neurons", "error"]
    return Table(
        "Pieces are exact, and each error is a proven bound on the largest.",
        ["Bits", *(f"{name} {column}" for name in ("Printed", "Repaired") for column in columns)],
        [
            [row["bits"]]
            + [
                cell
                for one in (row["printed"], row["repaired"])
                for cell in (one["pieces"], one["neurons"], rounded_up(one["sup_error"]))
            ]
            for row in rows
        ],
    )
