"""The names of a network's inputs and outputs, and the inputs' ranges, as files store them."""

import json
import math
from typing import TYPE_CHECKING

from depthwidth.core.stamps import stamp

if TYPE_CHECKING:
    from depthwidth.network.model import Network

NAMES_KEY = "depthwidth.names"
_VERSION = 1

Names = tuple[str, ...]


def encode_names(network: "Network") -> str:
    names = {"inputs": network.input_names, "outputs": network.output_names}
    ranges = {"ranges": dict(network.input_ranges)} if network.input_ranges else {}
    return json.dumps({**stamp("names", _VERSION), "format": _VERSION, **names, **ranges})


def decode_ranges(text: str) -> dict[str, tuple[float, float]]:
    """The range of each input by its name, or none if they are damaged."""
    try:
        ranges = {k: (float(a), float(b)) for k, (a, b) in json.loads(text)["ranges"].items()}
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        return {}
    return ranges if all(-math.inf < a <= b < math.inf for a, b in ranges.values()) else {}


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
