"""Graphs as other tools write them, each against onnxruntime."""

import pickle

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_graphs import graph_model, node, run_onnx

from depthwidth.core.errors import InputError
from depthwidth.exchange import load

HEAD = [node("Relu", "h", "r"), node("MatMul", "r V", "y")]
DENSE = [node("MatMul", "x W", "m"), node("Add", "m b", "h"), *HEAD]
WEIGHTS = {"W": (3, 4), "b": (4,), "V": (4, 2)}


def _model(*nodes, **options):
    return graph_model(list(nodes), **{**WEIGHTS, **options})


def _before(*nodes, **options):
    """Steps from "x" to "p", ahead of a dense network."""
    return _model(*nodes, node("MatMul", "p W", "m"), *DENSE[1:], **options)


GRAPHS = {
    "keras dense": _model(*DENSE),
    "keras batch normalisation and rescaling": _model(
        *DENSE[:2],
        node("Mul", "h g", "s"),
        node("Add", "s b", "t"),
        node("Relu", "t", "r"),
        node("Mul", "r g", "u"),
        node("Add", "u b", "v"),
        node("MatMul", "v V", "w"),
        node("Mul", "w k", "y"),
        g=(4,),
        k=(),
    ),
    "keras dense on a sequence": _model(
        node("Shape", "x", "shape"),
        node("Cast", "shape", "short", to=TensorProto.INT32),
        node("Gather", "short leading", "batch", axis=0),
        node("Concat", "batch width", "wanted", axis=0),
        node("Cast", "wanted", "long", to=TensorProto.INT64),
        node("Reshape", "x rows", "flat"),
        node("MatMul", "flat W", "m"),
        node("Reshape", "m long", "n"),
        node("Add", "n b", "h"),
        *HEAD,
        shape=("N", 5, 3),
        leading=np.array([0, 1], np.int32),
        width=np.array([4], np.int32),
        rows=[-1, 3],
    ),
    "bias first": _model(DENSE[0], node("Add", "b m", "h"), *HEAD, b=(1, 4)),
    "gemm attributes": _model(
        node("Gemm", "x U b", "h", alpha=0.5, beta=-2.0, transB=1), *HEAD, U=(4, 3)
    ),
    "gemm scalar bias": _model(node("Gemm", "x W k", "h"), *HEAD, k=()),
    "gemm no bias": _model(node("Gemm", "x W", "h"), *HEAD),
    "gemm transposed input": _model(
        node("Transpose", "x", "t"), node("Gemm", "t W b", "h", transA=1), *HEAD
    ),
    "gemm weights first": _model(
        node("Gemm", "W x c", "t", transA=1, transB=1), node("Transpose", "t", "h"), *HEAD, c=(4, 1)
    ),
    "transposed weights": _model(
        node("Transpose", "U", "T"), node("MatMul", "x T", "h"), *HEAD, U=(4, 3)
    ),
    "constant node": _before(
        node("Constant", "", "k", value=numpy_helper.from_array(np.float32([1, 2, 3]))),
        node("Mul", "k x", "p"),
    ),
    "shifts and scales": _before(
        node("Sub", "c x", "s"), node("Div", "s c", "d"), node("Neg", "d", "p"), c=(3,)
    ),
    "scaler": _before(node("Scaler", "x", "p", offset=[1.0, 2.0, 3.0], scale=[0.5, 2.0, 3.0])),
    "batch normalisation": _before(
        node("BatchNormalization", "x g c u s", "p", epsilon=0.1),
        g=(3,),
        c=(3,),
        u=(3,),
        s=[0.5, 1.0, 2.0],
    ),
    "channel normalisation": _before(
        node("BatchNormalization", "x g g g s", "n"),
        node("Flatten", "n", "p"),
        shape=("N", 2, 3),
        g=(2,),
        s=[0.5, 2.0],
        W=(6, 4),
    ),
    "permuted image": _before(
        node("Transpose", "x", "t", perm=[0, 2, 1]),
        node("Reshape", "t rows", "p"),
        shape=("N", 2, 3),
        rows=[0, -1],
        W=(6, 4),
    ),
    "permuted outputs": _model(
        *DENSE[:2],
        node("Reshape", "h grid", "g"),
        node("Transpose", "g", "y", perm=[0, 2, 1]),
        grid=[-1, 2, 2],
    ),
    "casts": _before(
        node("Cast", "x", "d", to=TensorProto.DOUBLE), node("Cast", "d", "p", to=TensorProto.FLOAT)
    ),
    "inert steps": _before(
        node("Identity", "x", "i"),
        node("Dropout", "i", "d"),
        node("Unsqueeze", "d axes", "u"),
        node("Squeeze", "u axes", "p"),
        axes=[1],
    ),
    "relu first": _before(node("Relu", "x", "p")),
    "relu last": _model(*DENSE[:2], node("Relu", "h", "r"), node("Relu", "r", "y")),
    "relu as clip": _model(*DENSE[:2], node("Clip", "h o", "r"), HEAD[1], o=0.0),
    "relu as max": _model(*DENSE[:2], node("Max", "o h", "r"), HEAD[1], o=0.0),
    "two products": _before(node("MatMul", "x S", "p"), S=(3, 3)),
    "vector weights": _model(*DENSE, V=(4,)),
    "no layer": _model(node("Mul", "x c", "y"), c=(3,)),
    **{
        f"input {shape}": _model(*DENSE, shape=shape)
        for shape in [(3,), (1, 3), (7, 3), (3, 3), (None, 3), (1, 1, 1, 3), ("N", "T", 3)]
    },
    "input of unknown size": _model(*DENSE, shape=("N", "D")),
    "input of unknown shape": _model(*DENSE, shape=None),
}


@pytest.mark.parametrize("case", GRAPHS)
def test_agrees_with_onnxruntime(case):
    model = GRAPHS[case]
    declared = [one.dim_value or 3 for one in model.graph.input[0].type.tensor_type.shape.dim]
    points = np.random.default_rng(0).normal(size=declared or (3, 3)).astype("f4")
    network = load(model)
    expected = run_onnx(model.SerializeToString(), points)
    found = network(points.reshape(-1, network.inputs))
    np.testing.assert_allclose(found.ravel(), expected.ravel(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("batch", ["N", 1, 5])
def test_points_as_columns(batch):
    nodes = node("MatMul", "W x", "m"), node("Add", "c m", "h"), HEAD[0], node("MatMul", "V r", "y")
    model = _model(*nodes, shape=(3, batch), W=(4, 3), c=(4, 1), V=(2, 4))
    points = np.random.default_rng(0).normal(size=(3, 1 if batch == 1 else 5)).astype("f4")
    expected = run_onnx(model.SerializeToString(), points)
    np.testing.assert_allclose(load(model)(points.T), expected.T, atol=1e-5)


def test_weights_are_bit_exact_when_nothing_needs_folding():
    model = _before(node("Sub", "x o", "s"), node("Mul", "s l", "p"), o=0.0, l=1.0)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    first = load(model).layers[0]
    assert first.weights.tobytes() == stored["W"].T.tobytes()
    assert first.bias.tobytes() == stored["b"].tobytes()


def test_folding_a_large_offset_keeps_its_digits():
    model = _before(node("Scaler", "x", "p", offset=[1e6] * 3, scale=[1.0] * 3))
    points = (1e6 + np.random.default_rng(0).normal(size=(20, 3))).astype("f4")
    network = load(model)
    assert network.dtype == "float64"
    np.testing.assert_allclose(
        network(points), run_onnx(model.SerializeToString(), points), atol=1e-5
    )


def test_half_precision_is_widened_exactly():
    model = _model(*DENSE, dtype="float16")
    weights = numpy_helper.to_array(model.graph.initializer[0])
    model.graph.initializer[0].CopyFrom(
        helper.make_tensor("W", TensorProto.FLOAT16, (3, 4), weights)
    )
    assert load(model).layers[0].weights.tobytes() == weights.T.astype("f4").tobytes()


REFUSALS = {
    "operator": (_before(node("Softmax", "x", "p", name="bad")), r"'bad' \(Softmax\)"),
    "unnamed": (_before(node("Sin", "x", "p")), r"unnamed node 0 \(Sin, output 'p'\)"),
    "unused operator": (_model(*DENSE, node("Sin", "b", "z", name="bad")), "'bad'"),
    "square": (_before(node("Mul", "x x", "p", name="bad")), "'bad'.*not linear"),
    "reciprocal": (_before(node("Div", "k x", "p", name="bad"), k=()), "'bad'.*not linear"),
    "zero divisor": (_before(node("Div", "x k", "p", name="bad"), k=0.0), "'bad'.*by zero"),
    "root": (_before(node("Sqrt", "x", "p", name="bad")), "'bad'.*constants only"),
    "integer cast": (_before(node("Cast", "x", "p", name="bad", to=7)), "'bad'.*int64"),
    "two activations": (_model(*DENSE[:3], node("Sigmoid", "r", "y", name="bad")), "'bad'.*relu"),
    "skip past a tanh": (
        _model(*DENSE[:2], node("Tanh", "h", "r"), node("Add", "r h", "y", name="bad")),
        "'bad'.*tanh neurons cannot carry",
    ),
    "gate": (_model(*DENSE[:3], node("Mul", "r h", "y", name="bad")), "'bad'.*not linear"),
    "index from the input": (_before(node("Gather", "b x", "p", name="bad")), "'bad'.*not linear"),
    "boolean output": (_model(node("Greater", "x k", "y"), k=0.0), "output 'y' is true or false"),
    "constant output": (_model(node("Identity", "b", "y")), "'y' does not depend on the input"),
    "ceil mode": (
        _model(
            node("MaxPool", "x", "y", name="bad", kernel_shape=[2], ceil_mode=1), shape=(1, 1, 5)
        ),
        "'bad'.*ceil_mode",
    ),
    "huge pad": (_model(node("Pad", "x p", "y"), p=[0, 0, 0, 10**12]), "limit"),
    "huge convolution": (
        _model(node("Conv", "x K", "y"), shape=(1, 1, 200, 200), K=(1, 1, 1, 1)),
        "limit",
    ),
    "training": (
        _before(node("BatchNormalization", "x c c c c", "p", name="bad", training_mode=1), c=(3,)),
        "'bad'.*training",
    ),
    "random dropout": (_before(node("Dropout", "x k t", "p", name="bad"), k=0.5, t=True), "'bad'"),
    "old broadcast": (_before(node("Add", "x c", "p", name="bad", axis=0), c=(3,)), "'bad'.*axis"),
    "sizes": (_model(*DENSE, V=(5, 2)), "takes 5 values, but receives 4"),
    "nan": (_model(*DENSE, b=[np.nan] * 4), "NaN"),
    "cycle": (_before(node("Add", "x y", "p", name="bad")), "'bad'.*nothing before it"),
    "huge batch": (_model(*DENSE, shape=(10**12, 3)), "limit"),
    "huge constant": (_model(node("ConstantOfShape", "s", "z"), *DENSE, s=[10**6] * 2), "limit"),
    "huge identity": (_model(node("Relu", "x", "y"), shape=(1, 10**6)), "limit"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusal_names_the_node(case):
    model, message = REFUSALS[case]
    with pytest.raises(InputError, match=message):
        load(model)


@pytest.fixture
def external(tmp_path):
    """A model in its own folder, with its weights in a second file."""
    path = tmp_path / "model" / "net.onnx"
    path.parent.mkdir()
    onnx.save(_model(*DENSE), path, save_as_external_data=True, location="data", size_threshold=0)
    return path


def test_external_data_is_read_from_beside_the_model(external):
    assert np.array_equal(load(external)([1, 2, 3]), load(_model(*DENSE))([1, 2, 3]))
    with pytest.raises(InputError, match="by its path"):
        load(onnx.load(external, load_external_data=False))


@pytest.mark.parametrize("route", ["parent", "absolute", "link"])
def test_external_data_elsewhere_is_refused(external, tmp_path, route):
    moved = (external.parent / "data").rename(tmp_path / "data")
    (external.parent / "link").symlink_to(moved)
    model = onnx.load(external, load_external_data=False)
    location = {"parent": "../data", "absolute": str(moved), "link": "link"}[route]
    model.graph.initializer[0].external_data[0].value = location
    external.write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match="outside the model's folder"):
        load(external)


def test_short_or_missing_external_data_is_named(external):
    data = external.parent / "data"
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(InputError, match="'data', which is truncated"):
        load(external)
    data.unlink()
    with pytest.raises(InputError, match="'data', which is missing"):
        load(external)


def test_a_pickle_is_refused_unopened(tmp_path):
    (tmp_path / "model.onnx").write_bytes(pickle.dumps({"weights": [1.0]}))
    with pytest.raises(InputError, match="never opened"):
        load(tmp_path / "model.onnx")


def test_other_objects_are_refused():
    with pytest.raises(InputError, match="Cannot load a dict"):
        load({"weights": [1.0]})
