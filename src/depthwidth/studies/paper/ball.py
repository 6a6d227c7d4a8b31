"""Theorem 1: the unit ball, with the depth-2 floor beside trained and built networks."""

import contextlib
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from depthwidth.compiler.indicators.build import Goal, build_indicator
from depthwidth.core.errors import InputError
from depthwidth.core.files import make_folder
from depthwidth.core.page import Picture, Table
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.exchange import load
from depthwidth.floors.radial import RadialFloor, radial_floor, width_text
from depthwidth.network import Network
from depthwidth.studies.paper.radial_plots import plot_ball
from depthwidth.studies.paper.section import Case, Claim, Section, Settings
from depthwidth.target import Target, make_target

FORMULA = "norm2(x) <= 1"
LAW = "radial(p=2, min=0, max=2)"
DIMENSION = 100
WIDTH = 200
FAR_WIDTH = 10**9
SECOND_LAYER = 20

_FULL: dict[str, Any] = {"widths": (100, WIDTH, 400, 800), "dimensions": (5, 10, 20, 50)}
_FULL_SWEEP: dict[str, Any] = {"steps": 20_000, "seeds": 2, "train_size": 300_000}
_QUICK: dict[str, Any] = {"widths": (100, WIDTH), "dimensions": (10,)}
_QUICK_SWEEP: dict[str, Any] = {"steps": 2_500, "seeds": 1, "train_size": 40_000}

_STATEMENT = (
    "The paper proves that, under some distribution, a depth-2 network needs a width exponential "
    "in the dimension d to fit the indicator of a ball to a mean squared error of order 1/d⁴, "
    "while depth 3 needs only a polynomial one. Its constants are unknown, so we use a floor of "
    "our own, which has none left open and holds under the distribution of its experiment."
)


def section(settings: Settings) -> Section:
    plan = _QUICK if settings.quick else _FULL
    by_width = _measure(settings, DIMENSION, plan["widths"])
    by_dimension = [row for size in plan["dimensions"] for row in _measure(settings, size, [WIDTH])]
    rows = [*by_dimension, *by_width]
    by_dimension += [row for row in by_width if row["width"] == WIDTH]
    witness = _witness(settings)
    power = 2 if settings.quick else 4
    needed = [_width_needed(row["dimension"], power) for row in by_dimension]
    pictures = [
        Picture.of(
            "ball-width",
            f"Error against width in {DIMENSION} dimensions. No depth-2 network lies below its "
            "floor. The built network needs two neurons for each input.",
            plot_ball(by_width, "width", FAR_WIDTH),
        ),
        Picture.of(
            "ball-dimension",
            f"Error against dimension, with {WIDTH} neurons in the first layer. A floor of zero is "
            "not drawn.",
            plot_ball(by_dimension, "dimension", FAR_WIDTH),
        ),
    ]
    method = [
        "Points have a uniform direction and a norm uniform on [0, 2], and the target is 1 inside "
        "the unit ball. The floor holds for any weights and any usual activation.",
        f"Trained networks got {rows[0]['steps']:,} batches of Adam, and those of depth 3 have "
        f"{SECOND_LAYER} neurons in the second layer. Errors are geometric means over "
        f"{rows[0]['seeds']} seed(s), on test points. Built networks have 2 neurons there, and "
        "knots tuned to the distribution. Their errors are estimated on fresh points.",
    ]
    claims = [_separation(witness), _growth(needed, power), _above_floor(rows)]
    data = {"widths": by_width, "dimensions": by_dimension, "witness": witness, "needed": needed}
    title = "Theorem 1: the ball at depths 2 and 3"
    return Section(title, _STATEMENT, method, claims, pictures, [_table(rows)], data)


def _target(dimension: int) -> Target:
    return make_target(FORMULA, dist={f"x[{dimension}]": LAW})


@cache
def _floor(dimension: int, width: int) -> RadialFloor:
    return radial_floor(_target(dimension), hidden=(width,))


def _measure(settings: Settings, dimension: int, widths: Sequence[int]) -> list[dict[str, Any]]:
    target = _target(dimension)
    result = settings.sweep(
        f"ball/d{dimension}",
        target,
        hidden=[hidden for width in widths for hidden in ([width], [width, SECOND_LAYER])],
        rates=[0.003],
        scale="none",
        **(_QUICK_SWEEP if settings.quick else _FULL_SWEEP),
    )
    far = _floor(dimension, FAR_WIDTH).rmse_floor
    rows = []
    for width in widths:
        built = _tuned(settings, target, width) if width >= 2 * dimension else None
        estimate = built.certificate["estimate"] if built and built.certificate else {}
        rows.append(
            {
                "dimension": dimension,
                "width": width,
                "rmse_floor": _floor(dimension, width).rmse_floor,
                "far_rmse_floor": far,
                "trained_depth2": result.shape((width,)).test_rmse,
                "trained_depth3": result.shape((width, SECOND_LAYER)).test_rmse,
                "built_depth3": estimate.get("rmse"),
                "built_interval": estimate.get("rmse_interval"),
                "built_hidden": list(built.hidden) if built else None,
                "steps": result.study["steps"],
                "seeds": len(result.shapes[0].runs),
            }
        )
    return rows


def _tuned(settings: Settings, target: Target, width: int) -> Network:
    """The network that an earlier run left, or a new one. Only its estimate is used."""
    path = make_folder(settings.output / "ball") / f"tuned-d{target.inputs}-width{width}.onnx"
    with contextlib.suppress(InputError):
        kept = load(path)
        claim = dict(kept.certificate or {})
        if claim.get("target") == target.to_json() and "estimate" in claim and kept.width <= width:
            return kept
    network = build_indicator(target, Goal(tune=True, max_width=width))
    network.save(path)
    return network


def _witness(settings: Settings) -> dict[str, Any]:
    """A depth-3 network whose proven error is asked to be under the floor at `FAR_WIDTH`."""
    target = _target(DIMENSION)
    floor = _floor(DIMENSION, FAR_WIDTH).floor
    network = build_indicator(target, Goal(mse=0.95 * floor))
    return {**settings.keep(network, "ball/proven.onnx"), "floor": floor, "floor_width": FAR_WIDTH}


def _width_needed(dimension: int, power: int) -> dict[str, Any]:
    eps = 1 / dimension**power
    least = radial_floor(_target(dimension), eps=eps).min_width
    return {"dimension": dimension, "eps": eps, "min_width": least}


def _separation(witness: Case) -> Claim:
    return Claim.tested(
        "Theorem 1: depth 3 beats a far wider depth 2",
        witness["bound"] < witness["floor"],
        f"In {DIMENSION} dimensions, {sum(witness['hidden']):,} neurons at depth 3 have a proven "
        f"MSE of at most {rounded_up(witness['bound'])}. Every depth-2 network of {FAR_WIDTH:,} "
        f"neurons has a proven MSE of at least {rounded_down(witness['floor'])}.",
    )


def _growth(needed: Sequence[Case], power: int) -> Claim:
    widths = ", ".join(
        f"{width_text(row['min_width'])} at d = {row['dimension']}" for row in needed
    )
    grows = all(low["min_width"] < high["min_width"] for low, high in pairwise(needed))
    return Claim.asymptotic(
        "Theorem 1: the width is exponential in the dimension",
        grows,
        "No finite run settles a rate, so we ask only that the floor grow with d. For an MSE of "
        f"1/d^{power}, depth 2 provably needs a width of at least {widths}.",
    )


def _above_floor(rows: Sequence[Case]) -> Claim:
    name = "Theorem 1: trained depth 2 stays above the floor"
    ratios = [row["trained_depth2"] / row["rmse_floor"] for row in rows if row["trained_depth2"]]
    if not ratios:
        return Claim.tested(name, False, "Every depth-2 run diverged or went dead.")
    return Claim.tested(
        name,
        min(ratios) >= 1,
        f"Its estimated RMSE was {min(ratios):.1f} to {max(ratios):.1f} times the floor. The floor "
        "does not say how much of that excess is due to training.",
    )


def _table(rows: Sequence[Case]) -> Table:
    header = ["Dimension", "First layer", "Depth-2 floor", "Trained depth 2", "Trained depth 3"]
    return Table(
        "RMSE. Floors are proven, and the rest are estimated.",
        [*header, "Built depth 3", "Its interval"],
        [
            [
                *(row["dimension"], row["width"], rounded_down(row["rmse_floor"])),
                *(row["trained_depth2"], row["trained_depth3"], row["built_depth3"]),
                row["built_interval"] and "{:.4f} to {:.4f}".format(*row["built_interval"]),
            ]
            for row in rows
        ],
    )
