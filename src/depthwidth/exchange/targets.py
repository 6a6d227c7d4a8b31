"""The one way from a command's arguments to its target. Networks in a model are loaded here."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike
from depthwidth.network import Network
from depthwidth.target import Target
from depthwidth.target.formula.constants import store_constant
from depthwidth.target.formula.limits import MAX_NETWORK_WEIGHTS
from depthwidth.target.formula.stored_functions import ACTIVATIONS
from depthwidth.target.models.assembly import Draft, Networks
from depthwidth.target.models.model import Model
from depthwidth.target.models.reading import read_model

ModelSource = Model | PathLike | None
# An NNet file without ranges states ends beyond this.
_UNLIMITED = 1e299


def read_target(
    formula: object = None,
    box: Mapping[str, Any] | None = None,
    dist: Mapping[str, str] | None = None,
    const: Mapping[str, Any] | None = None,
    *,
    model: ModelSource = None,
    net: Mapping[str, object] | None = None,
    unroll: int | None = None,
) -> Target:
    """The target of a `formula`, of a `model`, or of a formula in a model's names.

    `model` is a path, the text of a model file, or a `Model`. The other arguments override it.
    `net` names networks that formulas may call, each anything that `load` reads. With `unroll`,
    the outputs are the next state, and the target is the state after that many steps.
    """
    if isinstance(formula, Target):
        others = {
            "box": box,
            "dist": dist,
            "const": const,
            "model": model,
            "net": net,
            "unroll": unroll,
        }
        if given := [name for name, value in others.items() if value]:
            raise InputError(f"A Target holds its own inputs. Leave out {given[0]}.")
        return formula
    if isinstance(formula, Model) and model is None:
        formula, model = None, formula
    for part in formula if isinstance(formula, list | tuple) else [formula]:
        text = os.fspath(part) if isinstance(part, os.PathLike) else part
        if text is not part or (isinstance(text, str) and text.strip().lower().endswith(".txt")):
            raise InputError(f"That looks like a model file. Give it as {option('model', text)}.")
    draft = Draft(None if model is None else read_model(model), Networks(Network, _stored_network))
    draft.override(box, dist, const, net)
    return draft.target(formula, unroll)


def _stored_network(name: str, source: object) -> dict[str, Any]:
    from depthwidth.exchange.reading import read

    reading = read(source)
    network, notes = reading.network, list(reading.notes)
    if reading.folded:
        notes.append("The claim is about its rounded weights, which `convert` saves.")
    if reading.box and any(abs(end) < _UNLIMITED for ends in reading.box for end in ends):
        notes.append(
            "Its file clips its inputs, and the model does not. "
            f"To keep that, first convert it with {option('clip', True)}."
        )
    if notes:
        warnings.warn(f"On the network {name}: {' '.join(notes)}", stacklevel=2)
    if network.activation not in ACTIVATIONS:
        raise InputError(
            f"The network {name} uses {network.activation}. Give one with {', '.join(ACTIVATIONS)}."
        )
    if network.parameters > MAX_NETWORK_WEIGHTS:
        raise InputError(
            f"The network {name} has {network.parameters:,} parameters, past the limit of "
            f"{MAX_NETWORK_WEIGHTS:,} for a function. Use a smaller one."
        )
    layers = [
        [store_constant(name, layer.weights), store_constant(name, layer.bias)]
        for layer in network.layers
    ]
    return {"kind": "network", "activation": network.activation, "layers": layers}
