"""Each verdict must come out otherwise when its figures do."""

from fractions import Fraction

import pytest

from depthwidth.studies.paper import (
    ALIASES,
    RECIPES,
    ball,
    corollary1,
    figure2,
    l1_radial,
    theorem2,
    theorem4,
    theorem5,
    theorem6,
)
from depthwidth.studies.paper.comb import Comb
from depthwidth.studies.paper.section import ASYMPTOTIC, CORRECTED, HOLDS, NOT_REPRODUCED


def dimensions(widths=(1000, 10**10)):
    rows = zip((5, 10), widths, strict=True)
    return ball._growth([{"dimension": size, "min_width": width} for size, width in rows], 4)


def shells(thick=0.4, thin=0.9):
    rows = [(0.4, thick), (0.1, thin)]
    return l1_radial._rate_claim(
        [{"dimension": 3, "width": 16, "shell": shell, "mse_over_delta": e} for shell, e in rows]
    )


def ring(**changes):
    built = {"eta": 0.1, "min_width": 2, "hidden": [24, 2], "bound": 0.019}
    thin = {"eta": 1e-28, "min_width": changes.pop("needed", 7_000_000)}
    return theorem2.ring_claim([built | changes, thin], 160_000)


def spread(**changes):
    return theorem2.spread_claim([{"hidden": [40, 2], "bound": 0.01, "allowed": 1600} | changes])


def floors(**changes):
    return [{"floor": 1e-6, "paper_floor": 1e-9, "mse": 2e-6, "mse_lower": 2e-6} | changes]


def line(**changes):
    return theorem4.line_claim(floors(**changes))


def comb(rows=None, **changes):
    row = {"teeth": 64, "mse": 1e-10, "floor": 0, "paper_floor": 2e-8, "largest_constant": 1e-5}
    return theorem4.comb_claim([row | changes], rows or floors())


def product(printed=1, repaired=0.003, bound=0.004, on_grid=0.0):
    points = [{"printed_error": printed, "repaired_error": repaired}]
    return theorem5.accuracy_claim(points, {"printed": 0.0, "repaired": on_grid}, bound, 0.01)


def budget(floor=1e21, **changes):
    row = {"bound": 0.1, "eps": 0.1, "width": 6, "depth": 9, "width_budget": 29, "depth_budget": 16}
    huge = {"reach": 1e20, "eps": 1e20, "width": 13, "depth": 9, "floor": floor}
    return theorem5.size_claim([row | changes], huge)


def pieces(count=lambda bits: 2**bits, depth=lambda bits: bits + 2):
    shapes = {bits: {"pieces": count(bits), "depth": depth(bits)} for bits in range(2, 7)}
    return figure2.growth_claim(
        [{"bits": bits, "printed": one, "repaired": one} for bits, one in shapes.items()]
    )


def square(printed=1, repaired=0.01):
    row = {"bits": 5, "printed": {"sup_error_lower": printed}, "repaired": {"sup_error": repaired}}
    return figure2.accuracy_claim(row)


def program(printed=1, built=True, bound=0.01):
    row = {"eps": 0.01, "printed_error": printed}
    return theorem6.accuracy_claim([row | {"bound": bound} if built else row])


def program_size(width=12):
    return theorem6.size_claim([{"width": width, "depth": 16, "measure": 20}])


def growth(neurons=(4, 11, 20, 28), two=(2, 27, 273, 2730)):
    lines = [{"depth": 2, "min_width": two}, {"depth": 3, "min_width": (1, 5, 16, 52)}]
    return [
        {"formula": "x^2", "eps": (1e-2, 1e-4, 1e-6, 1e-8), "neurons": neurons, "floors": lines}
    ]


def separation(flat=0, **changes):
    return corollary1.separation_claim(growth(**changes), flat)


def power(**changes):
    return corollary1.power_claim(growth(**changes))


def logarithm(**changes):
    return corollary1.logarithm_claim(growth(**changes))


@pytest.mark.parametrize(
    ("judge", "changes", "verdict"),
    [
        (dimensions, {}, ASYMPTOTIC),
        (dimensions, {"widths": (1000, 0)}, NOT_REPRODUCED),
        (shells, {}, ASYMPTOTIC),
        (shells, {"thick": 0.9, "thin": 0.4}, NOT_REPRODUCED),
        (ring, {}, CORRECTED),
        (ring, {"needed": 160_000}, HOLDS),
        (ring, {"bound": 0.03}, NOT_REPRODUCED),
        (ring, {"min_width": 25}, NOT_REPRODUCED),
        (ring, {"hidden": [24, 2, 2]}, NOT_REPRODUCED),
        (spread, {}, HOLDS),
        (spread, {"bound": 0.03}, NOT_REPRODUCED),
        (spread, {"allowed": 39}, NOT_REPRODUCED),
        (line, {}, HOLDS),
        (line, {"floor": 3e-6}, NOT_REPRODUCED),
        (line, {"paper_floor": 3e-6}, NOT_REPRODUCED),
        (line, {"floor": 0}, NOT_REPRODUCED),
        (comb, {}, CORRECTED),
        (comb, {"mse": 1e-7}, HOLDS),
        (comb, {"floor": 1e-9}, NOT_REPRODUCED),
        (comb, {"rows": floors(floor=1)}, NOT_REPRODUCED),
        (product, {}, CORRECTED),
        (product, {"printed": 0.01}, HOLDS),
        (product, {"repaired": 0.005}, NOT_REPRODUCED),
        (product, {"on_grid": 0.005}, NOT_REPRODUCED),
        (product, {"bound": 0.02}, NOT_REPRODUCED),
        (budget, {}, CORRECTED),
        (budget, {"floor": 1e19}, HOLDS),
        (budget, {"width": 30}, NOT_REPRODUCED),
        (budget, {"depth": 17}, NOT_REPRODUCED),
        (budget, {"bound": 0.2}, NOT_REPRODUCED),
        (pieces, {}, HOLDS),
        (pieces, {"count": lambda bits: bits**2}, NOT_REPRODUCED),
        (pieces, {"depth": lambda bits: 2**bits}, NOT_REPRODUCED),
        (square, {}, CORRECTED),
        (square, {"printed": 0.03}, HOLDS),
        (square, {"repaired": 0.1}, NOT_REPRODUCED),
        (program, {}, CORRECTED),
        (program, {"printed": 0.02}, HOLDS),
        (program, {"bound": 0.02}, NOT_REPRODUCED),
        (program, {"built": False}, NOT_REPRODUCED),
        (program_size, {}, ASYMPTOTIC),
        (program_size, {"width": 81}, NOT_REPRODUCED),
        (separation, {}, CORRECTED),
        (separation, {"flat": 2730}, HOLDS),
        (separation, {"neurons": (4, 11, 20, 52)}, NOT_REPRODUCED),
        (separation, {"neurons": (4, 11, 20, None)}, NOT_REPRODUCED),
        (power, {}, ASYMPTOTIC),
        (power, {"two": (2, 4, 6, 8)}, NOT_REPRODUCED),
        (power, {"two": (0, 0, 0, 0)}, NOT_REPRODUCED),
        (logarithm, {}, ASYMPTOTIC),
        (logarithm, {"neurons": (4, 36, 354, 3536)}, NOT_REPRODUCED),
        (logarithm, {"neurons": (4, 11, None, None)}, NOT_REPRODUCED),
    ],
)
def test_verdicts_follow_the_figures(judge, changes, verdict):
    assert judge(**changes).verdict == verdict


def test_a_coarse_comb_refutes_nothing():
    coarse = theorem4.run_comb(Comb(1, Fraction(1, 4)))
    assert theorem4.comb_claim([coarse], floors()).verdict == HOLDS


def test_figure2_runs_alone_and_keeps_its_networks(cli, tmp_path):
    summary = cli("reproduce", "figure2", "--quick", "-o", "out", "--json").json
    assert [claim["verdict"] for claim in summary["claims"]] == [HOLDS, CORRECTED]
    assert (summary["bits"], summary["repaired"]["pieces"]) == (5, 62)
    assert cli("check", f"out/{summary['repaired']['network']}").status == 0
    assert "reduced size" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_an_unknown_name_lists_every_recipe(cli):
    outcome = cli("reproduce", "theorem7")
    assert outcome.status == 2
    assert all(name in outcome.err for name in (*RECIPES, *ALIASES, "all"))
