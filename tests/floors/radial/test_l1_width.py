"""Theorem 3 with numbers."""

from fractions import Fraction

import numpy as np
import pytest

import depthwidth
from depthwidth.core.rigor import working_precision
from depthwidth.floors.l1_width import crossed_share
from depthwidth.target import make_target


@pytest.mark.parametrize("dimension", [2, 3, 8, 40])
@pytest.mark.parametrize("thickness", [Fraction(2, 5), Fraction(1, 50), Fraction(1, 1000)])
def test_no_hyperplane_crosses_more_rays_than_the_bound(dimension, thickness):
    rng = np.random.default_rng(0)
    rays = rng.laplace(size=(20_000, dimension))
    rays /= np.abs(rays).sum(axis=1, keepdims=True)
    normals = [np.arange(dimension) < count for count in (1, 2, 3, dimension)]
    with working_precision():
        bound = float(crossed_share(dimension, thickness))
    for normal in (*normals, rng.normal(size=dimension), 0.5 ** np.arange(dimension)):
        heights = np.sort(rays @ normal)
        starts = heights[heights > 0]
        ends = np.searchsorted(heights, starts * (1 + float(thickness)), "right")
        assert (ends - np.searchsorted(heights, starts)).max() / len(rays) <= bound


def test_the_width_grows_as_the_shell_thins_until_the_dimension_stops_it():
    def width(dimension, shell):
        box = {f"x[{dimension}]": (-1, 1)}
        return depthwidth.floor("norm1(x)^2", box, radius=1, shell=shell).summary()["min_width"]

    assert 90 < width(100, 1e-6) / width(100, 1e-4) < 110
    assert width(5, 1e-6) < 2**5


@pytest.mark.parametrize("text", ["norm1(x) <= 1", "relu(norm1(x) - 1)"])
@pytest.mark.parametrize("dimension", [2, 6])
def test_a_least_squares_fit_is_not_under_the_floor(text, dimension):
    law, rng = {f"x[{dimension}]": "radial(p=1, min=0.8, max=1.2)"}, np.random.default_rng(0)
    target = make_target(text, dist=law)
    points = target.sample(rng, 20_000)
    normals = rng.choice([-1, 1], (dimension, 4))
    features = np.c_[np.maximum(points @ normals - 1, 0), np.ones(len(points))]
    residual = target(points) - features @ np.linalg.lstsq(features, target(points))[0]
    result = depthwidth.floor(text, dist=law, hidden=[4 if dimension > 2 else 1])
    assert 0 < result.floor <= np.mean(residual**2) and "ReLU" in str(result)


def test_the_least_width_is_the_first_whose_floor_allows_the_error():
    law = {"x[100]": "radial(p=1, max=2)"}
    result = depthwidth.floor("norm1(x) <= 1", dist=law, eps=1e-6, depth=2)
    assert result.min_width == result.width + 1 > 5000 and result.floor > 1e-6


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("least", ["1.0", "0.1", "0.3"])
def test_a_range_thinner_than_floats_has_a_floor(order, least):
    law = f"radial(p={order}, min={least}, max={least}00000000000000000001)"
    result = depthwidth.floor(f"norm{order}(x)^4", dist={"x[3]": law}, hidden=(1,))
    # A constant is within 4e-21 of the function.
    assert 0 <= result.floor < 1.6e-41
