"""From a `torch.nn.Module`: a plain Sequential directly, and any other through `torch.export`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import shortened
from depthwidth.exchange.graphs.ends import Shape, finish, given_shapes, input_signals
from depthwidth.exchange.graphs.refusals import naming, require_cells
from depthwidth.exchange.graphs.signals import Signal, summed
from depthwidth.exchange.graphs.windows import normalised
from depthwidth.exchange.pytorch_program import as_array, read_program
from depthwidth.exchange.result import Reading
from depthwidth.network import Activation
from depthwidth.network.pytorch_step import Step

_ACTIVATIONS: dict[Any, Activation] = {
    torch.nn.ReLU: "relu",
    torch.nn.Sigmoid: "sigmoid",
    torch.nn.Tanh: "tanh",
    Step: "threshold",
}
_INERT = (torch.nn.Identity, torch.nn.Flatten, torch.nn.Dropout, torch.nn.AlphaDropout)
_SIZED = (torch.nn.Linear, torch.nn.BatchNorm1d)
_CONVOLUTIONS = (torch.nn.Conv1d, torch.nn.Conv2d, torch.nn.Conv3d)
# With two points in the batch, a step that mixes them is noticed.
_POINTS = 2


def from_torch(model: Any, input_shape: object = None) -> Reading:
    """The network that `model` computes in eval mode."""
    shapes = _likely_shapes(model) if input_shape is None else given_shapes(input_shape)
    steps = list(_leaves(model, ""))
    # Exporting takes seconds, which the commonest kind of model need not wait for.
    if input_shape is None and all(_is_plain(module) for _, module in steps):
        (z,) = input_signals([(1, *shapes[0])])
        for name, module in steps:
            with naming(name):
                z = _applied(module, z)
        wide = any(tensor.dtype.itemsize > 4 for tensor in model.parameters())
        return finish({"tensor": z}, np.float64 if wide else np.float32)
    with _in_eval_mode(model):
        return _through_export(model, shapes)


def _likely_shapes(model: Any) -> list[Shape]:
    first = next((one for one in model.modules() if isinstance(one, _SIZED + _CONVOLUTIONS)), None)
    if size := getattr(first, "in_features", None) or getattr(first, "num_features", None):
        return [(size,)]
    raise InputError(
        f"Cannot tell the shape of {type(model).__name__}'s input. Give the shape of one point, "
        f"as {option('input_shape', (1, 8, 8))}."
    )


def _through_export(model: Any, shapes: list[Shape]) -> Reading:
    """Read the model on a batch, or on one bare point if it fails on a batch."""
    with naming("input"):
        require_cells([_POINTS * sum(int(np.prod(shape, dtype=object)) for shape in shapes)])
    tensors = [one for one in (*model.parameters(), *model.buffers()) if one.is_floating_point()]
    like = tensors[0] if tensors else torch.zeros(())
    failures = []
    for batch, points in (((_POINTS,), _POINTS), ((), 1)):
        examples = tuple(like.detach().new_zeros((*batch, *shape)) for shape in shapes)
        try:
            program = torch.export.export(model, examples, strict=False)
        except Exception as error:  # The model's own code runs here, and may raise anything.
            failures.append(error)
        else:
            return read_program(program, points)
    reason = shortened(str(failures[0]).strip().partition("\n")[0], 200).rstrip(".")
    raise InputError(
        f"torch.export cannot follow {type(model).__name__} on points of shape "
        f"{' and '.join(map(str, shapes))}: {reason}. Give the shape of one point for each "
        f"argument, as {option('input_shape', [(4,), (2,)])}, and do not branch on values."
    ) from failures[0]


@contextmanager
def _in_eval_mode(model: Any) -> Iterator[None]:
    modes = [(module, module.training) for module in model.modules()]
    try:
        for module, _ in modes:
            module.training = False
        yield
    finally:
        for module, training in modes:
            module.training = training


def _leaves(module: Any, path: str) -> Iterator[tuple[str, Any]]:
    if type(module) is torch.nn.Sequential and _is_unaltered(module):
        # named_children would list a module that is used twice only once.
        for key, child in module._modules.items():
            yield from _leaves(child, f"{path}.{key}" if path else key)
    else:
        kind = type(module).__name__
        yield f"module {path!r} ({kind})" if path else kind, module


def _is_unaltered(module: Any) -> bool:
    return not (module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))


def _is_plain(module: Any) -> bool:
    """Whether `_applied` knows the module. A subclass may compute anything."""
    known = type(module) in (*_SIZED, *_ACTIVATIONS, *_INERT)
    return known and _is_unaltered(module) and getattr(module, "running_mean", 0) is not None


def _applied(module: Any, z: Signal) -> Signal:
    if type(module) is torch.nn.Linear:
        sums = z.contracted(as_array(module.weight).T)
        return sums if module.bias is None else summed([sums, as_array(module.bias)], [1, 1])
    if type(module) is torch.nn.BatchNorm1d:
        tensors = module.running_mean, module.running_var, module.weight, module.bias
        mean, variance, gain, offset = map(as_array, tensors)
        return normalised(z, mean, variance, module.eps, gain, offset)
    return z.activated(_ACTIVATIONS[type(module)]) if type(module) in _ACTIVATIONS else z
