"""The examples, with real OMLT, HiGHS and Marabou."""

import multiprocessing
import re
from importlib import import_module
from pathlib import Path

import mpmath
import numpy as np
import pytest
from onnx_graphs import random_network

from depthwidth import build, convert

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return import_module


def test_omlt_brackets_the_global_minimum(example, capsys):
    omlt = example("minimise_with_omlt")
    omlt.main()
    printed = capsys.readouterr().out
    low, high = map(float, re.search(r"lies in \[(.*), (.*)\]", printed).groups())
    # The best y is −x/2, which leaves sin(5x) − x²/4.
    x = mpmath.findroot(lambda x: 5 * mpmath.cos(5 * x) - x / 2, 0.95)
    assert low <= mpmath.sin(5 * x) - x**2 / 4 <= high <= low + 2.5 * omlt.EPS
    assert "tolerance" in printed


def test_marabou_proves_a_true_claim_and_refutes_a_false_one(example, capsys):
    example("verify_with_marabou").main()
    true, false = capsys.readouterr().out.splitlines()[-2:]
    assert "-0.34 on the box: holds" in true
    x, y = map(float, re.search(r"-0.32 on the box: fails at (.*), (.*)", false).groups())
    assert x**2 - x * y + y**2 - x <= -0.32


def test_marabou_is_killed_at_the_time_limit(example):
    network = build("x*y", box={"x": (-1, 1), "y": (-1, 1)}, eps=1e-2)
    before = multiprocessing.active_children()
    assert example("verify_with_marabou").verify_above(network, -2, 0) == "undecided (timeout)"
    assert set(multiprocessing.active_children()) <= set(before)


def test_marabou_reads_our_nnet(tmp_path):
    from maraboupy import Marabou

    network = random_network(input_names=("x", "y"))
    network.save(tmp_path / "net.nnet")
    theirs = Marabou.read_nnet(str(tmp_path / "net.nnet"))
    found = theirs.evaluateNNet(
        np.array([0.3, -2.0]), normalize_inputs=True, normalize_outputs=True
    )
    np.testing.assert_allclose(found, network([0.3, -2.0])[0], atol=1e-12)


def test_marabou_decides_a_property_appended_to_our_vnnlib(tmp_path):
    from maraboupy import Marabou

    network = build("x + abs(y)", box={"x": (-1, "1e-7"), "y": (-2, 1)}, eps=1e-6)
    onnx_file, box_file = convert(network, tmp_path / "net.onnx", vnnlib=True).files
    box = box_file.read_text()
    for claim, expected in (
        ("<= Y_0 -1.01", "unsat"),
        (">= Y_0 2.01", "unsat"),
        (">= Y_0 1.99", "sat"),
    ):
        box_file.write_text(f"{box}(assert ({claim}))\n")
        query, options = Marabou.read_onnx(str(onnx_file)), Marabou.createOptions(verbosity=0)
        assert (
            query.solve(verbose=False, options=options, propertyFilename=str(box_file))[0]
            == expected
        )
