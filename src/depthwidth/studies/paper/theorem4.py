"""Theorem 4: floors from curvature beside achieved errors, and the comb that breaks its form."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from depthwidth.compiler import Builder
from depthwidth.compiler.request import Request
from depthwidth.core import style
from depthwidth.core.page import Picture, Table
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.core.rigor import float_down, float_up, rational
from depthwidth.floors import Floors
from depthwidth.floors.result import answer
from depthwidth.inspection import ProvenError, inspect
from depthwidth.studies.paper.comb import LEAST_MEASURE, Comb
from depthwidth.studies.paper.section import Case, Claim, Section, Settings
from depthwidth.target import make_target

BOXES: dict[str, Mapping[str, Any]] = {
    "x^2": {"x": (0, 1)},
    "exp(x)": {"x": (0, 1)},
    "sin(3*x)": {"x": (0, 1)},
    "x*y": {"x": (0, 1), "y": (0, 1)},
}
# The paper leaves c open. This is the sharp constant of one linear piece.
INVERSE_CONSTANT = 720
# (2m)^(4l) for the zero network, at width 1 and depth 2.
_ZERO_SHAPE = 2**8

_FULL: dict[str, Any] = {"formulas": (*BOXES,), "eps": (1e-2, 1e-3, 1e-4), "combs": 6}
_QUICK: dict[str, Any] = {"formulas": ("x^2", "exp(x)", "x*y"), "eps": (1e-2, 1e-3), "combs": 4}
_DEPTHS = (2, 3)
_DRAWN = Comb(4, Fraction(1, 12))

_STATEMENT = (
    "Let f have curvature at least λ along one direction, on a connected part of the unit cube "
    "with measure σ. The paper claims that every ReLU network of width m and depth l then has a "
    "mean squared error of at least c·λ²σ⁵/(2m)^(4l), for one universal c."
)


def section(settings: Settings) -> Section:
    plan = _QUICK if settings.quick else _FULL
    rows = [row for formula in plan["formulas"] for row in measure(formula, plan["eps"])]
    counts = [4**power for power in range(1, plan["combs"] + 1)]
    combs = [run_comb(Comb(teeth, Fraction(1, 100 * teeth**4))) for teeth in counts]
    method = [
        "The counterexample is f = h(y)·x²/2 + (1 − h(y))·2a²·sin(x/a), where h is 1 on a strip of "
        "width η and 0 a little beyond it. Its curvature along x is at least 1 on a connected comb "
        "that covers a third of the square. We computed the error of the zero network in ball "
        "arithmetic, for ever finer combs.",
        "Our version asks for convex regions, which each line meets only once. It counts "
        "∏(mᵢ + 1) pieces where the paper counts (2m)^l. To test it we built networks of depth 2 "
        "and 3, listed their linear regions exactly, and enclosed their MSE. Where the paper's "
        f"form needs a number, we take c = 1/{INVERSE_CONSTANT}.",
    ]
    pictures = [
        Picture.of(
            "theorem4-comb",
            f"Where the curvature is at least 1, with {_DRAWN.teeth} teeth and a wide strip. The "
            "strip joins the teeth, but a line along x crosses each tooth for only a short way.",
            plot_comb(_DRAWN),
        ),
        Picture.of(
            "theorem4-counterexample",
            "The paper's floor is the same for every comb, while the error falls without limit. "
            "Ours stays under the error, and is not drawn where it is 0.",
            plot_combs(combs),
        ),
        Picture.of(
            "theorem4-floors",
            "Each built network, with two floors for its shape. A true floor never lies above the "
            "diagonal, and a sharp one lies on it.",
            plot_floors(rows),
        ),
    ]
    claims = [
        line_claim([row for row in rows if row["inputs"] == 1]),
        comb_claim(combs, [row for row in rows if row["inputs"] > 1]),
    ]
    data, tables = {"networks": rows, "combs": combs}, [_comb_table(combs), _floor_table(rows)]
    title = "Theorem 4: floors from curvature"
    return Section(title, _STATEMENT, method, claims, pictures, tables, data)


def measure(formula: str, accuracies: Sequence[float]) -> list[Case]:
    target = make_target(formula, BOXES[formula])
    builder, floors = Builder(target), Floors(target, "mse")
    rows: list[Case] = []
    for depth in _DEPTHS:
        for eps in accuracies:
            network = builder.build(Request(eps, max_depth=depth))
            if any(row["hidden"] == list(network.hidden) for row in rows):
                continue
            error = inspect(network, against=formula, floors=False).error
            assert isinstance(error, ProvenError)
            floor = answer(floors, network.hidden, None, None)
            shape = {"formula": formula, "inputs": target.inputs, "hidden": list(network.hidden)}
            figures = {"floor": floor.floor, "paper_floor": floor.paper.floor}
            rows.append({**shape, **figures, "mse": error.mse_upper, "mse_lower": error.mse_lower})
    return rows


def run_comb(comb: Comb) -> Case:
    mse, claimed = comb.mean_square(), LEAST_MEASURE**5 / _ZERO_SHAPE
    return {
        "teeth": comb.teeth,
        "spine": float(comb.spine),
        "formula": comb.formula,
        "mse": mse,
        "floor": Floors(comb.target(), "mse").for_hidden((1,)),
        "paper_floor": float_down(claimed / INVERSE_CONSTANT),
        "largest_constant": float_up(rational(mse) / claimed),
    }


def line_claim(rows: Sequence[Case]) -> Claim:
    name = "Theorem 4: the floor in one variable"
    return Claim.tested(name, _floors_hold(rows), _floor_evidence(rows))


def comb_claim(combs: Sequence[Case], rows: Sequence[Case]) -> Claim:
    finest = combs[-1]
    holds = _floors_hold(rows) and all(comb["floor"] <= comb["mse"] for comb in combs)
    return Claim.corrected(
        "Theorem 4: the floor in several variables",
        finest["mse"] < finest["paper_floor"],
        holds,
        f"With {finest['teeth']:,} teeth, the zero network has a proven MSE of at most "
        f"{rounded_up(finest['mse'])}, against a claimed floor of "
        f"{rounded_down(finest['paper_floor'])}. So c could be at most "
        f"{rounded_up(finest['largest_constant'])}, and finer combs push it to 0. On the whole "
        f"square, which is convex, {_floor_evidence(rows)}",
    )


def _floors_hold(rows: Sequence[Case]) -> bool:
    return all(0 < row[key] <= row["mse_lower"] for row in rows for key in ("floor", "paper_floor"))


def _floor_evidence(rows: Sequence[Case]) -> str:
    above = sum(_floors_hold([row]) for row in rows)
    ours, papers = (max(row[key] / row["mse"] for row in rows) for key in ("floor", "paper_floor"))
    return (
        f"{above} of {len(rows)} built networks err by more than both floors. At best, our floor "
        f"is {rounded_down(ours, 2)} times the achieved MSE, and the paper's form "
        f"{rounded_down(papers, 2)} times."
    )


def plot_comb(comb: Comb) -> Axes:
    """Where the curvature is at least 1, measured by second differences of the formula."""
    ax = style.new_axes((6.4, 3.2))
    x, y = np.meshgrid(np.linspace(0, 1, 601), np.linspace(0, 1, 301))
    values = comb.target()(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    curvature = np.diff(values, 2, axis=1) * 600**2
    ax.contourf(x[:, 1:-1], y[:, 1:-1], curvature, [0.999, np.inf], colors=[style.COLOURS[5]])
    ax.grid(False)
    ax.legend(handles=[Patch(color=style.COLOURS[5], label="Curvature along x ≥ 1")])
    ax.set(xlabel="x", ylabel="y")
    return ax


def plot_combs(combs: Sequence[Case]) -> Axes:
    ax = style.new_axes((6.4, 3.4))
    teeth, errors, floors = ([c[key] for c in combs] for key in ("teeth", "mse", "paper_floor"))
    ax.loglog(teeth, errors, "o-", color=style.BUILT, label="The zero network (proven)")
    label = f"The paper's floor, if c = 1/{INVERSE_CONSTANT}"
    ax.loglog(teeth, floors, "--", color="black", linewidth=1, label=label)
    if ours := [(comb["teeth"], comb["floor"]) for comb in combs if comb["floor"]]:
        ax.loglog(*zip(*ours, strict=True), "s-", color=style.FLOOR, ms=5, label="Our floor")
    style.plain_log_ticks(ax.xaxis)
    ax.set(xlabel="Teeth of the comb", ylabel="MSE")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=3, fontsize=8)
    return ax


def plot_floors(rows: Sequence[Case]) -> Axes:
    ax = style.new_axes()
    for several, marker, count in ((False, "o", "one variable"), (True, "^", "two variables")):
        chosen = [row for row in rows if (row["inputs"] > 1) == several]
        errors = [row["mse"] for row in chosen]
        for key, name, face in (("floor", "Ours", None), ("paper_floor", "The paper's", "none")):
            floors, colour = [row[key] for row in chosen], "black" if face else style.FLOOR
            ax.loglog(errors, floors, marker, color=colour, mfc=face, label=f"{name}, {count}")
    ends = min(row["mse"] for row in rows), max(row["mse"] for row in rows)
    ax.loglog(ends, ends, "--", color=style.BUILT, linewidth=1, label="Floor = error")
    ax.set(xlabel="MSE of the built network (proven)", ylabel="Floor for its shape (proven)")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=3, fontsize=8.5)
    return ax


def _comb_table(combs: Sequence[Case]) -> Table:
    return Table(
        "The combs. All have λ = 1 and σ ≥ 1/3, and the figures are proven.",
        ["Teeth", "η", "MSE of the zero network", "Largest possible c", "Our floor"],
        [
            [
                *(comb["teeth"], comb["spine"], rounded_up(comb["mse"])),
                *(rounded_up(comb["largest_constant"]), rounded_down(comb["floor"])),
            ]
            for comb in combs
        ],
    )


def _floor_table(rows: Sequence[Case]) -> Table:
    return Table(
        "Mean squared errors on the unit interval or square. All are proven.",
        ["Formula", "Hidden layers", "Achieved, at most", "Our floor", "The paper's form"],
        [
            [
                *(row["formula"], ", ".join(map(str, row["hidden"])), rounded_up(row["mse"])),
                *(rounded_down(row["floor"]), rounded_down(row["paper_floor"])),
            ]
            for row in rows
        ],
    )
