"""Any network's shape, its exact linear pieces, and its true error against a formula."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from depthwidth.checker.boxes.layers import is_piecewise_linear
from depthwidth.core.arguments import option, whole
from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, make_folder
from depthwidth.core.pool import check_pool
from depthwidth.exchange.reading import Reading, read
from depthwidth.floors.analysis import Floors
from depthwidth.inspection.enclosure import MAX_WORK, ProvenError, enclose_error
from depthwidth.inspection.estimates import EstimatedError, estimate_error
from depthwidth.inspection.question import Question, answered, read_gap
from depthwidth.inspection.regions import TooManyRegions, most_regions, partition
from depthwidth.inspection.regions.integers import IntegerNetwork
from depthwidth.inspection.result import Inspection
from depthwidth.inspection.scope import Scope, choose_scope, in_order_of
from depthwidth.inspection.search import GAP, Effort, Progress
from depthwidth.network.float_box import trained_box
from depthwidth.network.limits import require_storable
from depthwidth.target.formula.poles import proven_ranges

__all__ = ["EstimatedError", "Inspection", "Progress", "ProvenError", "inspect"]


def inspect(
    network: object = None,
    box: Mapping[str, Any] | None = None,
    against: object = None,
    *,
    const: Mapping[str, Any] | None = None,
    model: Any = None,
    net: Mapping[str, object] | None = None,
    unroll: int | None = None,
    fix: Mapping[str, Any] | None = None,
    through: object = None,
    eps: object = None,
    rtol: object = None,
    certify: PathLike | None = None,
    gap: float | str = GAP,
    max_regions: int | None = None,
    max_work: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    floors: bool = True,
    seed: int = 0,
    output: PathLike | None = None,
) -> Inspection:
    """Prove a network's worst error against a formula, and list its regions exactly.

    `network` is anything that `load` reads. `box` gives each input a range, in order, and defaults
    to that of the network's certificate or NNet header. `against` is a formula, or one for each
    output. A `model` gives both, with `net` and `unroll` as for `build`.

    With `eps` or `rtol`, it asks only whether the error is within eps + rtol·|formula|, and
    answers in `holds`. `certify` names an ONNX file for the network with its proof.

    Regions and a proven MSE need ReLU on a line or a plane. With more inputs, hold some still, as
    `fix={"z": 0.5}`, or pass `through` two points for a segment or three for a parallelogram.
    Otherwise the MSE is estimated from samples, which `seed` chooses, and the worst error is
    proven on at most `max_work` boxes, until its two ends are `gap` apart. A long proof uses
    `workers` processes or a Dask `scheduler`, calls `progress`, and returns early on Ctrl-C.

    The error is shown beside the floors for the network's shape. They can take some seconds,
    which `floors=False` saves.

    `output` names a folder for the pictures, the regions as data, and a page that shows them.
    """
    max_regions = None if max_regions is None else whole("max_regions", max_regions, 1)
    max_work = None if max_work is None else whole("max_work", max_work, 0)
    effort = Effort(read_gap(gap), max_work, check_pool(workers, scheduler), scheduler, progress)
    seed = whole("seed", seed or 0, 0)
    # Given alone, `model` names the network.
    source, model = (model, None) if network is None else (network, model)
    reading = read(source)
    network = reading.network
    require_storable(network.layers)
    options = {"const": const, "model": model, "net": net, "unroll": unroll}
    scope, target = choose_scope(
        network, box, against, options, fix, through, reading.box or trained_box(network)
    )
    ranges = proven_ranges(target.formula, scope.hull) if scope and target else None
    question = Question.read(network, scope, target, eps, rtol, certify)
    folder = None if output is None else make_folder(output)
    inputs, outputs = (
        scope.hull.names if scope else (),
        target.formula.output_names if target else (),
    )
    result = Inspection(in_order_of(network, inputs, outputs), scope, target)
    try:
        result = _with_regions(result, max_regions, question, effort)
    except TooManyRegions as stop:
        # Someone who asked only for the shape, a verdict or a certificate still gets it.
        wants_regions = box or fix or through is not None or target or folder or max_regions
        if wants_regions and not (question.tolerance or question.certify):
            raise
        result = result.noting(str(stop))
    if scope and target and ranges:
        error = result.error or estimate_error(result.network, target, scope, seed)
        result = answered(replace(result, error=error), ranges, question, effort)
    if scope:
        result = replace(result, notes=(*_source_notes(reading, scope), *result.notes))
    if result.certified and result.network is not network:
        result = result.noting("The certified file orders inputs and outputs as the claim does.")
    if floors and not (question.tolerance or result.was_interrupted):
        result = _with_floors(result)
    if folder is not None:
        result = replace(result, folder=folder)
        result.write_report(folder)
    return result


def _with_regions(
    result: Inspection, max_regions: int | None, question: Question, effort: Effort
) -> Inspection:
    """Adds the regions and the errors on them, or a note on why there are none."""
    network, scope, target = result.network, result.scope, result.target
    if scope is None:
        return result.noting(f"Give each input a range with {option('box')} to count regions.")
    if not is_piecewise_linear(network):
        return result.noting(
            f"Regions and a proven MSE need ReLU, and this network uses {network.activation}."
        )
    if scope.slice is None:
        return result.noting(
            f"{len(scope.axes)} inputs vary, but regions and a proven MSE need a line or a plane. "
            f"Choose one with {option('fix')} or {option('through')}."
        )
    exact = IntegerNetwork(network)
    found = partition(exact, scope.slice, max_regions)
    result = _with_inner_count(replace(result, partition=found), exact)
    if target is None:
        return result
    max_work = MAX_WORK if effort.max_boxes is None else effort.max_boxes
    # Regions can show only that every output is within the least eps. Boxes decide the rest.
    threshold = min(question.tolerance.eps) if question.tolerance else None
    error = enclose_error(exact, found, target.formula, scope, max_work, threshold, effort.progress)
    return replace(result, error=error).noting(*error.notes)


def _source_notes(reading: Reading, scope: Scope) -> list[str]:
    """Notes on where the examined network differs from what its source computes."""
    notes = list(reading.notes)
    if reading.folded or reading.rewritten:
        notes.append("The figures are for the network as it was read, which `convert` saves.")
    names, stated, clip = scope.hull.names, reading.box or (), option("clip", True)
    stored = reading.network.input_names
    looked_at = dict(zip(names, scope.hull.inner, strict=True))
    in_order = stored if sorted(stored) == sorted(names) else names
    for name, (least, most) in zip(in_order, stated, strict=False):
        if float(looked_at[name][0]) < least or float(looked_at[name][1]) > most:
            notes.append(
                f"The file clips {name} to {least:.15g}:{most:.15g}, and the figures are for its "
                f"layers without clipping. Stay inside its ranges, or first convert it with {clip}."
            )
            break
    return notes


def _with_inner_count(result: Inspection, exact: IntegerNetwork) -> Inspection:
    """Adds a second count, without any region between an irrational end and its float."""
    scope, found = result.scope, result.partition
    assert scope and scope.slice and found
    rim = 1 - scope.inner_share
    if not rim or found.shares.min() > 2 * float(rim):
        return result
    inner = partition(exact, replace(scope.slice, ranges=scope.inner), found.regions)
    if inner.regions == found.regions:
        return result
    return replace(result, inner_partition=inner).noting(
        "Some regions lie within rounding of an irrational end, and may be outside the box. "
        "Give the ends as decimals or fractions for an exact count."
    )


def _with_floors(result: Inspection) -> Inspection:
    """Adds the floors, which hold only for ReLU networks on the whole box."""
    network, scope, target = result.network, result.scope, result.target
    if not (scope and target and scope.is_whole_box and network.activation == "relu"):
        return result
    pieces = most_regions(network.hidden, 1)
    try:
        sup, mse = (Floors(target, norm).at(pieces) for norm in ("sup", "mse"))
    except InputError as error:
        return result.noting(f"No floor is shown. {error}")
    return replace(result, sup_floor=sup, mse_floor=mse)
