"""Lists what a program can rely on: parameters, attributes of results, flags and JSON keys."""

import contextlib
import importlib
import inspect
import io
import json
import re
from pathlib import Path

import depthwidth
from depthwidth.cli.main import main

_IN_THE_MANUAL = {
    "figures": ["rounded_down", "rounded_up"],
    "floors": ["Floors"],
    "inspection": ["ProvenError"],
    "solvers": ["export_bounds", "neuron_bounds"],
    "target": ["make_target"],
}
_BOX = {"x": (0, 1)}
_TINY = {"hidden": [[2], [2, 2]], "seeds": 2, "rates": [0.01], "steps": 10, "train_size": 50}


def _printed(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main(list(words))
    return out.getvalue()


def _keys(data, prefix=""):
    if isinstance(data, list):
        return {key for entry in data for key in _keys(entry, prefix)}
    items = data.items() if isinstance(data, dict) else ()
    return {
        found for key, value in items for found in {prefix + key, *_keys(value, f"{prefix}{key}.")}
    }


def _parameters(function):
    """Those that may be given by position keep their place."""
    return {
        one.name if one.kind == one.KEYWORD_ONLY else f"{one.name} at {place}"
        for place, one in enumerate(inspect.signature(function).parameters.values())
    }


def interface():
    """Sorted names under each heading. It writes into the current folder."""
    named = {name: getattr(depthwidth, name) for name in depthwidth.__all__}
    for module, names in _IN_THE_MANUAL.items():
        home = importlib.import_module(f"depthwidth.{module}")
        named |= {name: getattr(home, name) for name in names}
    found = {"names": set(named)}
    for name, value in named.items():
        if not (isinstance(value, type) and issubclass(value, Exception)):
            found[f"{name} parameters"] = _parameters(value)

    network = depthwidth.build("x^2", _BOX, 0.01)
    network.save("net.onnx")
    Path("points.csv").write_text("x\n0.5\n")
    ball = {"dist": {"x[3]": "normal()"}}
    results = {
        "build": network,
        "check": depthwidth.check(network),
        "check of a ball": depthwidth.check(depthwidth.build("norm2(x) <= 1", mse=0.05, **ball)),
        "convert": depthwidth.convert("net.onnx", "net.nnet"),
        "evaluate": depthwidth.evaluate(network, "points.csv"),
        "floor": depthwidth.floor("x^2", _BOX, eps=0.01, depth=2),
        "floor of a shape": depthwidth.floor("x^2", _BOX, hidden=[2]),
        "floor of a ball": depthwidth.floor("norm2(x) <= 1", hidden=[2], **ball),
        "floor of a shell": depthwidth.floor("x^2", _BOX, radius=1, shell=0.1),
        "inspect": depthwidth.inspect(network, against="x^2"),
        "inspect in a cube": depthwidth.inspect(
            depthwidth.build("sum(x^2)", {"x[3]": (0, 1)}, 0.2), against="sum(x^2)", floors=False
        ),
        "sweep": depthwidth.sweep("x^2", box=_BOX, workers=1, **_TINY),
        "tradeoff": depthwidth.tradeoff("x^2", _BOX, 0.01, depths=[2, 3], narrow_seconds=0),
    }
    parts = {
        "a row": results["tradeoff"].rows[0],
        "a run": results["sweep"].runs[0],
        "a shape": results["sweep"].shapes[0],
        "an answer": results["sweep"].answer,
        "a proven error": results["inspect"].error,
        "an error in a cube": results["inspect in a cube"].error,
        "a target": results["check"].target,
    }
    for name, result in (results | parts).items():
        found[f"{name} attributes"] = {one for one in dir(result) if not one.startswith("_")}
    for name, result in results.items():
        found[f"{name} keys"] = _keys(result.summary())
    built = _printed("build", "x^2", "--box", "x=0:1", "--eps", "0.01", "--json")
    found["build keys"] |= _keys(json.loads(built))
    for command in "build check convert eval floor inspect reproduce sweep tradeoff".split():  # noqa: SIM905
        found[f"{command} flags"] = set(
            re.findall(r"(?<![\w-])--?[a-z][a-z-]*", _printed(command, "-h"))
        )
    return {heading: sorted(names) for heading, names in found.items()}
