"""Theorem 6: programs of sums and products, compiled with Theorem 5's multiplier."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from matplotlib.axes import Axes

from depthwidth.compiler import Builder
from depthwidth.compiler.request import Request
from depthwidth.core import style
from depthwidth.core.page import Picture, Table
from depthwidth.core.printing import rounded_up
from depthwidth.core.rigor import to_fraction
from depthwidth.studies.paper.printed import printed_product
from depthwidth.studies.paper.section import Case, Claim, Section, Settings
from depthwidth.target import Target, make_target
from depthwidth.target.formula.graph import Input, Linear, Product
from depthwidth.target.formula.ranges import Ranges

# Each formula with its variables, all on [0, 1].
PROGRAMS = {
    "x*y": "xy",
    "a*d - b*c": "abcd",
    "a*b*c*d": "abcd",
    "((a*b + c)*d + x)*y": "abcdxy",
    "(a*b + c*d)*(a*c + b*d)*(a*d + b*c)": "abcd",
}
# Theorem 5 already grants one product a width of 4·log(1/ε).
LARGEST_CONSTANT = 4

_FULL: dict[str, Any] = {"programs": (*PROGRAMS,), "eps": (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)}
_QUICK: dict[str, Any] = {"programs": (*PROGRAMS,)[:4], "eps": (1e-2, 1e-4, 1e-6)}

_STATEMENT = (
    "Suppose that t weighted additions and multiplications, whose values all lie in [−M, M], "
    "compute f to within ε. The paper claims a ReLU network within 2ε of f everywhere on the unit "
    "cube, with width and depth at most c·(t·log(1/ε) + t²·log M) for one universal c."
)


def section(settings: Settings) -> Section:
    plan = _QUICK if settings.quick else _FULL
    cases = [row for formula in plan["programs"] for row in compile_program(formula, plan["eps"])]
    rows = [row for row in cases if "bound" in row]
    method = [
        f"We compiled {len(plan['programs'])} polynomials with the repaired multiplier, at "
        f"{len(plan['eps'])} accuracies each, and the checker proved each network's error. The "
        "programs compute f exactly, so the whole 2ε is left for the network. We ask for ε.",
        "We also ran each program with the printed multiplier, in exact rationals, at three points "
        "whose inputs are 1 or 1/2. The count t and the bound M come from the formula's own graph, "
        "and logarithms are to base 2.",
    ]
    picture = Picture.of(
        "theorem6",
        "The larger of width and depth, against the theorem's measure of size. Along each line "
        "the error falls. The theorem says that one slope c suffices for all programs.",
        plot_sizes(rows),
    )
    claims = [accuracy_claim(cases), size_claim(rows)]
    title = "Theorem 6: sums and products"
    data = {"programs": cases}
    return Section(title, _STATEMENT, method, claims, [picture], [_table(rows)], data)


def compile_program(formula: str, accuracies: Sequence[float]) -> list[Case]:
    """A row for each accuracy. It has no shape and no bound if no network could be proven."""
    target = make_target(formula, dict.fromkeys(PROGRAMS[formula], (0, 1)))
    builder, (operations, reach) = Builder(target), program_size(target)
    one, half, rest = Fraction(1), Fraction(1, 2), target.inputs - 1
    points = [[one, *[one] * rest], [half, *[one] * rest], [half, *[half] * rest]]
    rows: list[Case] = []
    for eps in accuracies:
        measure = operations * math.log2(1 / eps) + operations**2 * math.log2(reach)
        share = Fraction(eps) / operations
        printed = float(max(printed_error(target, point, reach, share) for point in points))
        row = {"formula": formula, "operations": operations, "reach": float(reach), "eps": eps}
        row |= {"measure": measure, "printed_error": printed}
        if network := builder.attempt(Request(eps, method="bits")):
            row |= {"width": network.width, "depth": network.depth, "bound": network.bound}
        rows.append(row)
    return rows


def program_size(target: Target) -> tuple[int, Fraction]:
    """The count of operations, t, and their largest value, M. Each sum must have two terms."""
    assert target.box is not None
    nodes, ranges = target.formula.nodes, Ranges(target.formula, target.box)
    reach = max(ranges[position].magnitude for position in range(len(nodes)))
    return len(nodes) - target.inputs, to_fraction(reach)


def printed_error(
    target: Target, point: Sequence[Fraction], reach: Fraction, eps: Fraction
) -> Fraction:
    """The error at the point if the printed multiplier, set for `eps`, is used."""
    exact: list[Fraction] = []
    printed: list[Fraction] = []
    for node, values in product(target.formula.nodes, (exact, printed)):
        if isinstance(node, Input):
            values.append(point[node.index])
        elif isinstance(node, Linear):
            values.append(sum((weight * values[at] for at, weight in node.terms), node.constant))
        else:
            assert isinstance(node, Product)
            x, y = values[node.left], values[node.right]
            values.append(x * y if values is exact else printed_product(x, y, reach, eps))
    (output,) = target.formula.outputs
    return abs(printed[output] - exact[output])


def accuracy_claim(rows: Sequence[Case]) -> Claim:
    proven = sum(row.get("bound", math.inf) <= row["eps"] for row in rows)
    failures = sum(row["printed_error"] > 2 * row["eps"] for row in rows)
    return Claim.corrected(
        "Theorem 6: the network is accurate everywhere",
        failures > 0,
        proven == len(rows),
        f"With the printed multiplier, {failures} of {len(rows)} cases miss 2ε somewhere. With "
        f"the repaired one, {proven} of {len(rows)} are proven to be within ε on the whole cube.",
    )


def size_claim(rows: Sequence[Case]) -> Claim:
    constants = [_constant(row) for row in rows]
    return Claim.asymptotic(
        "Theorem 6: its size is logarithmic in the accuracy",
        max(constants) <= LARGEST_CONSTANT,
        f"The paper does not give c, so no finite run settles this. These networks need a c from "
        f"{min(constants):.2f} to {rounded_up(max(constants))}. We ask for at most "
        f"{LARGEST_CONSTANT}, which is what Theorem 5's width grants one product.",
    )


def _constant(row: Case) -> float:
    return float(max(row["width"], row["depth"]) / row["measure"])


def plot_sizes(rows: Sequence[Case]) -> Axes:
    ax = style.new_axes()
    for formula in dict.fromkeys(row["formula"] for row in rows):
        own = [row for row in rows if row["formula"] == formula]
        sizes = [max(row["width"], row["depth"]) for row in own]
        label = f"{formula}, t = {own[0]['operations']}"
        ax.plot([row["measure"] for row in own], sizes, "o-", ms=4, label=label)
    ax.set(xlim=(0, None), ylim=(0, None), xlabel="t·log(1/ε) + t²·log M", ylabel="Width or depth")
    ax.axline((0, 0), slope=1, color="black", ls="--", linewidth=1, label="c = 1")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2, fontsize=8.5)
    return ax


def _table(rows: Sequence[Case]) -> Table:
    header = ["Formula", "t", "M", "ε", "Printed error", "Proven error", "Width", "Depth", "c"]
    return Table(
        "The printed multiplier's worst error at three points, and the repaired networks.",
        header,
        [
            [
                *(row[key] for key in ("formula", "operations", "reach", "eps", "printed_error")),
                *(rounded_up(row["bound"]), row["width"], row["depth"], f"{_constant(row):.2f}"),
            ]
            for row in rows
        ],
    )
