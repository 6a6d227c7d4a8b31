"""Running the graph that `torch.export` records on signals."""

import operator
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from depthwidth.core.errors import InputError
from depthwidth.exchange.graphs.ends import batch_sizes, finish, input_signals
from depthwidth.exchange.graphs.refusals import ADVICE, Refusal, naming
from depthwidth.exchange.graphs.signals import NOT_LINEAR, Signal, Value, merged
from depthwidth.exchange.pytorch_steps import STEPS
from depthwidth.exchange.result import Reading

# PyTorch itself runs these on a signal's labels. A move has one tensor of data, a merge several.
_MOVES = (
    "alias chunk clone contiguous detach expand flatten flip index index_select movedim narrow "
    "numpy_T permute repeat repeat_interleave reshape roll select slice split split_with_sizes "
    "squeeze t tile transpose unbind unflatten unsqueeze view _unsafe_view"
)
_MERGES = "cat column_stack concat concatenate copy hstack select_scatter slice_scatter stack"
# These read their first tensor's shape and type alone, as `type_as` does its second's.
_DESCRIPTIONS = (
    "empty_like fill full_like new_empty new_full new_ones new_zeros ones_like sym_numel sym_size "
    "zeros_like"
)


def from_program(program: Any) -> Reading:
    """The network of a `torch.export.ExportedProgram`, for one point of its example batch."""
    *batches, _ = batch_sizes([_shape(node) for node in _inputs(program)])
    for points in batches:
        # If a step mixes the rows, they are one point. Any other refusal comes again below.
        with suppress(InputError):
            return read_program(program, points)
    return read_program(program, 1)


def read_program(program: Any, points: int) -> Reading:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        # With no decompositions, this only turns steps that work in place into pure ones.
        program = program.run_decompositions({})
    signature, inputs = program.graph_signature, _inputs(program)
    for name in signature.buffers_to_mutate.values():
        raise InputError(
            f"The model changes its buffer {name!r} as it runs. Call eval(), and keep no state."
        )
    stored = {**program.state_dict, **program.constants}
    signals = input_signals([_shape(node) for node in inputs], points)
    values: dict[str, Any] = {
        node.name: signal for node, signal in zip(inputs, signals, strict=True)
    }
    named = {repr(name): signal for name, signal in values.items()}
    for spec in signature.input_specs:
        values.setdefault(spec.arg.name, stored.get(spec.target, getattr(spec.arg, "value", None)))
    wide = False
    for node in program.graph.nodes:
        if node.op not in ("placeholder", "output") and node.users:
            with naming(_describe(node)), torch.no_grad():
                values[node.name] = _result(node, values)
        if isinstance(values.get(node.name), Signal):
            wide |= node.meta["val"].dtype == torch.float64
    results = [spec.arg.name for spec in signature.output_specs if spec.kind.name == "USER_OUTPUT"]
    outputs = {f"number {at}": values.get(name) for at, name in enumerate(results, start=1)}
    return finish(outputs, np.float64 if wide else np.float32, named)


def as_array(value: Any) -> Value:
    """A tensor as a float64 array. Anything else is returned as it is."""
    if not isinstance(value, torch.Tensor):
        return value
    if value.is_meta or value.is_complex() or value.is_quantized:
        raise Refusal("has no real weights. Load its weights, in float32 or float64, first.")
    return value.detach().cpu().double().numpy()


def _inputs(program: Any) -> list[Any]:
    names = program.graph_signature.user_inputs
    nodes = [
        node for node in program.graph.nodes if node.op == "placeholder" and node.name in names
    ]
    for node in nodes:
        if not getattr(getattr(node.meta["val"], "dtype", None), "is_floating_point", False):
            raise InputError(f"The input {node.name!r} is not a float tensor. Export it with one.")
    return nodes


def _shape(node: Any) -> tuple[int, ...]:
    """A variable size is that of the example."""
    return tuple(size if type(size) is int else size.node.hint for size in node.meta["val"].shape)


def _operation(node: Any) -> str:
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]


def _describe(node: Any) -> str:
    path, kind = [("", ""), *node.meta.get("nn_module_stack", {}).values()][-1]
    owner = f" of module {path!r} ({kind.rpartition('.')[2]})" if path else ""
    return f"node {node.name!r} ({_operation(node)}){owner}"


def _result(node: Any, values: dict[str, Any]) -> Any:
    name, target = _operation(node), node.target
    arguments, keywords = torch.fx.node.map_arg(
        (node.args, node.kwargs), lambda one: values[one.name]
    )
    if target is operator.getitem:
        if isinstance(arguments[0], list) and arguments[1] >= len(arguments[0]):
            raise Refusal("takes a result other than the values. Use the values alone.")
        return arguments[0][arguments[1]]
    is_operator = getattr(target, "namespace", None) == "aten"
    if is_operator and torch.Tag.nondeterministic_seeded in target.tags and name != "dropout":
        raise Refusal("draws random numbers. Leave it out in eval mode.")
    at = int(name == "type_as")
    if (at or name in _DESCRIPTIONS.split()) and isinstance(arguments[at], Signal):
        blank = torch.zeros(arguments[at].shape, dtype=node.args[at].meta["val"].dtype)
        arguments = (*arguments[:at], blank, *arguments[at + 1 :])
    if node.op == "call_function" and not _signals((arguments, keywords)):
        result = target(*arguments, **keywords)
        return result.zero_() if "empty" in name else result
    if is_operator and name in _MOVES.split() and target is not torch.ops.aten.view.dtype:
        if _signals((arguments[1:], keywords)):
            raise Refusal(NOT_LINEAR)
        return _moved(arguments[0], lambda cells: target(cells, *arguments[1:], **keywords))
    _require_floats(node, name)
    if is_operator and name in _MERGES.split():
        return _merged(target, arguments, keywords)
    if not is_operator or name not in STEPS:
        raise Refusal(f"is not supported. {ADVICE}")
    slots = target._schema.arguments
    given = {slot.name: slot.default_value for slot in slots}
    given |= dict(zip(given, arguments, strict=False)) | keywords
    result = STEPS[name]({key: as_array(value) for key, value in given.items()})
    # Further results, such as the place of a maximum, are not values of the network.
    return [result] if len(target._schema.returns) > 1 else result


def _require_floats(node: Any, name: str) -> None:
    example = node.meta["val"]
    first = example[0] if isinstance(example, list | tuple) else example
    if name != "gt" and name in (*STEPS, *_MERGES.split()) and not first.is_floating_point():
        raise Refusal(f"gives values of type {first.dtype}. Keep them in float32 or float64.")


def _signals(arguments: Any) -> list[Signal]:
    found: list[Any] = []
    torch.fx.node.map_aggregate(arguments, found.append)
    return [one for one in found if isinstance(one, Signal)]


def _moved(signal: Signal, move: Any) -> Signal | list[Signal]:
    result = move(torch.from_numpy(signal.labels.copy()))
    if isinstance(result, torch.Tensor):
        return replace(signal, labels=result.numpy())
    return [replace(signal, labels=part.numpy()) for part in result]


def _merged(target: Any, arguments: Any, keywords: Any) -> Signal:
    listed = isinstance(arguments[0], list | tuple)
    data = arguments[0] if listed else arguments[:2]

    def move(parts: list[Any]) -> Any:
        cells = [torch.from_numpy(part.copy()) for part in parts]
        head = [cells] if listed else cells
        return target(*head, *arguments[len(head) :], **keywords).numpy()

    return merged([as_array(one) for one in data], move)
