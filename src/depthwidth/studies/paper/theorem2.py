"""Theorem 2: no one width suits every distribution, but each distribution has a width that does."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from depthwidth.compiler import build
from depthwidth.core import style
from depthwidth.core.page import Picture, Table
from depthwidth.core.printing import rounded_up
from depthwidth.core.rigor import Ball, Rational, rational, upper, working_precision
from depthwidth.floors.counting import least
from depthwidth.network import Network
from depthwidth.studies.paper.section import Case, Claim, Section, Settings
from depthwidth.target import make_target

FORMULA = "norm2(x) <= 1"
DELTA = Fraction(1, 50)
# The paper does not give c_σ. Any other value is beaten too, on a thinner ring.
CONSTANT = 100
SPREAD_LAW = "radial(p=2, min=0, max=2)"

_FULL: dict[str, Any] = {"built": 6, "dimensions": (2, 10, 100), "samples": 200_000}
_QUICK: dict[str, Any] = {"built": 4, "dimensions": (10,), "samples": 20_000}
_FLOOR_ONLY = (8, 12, 16, 20, 24, 28)

_STATEMENT = (
    "The paper claims that depth 3 fits the indicator of the unit ball to a mean squared error δ "
    "under every continuous distribution, at a width of about 8c·d²/δ, where c depends only on "
    "the activation. That width ignores the distribution, which can crowd against the sphere."
)


def section(settings: Settings) -> Section:
    plan = _QUICK if settings.quick else _FULL
    powers = range(1, plan["built"] + 1)
    networks = {power: _ball(2, ring_law(Fraction(1, 10**power))) for power in powers}
    rings = []
    for power in (*powers, *_FLOOR_ONLY):
        eta = Fraction(1, 10**power)
        ring = {"eta": float(eta), "min_width": least_width(eta, DELTA)}
        if power in networks:
            ring |= settings.keep(networks[power], f"theorem2/ring-1e-{power}.onnx")
            ring |= _estimate(networks[1], eta, plan["samples"])
        rings.append(ring)
    spread = [
        {"dimension": dimension, "activation": activation, "allowed": paper_width(dimension, 1)}
        | dict(settings.keep(network, f"theorem2/{activation}-d{dimension}.onnx"))
        for dimension in plan["dimensions"]
        for activation in ("relu", "sigmoid", "threshold")
        for network in [_ball(dimension, SPREAD_LAW, activation)]
    ]
    allowed = paper_width(2, CONSTANT)
    method = [
        "The counterexample is a ring in the plane: a uniform direction, and a radius uniform on "
        f"1 ± η. We ask for δ = {float(DELTA):g}. On a ray that meets no kink of the network, the "
        "error is at least 1/16. The kinks of a depth-3 ReLU network of width w that matter lie on "
        "2w² + w lines, and a line meets a share of about 2√η/π of the rays. So the width must "
        "grow without limit as η shrinks, whatever c is.",
        "Our version lets the width depend on the mass near the sphere. We built a network for "
        f"each of the {len(networks)} widest rings, and ran the first of them, unchanged, on the "
        "others. We also built for the distribution of the paper's experiment.",
    ]
    picture = Picture.of(
        "theorem2",
        "Width against the thinness of the ring. The paper's width is flat, so the floor crosses "
        "it for any c.",
        plot_widths(rings),
    )
    claims = [ring_claim(rings, allowed), spread_claim(spread)]
    data = {"delta": float(DELTA), "allowed": allowed, "rings": rings, "spread": spread}
    tables = [_ring_table(rings), _spread_table(spread)]
    title = "Theorem 2: the ball at depth 3"
    return Section(title, _STATEMENT, method, claims, [picture], tables, data)


def ring_law(eta: Fraction) -> str:
    return f"radial(p=2, min={1 - eta}, max={1 + eta})"


def paper_width(dimension: int, constant: int) -> int:
    """The theorem's width, 8c·d²/δ. Its other term, c·√(1/2δ), is smaller for any δ under 1."""
    return math.floor(8 * constant * dimension**2 / DELTA)


@working_precision(256)
def ring_floor(eta: Fraction, width: int) -> Rational:
    """The least MSE of any depth-3 ReLU network on the ring. The manual has the proof."""
    share = upper(Ball(rational((1 - eta) / (1 + eta))).acos() / Ball.pi())
    return max(Rational(0), (1 - (2 * width**2 + width) * share) / 16)


def least_width(eta: Fraction, mse: Fraction) -> int:
    return least(lambda width: ring_floor(eta, width) <= rational(mse))


def _ball(dimension: int, law: str, activation: str = "relu") -> Network:
    return build(FORMULA, dist={f"x[{dimension}]": law}, mse=float(DELTA), activation=activation)


def _estimate(network: Network, eta: Fraction, count: int) -> Case:
    """The sampled MSE on a ring, and Hoeffding's 95% interval for squared errors in [0, 1]."""
    target = make_target(FORMULA, dist={"x[2]": ring_law(eta)})
    points = target.sample(np.random.default_rng(0), count)
    mse = float(np.mean((network(points) - target(points)) ** 2))
    margin = math.sqrt(math.log(2 / 0.05) / (2 * count))
    return {"fixed_mse": mse, "fixed_interval": [max(0.0, mse - margin), mse + margin]}


def ring_claim(rings: Sequence[Case], allowed: int) -> Claim:
    built = [row for row in rings if "bound" in row]
    sound = all(
        len(row["hidden"]) == 2 and row["bound"] <= DELTA and max(row["hidden"]) >= row["min_width"]
        for row in built
    )
    thinnest, last = rings[-1], built[-1]
    return Claim.corrected(
        "Theorem 2: one width suits every distribution",
        thinnest["min_width"] > allowed,
        sound,
        f"With c = {CONSTANT}, the theorem allows width {allowed:,}. On the ring with η = "
        f"{thinnest['eta']:g}, ReLU networks provably need {thinnest['min_width']:,}. Sized for "
        f"the ring, widths of {max(built[0]['hidden']):,} at η = {built[0]['eta']:g} to "
        f"{max(last['hidden']):,} at η = {last['eta']:g} have a proven MSE of at most "
        f"{rounded_up(max(row['bound'] for row in built))}.",
    )


def spread_claim(spread: Sequence[Case]) -> Claim:
    within = sum(row["bound"] <= DELTA and max(row["hidden"]) <= row["allowed"] for row in spread)
    share = max(max(row["hidden"]) / row["allowed"] for row in spread)
    return Claim.tested(
        "Theorem 2: that width suits the experiment's distribution",
        within == len(spread),
        f"Of {len(spread)} ReLU, sigmoid and threshold networks, {within} have a proven MSE of at "
        f"most {float(DELTA):g} within the width for c = 1. None uses more than "
        f"{rounded_up(100 * share, 2)}% of it.",
    )


def plot_widths(rings: Sequence[Case]) -> Axes:
    ax = style.new_axes()
    built = [(1 / row["eta"], max(row["hidden"])) for row in rings if "hidden" in row]
    thinness, floors = [1 / row["eta"] for row in rings], [row["min_width"] for row in rings]
    ax.loglog(*zip(*built, strict=True), "o-", color=style.BUILT, label="Built for that ring")
    ax.loglog(thinness, floors, "s-", color=style.FLOOR, ms=5, label="Floor: proven least width")
    ax.fill_between(thinness, floors, 1, color=style.FLOOR, alpha=0.12, linewidth=0)
    for constant, dashes in ((CONSTANT, "--"), (1, ":")):
        label = f"The paper's width, if c = {constant}"
        ax.axhline(paper_width(2, constant), color="black", ls=dashes, linewidth=1, label=label)
    ax.set(xlabel="1/η", ylabel=f"Width for an MSE of {float(DELTA):g}", ylim=(1, None))
    ax.legend(loc="lower right")
    return ax


def _ring_table(rings: Sequence[Case]) -> Table:
    rows = []
    for row in rings:
        built: list[object] = [None] * 3
        if "bound" in row:
            fixed = "{:.3f} ({:.3f} to {:.3f})".format(row["fixed_mse"], *row["fixed_interval"])
            built = [max(row["hidden"]), rounded_up(row["bound"]), fixed]
        rows.append([f"{row['eta']:.0e}", row["min_width"], *built])
    return Table(
        "The rings. The last column is estimated, with its 95% interval. The rest is proven.",
        ["η", "Least width", "Built width", "Its MSE, at most", "MSE of the first ring's network"],
        rows,
    )


def _spread_table(spread: Sequence[Case]) -> Table:
    return Table(
        "A uniform direction, and a norm uniform on [0, 2].",
        ["Dimension", "Activation", "Width", "The paper's, if c = 1", "Proven MSE"],
        [
            [
                *(row["dimension"], row["activation"], max(row["hidden"]), row["allowed"]),
                rounded_up(row["bound"]),
            ]
            for row in spread
        ],
    )
