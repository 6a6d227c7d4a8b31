"""Models with their own forward pass, each against the framework that runs it."""

import os

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from depthwidth import InputError, load

os.environ["KERAS_BACKEND"] = "jax"
import keras
from keras import layers

pytestmark = pytest.mark.filterwarnings("ignore")


class Own(nn.Module):
    def __init__(self, run, *parts):
        super().__init__()
        self.run, self.parts = run, nn.ModuleList(parts)

    def forward(self, *inputs):
        return self.run(*self.parts, *inputs)


def flat(tensors):
    return np.hstack([np.asarray(one).reshape(len(one), -1) for one in keras.tree.flatten(tensors)])


def draw(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(0, 3, (9, *shape)).astype("f4") for shape in shapes]


def assert_same(network, points, expected):
    np.testing.assert_allclose(network(flat(points)), flat(expected), rtol=1e-4, atol=2e-5)


def controller(first, norm, prelu, last, x):
    h = norm(first((x.type_as(first.weight) - torch.ones(3).type_as(x)) / 2))
    h += functional.leaky_relu(prelu(h), 0.2)
    a, b = functional.dropout(h, training=False).chunk(2, dim=1)
    mixed = torch.cat([functional.relu6(a), b.abs(), torch.maximum(a, b), x[:, :1]], -1)
    out = x.new_empty(len(x), 4)
    out[:, 3] = 1.5
    out[:, :2] = functional.hardtanh(last(mixed)).clamp(max=torch.tensor([0.5, 0.1]))
    out[:, 2] = 1 - x.max(dim=1).values + x.sum(1)
    return out


def images():
    return nn.Sequential(
        nn.Conv2d(2, 4, 3, stride=(1, 2), padding=1, groups=2, padding_mode="reflect"),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2, 1),
        nn.Conv2d(4, 2, 2, padding="same"),
        nn.AvgPool2d(2, 1, padding=1),
        nn.Hardsigmoid(),
        nn.AdaptiveAvgPool2d((2, 3)),
        nn.Flatten(),
        nn.Dropout(),
        nn.Linear(12, 2),
    )


def hooked():
    model = nn.Sequential(nn.Linear(3, 2), nn.Tanh())
    model[0].register_forward_hook(lambda module, given, result: result + 1)
    return model


MODULES = {
    "controller": (
        lambda: Own(controller, nn.Linear(3, 4), nn.BatchNorm1d(4), nn.PReLU(4), nn.Linear(7, 2)),
        [(3,)],
    ),
    "images": (images, [(2, 4, 5)]),
    "two inputs": (
        lambda: Own(lambda f, x, u: (f(torch.cat([u, x], 1)).relu(), x), nn.Linear(3, 2)),
        [(2,), (1,)],
    ),
    "hooked": (hooked, [(3,)]),
}


@pytest.mark.parametrize("case", MODULES)
def test_pytorch_modules(case):
    torch.manual_seed(0)
    make, shapes = MODULES[case]
    model, points = make(), draw(*shapes)
    with torch.no_grad():
        model(*map(torch.tensor, points))
        network = load(model, input_shape=None if shapes == [(3,)] else shapes)
        assert all(module.training for module in model.modules())
        assert_same(network, points, model.eval()(*map(torch.tensor, points)))


def test_a_module_that_takes_one_bare_point():
    model = Own(lambda f, x: f(x).relu()[0] + x[1], nn.Linear(3, 2)).requires_grad_(False)
    (points,) = draw((3,))
    assert_same(load(model), points, np.array([model(torch.tensor(one)) for one in points]))


def test_an_exported_program_and_its_onnx_file(tmp_path):
    model = Own(
        lambda f, x: x + functional.leaky_relu(f(x.view(x.size(0), -1))).clamp(-1, 1),
        nn.Linear(3, 3),
    )
    points = torch.tensor(draw((3,))[0])
    program = torch.export.export(
        model.eval(), (points,), dynamic_shapes=(({0: torch.export.Dim("N")},),)
    )
    torch.onnx.export(model, (points,), tmp_path / "net.onnx", dynamo=False)
    for source in (program, tmp_path / "net.onnx"):
        assert_same(load(source), points, model(points).detach())


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (nn.GELU(), r"\(gelu\) of module '1' \(GELU\) is not supported"),
        (nn.BatchNorm1d(2, track_running_stats=False), r"module '1' \(BatchNorm1d\) uses the stat"),
        (Own(lambda x: x * x), r"\(mul\) of module '1' \(Own\) is not linear"),
        (Own(lambda x: x + torch.randn(2)), "random"),
        (Own(lambda x: x.long()), "torch.int64"),
        (Own(lambda x: x - x.mean(0)), "mixes the points"),
        (Own(lambda x: x if x.sum() > 0 else -x), "do not branch on values"),
    ],
)
def test_pytorch_refusals_name_the_step(step, message):
    with pytest.raises(InputError, match=message):
        load(nn.Sequential(nn.Linear(2, 2), step))


def test_a_shape_that_cannot_be_told_is_asked_for():
    with pytest.raises(InputError, match=r"input_shape=\(1, 8, 8\)"):
        load(images())


def normalised():
    scaler = layers.Normalization()
    scaler.adapt(draw((3,))[0] * [1, 10, 0.5] + 5)
    unscaler = layers.Normalization(mean=[1.0, 2.0], variance=[4.0, 9.0], invert=True)
    body = (
        layers.Dense(5, "tanh"),
        layers.BatchNormalization(),
        layers.Dropout(0.5),
        layers.Dense(2),
    )
    return keras.Sequential(
        [keras.Input((3,)), scaler, layers.Rescaling(0.5, 0.1), *body, unscaler]
    )


def functional_model():
    x, u = keras.Input((2,), name="x"), keras.Input((1,), name="u")
    shared = keras.Sequential([layers.Dense(3), layers.PReLU("ones"), layers.LeakyReLU(0.1)])
    h = layers.Concatenate()([u, layers.Normalization(mean=1.0, variance=2.0)(x)])
    h = layers.Add()([h, shared(shared(h))])
    clipped = layers.ReLU(max_value=1.0, negative_slope=0.5)(h)
    return keras.Model([x, u], [layers.Lambda(lambda z: 2 * abs(z))(clipped), h[:, :1] - u])


def keras_images():
    return keras.Sequential(
        [
            keras.Input((5, 4, 2)),
            layers.Conv2D(3, 2, (2, 1), "same", activation="relu6"),
            layers.ZeroPadding2D(1),
            layers.DepthwiseConv2D(2, depth_multiplier=2),
            layers.MaxPooling2D(),
            layers.AveragePooling2D(2, 1, "same"),
            layers.Flatten(),
            layers.Dense(2, "hard_tanh"),
        ]
    )


class Residual(keras.Model):
    def __init__(self):
        super().__init__()
        self.body = layers.Dense(3, "relu")

    def call(self, x):
        return x + keras.ops.clip(self.body(x), 0.5, 1)


@pytest.mark.parametrize(
    ("make", "shapes"),
    [
        (normalised, [(3,)]),
        (functional_model, [(2,), (1,)]),
        (keras_images, [(5, 4, 2)]),
        (Residual, [(3,)]),
    ],
)
def test_keras_models(make, shapes):
    keras.utils.set_random_seed(0)
    model, points = make(), draw(*shapes)
    given = points if len(points) > 1 else points[0]
    model(given)
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(rng.normal(0, 0.5, weight.shape))
    assert_same(load(model), points, model(given))


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (layers.Dense(2, "gelu", name="bad"), r"\(Gelu\) in layer 'bad' \(Dense\) is not supp"),
        (layers.ReLU(threshold=1.0, name="bad"), "'bad'.*jumps"),
        (layers.LayerNormalization(name="bad"), "'bad'"),
        (layers.Lambda(lambda z: z + np.random.default_rng().normal()), "different results"),
    ],
)
def test_keras_refusals_name_the_layer(layer, message):
    with pytest.raises(InputError, match=message):
        load(keras.Sequential([keras.Input((2,)), layer]))


def test_an_unbuilt_keras_model_is_refused():
    with pytest.raises(InputError, match="not a built"):
        load(Residual())
