"""Every name, flag and JSON key that the first release had is still there."""

import json
from pathlib import Path

from public_interface import interface

import depthwidth

RELEASED = json.loads((Path(__file__).parent / "fixtures" / "interface-v1.json").read_text())


def test_nothing_that_was_released_is_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    current = interface()
    gone = {heading: set(names) - set(current[heading]) for heading, names in RELEASED.items()}
    # `model=` names a model file beside a network, and still names the network by itself.
    gone["inspect parameters"].discard("model at 0")
    assert depthwidth.inspect(model="net.onnx").regions == depthwidth.inspect("net.onnx").regions
    assert {heading: names for heading, names in gone.items() if names} == {}
