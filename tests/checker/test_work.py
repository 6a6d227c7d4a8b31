"""A small file cannot make the checker run for hours, or fill the memory."""

import pytest
from handmade_proofs import bank, certified, curve, line

import depthwidth
from depthwidth import CheckFailed, InputError
from depthwidth.checker.uniform import residual, work
from depthwidth.target.formula import parts

X = {"x": (0, 1)}
NOTHING = [([[0]], [0])]
FLAT = bank(0, line())
ALMOST_ONE = 1 - 2.0**-53


def squared_constants():
    squares = [{"of": [0] * (at + 1) + [1], "block": FLAT} for at in range(1, 60)]
    squares.insert(0, {"of": [0.3, 0], "block": FLAT})
    block = {"kind": "polynomial", "scale": 1, "centre": 0, "squares": squares, "sum": [0] * 62}
    return certified("sin(x)", X, NOTHING, [curve(block)], [[]])


def endless_splitting():
    return certified("abs(sin(x)^2 + cos(x)^2 - 1)", X, NOTHING, [curve(FLAT)] * 50, [[]])


def growing_forms():
    return certified("x", X, NOTHING, [curve(bank(0, line(0, ALMOST_ONE)))] * 2000, [[]])


def growing_carries():
    return certified("x", {"x": (1, 2)}, [([[ALMOST_ONE]], [0])] * 2000, [], [], [None] * 1999)


def many_vertices():
    text = "abs(2*" * 11 + "x" + " - 1)" * 11
    return certified(text, X, NOTHING, [curve(FLAT)] * 50, [[]])


@pytest.fixture
def little_to_spare(monkeypatch):
    monkeypatch.setattr(work, "SPARE_UNITS", 50_000)
    monkeypatch.setattr(residual, "_SPARE_UNITS", 20_000)


@pytest.mark.parametrize(
    "make", [squared_constants, endless_splitting, growing_forms, growing_carries, many_vertices]
)
def test_a_costly_proof_is_refused(make, little_to_spare):
    network = make()
    for _ in ("computed", "remembered"):
        with pytest.raises(CheckFailed, match="limit on work"):
            depthwidth.check(network)


def test_the_memory_for_ranges_is_limited(monkeypatch):
    monkeypatch.setattr(parts, "_MOST_MASK_BITS", 6000)
    network = certified("sum(x*sin(x))", {"x[100]": (0, 1)}, [([[0] * 100], [0])], [])
    with pytest.raises(InputError, match="limit on the memory"):
        depthwidth.check(network)


@pytest.mark.parametrize("options", [{}, {"max_depth": 2}, {"method": "bits"}])
def test_an_honest_proof_is_paid_for_by_the_size_of_its_network(options, monkeypatch):
    network = depthwidth.build("x*y + sin(x)", {"x": (-1, 1), "y": (-1, 1)}, 1e-3, **options)
    monkeypatch.setattr(work, "SPARE_UNITS", 0)
    assert depthwidth.check(network).bound <= 1e-3
