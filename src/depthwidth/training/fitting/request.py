"""What `fit` is asked for, checked before any time goes into training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

from depthwidth.compiler.jumps import find_jumps, refuse_jumps
from depthwidth.core.arguments import listed, number, option, whole
from depthwidth.core.errors import InputError
from depthwidth.core.pool import check_pool
from depthwidth.core.printing import abridged, counted
from depthwidth.core.tolerance import Tolerance
from depthwidth.exchange.result import Reading
from depthwidth.exchange.targets import read_target
from depthwidth.inspection.scope import in_order_of, stated_box
from depthwidth.network import Network
from depthwidth.network.float_box import trained_box
from depthwidth.target import Target
from depthwidth.target.formula.graph import is_indicator
from depthwidth.target.formula.poles import proven_ranges
from depthwidth.target.models.model import Model, stored_model
from depthwidth.training.weights import ACTIVATIONS

MAX_INPUTS, MAX_OUTPUTS = 32, 64
MAX_DEPTH, MAX_WIDTH, MAX_WEIGHTS = 16, 1_024, 100_000
MAX_EFFORT = 1_000
USUAL_DEPTH = 4
# A search tries these numbers of hidden layers too, if the width is held this low.
_NARROW_LAYERS, _NARROW = (4, 6), 16


@dataclass(frozen=True)
class Work:
    """How much training and proving is done, and by whom."""

    seed: int
    effort: float
    max_boxes: int | None
    workers: int | None

    @staticmethod
    def read(
        seed: int = 0, effort: float = 1, max_work: int | None = None, workers: int | None = None
    ) -> "Work":
        check_pool(workers, None)
        wanted = f"a number above 0, up to {MAX_EFFORT:,}"
        return Work(
            whole("seed", seed, 0),
            number("effort", effort, wanted, lambda factor: 0 < factor <= MAX_EFFORT),
            None if max_work is None else whole("max_work", max_work, 1),
            workers,
        )


@dataclass(frozen=True)
class Request:
    """With `hidden`, the least error at that shape. Without it, the fewest neurons."""

    tolerance: Tolerance
    is_required: bool
    """If not, the tolerance only weighs the outputs against each other."""
    hidden: tuple[int, ...] | None
    start: Network | None
    layers: tuple[int, ...]
    """The numbers of hidden layers that a search tries."""
    max_width: int
    max_depth: int


def target_for(start: Reading | None, formula: Any, box: Any, **others: Any) -> Target:
    """The target. The start's own formula and box stand in for those that are not given."""
    is_whole = isinstance(formula, Target | Model) or (formula is not None and box)
    if start is None or is_whole or others["model"] is not None:
        return read_target(formula, box, **others)
    network = start.network
    if network.certificate is None:
        held: dict[str, Fraction] = {}
        own = stated_box(network, start.box or trained_box(network), held)
        return read_target(formula, box or (None if held else own), **others)
    stored = network.certificate.target
    if formula is None and not (box or any(others.values())):
        return Target.from_json(stored)
    model = stored_model(stored)
    if formula is None:
        formula, model = stored["formulas"], replace(model, outputs=stored.get("outputs", ()))
        others["unroll"] = others["unroll"] or stored.get("unroll", {}).get("count")
    return read_target(formula, box, **{**others, "model": model})


def read_request(
    target: Target,
    eps: object,
    rtol: object,
    hidden: object,
    start: Network | None,
    max_depth: int | None,
    max_width: int | None,
) -> Request:
    check_target(target)
    deepest = MAX_DEPTH if max_depth is None else min(whole("max_depth", max_depth, 1), MAX_DEPTH)
    widest = MAX_WIDTH if max_width is None else min(whole("max_width", max_width, 1), MAX_WIDTH)
    first = None if start is None else _matched(start, target)
    sizes = None
    if hidden is not None:
        sizes = tuple(
            whole("hidden", n, 1, MAX_WIDTH) for n in listed("hidden", hidden, MAX_DEPTH - 1)
        )
    is_given = eps is not None or rtol is not None
    has_accuracy = is_given or any(target.stated_eps) or any(target.stated_rtol)
    if has_accuracy:
        tolerance = target.tolerance(eps, rtol)
    elif sizes or first:
        tolerance = Tolerance((1.0,) * target.outputs, (0.0,) * target.outputs)
        sizes = sizes or (first.hidden if first else None)
    else:
        raise InputError(
            f"Give the largest error allowed, as {option('eps', 0.01)}, or the hidden layers, as "
            f"{option('hidden', (16, 16))}."
        )
    if first and sizes is not None and len(sizes) != len(first.hidden):
        raise InputError(
            f"{option('start')} has {counted(len(first.hidden), 'hidden layer')}, and "
            f"{option('hidden')} has {len(sizes)}. Training changes only their sizes: give as many."
        )
    if sizes is not None:
        _check_shape(target, sizes, deepest, widest)
    if first:
        _check_shape(target, first.hidden, deepest, MAX_WIDTH)
    counts = [*range(1, USUAL_DEPTH), *(_NARROW_LAYERS if widest <= _NARROW else ())]
    layers = tuple(sorted({min(count, deepest - 1) for count in counts} - {0}))
    is_required = is_given or sizes is None
    if is_required:
        refuse_jumps(target, find_jumps(target), tolerance.eps, tolerance.rtol)
    return Request(tolerance, is_required, sizes, first, layers, widest, deepest)


def check_target(target: Target) -> None:
    if is_indicator(target.formula):
        raise InputError(
            "An indicator jumps, so no continuous network is near it everywhere. For a mean "
            "squared error, use `depthwidth build --mse`."
        )
    if target.box is None:
        raise InputError(f"A proof covers a box. Give each input a {option('box')}, not a law.")
    if target.inputs > MAX_INPUTS or target.outputs > MAX_OUTPUTS:
        raise InputError(
            f"fit takes at most {MAX_INPUTS} inputs and {MAX_OUTPUTS} outputs, and this has "
            f"{target.inputs:,} and {target.outputs:,}. Use build, which has no such limit."
        )
    proven_ranges(target.formula, target.box)


def _matched(network: Network, target: Target) -> Network:
    """The network to start from, taking its inputs in the formula's order."""
    if (network.inputs, network.outputs) != (target.inputs, target.outputs):
        raise InputError(
            f"{option('start')} has {counted(network.inputs, 'input')} and "
            f"{counted(network.outputs, 'output')}, but the formula has {target.inputs} and "
            f"{target.outputs}. Give a network for this formula."
        )
    if network.activation not in ACTIVATIONS:
        raise InputError(
            f"{option('start')} uses {network.activation}, which has no slope to train by. "
            f"Give a network with {', '.join(ACTIVATIONS)}."
        )
    return in_order_of(network, target.formula.input_names)


def _check_shape(target: Target, hidden: Sequence[int], deepest: int, widest: int) -> None:
    sizes = target.inputs, *hidden, target.outputs
    for name, size, most, limit in (
        ("depth", len(hidden) + 1, deepest, MAX_DEPTH),
        ("width", max(hidden, default=0), widest, MAX_WIDTH),
        ("parameters", sum((m + 1) * n for m, n in pairwise(sizes)), MAX_WEIGHTS, MAX_WEIGHTS),
    ):
        if size > most:
            whose = f"the limit of {limit:,}" if most == limit else option(f"max_{name}", most)
            raise InputError(
                f"Hidden layers of {abridged(hidden, separator=',')} make the {name} {size:,}, "
                f"which is past {whose}. Use a smaller network."
            )
