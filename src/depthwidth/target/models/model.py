"""A model: named inputs, steps and outputs, before any of them is checked or expanded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from depthwidth.target.description import Description


@dataclass(frozen=True)
class Model:
    """What a model file says, in Python. Pass it as `model=`.

        Model(
            inputs={"T": (300, 450), "c": (0, 2)},
            steps={"E": 72750, "k": "7.2e10 * exp(-E / (8.314*T))", "rate": "k * c"},
            outputs={"rate": {"eps": 1e-6, "rtol": "0.1%"}},
        )

    An input has a range, as in `box`, or a law such as "~ normal()". A step is a formula, a number,
    an array, a SciPy spline, a network, or the `Path` of a table or a network. An output names a
    step, and has a mapping with `eps` or `rtol`, or a number for `eps`. A list
    of names gives no tolerances.
    """

    inputs: Mapping[str, Any]
    steps: Mapping[str, Any]
    outputs: Mapping[str, Any] | Sequence[str]
    places: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """For messages: where each name is defined, and where each "output NAME" stands."""


@dataclass(frozen=True)
class NetworkSource:
    """A step that is a network, still to be loaded."""

    source: object


@dataclass(frozen=True)
class Stored:
    """A step that is a constant or a function in its stored form."""

    value: Any


def stored_model(target: Mapping[str, Any]) -> Model:
    """The inputs and names of a stored target, in which to write other outputs."""
    parts = Description.read(target)
    inputs = {
        item["name"]: item["box"] if "box" in item else f"~ {item['dist']}"
        for item in target["inputs"]
    }
    values = {name: Stored(one) for name, one in {**parts.constants, **parts.functions}.items()}
    return Model(inputs, {**values, **parts.steps}, ())
