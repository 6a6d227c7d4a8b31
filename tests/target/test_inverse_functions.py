"""A function that is only a record works in every command."""

import numpy as np
import pytest

import depthwidth


@pytest.mark.parametrize(
    ("name", "lo", "hi"),
    [("asin", -1, 1), ("acos", -1, 1), ("asinh", -5, 5), ("acosh", 1, 3), ("atanh", -0.9, 0.9)],
)
def test_inverse_functions_build_to_the_ends_of_their_domains(name, lo, hi):
    alias, box = f"arc{name[1:]}", {"x": (lo, hi)}
    network = depthwidth.build(f"{alias}(x)", box, 1e-2, max_depth=2)
    points = lo + (hi - lo) * np.sin(np.linspace(0, np.pi / 2, 2001)) ** 2
    seen = np.abs(network(points[:, None])[:, 0] - getattr(np, alias)(points)).max()
    true = depthwidth.inspect(network, box, f"{name}(x)").error
    assert seen <= true.sup_upper
    assert true.sup_lower <= network.bound <= 1e-2
    floor = depthwidth.floor(f"{name}(x)", box, hidden=network.hidden)
    assert network.bound / 4 < floor.floor <= true.sup_upper
