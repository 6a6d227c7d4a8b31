"""Graphs that are not chains, rewritten as chains and compared with onnxruntime."""

from fractions import Fraction

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_graphs import graph_model, node, run_onnx

from depthwidth import load
from depthwidth.exchange.reading import read

HIDDEN = [node("Gemm", "x W b", "h"), node("Relu", "h", "r")]
IMAGE = ("N", 2, 5, 4)


def model(*nodes, **options):
    return graph_model(list(nodes), **{"W": (3, 4), "b": (4,), "V": (4, 3), **options})


def after_layer(operator, operands="", **options):
    """One step between two layers. Options in lower case are its attributes."""
    attributes = {key: options.pop(key) for key in list(options) if key.islower()}
    step = node(operator, f"h {operands}", "s", **attributes)
    return model(HIDDEN[0], step, node("MatMul", "s V", "y"), **options)


def on_image(operator, operands="", shape=IMAGE, constants=None, **attributes):
    steps = node(operator, f"x {operands}", "s", **attributes), node("Relu", "s", "y")
    return model(*steps, shape=shape, opset=19, **(constants or {}))


def convolution(kernel, **attributes):
    return on_image("Conv", "K B", constants={"K": kernel, "B": kernel[:1]}, **attributes)


# Each case has the hidden sizes that it must take, or None.
GRAPHS = {
    "residual": (model(*HIDDEN, node("MatMul", "r V", "m"), node("Add", "x m", "y")), (10,)),
    "concat": (model(*HIDDEN, node("Concat", "r x", "y", axis=1)), (10,)),
    "skip of neurons": (
        model(
            *HIDDEN,
            node("Gemm", "r V", "m"),
            node("Relu", "m", "s"),
            node("Concat", "r s", "y", axis=-1),
        ),
        (4, 7),
    ),
    "branches": (
        model(*HIDDEN, node("Neg", "h", "n"), node("Relu", "n", "s"), node("Sum", "r s r", "y")),
        (8,),
    ),
    "tanh branches": (
        model(
            HIDDEN[0],
            node("Split", "h", "p q", axis=1),
            node("Tanh", "p", "s"),
            node("Tanh", "q", "t"),
            node("Sub", "s t", "y"),
        ),
        (4,),
    ),
    "slice": (
        model(
            HIDDEN[0], node("Slice", "h i j k j", "s"), node("Relu", "s", "y"), i=[2], j=[-9], k=[1]
        ),
        (1,),
    ),
    "gather": (
        model(HIDDEN[0], node("Gather", "h i", "s", axis=1), node("Relu", "s", "y"), i=[3, 0, 3]),
        (2,),
    ),
    "constant column": (
        model(*HIDDEN, node("Concat", "r c", "y", axis=1), c=np.ones((5, 1)), shape=(5, 3)),
        (4,),
    ),
    "fixed batch": (
        model(*HIDDEN, node("MatMul", "r V", "m"), node("Max", "x m", "y"), shape=(6, 3)),
        None,
    ),
    "shared over rows": (
        model(
            HIDDEN[0],
            node("Reshape", "h grid", "g"),
            node("MatMul", "g S", "y"),
            grid=[-1, 2],
            S=(2, 2),
        ),
        (),
    ),
    "leaky relu": (after_layer("LeakyRelu", alpha=0.1), (8,)),
    "default leak": (after_layer("LeakyRelu"), (8,)),
    "prelu": (after_layer("PRelu", "A", A=(4,)), (8,)),
    "abs": (after_layer("Abs"), (8,)),
    "relu6": (after_layer("Clip", "L H", L=0.0, H=6.0), (8,)),
    "hard tanh": (after_layer("Clip", "L H", L=-1.0, H=1.0), (8,)),
    "far lower limit": (after_layer("Clip", "L H", L=-1e30, H=1.0), (8,)),
    "far limits": (after_layer("Clip", "L H", L=-1e30, H=1e30), None),
    "crossed limits": (after_layer("Clip", "L H", L=2.0, H=1.0), None),
    "lower limit": (after_layer("Clip", "L", L=0.5), (4,)),
    "no limit": (after_layer("Clip", "L H", L=-np.inf, H=np.inf), ()),
    "old clip": (model(node("Clip", "x", "y", max=0.5), opset=9), (3,)),
    "hard sigmoid": (after_layer("HardSigmoid"), (8,)),
    "max": (after_layer("Max", "A B", A=[-1e30, 0.0, 1.0, 2.0], B=0.5), None),
    "min": (after_layer("Min", "A", A=(4,)), (4,)),
    "mean": (after_layer("Mean", "A h", A=(4,)), ()),
    **{
        how: (model(*HIDDEN, node(f"Reduce{how}", "r", "y", axes=[1]), opset=12), None)
        for how in ("Sum", "Mean", "Max", "Min")
    },
    "convolution": (convolution((3, 2, 2, 2)), (36,)),
    "strides and pads": (convolution((3, 2, 3, 2), strides=[2, 1], pads=[1, 0, 2, 1]), None),
    "groups": (convolution((4, 1, 2, 2), group=2, dilations=[2, 1]), None),
    "same upper": (convolution((1, 2, 2, 2), auto_pad="SAME_UPPER", strides=[2, 1]), None),
    "same lower": (convolution((1, 2, 2, 2), auto_pad="SAME_LOWER"), None),
    "one axis": (convolution((2, 2, 3), shape=(3, 2, 6), pads=[2, 2]), (16,)),
    "max pool": (on_image("MaxPool", kernel_shape=[3, 2], pads=[1, 1, 1, 0], strides=[2, 2]), None),
    **{
        f"average pool {count}": (
            on_image("AveragePool", kernel_shape=[2, 3], pads=[1] * 4, count_include_pad=count),
            None,
        )
        for count in (0, 1)
    },
    "global average": (on_image("GlobalAveragePool"), (2,)),
    "global maximum": (on_image("GlobalMaxPool"), None),
    "pad": (on_image("Pad", "P C", constants={"P": [0, 0, 1, 0, 0, 0, 0, 2], "C": 0.5}), None),
    "reflect": (
        on_image("Pad", "P", constants={"P": [0, 0, 1, 0, 0, 0, 0, 2]}, mode="reflect"),
        None,
    ),
}


def assert_agrees(source, batch=7):
    declared = [one.dim_value or batch for one in source.graph.input[0].type.tensor_type.shape.dim]
    points = np.random.default_rng(0).normal(0, 3, declared).astype("f4")
    network = read(source).network
    assert network.inputs == points[0].size
    expected = run_onnx(source.SerializeToString(), points).reshape(len(points), -1)
    slack = 1e-5 * (1 + np.abs(expected).max())
    np.testing.assert_allclose(network(points.reshape(len(points), -1)), expected, atol=slack)
    return network


@pytest.mark.parametrize("case", GRAPHS)
def test_agrees_with_onnxruntime(case):
    source, hidden = GRAPHS[case]
    assert hidden in (None, assert_agrees(source).hidden)


def random_graph(seed):
    """Twelve steps, each on any of the earlier tensors, all of four columns."""
    rng = np.random.default_rng(seed)
    names, nodes, constants = ["x"], [], {"low": -0.5, "high": 1.5}
    for at in range(12):
        a, b, out = names[-1], rng.choice(names), f"t{at}"
        constants |= {f"W{at}": (4, 4), f"c{at}": (4,), f"i{at}": rng.integers(0, 8, 4)}
        choices = [
            [node("Gemm", f"{a} W{at} c{at}", out)],
            [node("Gemm", f"{b} W{at} c{at}", f"g{at}"), node("Relu", f"g{at}", out)],
            [node("Relu", a, out)],
            [node("PRelu", f"{a} c{at}", out)],
            [node("Clip", f"{a} low high", out)],
            [
                node("Concat", f"{a} {b}", f"g{at}", axis=1),
                node("Gather", f"g{at} i{at}", out, axis=1),
            ],
            *([node(operator, f"{a} {b}", out)] for operator in ("Add", "Sub", "Max", "Min")),
        ]
        nodes += choices[rng.integers(len(choices))]
        names.append(out)
    last = node("Concat", f"{names[-1]} {rng.choice(names)}", "y", axis=1)
    return graph_model([*nodes, last], shape=(("N", 7)[seed % 2], 4), **constants)


@pytest.mark.parametrize("seed", range(20))
def test_random_graphs(seed):
    assert_agrees(random_graph(seed))


def residual_blocks(count, width=8):
    nodes, constants = [node("MatMul", "x W", "s0")], {"W": (3, width)}
    for at in range(count):
        nodes += [
            node("MatMul", f"s{at} A{at}", f"h{at}"),
            node("Relu", f"h{at}", f"r{at}"),
            node("Gemm", f"r{at} B{at} s{at}", f"s{at + 1}", alpha=1 / 32),
        ]
        constants |= {f"A{at}": (width, width), f"B{at}": (width, width)}
    return graph_model([*nodes, node("Identity", f"s{count}", "y")], **constants)


def test_the_width_of_a_residual_network_does_not_grow_with_its_depth():
    network = assert_agrees(residual_blocks(30))
    assert (network.depth, network.width) == (31, 24)


def test_dead_neurons_keep_their_places():
    steps = node("Gemm", "r V", "m"), node("Relu", "m", "s"), node("MatMul", "s Z", "y")
    source = model(*HIDDEN, *steps, V=np.zeros((4, 3)), Z=np.zeros((3, 1)))
    assert load(source).hidden == (4, 3)


@pytest.mark.parametrize(
    ("kink", "slope", "dtype"),
    [
        (node("Abs", "h", "a"), -1, "float64"),
        (node("LeakyRelu", "h", "a", alpha=0.1), float(np.float32(0.1)), "float32"),
    ],
)
def test_a_rewriting_that_reports_no_rounding_is_exact(kink, slope, dtype):
    source = model(
        HIDDEN[0],
        kink,
        node("Concat", "a x", "c", axis=1),
        node("MatMul", "c U", "y"),
        U=(7, 2),
        dtype=dtype,
    )
    reading = read(source)
    assert (reading.rewritten, reading.folded) == (True, False)
    exact = np.vectorize(Fraction, [object])
    stored = {
        one.name: exact(numpy_helper.to_array(one).astype(float))
        for one in source.graph.initializer
    }
    points = exact(np.random.default_rng(0).normal(size=(20, 3)))
    sums = points @ stored["W"] + stored["b"]
    expected = np.hstack([np.maximum(sums, Fraction(slope) * sums), points]) @ stored["U"]
    first, last = reading.network.layers
    hidden = np.maximum(points @ exact(first.weights).T + exact(first.bias), 0)
    assert (hidden @ exact(last.weights).T + exact(last.bias) == expected).all()


def test_rounding_is_reported(cli):
    onnx.save(
        model(HIDDEN[0], node("LeakyRelu", "h", "s"), node("MatMul", "s V", "y"), dtype="float64"),
        "leaky.onnx",
    )
    with pytest.warns(UserWarning, match="rewritten.*rounds them"):
        assert load("leaky.onnx").dtype == "float64"
    converted = cli("convert", "leaky.onnx", "plain.onnx", "--json").json
    inspected = cli("inspect", "leaky.onnx", "--box", "x[3]=0:1", "--json").json
    assert not converted["exact"]
    for notes in (converted["notes"], inspected["notes"]):
        assert "rewritten" in notes[0]
        assert "rounds them" in notes[1]


@pytest.mark.parametrize("batch", ["N", 5])
def test_several_inputs_and_outputs_stand_in_the_graphs_order(batch):
    source = model(
        node("Concat", "u x", "c", axis=1),
        node("Gemm", "c W b", "h"),
        node("Relu", "h", "y"),
        shape=(batch, 2),
    )
    source.graph.input.append(helper.make_tensor_value_info("u", TensorProto.FLOAT, (batch, 1)))
    source.graph.output.append(helper.make_tensor_value_info("h", TensorProto.FLOAT, None))
    points = np.random.default_rng(0).normal(size=(5, 3)).astype("f4")
    session = onnxruntime.InferenceSession(source.SerializeToString())
    expected = np.hstack(session.run(None, {"x": points[:, :2], "u": points[:, 2:]}))
    reading = read(source)
    np.testing.assert_allclose(reading.network(points), expected, atol=1e-5)
    assert reading.notes[:2] == (
        "The inputs are, in order: 'x' (2 values), 'u' (1 value).",
        "The outputs are, in order: 'y' (4 values), 'h' (4 values).",
    )
