"""The ladder of budgets, the growing grid of rates and the search for a goal, with no training."""

import math
from itertools import product

import numpy as np
import pytest

from depthwidth.core.errors import InputError
from depthwidth.training.recipe import count_parameters
from depthwidth.training.sweeps.goal import Search, read_goal
from depthwidth.training.sweeps.rates import Rates
from depthwidth.training.sweeps.shapes import read_grid
from depthwidth.training.sweeps.spec import rules_for
from depthwidth.training.sweeps.study import Study

SQUARE = {"formula": "x^2", "box": {"x": (0, 1)}}
GRID = [0.002, 0.006, 0.02]


@pytest.mark.parametrize("options", [{}, {"depths": [2, 3, 7, 30]}])
def test_each_depth_has_a_shape_within_a_tenth_of_each_budget(options):
    for inputs, outputs in product([1, 2, 3, 6, 8, 17, 100, 3000], [1, 2, 5, 40]):
        grid = read_grid(options, inputs, outputs, 2)
        assert len(grid.budgets) == 3
        for budget, shapes in grid.rungs.items():
            assert [len(hidden) + 1 for hidden in shapes] == options.get("depths", [2, 3, 4])
            counts = [count_parameters(inputs, hidden, outputs) for hidden in shapes]
            assert 0.9 * budget <= min(counts) <= max(counts) <= 1.1 * min(budget, *counts)


def test_a_named_budget_is_filled_by_uneven_layers_where_equal_ones_fall_short():
    options = {"depths": [3], "budgets": [40]}
    assert read_grid(options, 2, 2, 1).shapes == [(3, 3)]
    (hidden,) = read_grid(options, 2, 2, 2).shapes
    assert 36 <= count_parameters(2, hidden, 2) <= 40


@pytest.mark.parametrize(
    ("best", "least", "expected"),
    [
        (0.006, 0, GRID),
        (0.06, 0, [*GRID, 0.06, 0.2]),
        (0.0006, 0, [0.0002, 0.0007, *GRID]),
        (0.0001, 0.0005, [0.0007, *GRID]),
        (1e9, 0, [*GRID, 0.06, 0.2, 0.6, 2, 6, 20]),
    ],
)
def test_rates_are_added_until_the_best_is_inside(best, least, expected):
    assert Rates(GRID, True, least).to_try(lambda r: (0, abs(math.log(r / best)))) == expected


def test_rates_go_down_when_all_fail_and_wait_for_unfinished_ones():
    rates = Rates([1.0, 3.0], True)
    assert rates.to_try(lambda r: (0, 1 / r) if r < 0.2 else (2, 0)) == [0.03, 0.1, 0.3, 1, 3]
    assert rates.to_try(lambda r: None if r == 1 else (0, 1)) == [1, 3]
    assert rates.to_try(lambda r: (0, 1)) == [1, 3]


@pytest.mark.parametrize(
    ("options", "extends"),
    [
        ({}, True),
        ({"hidden": [4]}, True),
        ({"rates": GRID}, True),
        ({"rates": [0.01]}, False),
        ({"rates": GRID, "hidden": [4]}, False),
        ({"rates": GRID, "hidden": [4], "extend_rates": True}, True),
    ],
)
def test_named_shapes_and_rates_are_trained_as_they_stand(options, extends):
    assert Study(SQUARE | options).rates.extend == extends


def test_only_an_old_spec_that_names_its_grid_keeps_the_old_rules():
    named = {"hidden": [4], "rates": GRID}
    assert rules_for(named, 1) == 1
    assert rules_for(named, 2) == rules_for({"hidden": [4]}, 1) == 2
    assert rules_for(named | {"goal_rmse": 1}, 1) == 2


def test_the_search_finds_what_the_full_grid_would_for_a_third_of_the_seeds():
    grid = read_grid({"goal_rmse": 1}, 4, 1, 2)
    sizes = {hidden: count_parameters(4, hidden, 1) for hidden in grid.shapes}
    shapes, rng = sorted(sizes, key=sizes.get), np.random.default_rng(0)
    for _ in range(200):
        needed = dict(enumerate(10 ** rng.uniform(1, 4.3, 3), start=1))
        errors = {h: (needed[len(h)] / sizes[h]) ** 0.7 * rng.lognormal(0, 0.05) for h in shapes}
        seeds = {}

        def excess(hidden, all_seeds, errors=errors, seeds=seeds):
            seeds[hidden] = 3 if all_seeds else seeds.get(hidden, 1)
            return errors[hidden]

        found = Search(shapes, excess).run()
        assert found == next((h for h in shapes if errors[h] <= 1), min(shapes, key=errors.get))
        assert seeds[found] == 3
        assert sum(seeds.values()) <= len(shapes)


def test_a_lucky_first_seed_does_not_make_a_shape_the_answer():
    def excess(hidden, all_seeds):
        return 0.9 if hidden[0] >= 6 else 2 if all_seeds or hidden[0] < 3 else 0.1

    assert Search([(width,) for width in range(1, 9)], excess).run() == (6,)


def test_goals_name_targets_loosely_or_cover_them_all():
    targets = ["Duty (kW)", "purity"]
    assert read_goal({"goal_rmse": {"duty": 50}}, targets).rmse == {"Duty (kW)": 50}
    assert read_goal({"goal_rmse": 2}, targets).rmse == {"Duty (kW)": 2, "purity": 2}
    with pytest.raises(InputError, match="not a target"):
        read_goal({"goal_rmse": {"dooty": 50}}, targets)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--goal-rmse", "0"], "positive number"),
        (["--goal-rmse", "y=lots"], "Cannot read --goal-rmse"),
        (["--goal-rmse", "1", "--goal-rmse", "y=1"], "name each once"),
        (["--size-by", "neurons"], "needs a goal"),
        (["--split", "last"], "Give only one"),
    ],
)
def test_bad_goals_are_explained(cli, words, message):
    outcome = cli("sweep", "x^2", "--box", "x=0:1", *words)
    assert outcome.status == 2
    assert message in outcome.err
