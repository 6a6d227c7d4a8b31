"""From `torch.nn.Sequential`. PyTorch is imported only when a module is read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.exchange.folding import Chain, Refusal, naming
from depthwidth.exchange.result import Reading
from depthwidth.network import Activation, FloatArray

_ACTIVATIONS: dict[str, Activation] = {"ReLU": "relu", "Sigmoid": "sigmoid", "Tanh": "tanh"}
_INERT = ("Identity", "Flatten", "Dropout", "AlphaDropout")


def from_torch(model: Any) -> Reading:
    """The network that `model` computes in eval mode."""
    from depthwidth.network.pytorch_step import Step

    steps = list(_leaves(model, ""))
    sized = [module for _, module in steps if _kind(module) in ("Linear", "BatchNorm1d")]
    if not sized:
        for name, module in steps:
            with naming(name):
                _apply(Chain(1), module, Step)
        raise InputError("The model has no Linear layer. Pass a Sequential of Linear and ReLU.")
    chain = Chain(getattr(sized[0], "in_features", None) or sized[0].num_features)
    for name, module in steps:
        with naming(name):
            _apply(chain, module, Step)
    wide = any(tensor.dtype.itemsize > 4 for tensor in model.parameters())
    return Reading(chain.network(np.float64 if wide else np.float32), chain.folded)


def _kind(module: Any) -> str | None:
    """The torch.nn class whose `forward` the module runs. A subclass may compute anything."""
    import torch

    for kind in ("Sequential", "Linear", "BatchNorm1d", *_ACTIVATIONS, *_INERT):
        plain = getattr(torch.nn, kind)
        if isinstance(module, plain) and getattr(module.forward, "__func__", None) is plain.forward:
            return kind
    return None


def _leaves(module: Any, path: str) -> Iterator[tuple[str, Any]]:
    name = f"module {path!r} ({type(module).__name__})" if path else type(module).__name__
    if module._forward_hooks or module._forward_pre_hooks:
        raise InputError(
            f"The {name} has a forward hook, which may change its result. "
            "Remove the hook, or export the model to ONNX and load that."
        )
    if _kind(module) != "Sequential":
        yield name, module
        return
    # named_children would list a module that is used twice only once.
    for key, child in module._modules.items():
        yield from _leaves(child, f"{path}.{key}" if path else key)


def _apply(chain: Chain, module: Any, step: type) -> None:
    kind = _kind(module)
    if kind == "Linear":
        chain.multiply(_array(module.weight))
        if module.bias is not None:
            chain.shift(_array(module.bias))
    elif kind == "BatchNorm1d":
        if module.running_mean is None:
            raise Refusal("keeps no running statistics. Train it with track_running_stats=True.")
        chain.standardise(_array(module.running_mean), _array(module.running_var), module.eps)
        if module.weight is not None:
            chain.scale(_array(module.weight))
        if module.bias is not None:
            chain.shift(_array(module.bias))
    elif kind in _ACTIVATIONS:
        chain.activate(_ACTIVATIONS[kind])
    elif type(module) is step:
        chain.activate("threshold")
    elif kind not in _INERT:
        raise Refusal(
            "is not supported. Use a Sequential of Linear, BatchNorm1d and one of ReLU, Sigmoid "
            "and Tanh, or export the model to ONNX and load that."
        )


def _array(tensor: Any) -> FloatArray:
    if tensor.is_meta or not tensor.is_floating_point():
        raise Refusal("has no real weights. Load its weights, in float32 or float64, first.")
    return np.asarray(tensor.detach().cpu().double().numpy())
