"""How deep and how wide must a ReLU network be for this function, to this accuracy?"""

from importlib import import_module
from typing import TYPE_CHECKING

from depthwidth.errors import CheckFailed, DepthwidthError, InputError, UnreachableError

__version__ = "0.1.0"
__all__ = [
    "CheckFailed",
    "DepthwidthError",
    "InputError",
    "Layer",
    "Network",
    "UnreachableError",
    "build",
    "check",
    "convert",
    "evaluate",
    "floor",
    "inspect",
    "load",
    "open_sweep",
    "reproduce",
    "sweep",
    "tradeoff",
]

if TYPE_CHECKING:
    from depthwidth.checker import check
    from depthwidth.compiler import build
    from depthwidth.conversion import convert
    from depthwidth.evaluation import evaluate
    from depthwidth.floors import floor
    from depthwidth.formats import load
    from depthwidth.inspection import inspect
    from depthwidth.network import Layer, Network
    from depthwidth.paper import reproduce
    from depthwidth.sweeps import open_sweep, sweep
    from depthwidth.tradeoffs import tradeoff
else:
    # Each name loads on first use, so that building a network never pays for JAX or Matplotlib.
    _HOMES = {
        "Layer": "network",
        "Network": "network",
        "build": "compiler",
        "check": "checker",
        "convert": "conversion",
        "evaluate": "evaluation",
        "floor": "floors",
        "inspect": "inspection",
        "load": "formats",
        "open_sweep": "sweeps",
        "reproduce": "paper",
        "sweep": "sweeps",
        "tradeoff": "tradeoffs",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'depthwidth' has no attribute {name!r}")
        return getattr(import_module(f"depthwidth.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
