"""Proven mean squared errors, and the moments that they rest on."""

import mpmath
import numpy as np
import pytest
from indicator_cases import MATRIX, OFFSET, run_onnx, with_mse

import depthwidth
from depthwidth.checker.hints import Hint
from depthwidth.checker.indicator import derive
from depthwidth.checker.indicator.geometry import Geometry
from depthwidth.checker.indicator.moments import sum_moments
from depthwidth.checker.indicator.summands import shifted_summand
from depthwidth.checker.indicator.wiring import Wiring
from depthwidth.core.rigor import Rational, rational, working_precision
from depthwidth.target import Target


def target_of(network):
    return Target.from_json(network.certificate["target"])


def sampled_mse(network, count=20_000):
    target = target_of(network)
    points = target.sample(np.random.default_rng(3), count)
    return np.mean((run_onnx(network, points) - target(points)[:, 0]) ** 2)


def test_the_papers_ball_needs_far_fewer_than_5000_neurons():
    network = depthwidth.build("norm2(x) <= 1", dist={"x[100]": "radial(p=2, max=2)"}, mse=1e-3)
    assert network.hidden == (800, 2)
    assert network.bound / 3 < sampled_mse(network) <= network.bound <= 1e-3


@pytest.mark.parametrize(
    ("formula", "law", "options"),
    [
        ("norm2(x) <= 1", "radial(p=2, max=2)", {"dtype": "float32"}),
        ("norm2(x) <= 1", "radial(p=2, min=0.9, max=1.3)", {"activation": "sigmoid"}),
        ("sum(x^2) > 3", "normal()", {"activation": "threshold"}),
        ("norm1(x) <= 1", "radial(p=1, max=2)", {}),
        ("norm1(x) >= 1", "radial(p=1, max=2)", {"activation": "sigmoid"}),
        ("norm1(x) <= 1", "radial(p=1, max=2)", {"activation": "threshold"}),
        ("norm2(x) <= 0.5", "eldan_shamir()", {}),
        ("norm2(x) > 0.5", "eldan_shamir()", {"activation": "sigmoid"}),
        ("norm2(A @ x + b) <= 3", "radial(p=2, max=6, of=A @ x + b)", {}),
        ("norm2(A @ x + b) <= 1", "eldan_shamir(of=A @ x + b)", {"dtype": "float32"}),
    ],
)
def test_the_bound_is_above_the_sampled_error_and_near_it(formula, law, options):
    const = {"A": MATRIX, "b": OFFSET}
    network = depthwidth.build(formula, dist={"x[3]": law}, const=const, mse=0.02, **options)
    assert network.bound / 8 < sampled_mse(network) <= network.bound <= 0.02


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "threshold"])
def test_the_bound_is_above_the_integrated_error_in_the_plane(activation):
    law = {"x[2]": "radial(p=2, max=2)"}
    network = depthwidth.build("norm2(x) <= 1", dist=law, mse=0.02, activation=activation)
    radii, angles = np.meshgrid((np.arange(1000) + 0.5) / 500, (np.arange(40) + 0.5) * np.pi / 160)
    points = np.column_stack([(radii * np.cos(angles)).ravel(), (radii * np.sin(angles)).ravel()])
    assert np.mean((network(points)[:, 0] - (radii.ravel() <= 1)) ** 2) <= network.bound <= 0.02


def test_a_heavy_tail_leaves_the_output_exactly_zero_out_to_the_stated_reach():
    network = depthwidth.build("norm2(x) <= 1", dist={"x[3]": "eldan_shamir()"}, mse=0.02)
    assert "beyond 1e+300 radii as wrong" in depthwidth.check(network).statement
    radii = 10.0 ** np.arange(1, 301, 13)
    for direction in ([1, 0, 0], [0.6, -0.8, 1e-20]):
        assert not run_onnx(network, np.outer(radii, direction)).any()


def test_a_law_with_no_mass_near_the_sphere_needs_three_knots():
    law = {"x[5]": "radial(p=2, min=1.5, max=2)"}
    network = depthwidth.build("norm2(x) <= 1", dist=law, mse=1e-9)
    assert network.width <= 30
    assert sampled_mse(network) <= network.bound <= 1e-9


def test_a_law_that_lies_almost_wholly_beyond_two_radii():
    network = depthwidth.build("norm2(x) <= 1", dist={"x[30]": "normal()"}, mse=1e-3)
    assert network.width <= 180
    assert sampled_mse(network) <= network.bound <= 1e-3


def profile_of(network):
    geometry = Geometry.of(target_of(network))
    wiring = Wiring.read(network, geometry, Hint(network.certificate.proof))
    return wiring, shifted_summand(wiring, [Rational(0)] * len(wiring.pairs), 1)


@pytest.mark.parametrize("radius", [0.5, 1.0, 1.75])
@working_precision()
def test_moments_match_quadrature_and_bound_the_sampled_variance(radius):
    network = with_mse()
    wiring, profile = profile_of(network)
    pairs = [(float(pair.knot), float(pair.weight)) for pair in wiring.pairs]
    cuts = sorted({0, 1, *(min(knot / radius, 1) for knot, _ in pairs)})

    def mean(function):
        return (
            mpmath.quad(lambda u: function(u) * (1 - u * u) ** 2.5, cuts)
            * 2
            / mpmath.beta(0.5, 3.5)
        )

    def share(u):
        return sum(weight * max(radius * u - knot, 0) for knot, weight in pairs)

    covariance = mean(lambda u: share(u) * u * u) - mean(share) / 8
    unexplained = mean(lambda u: share(u) ** 2) - mean(share) ** 2
    unexplained -= covariance**2 / (mean(lambda u: u**4) - 1 / 64)
    proven_mean, variance = sum_moments(profile, rational(radius))
    assert float(proven_mean) == pytest.approx(float(8 * mean(share)), rel=1e-9)
    assert float(variance) == pytest.approx(float(8 * (1 + 3 / 9) * unexplained), rel=1e-6)


@pytest.mark.parametrize("order", [1, 2])
@working_precision()
def test_the_variance_bound_is_attained_and_not_passed(order):
    """Σ|uᵢ|^(2p) is the extreme case of the lemma, and a fine staircase is close to it."""
    law = {"x[5]": f"radial(p={order}, max=2)"}
    network = depthwidth.build(f"norm{order}(x) <= 1", dist=law, margin=0.5, activation="threshold")
    wiring, _ = profile_of(network)
    knots = (np.arange(200) + 0.5) / 200
    weights = np.diff(np.linspace(0, 1, 201) ** (2 * order))
    pairs = [
        wiring.pairs[0]._replace(knot=rational(knot), weight=rational(weight))
        for knot, weight in zip(knots.tolist(), weights.tolist(), strict=True)
    ]
    profile = type(_)(wiring, 1, pairs)
    mean, variance = sum_moments(profile, Rational(1))
    points = target_of(network).sample(np.random.default_rng(0), 100_000)
    directions = np.abs(points) / np.linalg.norm(points, order, axis=1, keepdims=True)
    sums = np.append(0, np.cumsum(weights))[np.searchsorted(knots, directions)].sum(axis=1)
    assert float(mean) == pytest.approx(sums.mean(), rel=0.01)
    assert float(variance) == pytest.approx(sums.var(), rel=0.03)


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "threshold"])
@working_precision()
def test_lines_enclose_the_profile_at_every_knot_and_between(activation):
    network = with_mse(activation)
    wiring, _ = profile_of(network)
    slacks = [Rational(0)] * len(wiring.pairs)
    pairs = [[mpmath.mpf(float(value)) for value in pair] for pair in wiring.pairs]
    activate = {"relu": lambda z: max(z, 0), "sigmoid": mpmath.sigmoid}.get(
        activation, lambda z: z > 0
    )
    knots = [knot for knot, _, _ in pairs if knot < 1]
    with mpmath.workprec(400):
        points = [*knots, *(knot + 1e-30 for knot in knots), *mpmath.linspace(0, 1, 65)]
        shares = [
            sum(w * (activate(g * (t - k)) + activate(g * (-t - k))) for k, g, w in pairs)
            for t in points
        ]
        for sign in (1, -1):
            line = shifted_summand(wiring, slacks, sign).line(Rational(1))
            slope, offset = (mpmath.mpf(int(value.p)) / int(value.q) for value in line[1:])
            peak = max(sign * (s - slope * t * t) for s, t in zip(shares, points, strict=True))
            assert 8 * peak <= offset < 8 * peak + 0.01 * slope


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "threshold"])
@pytest.mark.parametrize("order", [1, 2])
def test_the_bound_on_a_line_is_just_above_the_integrated_error(order, activation):
    law = {"x[1]": f"radial(p={order}, max=2)"}
    network = depthwidth.build(f"norm{order}(x) <= 1", dist=law, mse=0.02, activation=activation)
    radii = (np.arange(20_000) + 0.5) / 10_000
    integral = np.mean((network(radii)[:, 0] - (radii <= 1)) ** 2)
    assert integral <= network.bound <= min(0.02, 1.9 * integral)


def test_inputs_beyond_the_reach_count_as_wrong():
    law = {"x[2]": "radial(p=2, max=8)"}
    network = depthwidth.build("norm2(x) <= 1", dist=law, mse=0.02, activation="sigmoid")
    target, proof = target_of(network), network.certificate["proof"] | {"reach": 2}
    with working_precision():
        figures = derive(network, target, Geometry.of(target), "mse", proof, None)
    assert figures["tail"]
    assert 0.75 <= figures["bound"] <= 0.77
