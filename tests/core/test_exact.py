from fractions import Fraction

import pytest

from depthwidth.core.errors import InputError
from depthwidth.core.exact import exact_number


def test_numbers_and_their_text_are_read_exactly():
    for given in (0.1, "0.1", " .1 ", "+1e-1", "1 / 10", "0.5/5.", "−1/-10", Fraction(1, 10)):
        assert exact_number(given) == Fraction(1, 10)


@pytest.mark.parametrize("given", ["", ".", "e5", "1/0", "1/2/3", "1,5", "inf", float("nan"), None])
def test_anything_else_is_no_number(given):
    assert exact_number(given) is None


def test_a_huge_number_is_refused_before_it_is_computed():
    with pytest.raises(InputError, match="limit"):
        exact_number("1e99999999999")
