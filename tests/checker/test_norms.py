"""Each term of the bound on a Euclidean norm is needed."""

import itertools

import mpmath as mp
import pytest
from build_oracle import run_exactly
from handmade_proofs import certified, shifted

from depthwidth import CheckFailed, check

NORM, BOX = "sqrt(x^2 + y^2)", {"x": (0, 1), "y": (0, 1)}


def norm(*rotations, signs=(None, None)):
    turns = [{"rotation": list(rotation), "bank": 1} for rotation in rotations]
    return {"rule": "norm", "node": -1, "block": {"signs": list(signs), "pairs": [turns]}}


def assert_sharp(network, within, weight=1, low=0):
    verdict, error = check(network), 0
    with mp.workdps(50):
        for x, y in itertools.product((low, 0, 0.5, 1), (0, 0.5, 1)):
            value = run_exactly(network, (x, y))[0]
            truth = mp.sqrt(weight * x * x + y * y)
            error = max(error, abs(mp.mpf(value.numerator) / value.denominator - truth))
        assert error <= verdict.real_bound <= verdict.bound <= within * error


@pytest.mark.parametrize("rotation", [(1, 1), (0.5, 0.5), (1, 0.25), (0.25, 1)])
def test_a_norm_pays_for_the_stretch_and_for_the_angle_that_is_left(rotation):
    assert_sharp(certified(NORM, BOX, [([rotation], [0])], [norm(rotation)]), 1.6)


def test_a_norm_pays_for_its_weighted_terms():
    steps = [shifted(0, 0.25), shifted(1, 0.5), norm((2, 2))]
    network = certified("sqrt(4*x^2 + y^2)", BOX, [([[4, 2]], [2])], steps, [[]])
    assert_sharp(network, 1.1, weight=4)


@pytest.mark.parametrize(("shift", "bias"), [(4, 0), (0, 4)])
def test_a_norm_pays_for_the_size_of_a_signed_term(shift, bias):
    layers = [([[-1, 0], [1, 0], [0, 1]], [-shift, shift + bias, 1]), ([[1, 1, 1]], [-1])]
    steps = [shifted(0, shift), norm((1, 1), signs=(1, None))]
    box = {**BOX, "x": (-1, 1)}
    assert_sharp(certified(NORM, box, layers, steps, [[], [2, 3]], [9, 9, None]), 1.4, low=-1)


def mirrored(bias=0, limit=9):
    """(x, y) turns to (x + y, y − x), which is mirrored and turns to the sum of the two."""
    layers = [([[1, -1], [-1, 1], [1, 1]], [0, bias, 1]), ([[1, 1, 1]], [-1])]
    return certified(NORM, BOX, layers, [norm((1, 1), (1, 1))], [[], [2, 3]], [limit, limit, None])


def test_a_norm_pays_for_its_mirrors():
    assert_sharp(mirrored(bias=4), 1.5)


def test_a_mirror_needs_room_for_the_turned_vector():
    with pytest.raises(CheckFailed, match="not proven"):
        check(mirrored(limit=0.99))


@pytest.mark.parametrize("rotation", [(-1, 1), (1, -1), (0, 1), (1, 0)])
def test_a_turn_out_of_the_quadrant_is_refused(rotation):
    with pytest.raises(CheckFailed, match="quadrant"):
        check(certified(NORM, BOX, [([rotation], [0])], [norm(rotation)]))


def test_a_term_that_may_be_negative_needs_its_size_taken():
    with pytest.raises(CheckFailed, match="may be negative"):
        check(certified(NORM, {**BOX, "x": (-1, 1)}, [([[1, 1]], [0])], [norm((1, 1))]))


@pytest.mark.parametrize("text", ["sqrt(4 - x^2 + y^2)", "sqrt(x^4 + y^2)", "(x^2 + y^2)^1.5"])
def test_another_root_is_not_taken_for_a_norm(text):
    with pytest.raises(CheckFailed, match="for a norm"):
        check(certified(text, BOX, [([[1, 1]], [0])], [norm((1, 1))]))
