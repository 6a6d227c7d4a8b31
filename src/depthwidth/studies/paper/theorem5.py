"""Theorem 5: the printed multiplier and where it fails, beside the repaired one and its size."""

import random
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from depthwidth.compiler import build
from depthwidth.core import style
from depthwidth.core.page import Picture, Table
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.floors import Floors
from depthwidth.network import FloatArray, Network
from depthwidth.studies.paper.printed import (
    ExactNetwork,
    printed_bits,
    printed_network,
    size_budget,
)
from depthwidth.studies.paper.section import Case, Claim, Section, Settings
from depthwidth.target import make_target

REACH = Fraction(4)
EPS = Fraction(1, 128)
SUSPECTS = (
    (Fraction(1, 2), Fraction(1), "A soft bit is 1/2 at a dyadic point, so its gate stays shut."),
    (Fraction(1), Fraction(1), "The same, at a corner."),
    (Fraction(2, 3), Fraction(-1), "The gate drops a negative y."),
    (Fraction(0), Fraction(4), "The gate leaks when y exceeds 2."),
)
# At M = ε the budget is the same for every M, while the relative error asked for is 1/M.
HUGE = 10**20

_FULL: dict[str, Any] = {
    "grid": (48, 32),
    "samples": 2000,
    "reaches": ("0.5", "1", "4", "100", "10000"),
    "accuracies": ("16", "1", "0.1", "1e-2", "1e-3", "1e-5", "1e-7", "1e-9"),
}
_QUICK: dict[str, Any] = {
    "grid": (24, 16),
    "samples": 100,
    "reaches": ("1", "4", "100"),
    "accuracies": ("16", "0.1", "1e-3", "1e-6"),
}
# Past this, float64 rounding takes a share of the error, which the theorem does not allow for.
_LEAST_RELATIVE_ERROR = Fraction(1, 10**11)

_STATEMENT = (
    "For any M and ε, the paper claims a ReLU network that multiplies two numbers of size at most "
    "M to within ε at every point, with width 4⌈log(M/ε)⌉ + 13 and depth ⌈2·log(M/ε)⌉ + 9. Its "
    "proof reads the bits of x with triangle waves, and lets each bit gate a copy of y."
)


def section(settings: Settings) -> Section:
    plan = _QUICK if settings.quick else _FULL
    bits = printed_bits(REACH, EPS)
    printed, network = printed_network(bits, REACH), multiplier(REACH, EPS)
    repaired = ExactNetwork.of(network)
    points = [_run_at(x, y, cause, printed, repaired) for x, y, cause in SUSPECTS]
    grids = {
        name: error_grid(exact, *plan["grid"])
        for name, exact in (("printed", printed), ("repaired", repaired))
    }
    sampled = _sampled_error(printed, plan["samples"])
    sizes = [
        _size(reach, eps)
        for reach, eps in product(*(map(Fraction, plan[key]) for key in ("reaches", "accuracies")))
        if _LEAST_RELATIVE_ERROR <= eps / reach**2 < 1
    ]
    huge = budget_floor(HUGE, HUGE)
    method = [
        f"We built the printed network for M = {REACH} and ε = {EPS}: {bits} bits, with ramps of "
        f"δ = 2^−{bits}, logarithms to base 2, and x in [0, 1], to which the proof reduces. "
        "Both networks were run in exact rationals, so no fault below is rounding.",
        f"Random tests miss the first fault. At {plan['samples']:,} random points of [0, 1]², the "
        f"printed network's largest error was {sampled:.2g}.",
        "The repair, which is build's method “bits”, multiplies in Gray code. Each digit folds x "
        "and flips the sign of y with it. That gate errs only where the folded x is near 0, and "
        "its error is multiplied by the folded x.",
    ]
    pictures = [
        Picture.of(
            f"theorem5-{name}",
            f"The exact error of the {name} network on a grid, where every third x is dyadic. It "
            f"misses ε at {np.sum(errors > float(EPS)):,} of {errors.size:,} points. Crosses "
            "mark the chosen points, whose outputs are in the table below.",
            plot_errors(errors),
        )
        for name, errors in grids.items()
    ]
    caption = "The repaired networks' depth and width, against what the theorem allows them."
    pictures.append(Picture.of("theorem5-size", caption, plot_sizes(sizes)))
    worst = {name: float(errors.max()) for name, errors in grids.items()}
    data = {
        "reach": float(REACH),
        "eps": float(EPS),
        "bits": bits,
        "points": points,
        "grid_errors": worst,
        "sampled_error": sampled,
        "repaired": settings.keep(network, "theorem5/repaired.onnx"),
        "sizes": sizes,
        "past_budget": huge,
    }
    claims = [accuracy_claim(points, worst, network.bound, float(EPS)), size_claim(sizes, huge)]
    tables = [_point_table(points), _size_table(sizes)]
    return Section("Theorem 5: multiplication", _STATEMENT, method, claims, pictures, tables, data)


def multiplier(reach: Fraction, eps: Fraction) -> Network:
    return build("x*y", dict.fromkeys("xy", (-reach, reach)), float(eps), method="bits")


def budget_floor(reach: int, eps: int) -> Case:
    """The proven least error of any network within the theorem's width and depth."""
    width, depth = size_budget(Fraction(reach), Fraction(eps))
    floors = Floors(make_target("x*y", dict.fromkeys("xy", (-reach, reach))))
    floor = floors.for_hidden((width,) * (depth - 1))
    return {"reach": reach, "eps": eps, "width": width, "depth": depth, "floor": floor}


def _run_at(
    x: Fraction, y: Fraction, cause: str, printed: ExactNetwork, repaired: ExactNetwork
) -> Case:
    row: dict[str, Any] = {"x": str(x), "y": str(y), "product": str(x * y), "cause": cause}
    for name, network in (("printed", printed), ("repaired", repaired)):
        output = network(x, y)
        row |= {name: str(output), f"{name}_error": float(abs(output - x * y))}
    return row


def error_grid(network: ExactNetwork, across: int, up: int) -> FloatArray:
    xs = [Fraction(step, across) for step in range(across + 1)]
    ys = [REACH * (Fraction(2 * step, up) - 1) for step in range(up + 1)]
    return np.array([[float(abs(network(x, y) - x * y)) for x in xs] for y in ys])


def _sampled_error(network: ExactNetwork, count: int) -> float:
    draw = random.Random(0).random
    points = ((Fraction(draw()), Fraction(draw())) for _ in range(count))
    return float(max(abs(network(x, y) - x * y) for x, y in points))


def _size(reach: Fraction, eps: Fraction) -> Case:
    network = multiplier(reach, eps)
    width, depth = size_budget(reach, eps)
    return {
        "reach": float(reach),
        "eps": float(eps),
        "bound": network.bound,
        "width": network.width,
        "depth": network.depth,
        "width_budget": width,
        "depth_budget": depth,
    }


def accuracy_claim(points: Sequence[Case], grid: Case, bound: float | None, eps: float) -> Claim:
    assert bound is not None
    failures = sum(row["printed_error"] > eps for row in points)
    worst = {name: max(grid[name], *(row[f"{name}_error"] for row in points)) for name in grid}
    return Claim.corrected(
        "Theorem 5: the network multiplies to within ε",
        worst["printed"] > eps,
        worst["repaired"] <= bound <= eps,
        f"With ε = {eps:g}, the printed network fails at {failures} of {len(points)} chosen "
        f"points, and errs by up to {worst['printed']:.3g} on a grid. The repaired one has a "
        f"proven error of at most {rounded_up(bound)} on the whole box, rounding included.",
    )


def size_claim(sizes: Sequence[Case], huge: Case) -> Claim:
    within = sum(
        row["bound"] <= row["eps"]
        and row["width"] <= row["width_budget"]
        and row["depth"] <= row["depth_budget"]
        for row in sizes
    )
    return Claim.corrected(
        "Theorem 5: that width and depth are enough",
        huge["floor"] > huge["eps"],
        within == len(sizes),
        f"The repaired network fits the budget in {within} of {len(sizes)} cases with "
        f"ε ≤ {max(row['eps'] for row in sizes):g} and {float(_LEAST_RELATIVE_ERROR):g} ≤ ε/M² "
        f"< 1. The theorem allows any ε, and at M = {huge['reach']:.0e} and ε = "
        f"{huge['eps']:.0e} it grants width {huge['width']} and depth {huge['depth']}. Every such "
        f"network has a proven error of at least {rounded_down(huge['floor'])}.",
    )


def plot_errors(errors: FloatArray) -> Axes:
    ax = style.new_axes((6.4, 3.2))
    eps, reach = float(EPS), float(REACH)
    ys, xs = np.linspace(-reach, reach, len(errors)), np.linspace(0, 1, errors.shape[1])
    colours = colormaps["Oranges"].with_extremes(under="#cfe6f5")
    mesh = ax.pcolormesh(xs, ys, errors.clip(eps / 2), norm=LogNorm(eps, reach), cmap=colours)
    bar = ax.figure.colorbar(mesh, ax=ax, extend="min", label="Error (blue: within ε)")
    style.plain_log_ticks(bar.ax.yaxis)
    suspects = np.array([point[:2] for point in SUSPECTS], float)
    ax.plot(*suspects.T, "x", color="black", clip_on=False)
    ax.set(xlabel="x", ylabel="y")
    return ax


def plot_sizes(sizes: Sequence[Case]) -> Axes:
    ax = style.new_axes()
    for key, marker, colour in (("depth", "o", style.BUILT), ("width", "s", style.COLOURS[4])):
        allowed, used = ([row[name] for row in sizes] for name in (f"{key}_budget", key))
        ax.plot(allowed, used, marker, color=colour, ms=5, label=key.capitalize())
    ax.set(xlim=(0, None), ylim=(0, None), xlabel="Allowed by the theorem", ylabel="Used")
    ax.axline((0, 0), slope=1, color="black", ls="--", linewidth=1, label="Exactly the budget")
    ax.legend(loc="center right")
    return ax


def _point_table(points: Sequence[Case]) -> Table:
    return Table(
        "Outputs in exact rationals. The repaired network's are shown to four digits.",
        ["x", "y", "x·y", "Printed", "Repaired", "Cause"],
        [
            [*(row[key] for key in ("x", "y", "product", "printed")), repaired, row["cause"]]
            for row in points
            for repaired in [float(Fraction(row["repaired"]))]
        ],
    )


def _size_table(sizes: Sequence[Case]) -> Table:
    return Table(
        "The repaired network, with the theorem's budget in brackets.",
        ["M", "ε", "Proven error", "Width", "Depth"],
        [
            [
                *(row["reach"], row["eps"], rounded_up(row["bound"])),
                *(f"{row[key]} ({row[f'{key}_budget']})" for key in ("width", "depth")),
            ]
            for row in sizes
        ],
    )
