"""The names of a network's inputs and outputs, as files store them."""

import json
from typing import TYPE_CHECKING

from depthwidth.core.stamps import stamp

if TYPE_CHECKING:
    from depthwidth.network.model import Network

NAMES_KEY = "depthwidth.names"
_VERSION = 1

Names = tuple[str, ...]


def encode_names(network: "Network") -> str:
    names = {"inputs": network.input_names, "outputs": network.output_names}
    return json.dumps({**stamp("names", _VERSION), "format": _VERSION, **names})


def decode_names(text: str, inputs: int, outputs: int) -> tuple[Names, Names]:
    """Names that are damaged, or that do not fit the network, are left out."""
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError):
        return (), ()
    if not isinstance(stored, dict) or stored.get("format") != _VERSION:
        return (), ()
    return _fitting(stored.get("inputs"), inputs), _fitting(stored.get("outputs"), outputs)


def _fitting(names: object, count: int) -> Names:
    if not isinstance(names, list) or len(names) != count:
        return ()
    # A lone surrogate is valid JSON, but cannot be printed.
    if all(
        isinstance(name, str) and name.encode(errors="ignore").decode() == name for name in names
    ):
        return tuple(names)
    return ()
