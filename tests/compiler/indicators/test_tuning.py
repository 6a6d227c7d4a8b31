import numpy as np
import pytest
from indicator_cases import claiming, run_onnx

import depthwidth
from depthwidth.checker.indicator.estimate import mean_interval, summarise
from depthwidth.checker.kinds import claimed
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.target import Target

BOX = {"x[6]": (-4, 4)}


def skewed_points(count, seed):
    """Far from radial: two coordinates carry nearly all of the norm."""
    return np.random.default_rng(seed).normal(size=(count, 6)) * [1, 0.7, 0.05, 0.05, 0.02, 0.02]


@pytest.fixture(scope="module")
def tuned():
    law = {"x[10]": "radial(p=2, max=2)"}
    return depthwidth.build("norm2(x) <= 1", dist=law, tune=True, max_width=45)


def test_the_estimate_is_labelled_and_the_bound_is_a_separate_proof(tuned):
    figures = depthwidth.check(tuned).summary()
    estimate = figures["estimate"]
    assert tuned.hidden == (40, 2)
    assert estimate == tuned.certificate["estimate"]
    assert estimate["label"] == "estimated"
    assert figures["statement"].startswith("Estimated, not proven: RMSE")
    assert figures["statement"] == claimed(tuned)["statement"]
    target = Target.from_json(tuned.certificate["target"])
    points = target.sample(np.random.default_rng(99), 300_000)
    fresh = np.mean((run_onnx(tuned, points) - target(points)[:, 0]) ** 2)
    low, high = estimate["mse_interval"]
    assert low < fresh < high < tuned.bound < 3 * fresh


def test_a_flattering_estimate_is_caught(tuned):
    stored, ceiling = tuned.certificate["estimate"], 1 + tuned.certificate["rounding"]
    estimate = stored | summarise(1e-4, stored["points"], ceiling)
    with pytest.raises(CheckFailed, match="drawn again"):
        depthwidth.check(claiming(tuned, estimate=estimate))


@pytest.mark.parametrize(
    "change",
    [
        {"rmse": 1e-4},
        {"rmse_interval": [0, 1e-4]},
        {"mse_interval": []},
        {"confidence": 0.999},
        {"label": "proven"},
    ],
)
def test_an_estimate_must_agree_with_itself(tuned, change):
    with pytest.raises(CheckFailed, match="does not follow"):
        depthwidth.check(claiming(tuned, estimate=tuned.certificate["estimate"] | change))


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("sum(x^2) <= 2", lambda x: (x**2).sum(axis=1) <= 2),
        ("sum(x^2) < 5", lambda x: (x**2).sum(axis=1) < 5),
        ("norm1(x) < 3", lambda x: np.abs(x).sum(axis=1) < 3),
        ("norm1(x) > 3", lambda x: np.abs(x).sum(axis=1) > 3),
    ],
)
def test_sample_points_on_the_sphere_take_the_formulas_value(formula, truth):
    points = np.random.default_rng(0).integers(-2, 3, (3000, 3))
    network = depthwidth.build(formula, {"x[3]": (-2, 2)}, tune=True, sample=points, max_width=60)
    low, high = network.certificate["estimate"]["mse_interval"]
    assert low - 1e-9 <= np.mean((network(points)[:, 0] - truth(points)) ** 2) <= high < 0.01


@pytest.mark.parametrize(
    ("order", "activation", "width", "rmse"),
    [
        (2, "relu", 48, 0.06),
        (2, "sigmoid", 12, 0.005),
        (2, "threshold", 240, 0.09),
        (1, "relu", 12, 0.005),
        (1, "sigmoid", 48, 0.06),
        (1, "threshold", 240, 0.12),
    ],
)
def test_tuning_to_a_sample_holds_on_new_points(order, activation, width, rmse):
    network = depthwidth.build(
        f"norm{order}(x) <= 1",
        BOX,
        tune=True,
        sample=skewed_points(1500, 0),
        max_width=width,
        activation=activation,
    )
    points = skewed_points(20_000, 1)
    fresh = np.mean((network(points)[:, 0] - (np.linalg.norm(points, order, axis=1) <= 1)) ** 2)
    estimate = network.certificate["estimate"]
    assert network.width <= width
    assert (estimate["points"], estimate["source"]) == (500, "sample")
    assert estimate["mse_interval"][0] <= fresh <= min(estimate["mse_interval"][1], rmse**2)
    # No law of the radius is known on a box, so nothing better than this is proven.
    assert network.bound >= 1


def test_a_table_is_matched_to_the_inputs_by_name(cli, tmp_path):
    points = skewed_points(300, 0)[:, :2]
    rows = "".join(f"row {i},{y!r},{x!r}\n" for i, (x, y) in enumerate(points.tolist()))
    (tmp_path / "points.csv").write_text(f"id,y,x\n{rows}")
    flags = ["--box", "x=-4:4", "--box", "y=-4:4", "--tune", "--max-width", 12]
    result = cli(
        "build", "x^2 + 4*y^2 <= 1", *flags, "--sample", "points.csv", "-o", "n.onnx", "--json"
    )
    box = {"x": (-4, 4), "y": (-4, 4)}
    direct = depthwidth.build("x^2 + 4*y^2 <= 1", box, tune=True, sample=points, max_width=12)
    assert result.json["estimate"] == direct.certificate["estimate"]
    assert "check cannot repeat" in cli("check", "n.onnx").out.replace("\n", " ")


def test_a_goal_chooses_the_width():
    options = {"tune": True, "sample": skewed_points(6000, 0), "mse": 0.008}
    network = depthwidth.build("norm2(x) <= 1", BOX, **options)
    assert 12 < network.width <= 60
    assert network.certificate["estimate"]["mse"] <= 0.008
    with pytest.raises(InputError, match=r"estimated mean squared error.*larger max_width"):
        depthwidth.build("norm2(x) <= 1", BOX, max_width=12, **options)


@pytest.mark.parametrize("value", [0.0, 0.3, 1e200])
def test_a_sample_of_one_repeated_point_is_served(value):
    sample = np.full((100, 6), value)
    network = depthwidth.build("norm2(x) <= 1", BOX, tune=True, sample=sample, max_width=24)
    assert network(sample[0])[0, 0] == pytest.approx(float(value < 1), abs=1e-6)


@pytest.mark.parametrize("chance", [0.002, 0.05, 0.5])
def test_the_interval_covers_rare_errors(chance):
    counts = np.random.default_rng(0).binomial(500, chance, 300)
    intervals = [mean_interval(count / 500, 500) for count in counts]
    assert np.mean([low <= chance <= high for low, high in intervals]) >= 0.95
    assert mean_interval(0, 500) == (0, pytest.approx(1 - 0.025 ** (1 / 500)))
    assert mean_interval(1, 500) == (pytest.approx(0.025 ** (1 / 500)), 1)
