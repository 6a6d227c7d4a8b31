from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from region_cases import (
    exact_outputs,
    network_of,
    oracle_pieces,
    oracle_regions,
    random_network,
    sawtooth_product,
    sawtooth_square,
)

from depthwidth.core.errors import InputError
from depthwidth.inspection.regions import (
    Slice,
    TooManyRegions,
    most_regions,
    partition,
    plane,
    walk,
)
from depthwidth.inspection.regions.integers import IntegerNetwork

ONE = Fraction(1)
UNIT, LINE, SQUARE = (Slice.of_box(b) for b in ([(0 * ONE, ONE)], [(-ONE, ONE)], [(-ONE, ONE)] * 2))
exactly = np.frompyfunc(Fraction, 2, 1)


def regions_of(network, where, **keywords):
    return partition(IntegerNetwork(network), where, **keywords)


def assert_matches_oracle(network, where):
    found = regions_of(network, where, divide=exactly)
    polygons = sorted(sorted(map(tuple, corners)) for corners in found.polygons())
    assert polygons == sorted(map(sorted, oracle_regions(network, where)))
    owners = np.repeat(np.arange(found.regions), np.diff(found.starts))
    for corner, values, region in zip(found.corners, found.values, owners, strict=True):
        assert list(values) == exact_outputs(network, where.point(corner))
        affine = found.slopes[region] @ corner.astype(float) + found.offsets[region]
        assert affine == pytest.approx(values.astype(float), rel=1e-9, abs=1e-9)
    assert found.shares.sum() == pytest.approx(1, rel=1e-12)
    assert found.regions <= most_regions(network.hidden, where.dimension)
    if where.dimension == 1:
        assert found.pieces == oracle_pieces(network, where)


@st.composite
def degenerate_networks(draw, inputs):
    """Few distinct weights make kinks coincide; their neighbouring floats make them nearly so."""
    weights = [0, 1, -1, 0.5, -0.5, 2]
    if draw(st.booleans()):
        weights += [1 / 3, -1 / 3, 0.1, -0.3, 1 + 2**-52, -1 + 2**-53, 2.0**-70, 5e-324]
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    sizes = [inputs, *rng.integers(1, 6, size=rng.integers(1, 4)), rng.integers(1, 3)]
    return network_of(
        *[(rng.choice(weights, (m, n)), rng.choice(weights, m) / 2) for n, m in pairwise(sizes)]
    )


@settings(max_examples=120)
@given(degenerate_networks(1))
def test_degenerate_lines_match_the_oracle(network):
    assert_matches_oracle(network, LINE)


@settings(max_examples=50)
@given(degenerate_networks(2))
def test_degenerate_planes_match_the_oracle(network):
    assert_matches_oracle(network, SQUARE)


@settings(max_examples=40)
@given(degenerate_networks(4), st.integers(2, 3))
def test_slanted_slices_match_the_oracle(network, count):
    points = [(-1, 0, ONE / 3, 1), (1, 1, ONE / 3, -1), (0, -1, ONE / 7, 1)]
    where = Slice.through([tuple(map(Fraction, point)) for point in points[:count]])
    assert_matches_oracle(network, where)


@pytest.mark.parametrize("where", [LINE, SQUARE])
@pytest.mark.parametrize("batch", [1, 300])
def test_dense_layers_match_the_oracle_at_any_batch_size(where, batch, monkeypatch):
    monkeypatch.setattr(walk, "_FORMS_PER_BATCH", batch)
    assert_matches_oracle(random_network([where.dimension, 4, 10, 10, 2], dtype="float32"), where)


def test_integers_past_the_float_range():
    assert_matches_oracle(random_network([1, *[3] * 20, 1], seed=3), LINE)


def test_sawtooth_counts():
    square = regions_of(sawtooth_square(12), UNIT)
    assert square.regions == square.pieces == 4096
    assert (square.corners[::2, 0] == np.arange(4096) / 4096).all()
    assert_matches_oracle(sawtooth_product(2), SQUARE)
    # With n = 2^levels, each quarter between the diagonals holds n(n + 1)/2 cells.
    assert regions_of(sawtooth_product(5), SQUARE).regions == 2 * 32 * 33


def test_kinks_that_round_to_one_float_stay_apart():
    network = network_of(([[3], [1], [6], [-9]], [-1, -1 / 3, -2, 3]), ([[1, 1, 1, 1]], [0]))
    found = regions_of(network, UNIT)
    assert (found.regions, found.pieces) == (3, 3)
    assert found.corners[2] == found.corners[3]


@pytest.mark.parametrize(("miss", "regions"), [(0, 6), (2.0**-900, 7)])
def test_three_lines_through_a_point_or_nearly(miss, regions):
    network = network_of(([[1, 0], [0, 1], [1, 1]], [0, 0, miss]), ([[1, 1, 1]], [0]))
    assert regions_of(network, SQUARE).regions == regions


def test_dead_and_cancelling_neurons():
    network = network_of(([[1], [-1], [0], [1]], [0, 0, 0, -5]), ([[1, -1, 7, 7]], [0]))
    found = regions_of(network, LINE)
    assert (found.regions, found.pieces) == (2, 1)


@pytest.mark.parametrize("where", [LINE, SQUARE])
def test_a_linear_network_has_one_region(where):
    assert regions_of(random_network([where.dimension, 2]), where).regions == 1


def test_a_wide_layer_needs_no_table_of_regions_by_neurons():
    width = 50_000
    knots = np.random.default_rng(0).permutation(width) / width
    network = network_of((np.ones((width, 1)), -knots), (np.ones((1, width)), [0]))
    assert regions_of(network, UNIT).pieces == width


@pytest.mark.parametrize(
    ("network", "where", "regions"),
    [(sawtooth_square(6), UNIT, 64), (sawtooth_product(2), SQUARE, 40)],
)
def test_the_limit_is_exact(network, where, regions):
    assert regions_of(network, where, limit=regions).regions == regions
    with pytest.raises(TooManyRegions, match=f"more than {regions - 1} regions.*max_regions"):
        regions_of(network, where, limit=regions - 1)


def test_an_astronomical_count_stops_at_the_limit():
    with pytest.raises(TooManyRegions):
        regions_of(sawtooth_square(200), UNIT, limit=10_000)


def test_foreseeing_the_limit_counts_coinciding_lines_once(monkeypatch):
    monkeypatch.setattr(plane, "_MANY_CROSSINGS", 0)
    rows = np.array([[1, 0, 0.5], [0, 1, 0], [0, 0, 0]])
    rows = np.vstack([rows * factor for factor in (1, -1, 3, -0.5, 5)])
    network = network_of((rows[:, :2], rows[:, 2]), (np.ones((1, 15)), [0]))
    assert regions_of(network, SQUARE, limit=4).regions == 4
    with pytest.raises(TooManyRegions):
        regions_of(network, SQUARE, limit=3)


def test_values_past_float64_are_refused():
    with pytest.raises(InputError, match="range of float64"):
        regions_of(network_of(([[1e300]], [0]), ([[1e300]], [0])), LINE)


def test_exact_evaluation():
    network, point = random_network([3, 7, 7, 2]), (ONE / 3, -ONE / 7, ONE)
    assert IntegerNetwork(network)(point) == exact_outputs(network, point)
