"""Corollary 1: width grows as a power of 1/ε at a fixed depth, and size as a logarithm at any."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from depthwidth.compiler import build
from depthwidth.core.page import Picture, Table
from depthwidth.core.rigor import float_up, rational
from depthwidth.floors import Floors
from depthwidth.studies.paper.section import Case, Claim, Section, Settings
from depthwidth.studies.tradeoffs import Tradeoff, tradeoff
from depthwidth.studies.tradeoffs.scaling import Law, Trend, fit

BOXES: dict[str, Mapping[str, Any]] = {
    "x^2": {"x": (0, 1)},
    "x*y": {"x": (0, 1), "y": (0, 1)},
    "exp(x)": {"x": (0, 1)},
}
DEPTHS = (2, 3, 4)
FLAT = "2*x + 1"

_FULL: dict[str, Any] = {"formulas": (*BOXES,), "eps": (1e-2, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12)}
_QUICK: dict[str, Any] = {"formulas": ("x^2",), "eps": (1e-2, 1e-4, 1e-6, 1e-8)}
# Floors are small whole numbers at loose accuracies, which bends their fit.
_SHARE_OF_SLOPE = Fraction(3, 4)

_STATEMENT = (
    "Take a twice differentiable f that few sums and products compute. The paper concludes that an "
    "L2 error of ε needs a width polynomial in 1/ε at any fixed depth, while a network whose depth "
    "and width are polynomial in log(1/ε) is within ε everywhere."
)


def section(settings: Settings) -> Section:
    plan = _QUICK if settings.quick else _FULL
    rows, pictures = [], []
    for number, formula in enumerate(plan["formulas"], start=1):
        folder = settings.output / "corollary1" / str(number)
        result = tradeoff(formula, BOXES[formula], plan["eps"], depths=DEPTHS, output=folder)
        rows.append(growth(result))
        caption = (
            "Neurons against accuracy, for the largest error. On these axes a power of 1/ε is a "
            "straight line. A missing dot is a network past the limits of build."
        )
        pictures.append(Picture.of(f"corollary1-{number}", caption, result.plot_scaling()))
    flat = build(FLAT, {"x": (0, 1)}, min(plan["eps"]), max_depth=2).width
    method = [
        f"We ran tradeoff on {', '.join(plan['formulas'])} at depths 2 to {DEPTHS[-1]} and with "
        "no limit on depth. Each network's largest error is proven, and so bounds its L2 error.",
        "The verdicts and the table use floors for the L2 error, as the corollary does. The "
        "pictures show floors for the largest error, which are a little higher.",
    ]
    claims = [separation_claim(rows, flat), power_claim(rows), logarithm_claim(rows)]
    title = "Corollary 1: depth against width"
    data = {"formulas": rows, "flat_width": flat}
    return Section(title, _STATEMENT, method, claims, pictures, [_table(rows)], data)


def growth(result: Tradeoff) -> Case:
    floors = Floors(result.target, "mse")
    squares = [float_up(rational(eps) ** 2) for eps in result.accuracies]
    return {
        "formula": result.target.texts[0],
        "eps": list(result.accuracies),
        "neurons": list(result.any_depth.neurons),
        "floors": [
            {"depth": depth, "min_width": [floors.least_width(mse, depth) for mse in squares]}
            for depth in result.depths
        ],
    }


def separation_claim(rows: Sequence[Case], flat_width: int) -> Claim:
    """Holds for curved formulas if a deep network has fewer neurons than depth 3 needs width."""
    findings, holds = [], True
    for row in rows:
        neurons, (two, three) = row["neurons"][-1], (f["min_width"][-1] for f in row["floors"][:2])
        holds &= neurons is not None and neurons < min(two, three)
        findings.append(
            f"For {row['formula']} at ε = {row['eps'][-1]:g}, depths 2 and 3 provably need widths "
            f"of {two:,} and {three:,}, and a deep network has {neurons} neurons in all."
        )
    return Claim.corrected(
        "Corollary 1: depth is worth more than width",
        flat_width <= 2,
        holds,
        f"{' '.join(findings)} The corollary omits that f must be curved: {FLAT} meets its "
        f"conditions, and takes {flat_width} hidden neurons at that accuracy.",
    )


def power_claim(rows: Sequence[Case]) -> Claim:
    findings, holds = [], True
    for row in rows:
        slopes = []
        for line in row["floors"]:
            found = fit("power", row["eps"], line["min_width"])
            expected = Fraction(1, 2 * (line["depth"] - 1))
            holds &= found is not None and found.slope >= _SHARE_OF_SLOPE * expected
            slopes.append(f"{found or 'nothing'} at depth {line['depth']}")
        findings.append(f"The floors of {row['formula']} fit {', '.join(slopes)}.")
    return Claim.asymptotic(
        "Corollary 1: a fixed depth needs polynomial width",
        holds,
        f"{' '.join(findings)} Theory gives the exponent 1/(2·(depth − 1)), and we ask for "
        f"{_SHARE_OF_SLOPE} of that. A fit does not prove a rate.",
    )


def logarithm_claim(rows: Sequence[Case]) -> Claim:
    findings, holds = [], True
    for row in rows:
        polylog, power = _size_fit("polylog", row), _size_fit("power", row)
        if polylog is None or power is None:
            holds = False
            findings.append(f"Some accuracies of {row['formula']} could not be built.")
            continue
        holds &= polylog.misfit < power.misfit
        findings.append(
            f"The neurons of {row['formula']} fit {polylog} to within {polylog.misfit:.0%}, and "
            f"a power of 1/eps to within {power.misfit:.0%}."
        )
    return Claim.asymptotic(
        "Corollary 1: free depth needs only polylogarithmic size",
        holds,
        f"{' '.join(findings)} We ask that the logarithm fit better.",
    )


def _size_fit(law: Law, row: Case) -> Trend | None:
    return fit(law, row["eps"], row["neurons"]) if all(row["neurons"]) else None


def _table(rows: Sequence[Case]) -> Table:
    return Table(
        "The proven least width for an L2 error of ε, beside all the neurons of a deep network.",
        ["Formula", "ε", *(f"Floor at depth {depth}" for depth in DEPTHS), "Built, any depth"],
        [
            [row["formula"], eps, *(line["min_width"][at] for line in row["floors"]), neurons]
            for row in rows
            for at, (eps, neurons) in enumerate(zip(row["eps"], row["neurons"], strict=True))
        ],
    )
