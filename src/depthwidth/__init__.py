"""How deep and how wide must a ReLU network be for this function, to this accuracy?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name loads on first use, so that building a network never pays for JAX or Matplotlib.
_HOMES = {
    "CheckFailed": "errors",
    "DepthwidthError": "errors",
    "InputError": "errors",
    "Network": "network",
    "build": "compiler",
    "check": "checker",
    "convert": "conversion",
    "evaluate": "evaluation",
    "floor": "floors",
    "inspect": "inspection",
    "load": "formats",
    "reproduce": "paper",
    "sweep": "sweeps",
    "tradeoff": "tradeoffs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'depthwidth' has no attribute {name!r}")
    return getattr(import_module(f"depthwidth.{_HOMES[name]}"), name)
