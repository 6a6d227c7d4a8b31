import numpy as np
import pytest
from sweep_cases import made_result, made_shape

from depthwidth.studies.paper import figure1, l1, protocol
from depthwidth.studies.paper.section import Settings
from depthwidth.target.distributions.laws import Radial
from depthwidth.training.sweeps.study import Study


def experiment(deep, shallow):
    shapes = zip([protocol.DEEP, *protocol.SHALLOW], [deep, *shallow], strict=True)
    return made_result(
        *(made_shape(hidden, [e and e * luck for luck in (0.98, 1, 1.02)]) for hidden, e in shapes)
    )


@pytest.mark.parametrize(
    ("judge", "deep", "shallow", "verdict"),
    [
        (protocol.depth_gap, 0.12, [0.25, 0.24, 0.23, 0.22], "holds"),
        (protocol.depth_gap, 0.218, [0.25, 0.24, 0.23, 0.22], "not reproduced"),
        (protocol.depth_gap, None, [0.25, 0.24, 0.23, 0.22], "not reproduced"),
        (protocol.fewer_parameters, 0.12, [0.25, 0.24, 0.23, 0.22], "holds"),
        (protocol.fewer_parameters, 0.23, [0.25, 0.24, 0.23, 0.22], "not reproduced"),
        (protocol.diminishing_returns, 0.12, [0.30, 0.24, 0.23, 0.225], "holds"),
        (protocol.diminishing_returns, 0.12, [0.25, 0.24, 0.23, 0.22], "not reproduced"),
        (protocol.diminishing_returns, 0.12, [0.20, 0.21, 0.23, 0.26], "not reproduced"),
        (protocol.much_wider, 0.12, [0.25, 0.24, 0.23, 0.22], "holds"),
        (protocol.much_wider, 0.12, [0.30, 0.25, 0.20, 0.15], "not reproduced"),
    ],
)
def test_verdicts_follow_the_results(judge, deep, shallow, verdict):
    assert protocol.judged("claim", judge, experiment(deep, shallow)).verdict == verdict


def test_figure1_asks_for_the_papers_experiment_at_full_size(monkeypatch, tmp_path):
    class Asked(Exception):
        pass

    def record(options, version, progress):
        raise Asked(Study(options))

    monkeypatch.setattr("depthwidth.training.sweeps.run_sweep", record)
    with pytest.raises(Asked) as asked:
        figure1.section(Settings(tmp_path))
    study = asked.value.args[0]
    assert study.source.title == "norm2(x) <= 1 on x[100]=radial(p=2, min=0, max=2)"
    assert study.source.sizes[:2] == (500_000, 50_000)
    assert list(study.parameters) == [(100, 20), (100,), (200,), (400,), (800,)]
    recipe = study.recipe
    assert (recipe.optimizer, recipe.momentum, recipe.batch) == ("sgd", 0.95, 100)
    rates = recipe.rates(*study.rates.grid, 0, recipe.steps)
    assert rates[[0, 999, 1000, 2000, 135_000]] == pytest.approx([0.1, 0.1, 0.095, 0.09025, 1e-4])
    assert rates[134_999] > 1e-4


def test_scaled_l1_points_are_as_long_as_those_of_figure1():
    rng = np.random.default_rng(0)
    one, two = (Radial(100, p, 0, 2).sample(rng, 20_000) for p in (1, 2))
    assert np.mean((l1.INPUT_SCALE * one) ** 2) == pytest.approx(np.mean(two**2), rel=0.03)


def test_an_unknown_name_lists_the_known(cli):
    outcome = cli("reproduce", "figure9")
    assert outcome.status == 2
    assert "figure1" in outcome.err
