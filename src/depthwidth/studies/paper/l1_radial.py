"""Theorem 3: relu(‖x‖₁ − 1) on thin shells, trained at depth 2 and exact at depth 3."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from depthwidth.compiler import build
from depthwidth.core.page import Picture, Table
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.core.rigor import float_up, rational
from depthwidth.floors.l1 import RATE, ShellFloor, l1_shell_floor
from depthwidth.studies.paper.radial_plots import plot_shells
from depthwidth.studies.paper.section import Case, Claim, Section, Settings
from depthwidth.target import make_target

FORMULA = "relu(norm1(x) - 1)"

_FULL: dict[str, Any] = {"dimensions": (3, 6), "shells": ("0.4", "0.2", "0.1")}
_FULL_SWEEP: dict[str, Any] = {"widths": (16, 32, 64, 128, 512), "steps": 20_000, "seeds": 2}
_QUICK: dict[str, Any] = {"dimensions": (3,), "shells": ("0.4", "0.1")}
_QUICK_SWEEP: dict[str, Any] = {"widths": (16, 64), "steps": 10_000, "seeds": 1}
_ROUNDING = 1e-9

_STATEMENT = (
    "Let δ be the least mean squared error of a line against f on the shell of L1 norms from r to "
    "(1+ε)r. The paper proves that, under some distribution, a depth-2 ReLU network needs width "
    f"{RATE} to come within δ/2 of f(‖x‖₁), while depth 3 is exact for a piecewise-linear f."
)


def section(settings: Settings) -> Section:
    plan = _QUICK if settings.quick else _FULL
    shells = [Fraction(shell) for shell in plan["shells"]]
    rows, exact, pictures = [], [], []
    for dimension in plan["dimensions"]:
        trained = [row for shell in shells for row in _train(settings, dimension, shell)]
        network = _build(settings, dimension, min(row["delta"] for row in trained))
        ratio = rounded_up(network["mse_over_delta"], 1)
        caption = (
            f"Test MSE over δ in {dimension} dimensions. The depth-3 network lies far below the "
            "scale. Depth 2 can always reach about 1, by computing the norm and fitting a line."
        )
        drawing = plot_shells(trained, network["hidden"][0], ratio)
        pictures.append(Picture.of(f"l1-radial-d{dimension}", caption, drawing))
        rows += trained
        exact.append(network)
    method = [
        f"The target is {FORMULA}, with r = 1 − ε/2. The theorem's own distribution is in a "
        "supplement that we did not have, so we chose one: a direction uniform on the L1 sphere, "
        "and a norm uniform on the shell.",
        f"Depth-2 networks got {rows[0]['steps']:,} batches of Adam. Errors are geometric means "
        f"over {rows[0]['seeds']} seed(s), on test points. Training shows what is enough, and "
        "never what is needed: a ratio above 1 is a failure of training.",
    ]
    claims = [_rate_claim(rows), _width_claim(), _delta_claim(), _exact_claim(exact)]
    title = "Theorem 3: functions of the L1 norm"
    data = {"shells": rows, "exact": exact}
    return Section(title, _STATEMENT, method, claims, pictures, [_table(rows)], data)


def _floor(shell: Fraction, dimension: int = 2) -> ShellFloor:
    target = make_target(FORMULA, box={f"x[{dimension}]": (-2, 2)})
    return l1_shell_floor(target, radius=1 - shell / 2, shell=shell)


def _train(settings: Settings, dimension: int, shell: Fraction) -> list[dict[str, Any]]:
    floor = _floor(shell, dimension)
    radius, delta = 1 - shell / 2, floor.delta
    result = settings.sweep(
        f"l1-radial/d{dimension}-shell{float(shell):g}",
        FORMULA,
        dist={f"x[{dimension}]": f"radial(p=1, min={radius}, max={radius * (1 + shell)})"},
        depths=[2],
        rates=[0.01],
        **(_QUICK_SWEEP if settings.quick else _FULL_SWEEP),
    )
    return [
        {
            "dimension": dimension,
            "shell": float(shell),
            "delta": delta,
            "min_width": floor.min_width,
            "width": shape.hidden[0],
            "mse_over_delta": shape.mean("test") ** 2 / delta if shape.good else None,
            "steps": result.study["steps"],
            "seeds": len(shape.runs),
        }
        for shape in result.shapes
    ]


def _build(settings: Settings, dimension: int, delta: float) -> dict[str, Any]:
    """The exact depth-3 network. Its box holds every shell, so its bound² bounds each MSE."""
    network = build(FORMULA, {f"x[{dimension}]": (-2, 2)}, _ROUNDING, max_depth=3)
    assert network.bound is not None
    kept = settings.keep(network, f"l1-radial/exact-d{dimension}.onnx")
    ratio = float_up(rational(network.bound) ** 2 / rational(delta))
    return {"dimension": dimension, **kept, "mse_over_delta": ratio}


def _rate_claim(rows: Sequence[Case]) -> Claim:
    findings, grows = [], True
    for dimension in sorted({row["dimension"] for row in rows}):
        own = [row for row in rows if row["dimension"] == dimension]
        parts, needed = [], []
        for shell in sorted({row["shell"] for row in own}, reverse=True):
            errors = {row["width"]: row["mse_over_delta"] for row in own if row["shell"] == shell}
            enough = [width for width, ratio in errors.items() if ratio and ratio <= 0.5]
            parts.append(f"{min(enough, default='none')} at ε = {shell:g}")
            needed.append(min(enough, default=math.inf))
        grows &= needed[-1] >= needed[0]
        findings.append(f"In {dimension} dimensions: {', '.join(parts)}.")
    return Claim.asymptotic(
        "Theorem 3: the width that depth 2 needs",
        grows,
        "Its constants are unknown, so no run can confirm or refute it. We ask only that the "
        "thinnest shell take no less width than the thickest. These are the least "
        f"trained widths, up to {max(row['width'] for row in rows)}, that reached δ/2. "
        + " ".join(findings),
    )


def _width_claim() -> Claim:
    """Holds if the proven width stays above 0.2/ε while ε falls a thousandfold."""
    powers = (3, 4, 5, 6)
    widths = [_floor(Fraction(1, 10**power), 100).min_width or 0 for power in powers]
    return Claim.tested(
        "Theorem 3: that width, with our constants",
        all(5 * width > 10**power for width, power in zip(widths, powers, strict=True)),
        f"In 100 dimensions, with the norm uniform on the shell, δ/2 provably needs a width of "
        f"{widths[0]:,} at ε = 0.001, and {widths[-1]:,} at ε = 0.000001.",
    )


def _delta_claim() -> Claim:
    """Holds if δ/ε² moves by less than a factor of 2 while ε² falls a millionfold."""
    shells = [Fraction(1, 10**power) for power in (1, 2, 3, 4)]
    deltas = [_floor(shell).delta for shell in shells]
    ratios = [delta / float(shell) ** 2 for delta, shell in zip(deltas, shells, strict=True)]
    return Claim.tested(
        "Theorem 3: δ is of order ε² for the hinge",
        0 < max(ratios) < 2 * min(ratios),
        f"The proven δ is {rounded_down(deltas[0], 6)} at ε = 0.1. From there to ε = 0.0001, δ/ε² "
        f"stays between {rounded_down(min(ratios))} and {rounded_up(max(ratios))}.",
    )


def _exact_claim(networks: Sequence[Case]) -> Claim:
    holds = all(
        len(network["hidden"]) == 2
        and max(network["hidden"]) <= 2 * network["dimension"]
        and network["bound"] <= _ROUNDING
        for network in networks
    )
    last = networks[-1]
    return Claim.tested(
        "Theorem 3: depth 3 is exact at width 2d",
        holds,
        f"In {last['dimension']} dimensions, hidden layers of "
        f"{' and '.join(map(str, last['hidden']))} neurons have a proven error of at most "
        f"{rounded_up(last['bound'])}, rounding included.",
    )


def _table(rows: Sequence[Case]) -> Table:
    widths = sorted({row["width"] for row in rows})
    lines: dict[tuple[int, float, str], list[float | None]] = {}
    for row in sorted(rows, key=lambda row: (row["dimension"], -row["shell"], row["width"])):
        key = row["dimension"], row["shell"], rounded_down(row["delta"], 4)
        lines.setdefault(key, []).append(row["mse_over_delta"])
    return Table(
        "The proven δ, and the estimated test MSE over δ of each trained depth-2 width.",
        ["Dimension", "ε", "δ", *(f"Width {width}" for width in widths)],
        [[*key, *ratios] for key, ratios in lines.items()],
    )
