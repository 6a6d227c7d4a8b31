"""Our own files: they round-trip exactly, and keep their certificate only while they are plain."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_graphs import claimed_network, random_network, run_onnx, same_weights

from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.exchange import load
from depthwidth.network import Layer, Network, limits
from depthwidth.network.certificate import METADATA_KEY
from depthwidth.network.loading import load_certified
from depthwidth.network.onnx_writer import to_onnx_bytes
from depthwidth.network.saving import save


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh", "threshold"])
@pytest.mark.parametrize("sizes", [(2, 1), (2, 4, 3, 1)])
def test_round_trip_is_exact_and_runs_in_onnxruntime(tmp_path, sizes, activation, dtype):
    network = claimed_network(sizes=sizes, activation=activation, dtype=dtype)
    save(network, tmp_path / "net.onnx")
    data, loaded = (tmp_path / "net.onnx").read_bytes(), load_certified(tmp_path / "net.onnx")
    onnx.checker.check_model(data, full_check=True)
    assert same_weights(loaded, network)
    assert (loaded.input_names, loaded.output_names) == (("x", "y"), ("f",))
    assert loaded.certificate == network.certificate
    assert to_onnx_bytes(loaded) == data
    points = np.random.default_rng(0).normal(size=(50, 2)).astype(dtype)
    np.testing.assert_allclose(run_onnx(data, points), network(points), atol=1e-5)


def test_threshold_is_zero_at_zero():
    one = Layer(np.ones((1, 1)), np.zeros(1))
    data = to_onnx_bytes(Network((one, one), "threshold"))
    assert run_onnx(data, np.array([[-1.0], [0.0], [1e-300]])).ravel().tolist() == [0, 0, 1]


def test_file_has_the_form_that_solvers_read():
    model = onnx.load_from_string(to_onnx_bytes(random_network()))
    assert (model.ir_version, [one.version for one in model.opset_import]) == (8, [13])
    assert [node.op_type for node in model.graph.node] == ["Gemm", "Relu"] * 2 + ["Gemm"]
    assert all(node.name for node in model.graph.node)
    settings = {one.name: helper.get_attribute_value(one) for one in model.graph.node[0].attribute}
    assert settings == {"alpha": 1, "beta": 1, "transB": 1}
    assert len(model.graph.input) == 1


def _set_attribute(model, name, value):
    node = model.graph.node[2]
    node.attribute.remove(next(one for one in node.attribute if one.name == name))
    node.attribute.append(helper.make_attribute(name, value))


def _append(model, operator, *inputs, **attributes):
    model.graph.node[-1].output[0] = "early"
    model.graph.node.append(
        helper.make_node(operator, ["early", *inputs], ["output"], "extra", **attributes)
    )


def _shift_output(model):
    model.graph.initializer.append(numpy_helper.from_array(np.ones(1), "one"))
    _append(model, "Add", "one")


def _replace_weights(model, change):
    tensor = model.graph.initializer[2]
    tensor.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(tensor)), tensor.name))


def _declare(values, name):
    values.append(helper.make_tensor_value_info(name, TensorProto.DOUBLE, [3]))


def _sparse(model):
    values, places = numpy_helper.from_array(np.ones(1), "bias_2"), np.zeros(1, np.int64)
    model.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(places), [3])
    )


def _rewire(names, index, name):
    names[index] = name


DEPARTURES = {
    "shifted output": (_shift_output, "'extra'"),
    "identity": (lambda m: _append(m, "Identity"), "'extra'"),
    "final relu": (lambda m: _append(m, "Relu"), "'extra'"),
    "unknown operator": (lambda m: _append(m, "Sin"), "'extra'"),
    "cast": (lambda m: _append(m, "Cast", to=TensorProto.FLOAT), "'extra'"),
    "alpha": (lambda m: _set_attribute(m, "alpha", 2.0), "'layer_2'"),
    "beta": (lambda m: _set_attribute(m, "beta", 0.0), "'layer_2'"),
    "transB": (lambda m: _set_attribute(m, "transB", 0), "'layer_2'"),
    "integer alpha": (lambda m: _set_attribute(m, "alpha", 1), "'layer_2'"),
    "repeated attribute": (
        lambda m: m.graph.node[2].attribute.insert(0, helper.make_attribute("alpha", 2.0)),
        "'layer_2'",
    ),
    "other activation": (lambda m: setattr(m.graph.node[3], "op_type", "Tanh"), "'relu_2'"),
    "skipped activation": (lambda m: _rewire(m.graph.node[2].input, 0, "sum_1"), "'layer_2'"),
    "no bias": (lambda m: m.graph.node[2].input.pop(), "'layer_2'"),
    "early output": (lambda m: setattr(m.graph.output[0], "name", "sum_2"), "'layer_3'"),
    "second output": (lambda m: _declare(m.graph.output, "sum_2"), "'sum_2'"),
    "overridable": (lambda m: _declare(m.graph.input, "bias_2"), "'bias_2'"),
    "duplicate": (lambda m: m.graph.initializer.append(m.graph.initializer[3]), "'bias_2'"),
    "shadowed": (lambda m: _rewire(m.graph.node[1].output, 0, "bias_2"), "'bias_2'"),
    "sparse": (_sparse, "'bias_2'"),
    "unused": (
        lambda m: m.graph.initializer.append(numpy_helper.from_array(np.ones(1), "spare")),
        "'spare'",
    ),
    "two payloads": (lambda m: m.graph.initializer[3].double_data.extend([1, 2, 3]), "'layer_2'"),
    "external": (lambda m: setattr(m.graph.initializer[3], "data_location", 1), "'layer_2'"),
    "domain": (lambda m: setattr(m.graph.node[1], "domain", "custom"), "'relu_1'"),
    "function": (lambda m: m.functions.add(name="Relu"), "'Relu'"),
    "opset": (lambda m: setattr(m.opset_import[0], "version", 6), "opset"),
    "weight type": (lambda m: _replace_weights(m, lambda w: w.astype("f4")), "'layer_2'"),
    "input type": (lambda m: setattr(m.graph.input[0].type.tensor_type, "elem_type", 1), "type"),
    "output type": (lambda m: setattr(m.graph.output[0].type.tensor_type, "elem_type", 1), "type"),
    "nan": (lambda m: _replace_weights(m, lambda w: w * np.nan), "'layer_2'"),
    "shape": (lambda m: _replace_weights(m, lambda w: w[:, 1:]), "'layer_2'"),
    "second certificate": (lambda m: m.metadata_props.append(m.metadata_props[-1]), "2 times"),
}


@pytest.mark.parametrize("case", DEPARTURES)
def test_a_departure_from_the_profile_loses_the_certificate(tmp_path, case):
    change, named = DEPARTURES[case]
    model = onnx.load_from_string(to_onnx_bytes(claimed_network()))
    change(model)
    path = tmp_path / "net.onnx"
    path.write_bytes(model.SerializeToString())
    with pytest.raises(CheckFailed, match=named):
        load_certified(path)
    try:
        certificate = load(path).certificate
    except InputError:
        certificate = None
    assert certificate is None


def test_an_edited_file_loads_as_the_function_that_it_now_computes():
    network = claimed_network()
    model = onnx.load_from_string(to_onnx_bytes(network))
    _shift_output(model)
    loaded = load(model)
    assert loaded([0.3, 0.1]) == pytest.approx(network([0.3, 0.1]) + 1)
    assert loaded.input_names == ("x", "y")


def test_a_moved_threshold_is_a_departure():
    model = onnx.load_from_string(to_onnx_bytes(claimed_network(activation="threshold")))
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.array(1e-9), "zero"))
    assert load(model).certificate is None


def test_renaming_and_listed_values_stay_within_the_profile():
    network = claimed_network()
    model = onnx.load_from_string(to_onnx_bytes(network))
    model.graph.node[0].name = ""
    model.metadata_props.add(key="author", value="someone")
    bias = helper.make_tensor("bias_1", TensorProto.DOUBLE, [4], network.layers[0].bias)
    model.graph.initializer[1].CopyFrom(bias)
    assert load(model).certificate == network.certificate


@pytest.mark.parametrize("name", ["net.onnx", "net.nnet"])
def test_checking_a_file_without_a_certificate_points_to_inspect(tmp_path, name):
    save(random_network(), tmp_path / name)
    with pytest.raises(InputError, match=r"no certificate.*depthwidth inspect"):
        load_certified(tmp_path / name)


def test_no_truncation_passes_as_certified(tmp_path):
    data, path = to_onnx_bytes(claimed_network(sizes=(2, 2, 1))), tmp_path / "net.onnx"
    for length in range(len(data)):
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match=r"truncated|no certificate"):
            load_certified(path)


@pytest.mark.parametrize("reader", [load, load_certified])
def test_a_newer_certificate_is_refused_by_version(tmp_path, reader):
    model = onnx.load_from_string(to_onnx_bytes(random_network()))
    model.metadata_props.add(key=METADATA_KEY, value=json.dumps({"format": 99}))
    onnx.save(model, tmp_path / "net.onnx")
    with pytest.raises(InputError, match="version 99"):
        reader(tmp_path / "net.onnx")


def test_a_refused_save_leaves_the_old_file(tmp_path, monkeypatch):
    path, network = tmp_path / "net.onnx", random_network()
    path.write_bytes(b"old")
    with pytest.raises(InputError, match="finite"):
        save(replace(network, layers=(Layer(np.full((1, 2), np.inf), np.zeros(1)),)), path)
    monkeypatch.setattr(limits, "MAX_PARAMETERS", 10)
    with pytest.raises(InputError, match="limit of 10 weights"):
        save(network, path)
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [b"old"]
