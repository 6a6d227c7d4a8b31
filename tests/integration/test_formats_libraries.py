"""Networks from real PyTorch and scikit-learn, in memory and through their exporters."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from onnx_graphs import random_network, same_weights
from skl2onnx import to_onnx
from sklearn import preprocessing
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from torch import nn

from depthwidth import InputError, load

pytestmark = pytest.mark.filterwarnings("ignore")

POINTS = np.random.default_rng(0).normal(3, 2, size=(60, 6))


class Rescaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(6, 30), nn.ReLU(), nn.Linear(30, 1))
        self.register_buffer("mean", torch.arange(6.0))

    def forward(self, x):
        return (2 * self.body((x.view(x.size(0), -1) - self.mean) / 3) + 1).squeeze(-1)


def sequential():
    torch.manual_seed(0)
    relu = nn.ReLU()
    body = nn.Sequential(nn.Linear(30, 20, bias=False), relu, nn.BatchNorm1d(20), nn.Dropout())
    model = nn.Sequential(
        nn.Flatten(), nn.Linear(6, 30), nn.BatchNorm1d(30), relu, body, nn.Linear(20, 2)
    )
    model(torch.tensor(POINTS).float())
    return model.eval()


def outputs(model, dtype=torch.float32):
    return model(torch.tensor(POINTS, dtype=dtype)).detach().numpy().reshape(len(POINTS), -1)


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize(("make", "variable"), [(sequential, False), (Rescaled, True)])
def test_both_pytorch_exporters(tmp_path, make, variable, dynamo):
    model = make().eval()
    options = {"dynamic_shapes": ({0: "N"},)} if dynamo else {"dynamic_axes": {"x": {0: "N"}}}
    torch.onnx.export(
        model,
        (torch.zeros(4, 2, 3),),
        tmp_path / "net.onnx",
        input_names=["x"],
        dynamo=dynamo,
        **(options if variable else {}),
    )
    np.testing.assert_allclose(load(tmp_path / "net.onnx")(POINTS), outputs(model), atol=1e-5)


def test_sequential_is_read_as_in_eval_mode():
    model = sequential()
    expected = outputs(model)
    np.testing.assert_allclose(load(model.train())(POINTS), expected, atol=1e-5)
    assert model.training


def test_a_module_used_twice_counts_twice():
    linear, relu = nn.Linear(6, 6), nn.ReLU()
    model = nn.Sequential(linear, relu, linear, relu, linear)
    np.testing.assert_allclose(load(model)(POINTS), outputs(model), atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh", "threshold"])
def test_to_torch_round_trip_is_exact(activation, dtype):
    network = random_network((6, 5, 4, 2), activation, dtype)
    state = torch.get_rng_state()
    model = network.to_torch()
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_allclose(outputs(model, getattr(torch, dtype)), network(POINTS), atol=1e-4)
    assert same_weights(load(model), network)
    assert load(model).activation == activation


def fitted(*scalers, targets=1, **options):
    regressor = MLPRegressor(
        hidden_layer_sizes=(8, 5), max_iter=20, tol=9, random_state=0, **options
    )
    model = make_pipeline(*scalers, regressor) if scalers else regressor
    return model.fit(POINTS, np.abs(POINTS[:, :targets]).squeeze())


@pytest.mark.parametrize(
    "model",
    [
        fitted(),
        fitted(targets=2, activation="tanh"),
        fitted(activation="identity"),
        fitted(preprocessing.StandardScaler(), activation="logistic"),
        fitted(preprocessing.StandardScaler(with_mean=False)),
        fitted(preprocessing.RobustScaler(), preprocessing.MinMaxScaler((-1, 1))),
        fitted(preprocessing.MaxAbsScaler()),
    ],
)
def test_scikit_learn_in_memory_and_through_skl2onnx(tmp_path, model):
    expected = model.predict(POINTS).reshape(len(POINTS), -1)
    np.testing.assert_allclose(load(model)(POINTS), expected, atol=1e-12)
    for dtype in ("float32", "float64"):
        exported = to_onnx(model, POINTS[:1].astype(dtype))
        (tmp_path / "net.onnx").write_bytes(exported.SerializeToString())
        np.testing.assert_allclose(load(tmp_path / "net.onnx")(POINTS), expected, atol=1e-5)


def test_a_scaler_that_clips():
    model = fitted(preprocessing.MinMaxScaler((-1, 2), clip=True))
    np.testing.assert_allclose(
        load(model)(3 * POINTS).ravel(), model.predict(3 * POINTS), atol=1e-12
    )


def test_pipelines_may_nest_and_pass_through():
    model = fitted("passthrough", make_pipeline(preprocessing.StandardScaler()))
    np.testing.assert_allclose(load(model)(POINTS).ravel(), model.predict(POINTS), atol=1e-12)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MLPRegressor(), "not fitted"),
        (MLPClassifier(), "MLPClassifier is not an MLPRegressor"),
        (fitted(preprocessing.Normalizer()), "'normalizer'"),
        (fitted(loss="poisson"), "applies exp"),
    ],
)
def test_other_estimators_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        load(model)


def test_files_load_without_importing_either_library(tmp_path):
    random_network().save(tmp_path / "net.onnx")
    code = (
        "import sys, depthwidth; depthwidth.load('net.onnx');"
        "assert not {'torch', 'sklearn', 'keras', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
