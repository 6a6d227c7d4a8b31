"""Tolerances as flags and Python values give them."""

import numpy as np
import pytest

from depthwidth import InputError
from depthwidth.core.tolerance import Tolerance, share

NAMES = ("rate", "v[0]", "v[1]")


@pytest.mark.parametrize("given", [0.0007, "0.0007", "7e-4", "0.07%", " 0.07 % ", np.float64(7e-4)])
def test_a_share_is_a_number_or_a_percentage(given):
    assert share(given) == 0.0007


@pytest.mark.parametrize(
    "given", [1, "100%", "-1%", "1%%", "%", "0,1%", "nan", "snan", True, [0.1]]
)
def test_another_share_is_refused_with_an_example(given):
    with pytest.raises(InputError, match=r"rtol='0\.1%'"):
        share(given)


@pytest.mark.parametrize(
    "eps",
    [
        [1e-6, 50, 50],
        np.array([1e-6, 50, 50]),
        ["1e-6", "50", "50"],
        {"v": 50, "rate": 1e-6},
        ["v[1]=50", "rate = 1e-6", "v[0]=50"],
    ],
)
def test_each_output_has_its_own_eps(eps):
    assert Tolerance.read(eps, "1%", NAMES) == Tolerance((1e-6, 50, 50), (0.01,) * 3)


def test_arguments_override_a_model_entry_by_entry():
    found = Tolerance.read({"rate": 2}, [None, 0, "1%"], NAMES, (1, 3, None), (0.5, 0.5, None))
    assert found == Tolerance((2, 3, 0), (0.5, 0, 0.01))
    assert found.allowed([[-2, 5, 100]]).tolist() == [[3, 3, 1]]


@pytest.mark.parametrize(
    ("eps", "message"),
    [
        (None, "accuracy is missing"),
        (0, "zero"),
        (-1, "positive"),
        ("inf", "positive"),
        ("0.1%", "rtol='0.1%'"),
        ([1, 2], "2 values for 3 outputs"),
        (["rate=1", "2", "3"], "each by name"),
        ({"rate": 1}, r"accuracy of v\[0\], v\[1\]"),
        ({"heat": 1}, "names 'heat'"),
        (["v=1", "v[0]=2"], "twice"),
    ],
)
def test_an_unclear_eps_is_refused_by_cause(eps, message):
    with pytest.raises(InputError, match=message):
        Tolerance.read(eps, None, NAMES)
