"""Runs the Python blocks and the `depthwidth` commands of each page, from top to bottom."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import depthwidth

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if any("depthwidth" in code for _, code in BLOCK.findall(page.read_text()))
]
# Training is cut short here. The tests of sweeps and recipes look at its results.
SHORTER = {
    "fit": ["--effort", "0.05"],
    "sweep": ["--steps", "200", "--seeds", "2"],
    "reproduce": ["--quick", "--steps", "100", "--seeds", "1"],
}


def write_the_readers_own_files():
    rng = np.random.default_rng(0)
    np.savetxt("a.csv", np.eye(20) + rng.normal(0, 0.05, (20, 20)), fmt="%.3f", delimiter=",")
    np.savetxt("b.csv", rng.normal(0, 0.1, 20), fmt="%.3f")
    header = ",".join(f"x[{at}]" for at in range(20))
    sample = rng.uniform(-0.4, 0.4, (2000, 20))
    np.savetxt("sample.csv", sample, fmt="%.4f", delimiter=",", header=header, comments="")
    area, age = rng.uniform(1, 9, (2, 400))
    table = np.column_stack([area, age, area * np.sqrt(age)])
    np.savetxt("table.csv", table, fmt="%.4f", delimiter=",", header="area,age,price", comments="")
    depthwidth.build("x*y", {"x": (-1, 1), "y": (-1, 1)}, 1e-2).save("model.onnx")
    depthwidth.build("x^2", {"x": (0, 1)}, 1e-3).save("curve.onnx")
    shutil.copytree(ROOT / "examples", "examples")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, cli):
    write_the_readers_own_files()
    blocks, names = BLOCK.findall(page.read_text()), {}
    for language, code in blocks:
        if language == "toml":
            Path("study.toml").write_text(code)
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            line = line.removeprefix("$ ")
            if line.startswith("printf "):
                subprocess.run(line, shell=True, check=True)
            # The whole paper and the cluster have tests of their own.
            elif line.startswith("depthwidth ") and "reproduce all" not in line:
                words = shlex.split(re.sub(r"--scheduler \S+", "", line), comments=True)[1:]
                outcome = cli(*words, *SHORTER.get(words[0], ()))
                assert outcome.status == 0, f"{line}\n{outcome.err}"


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))])
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text())
    for link in re.findall(r"\]\((?!https?:|#)([\w./-]+\.\w+)[)#]", text):
        assert (page.parent / link).exists(), link
