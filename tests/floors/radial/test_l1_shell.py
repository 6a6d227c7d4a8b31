from fractions import Fraction

import mpmath
import pytest

from depthwidth.core.errors import InputError
from depthwidth.floors.l1 import l1_shell_floor
from depthwidth.target import make_target


def shell_of(text, radius, shell, inputs="x[10]"):
    return l1_shell_floor(make_target(text, box={inputs: (-1, 1)}), radius=radius, shell=shell)


@pytest.mark.parametrize(
    "shell", [Fraction(2, 5), Fraction(1, 10), Fraction(1, 2**10), Fraction(1, 10**6)]
)
def test_the_hinge_has_its_closed_form(shell):
    truth = shell**2 * (1 - shell) ** 3 / (12 * (2 - shell) ** 4)
    result = shell_of("relu(norm1(x) - 1)", 1 - shell / 2, shell)
    assert truth * (1 - Fraction(1, 10**8)) < result.delta < truth <= result.delta_upper


def test_delta_is_strictly_below_an_exact_value():
    # Against z² on an interval of length s, the best line leaves s⁴/180: here 225/180.
    result = shell_of("15*z^2", 4, 0.25, inputs="z")
    assert result.delta < 1.25 <= result.delta_upper < result.delta * (1 + 1e-12)


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("exp(-norm1(2*x))", lambda z: mpmath.exp(-2 * z)),
        ("norm1(x) <= 1", lambda z: z <= 1),
        ("sqrt(abs(norm1(x) - 1))", lambda z: mpmath.sqrt(abs(z - 1))),
    ],
)
def test_delta_encloses_the_integral(text, function):
    result = shell_of(text, "0.9", "1/3")
    with mpmath.workdps(30):
        ends = [mpmath.mpf("0.9"), 1, mpmath.mpf("1.2")]

        def mean(integrand):
            return mpmath.quad(integrand, ends) / (ends[2] - ends[0])

        slope = mean(lambda z: function(z) * (2 * z - ends[0] - ends[2]) / (ends[2] - ends[0]))
        truth = mean(lambda z: function(z) ** 2) - mean(function) ** 2 - 3 * slope**2
        assert truth * (1 - 1e-8) < result.delta < truth <= result.delta_upper


def test_the_stated_limits_on_the_radius_are_accepted():
    assert all(shell_of("z^2", radius, 0.1, inputs="z").delta > 0 for radius in ("1e-30", "1e30"))


def test_the_rate_is_asymptotic_and_the_width_is_proven():
    result = shell_of("relu(norm1(x) - 1)", 0.95, 0.1)
    assert result.summary()["width_rate_label"] == "asymptotic"
    assert result.summary()["min_width"] == 4
    assert "4.66156e-05" in str(result)


def test_a_straight_stretch_gives_nothing():
    result = shell_of("relu(norm1(x) - 1)", 2, 0.1)
    assert (result.delta, result.summary()["width_rate"]) == (0, None)
    assert "gives nothing" in str(result)


@pytest.mark.parametrize(
    ("text", "radius", "shell", "cause"),
    [
        ("norm1(x)^2", 1, 0.5, "thinner than 1/2"),
        ("norm1(x)^2", None, 0.1, "radius is None"),
        ("norm1(x)^2", -1, 0.1, "radius is -1"),
        ("norm1(x)^2", 1, "1e-999999999", "within the limit"),
        ("norm1(x)^2", 1, "1e-99", "shell is"),
        ("norm1(x)^2", "1/0", 0.1, "radius is"),
        ("norm2(x)", 1, 0.1, "L1 norm"),
        ("abs(x[0])", 1, 0.1, "all the inputs"),
        ("log(norm1(x) - 1)", 0.95, 0.1, "undefined"),
    ],
)
def test_bad_requests(text, radius, shell, cause):
    with pytest.raises(InputError, match=cause):
        shell_of(text, radius, shell)


@pytest.mark.parametrize(("norm", "inputs"), [("z", "z"), ("norm1(x)", "x[3]")])
def test_a_shell_outside_the_box_takes_the_branch_that_holds_there(norm, inputs):
    straight = shell_of(f"where({norm} < 3.5, {norm}^2, 0)", 4, 0.25, inputs)
    assert straight.delta == 0 and straight.min_width is None
    curved = shell_of(f"where({norm} < 3.5, 0, 15*{norm}^2)", 4, 0.25, inputs)
    assert 1.249 < curved.delta < 1.25 <= curved.delta_upper


def test_a_step_outside_the_box_is_seen():
    # A unit step in the middle leaves 1/4 − 3/16.
    result = shell_of("floor(z)", 2.5, 0.4, "z")
    assert 0.062 < result.delta < 1 / 16 <= result.delta_upper
