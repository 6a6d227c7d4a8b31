"""Layers that are mostly zeros cost memory only for the rest, and behave like any other."""

import copy
import dataclasses
import pickle
import tracemalloc

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import depthwidth
from depthwidth.network import Layer, Network
from depthwidth.network.onnx_file import parse_outline, read_tensor
from depthwidth.network.onnx_writer import to_onnx_bytes
from depthwidth.network.wire import GRAPH, INITIALIZER, RAW_DATA, field_start


def thin(rows, columns, dtype="float64"):
    rng = np.random.default_rng(rows)
    values = rng.integers(-4, 5, (rows, columns))
    return np.where(rng.random((rows, columns)) < 0.02, values, 0).astype(dtype)


def chain(*matrices):
    return Network(tuple(Layer(one, np.ones(len(one), one.dtype)) for one in matrices))


def field(number, content):
    return field_start(number, len(content)) + content


def test_weights_are_a_dense_read_only_array():
    matrix = thin(90, 70)
    layer = Layer(weights=matrix, bias=np.zeros(90))
    assert layer.held.size == np.count_nonzero(matrix)
    moved = dataclasses.replace(layer, bias=np.ones(90))
    for one in (pickle.loads(pickle.dumps(layer)), copy.deepcopy(layer), moved, layer):
        assert type(one.weights) is np.ndarray
        assert np.array_equal(one.weights, matrix)
    with pytest.raises(ValueError, match="read-only"):
        layer.weights[0, 0] = 1


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sparse_layers_evaluate_save_and_load_as_their_matrices(dtype, tmp_path):
    matrices = thin(700, 9, dtype), thin(600, 700, dtype), thin(8, 600, dtype)
    chain(*matrices).save(tmp_path / "net.onnx")
    model = onnx.load(tmp_path / "net.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert model.SerializeToString(deterministic=True) == (tmp_path / "net.onnx").read_bytes()
    for tensor, matrix in zip(model.graph.initializer[::2], matrices, strict=True):
        assert np.array_equal(numpy_helper.to_array(tensor), matrix)
    points = values = np.random.default_rng(0).integers(-3, 4, (5, 9))
    for matrix in matrices:
        values = np.maximum(sums := values @ matrix.T + 1, 0)
    found = depthwidth.load(tmp_path / "net.onnx")(points)
    assert found.dtype == dtype
    assert np.array_equal(found, sums)


def test_a_negative_zero_is_saved_as_it_came():
    matrix = thin(80, 80)
    matrix[0, 0] = -0.0
    assert matrix.tobytes() in to_onnx_bytes(chain(matrix))


def test_saving_and_loading_never_copy_the_zeros(tmp_path):
    network, path = chain(np.eye(1500), np.eye(1500)), tmp_path / "net.onnx"
    tracemalloc.start()
    try:
        network.save(path)
        saving = tracemalloc.get_traced_memory()[1]
        loaded = depthwidth.load(path)
        loading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert saving < 0.25 * path.stat().st_size
    assert loading < 1.25 * path.stat().st_size
    assert loaded.parameters == 2 * 1501 * 1500


def test_tensors_kept_apart_are_those_that_the_library_reads():
    def tensor(name, *values):
        head = onnx.TensorProto(dims=[600], data_type=onnx.TensorProto.DOUBLE, name=name)
        stored = b"".join(field(RAW_DATA, np.full(600, value).tobytes()) for value in values)
        return field(INITIALIZER, head.SerializeToString() + stored)

    plain = to_onnx_bytes(chain(thin(40, 40)))
    padded_length = b"\x3a\x80\x00"
    fixed_width = b"\xfd\x01" + field(GRAPH, b"ab")
    for odd in (b"", padded_length, fixed_width):
        data = (
            plain + field(GRAPH, tensor("twice", 1.0, 2.0)) + odd + field(GRAPH, tensor("b", 3.0))
        )
        model, values = parse_outline(data)
        assert bool(values) == (not odd)
        whole = onnx.load_from_string(data).graph.initializer
        for at, (ours, theirs) in enumerate(zip(model.graph.initializer, whole, strict=True)):
            found = read_tensor(ours, raw=values.get(at))
            assert np.array_equal(found, numpy_helper.to_array(theirs))


def test_a_file_cut_inside_a_large_tensor_is_refused(tmp_path):
    (tmp_path / "net.onnx").write_bytes(to_onnx_bytes(chain(thin(90, 90)))[:30_000])
    with pytest.raises(depthwidth.InputError, match="truncated"):
        depthwidth.load(tmp_path / "net.onnx")
