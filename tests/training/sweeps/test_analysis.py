from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sweep_cases import made_result, made_shape

from depthwidth.training.sweeps.analysis import answer
from depthwidth.training.sweeps.intervals import compare
from depthwidth.training.sweeps.runs import RateTrial, Shape


def test_the_smallest_shape_is_the_least_that_seeds_cannot_tell_from_the_best():
    shapes = [
        made_shape((4,), [0.50, 0.51, 0.52]),
        made_shape((8, 8), [0.100, 0.110, 0.105]),
        made_shape((64, 64), [0.098, 0.108, 0.103]),
    ]
    found = answer(shapes)
    assert (found.best.hidden, found.smallest.hidden) == ((64, 64), (8, 8))


def test_depths_are_compared_only_at_equal_size():
    shallow, large = made_shape((8,), [0.20, 0.21, 0.22]), made_shape((64, 64), [0.10, 0.11, 0.12])
    unfair = answer([shallow, large])
    assert (unfair.depth.verdict, unfair.depth_comparison) == ("not tested", [])
    assert "No two shapes of different depths match" in unfair.findings()[-1][1]
    fair = answer([shallow, large, made_shape((8, 4), [0.30, 0.31, 0.32])]).summary()
    (row,) = fair["depth_comparison"]
    assert (row["shapes"], row["parameters"]) == ([[8], [8, 4]], [817, 849])
    assert (row["verdict"], fair["depth"]["verdict"]) == ("depth 2 wins", "hurt")


@pytest.mark.parametrize(("deepest", "winner"), [(0.098, 3), (0.05, 4)])
def test_a_further_layer_wins_only_if_it_adds_to_the_gain(deepest, winner):
    errors = {(10,): 0.3, (9, 9): 0.1, (9, 6, 6): deepest}
    shapes = [made_shape(hidden, [e, 1.05 * e, 1.1 * e]) for hidden, e in errors.items()]
    (match,) = answer(shapes, [1000]).depth_comparison
    assert (match.budget, match.verdict) == (1000, f"depth {winner} wins")


def test_shapes_are_chosen_on_validation_rows_and_judged_on_test_rows():
    shallow = made_shape((8,), [0.30, 0.31, 0.32], test=[0.10, 0.11, 0.12])
    deep = made_shape((8, 8), [0.20, 0.21, 0.22], test=[0.40, 0.41, 0.42])
    found = answer([shallow, deep])
    assert found.best is deep
    assert found.summary()["best"]["test_rmse"] == pytest.approx(0.41, rel=1e-3)
    assert found.depth.verdict == "hurt"


def test_without_row_noise_the_interval_is_welchs():
    first, second = [0.1, 0.13, 0.12, 0.2], [0.3, 0.31, 0.29]
    ratio = compare(made_shape((1,), first), made_shape((2,), second), "val")
    welch = stats.ttest_ind(np.log(first), np.log(second), equal_var=False).confidence_interval()
    assert np.log([ratio.low, ratio.high]) == pytest.approx(welch)


def test_a_gap_that_comes_from_a_few_rows_is_no_clear_effect():
    deep = made_shape((8, 8), [0.100, 0.101, 0.102])
    even = made_shape((8,), [0.120, 0.121, 0.122])
    lumpy = made_shape((8,), [0.120, 0.121, 0.122], blocks=[7.0] + [13 / 19] * 19)
    assert answer([even, deep]).depth.verdict == "helped"
    assert answer([lumpy, deep]).depth.verdict == "no clear effect"


def test_luck_alone_rarely_earns_a_verdict():
    rng = np.random.default_rng(0)
    verdicts = [
        answer(
            [made_shape(h, *rng.lognormal(0, 0.2, (2, 3)).tolist()) for h in [(4,), (4, 4), (8, 8)]]
        ).depth.verdict
        for _ in range(400)
    ]
    assert verdicts.count("no clear effect") >= 0.93 * len(verdicts)


def test_one_seed_gives_a_best_shape_but_no_verdict():
    found = answer([made_shape((8,), [0.5]), made_shape((8, 8), [0.1])])
    assert (found.best.hidden, found.smallest, found.depth.verdict) == ((8, 8), None, "not tested")


def test_an_unreliable_shape_is_not_offered_as_the_smallest():
    shapes = [made_shape((4,), [0.102, None, None]), made_shape((8,), [0.10, 0.11, 0.09])]
    assert answer(shapes).smallest.hidden == (8,)


def test_erratic_seeds_do_not_let_a_poor_shape_pass_for_the_best():
    erratic, best = made_shape((4,), [0.15, 0.3, 0.6]), made_shape((8,), [0.10, 0.11, 0.09])
    assert compare(erratic, best, "val").low < 1
    assert answer([erratic, best]).smallest is best


def test_a_sweep_in_which_everything_diverged_still_reports():
    result = made_result(made_shape((4,), [None, None]))
    assert result.summary()["best"] is None
    assert result.network is None
    assert "2 of the 2 trainings diverged" in str(result)
    assert "No run trained well" in result.to_html()


def test_a_best_rate_at_the_end_of_the_range_is_pointed_out():
    trials = [RateTrial(0.01, "ok", 0.5), RateTrial(0.1, "ok", 0.2)]
    runs = [replace(run, trials=trials) for run in made_shape((4,), [0.2, 0.2]).runs]
    assert made_result(Shape(runs)).warnings() == ["4 may do better at a rate higher than 0.1."]


def test_plots_draw_the_results_on_the_callers_axes():
    result = made_result(made_shape((4,), [0.1, 0.4]), made_shape((8, 2), [0.0, 0.0]))
    curves, sizes, heat = Figure().subplots(3)
    assert result.plot_curves(curves) is curves
    assert curves.lines[0].get_ydata()[-1] == pytest.approx(0.2)
    assert result.plot_parameters(sizes).lines[0].get_xydata()[0] == pytest.approx([409, 0.2])
    cells = result.plot_heat_map(heat).images[0].get_array()
    assert cells[0, 0] == pytest.approx(0.2)
    assert cells.mask.tolist() == [[False, True], [True, False]]
