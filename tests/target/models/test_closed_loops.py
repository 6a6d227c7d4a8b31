"""Networks as functions, and several steps of a model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from exact_values import function_of, mp, number, random_formula
from hypothesis import given, settings
from hypothesis import strategies as st
from model_oracle import (
    EXACTLY,
    network_at,
    node_values,
    outputs_at,
    points_of,
    random_network,
    worst_error,
)

import depthwidth
from depthwidth import CheckFailed, InputError
from depthwidth.core.rigor import working_precision
from depthwidth.exchange.targets import read_target
from depthwidth.target.formula.affine_ranges import affine_ranges
from depthwidth.target.formula.constants import store_constant
from depthwidth.target.formula.ranges import Ranges

PENDULUM = Path(__file__).parents[3] / "examples" / "models" / "pendulum.txt"
BOX = {"x": (-1, 1), "y": (-0.5, 2)}


@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid"])
def test_a_network_is_a_function(activation):
    network = random_network(0, (3, 4, 4, 2), activation)
    target = read_target("u([x, y], x*y)", BOX, net={"u": network})
    for x, y in points_of(target, np.random.default_rng(0), 4):
        true = network_at(network, [*map(number, (x, y, x * y))])
        assert mp.norm(mp.matrix(outputs_at(target, [x, y])) - mp.matrix(true)) < EXACTLY


def test_relu_neurons_are_taken_over_and_held_by_value(cli):
    controller = random_network(1, (2, 6, 5, 1))
    controller.save("u.onnx")
    flags = "--box", "x[2]=-50:50", "--net", "u=u.onnx", "--eps", 1e-10, "-o", "out.onnx"
    built = cli("build", "u(x)[0]", *flags, "--json").json
    Path("u.onnx").unlink()
    assert built["hidden"] == [6, 5]
    assert "u as stored (network)" in cli("check", "out.onnx").out

    network = depthwidth.load("out.onnx")
    target = network.certificate.target
    last = [store_constant("u", controller.layers[-1].weights * 1.001), store_constant("u", [0])]
    changed = {
        **target["functions"]["u"],
        "layers": [*target["functions"]["u"]["layers"][:2], last],
    }
    certificate = network.certificate.revised(target={**target, "functions": {"u": changed}})
    with pytest.raises(CheckFailed):
        depthwidth.check(replace(network, certificate=certificate))


def test_a_closed_loop_has_one_proven_bound():
    controller = depthwidth.load(PENDULUM.with_name("controller.onnx"))

    def truth(theta, omega):
        for _ in range(2):
            (torque,) = network_at(controller, [theta, omega])
            theta, omega = (
                theta + omega / 20,
                omega + (mp.mpf("9.81") * mp.sin(theta) + torque) / 20,
            )
        return [theta, omega]

    target = read_target(model=PENDULUM, unroll=2)
    network = depthwidth.build(target, eps=1e-2)
    assert network.output_names == ("theta_next", "omega_next") and network.neurons < 80
    points = points_of(target, np.random.default_rng(0), 20)
    assert worst_error(network, points, truth) <= network.bound


def test_steps_add_equal_work_and_ranges_stay_tight():
    one_step, target = (read_target(model=PENDULUM, unroll=count) for count in (1, 10))
    assert len(target.formula.nodes) <= 10 * len(one_step.formula.nodes)
    ranges, values = (
        Ranges(target.formula, target.box),
        target(target.sample(np.random.default_rng(0), 5000)),
    )
    for output, spread in zip(target.formula.outputs, np.ptp(values, axis=0), strict=True):
        assert spread <= 2 * float(ranges[output].radius) <= 1.1 * spread


@settings(max_examples=4)
@given(st.randoms(use_true_random=True), st.sampled_from([1, 1e-150, 1e150]))
def test_affine_ranges_hold_every_node(rng, scale):
    steps = [f"{name} + u(x, y)/2 + {random_formula(rng, depth=2)}/4" for name in "xy"]
    steps[0] = f"relu({scale}*({steps[0]}))/{scale}"
    controller = random_network(rng.randrange(100), (2, 4, 3, 1))
    target = read_target(steps, BOX, net={"u": controller}, unroll=2)
    with working_precision():
        ranges = affine_ranges(target.formula, target.box)
    assert len(ranges) == len(target.formula.nodes)
    for point in points_of(target, np.random.default_rng(0), 10):
        for at, value in enumerate(node_values(target.formula, point)):
            assert number(ranges[at].lo) <= value <= number(ranges[at].hi)


def test_the_state_is_matched_by_name_or_else_by_order():
    lines = "a in 0:1\nrate in 0:1\nb in 0:1\noutput b_next = a + rate\noutput a_next = 2*b"
    assert read_target(model=lines, unroll=2)([1, 0.5, 0]).tolist() == [[0.5, 3]]
    step = function_of("x*y + 1")
    target = read_target(["y", "x*y + 1"], BOX, unroll=2)
    assert target([0.5, 2]).tolist() == [[step(0.5, 2), step(2, step(0.5, 2))]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"formula": "x*y", "unroll": 2}, "1 value for 2 inputs"),
        ({"formula": {"y_next": "x", "other": "y"}, "unroll": 2}, "seems to be the next y"),
        ({"formula": ["x", "y"], "unroll": 0}, "from 1 to 1,000"),
        ({"formula": "u(x)"}, "u takes 2 inputs, not 1"),
        ({"formula": "u + x"}, "u is a function"),
        ({"formula": "x", "const": {"u": 1}}, "declared twice"),
        ({"formula": "f(x)", "const": {"f": lambda x: x}}, "as the formula"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(InputError, match=words):
        read_target(box=BOX, net={"u": random_network(0, (2, 2, 1))}, **arguments)


def test_a_file_that_clips_its_inputs_is_not_taken_silently(cli):
    depthwidth.build("abs(x)", {"x": (-1, 1)}, 1e-9).save("u.nnet")
    outcome = cli("build", "u(x)", "--box", "x=-2:2", "--net", "u=u.nnet", "--eps", 1e-9)
    assert outcome.status == 0 and outcome.err.startswith(
        "Warning: On the network u: Its file clips"
    )


def test_a_loop_that_leaves_its_domain_names_the_step():
    with pytest.raises(InputError, match="where x after 2 steps is -"):
        depthwidth.build("sqrt(x) - 0.5", {"x": (0.5, 1)}, 0.1, unroll=4)


def test_a_loop_whose_ranges_run_away_is_refused_by_that_cause():
    step = ["x + 1000*(abs(x + y) - abs(x + y + 1e-6)) + y^2", "y + abs(x - y)/100"]
    with pytest.raises(InputError, match=r"no sample passes .*fewer steps"):
        depthwidth.build(step, {"x": (-1, 1), "y": (-1, 1)}, 1e-3, unroll=8)
