"""Trade-offs under a relative tolerance, or one for each output."""

import csv
import re
from pathlib import Path

import pytest

import depthwidth
from depthwidth import InputError


def test_rows_are_built_and_floored_for_each_share(cli):
    flags = "--rtol", "1%,10%", "--depths", "2,5", "-o", "out", "--json"
    result = cli("tradeoff", "exp(x)", "--box", "x=0:9", *flags).json
    assert result["varied"] == "rtol" and result["scaling"][0]["rtol"] == [0.1, 0.01]
    for row in result["rows"]:
        (claim,) = depthwidth.check(Path("out", row["file"])).outputs
        assert (
            row["eps"] is None and claim["relative_bound"] <= row["relative_bound"] <= row["rtol"]
        )
        assert row["min_width"] <= row["width"] and row["file"].startswith("rtol-")
    assert result["rows"][2]["ratio"] < 1.1
    assert "0.01·|f|" in Path("out/report.html").read_text()


def test_a_model_brings_its_tolerances(cli):
    lines = "x in 0:4", "a = exp(x)", "b = 100*sin(x)", "output a rtol 5%", "output b eps 2"
    Path("model.txt").write_text("\n".join(lines))
    flags = "--model", "model.txt", "--depths", "2", "--narrow-seconds", "0", "-o", "out"
    text = " ".join(cli("tradeoff", *flags, "--eps", "b=1").out.split())
    a, b = depthwidth.check(Path("out/depth-2.onnx")).outputs
    assert "(0.05·|f|, 1)" in text
    share, amount = map(float, re.search(r"\((\S+)·\|f\|, (\S+)\)", text).groups())
    assert a["relative_bound"] <= share <= 0.05 and b["bound"] <= amount <= 1
    (row,) = csv.DictReader(Path("out/tradeoff.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["eps"], row["rtol"]) == ("0.0 1.0", "0.05 0.0")
    assert depthwidth.floor(model="model.txt", eps={"b": 1}, depth=2).min_width == int(
        row["min_width"]
    )


@pytest.mark.parametrize(
    ("eps", "rtol", "message"), [([1, 2], [0.1, 0.2], "several"), (1, [0.1, 0], "is 0")]
)
def test_an_unclear_series_is_refused(eps, rtol, message):
    with pytest.raises(InputError, match=message):
        depthwidth.tradeoff("exp(x)", {"x": (0, 1)}, eps, rtol=rtol)
