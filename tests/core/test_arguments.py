import numpy as np
import pytest

from depthwidth import InputError
from depthwidth.core.arguments import listed, option, positive, speaking_in_flags, whole
from depthwidth.core.stamps import stamp, stamped_version


@pytest.mark.parametrize(
    ("given", "keyword", "flag"),
    [
        (("max_depth",), "max_depth", "--max-depth"),
        (("max_depth", 3), "max_depth=3", "--max-depth 3"),
        (("clip", True), "clip=True", "--clip"),
        (("hidden", (40, 10)), "hidden=(40, 10)", "--hidden 40,10"),
        (("features", ["a", "b"]), "features=['a', 'b']", "--feature a --feature b"),
        (("box", {"x[2]": "0:1"}), "box={'x[2]': '0:1'}", '--box "x[2]=0:1"'),
    ],
)
def test_an_argument_is_named_in_the_callers_terms(given, keyword, flag):
    with speaking_in_flags():
        assert option(*given) == flag
    assert option(*given) == keyword


@pytest.mark.parametrize("value", [True, 0, 2.5, "3", None, float("nan"), 11, 10**5000], ids=type)
def test_what_is_not_a_count_in_range_is_refused(value):
    with pytest.raises(InputError, match=r"max_width is .* whole number from 1 to 10"):
        whole("max_width", value, 1, 10)


@pytest.mark.parametrize("value", [True, 0, -1, "1", float("nan"), np.inf, 10**400], ids=type)
def test_what_is_not_a_positive_float_is_refused(value):
    with pytest.raises(InputError, match="positive number, as eps=1e-06"):
        positive("eps", value)


def test_numpy_values_pass_as_plain_ones():
    assert (whole("n", np.int8(3), 1), whole("n", 3.0, 1), positive("x", np.float32(2))) == (
        3,
        3,
        2,
    )
    assert listed("n", np.arange(2), 5) == [0, 1] and listed("n", np.array(4), 5) == [4]
    with pytest.raises(InputError, match="from 1 to 5 values"):
        listed("n", range(10**12), 5)


def test_a_stamp_tells_another_kind_from_a_newer_version():
    assert stamped_version(stamp("sweep", 2), "sweep", 2, "a") == 2
    assert stamped_version({}, "sweep", 2, "a") == 1
    with pytest.raises(InputError, match="Upgrade"):
        stamped_version(stamp("sweep", 3), "sweep", 2, "a")
    with pytest.raises(InputError, match="not a sweep"):
        stamped_version(stamp("certificate", 1), "sweep", 2, "a")
