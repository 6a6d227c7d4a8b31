"""How deep and how wide must a ReLU network be for this function, to this accuracy?"""

from importlib import import_module
from typing import TYPE_CHECKING

from depthwidth.core.errors import CheckFailed, DepthwidthError, InputError, UnreachableError

__version__ = "0.1.0"
__all__ = [
    "CheckFailed",
    "DepthwidthError",
    "InputError",
    "Layer",
    "Model",
    "Network",
    "UnreachableError",
    "build",
    "check",
    "convert",
    "evaluate",
    "fit",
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
    from depthwidth.exchange import load
    from depthwidth.exchange.conversion import convert
    from depthwidth.exchange.evaluation import evaluate
    from depthwidth.floors import floor
    from depthwidth.inspection import inspect
    from depthwidth.network import Layer, Network
    from depthwidth.studies.paper import reproduce
    from depthwidth.studies.tradeoffs import tradeoff
    from depthwidth.target.models.model import Model
    from depthwidth.training.fitting import fit
    from depthwidth.training.sweeps import open_sweep, sweep
else:
    # Each name loads on first use, so that building a network never pays for JAX or Matplotlib.
    _HOMES = {
        "Layer": "network",
        "Model": "target.models.model",
        "Network": "network",
        "build": "compiler",
        "check": "checker",
        "convert": "exchange.conversion",
        "evaluate": "exchange.evaluation",
        "fit": "training.fitting",
        "floor": "floors",
        "inspect": "inspection",
        "load": "exchange",
        "open_sweep": "training.sweeps",
        "reproduce": "studies.paper",
        "sweep": "training.sweeps",
        "tradeoff": "studies.tradeoffs",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'depthwidth' has no attribute {name!r}")
        return getattr(import_module(f"depthwidth.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
