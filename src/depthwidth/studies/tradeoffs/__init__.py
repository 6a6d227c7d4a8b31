"""The smallest network that we can build at each depth, beside the width that none can go under."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from depthwidth.compiler import Builder
from depthwidth.compiler.request import MAX_NEURONS, Request
from depthwidth.core.arguments import listed, number, option, whole
from depthwidth.core.errors import InputError, UnreachableError
from depthwidth.core.files import PathLike, make_folder
from depthwidth.core.tolerance import PerOutput
from depthwidth.exchange.targets import ModelSource, read_target
from depthwidth.floors import Floors
from depthwidth.floors.request import check_depth
from depthwidth.floors.tolerances import ToleranceFloors
from depthwidth.network import Network
from depthwidth.studies.tradeoffs.accuracies import read_accuracies
from depthwidth.studies.tradeoffs.depths import build_rows, default_depths
from depthwidth.studies.tradeoffs.folder import write_folder
from depthwidth.studies.tradeoffs.narrowing import narrowed
from depthwidth.studies.tradeoffs.result import Tradeoff
from depthwidth.studies.tradeoffs.rows import DepthResult
from depthwidth.studies.tradeoffs.scaling import Growth
from depthwidth.target import Target
from depthwidth.target.formula.graph import is_indicator

if TYPE_CHECKING:
    from depthwidth.training.sweeps.schedule import Listener

__all__ = ["DepthResult", "Tradeoff", "tradeoff"]

MAX_DEPTHS = 100
NARROWING_SECONDS = 10.0


def tradeoff(
    formula: Any = None,
    box: Mapping[str, Any] | None = None,
    eps: PerOutput = None,
    *,
    rtol: PerOutput = None,
    const: Mapping[str, Any] | None = None,
    model: ModelSource = None,
    net: Mapping[str, object] | None = None,
    unroll: int | None = None,
    depths: int | Iterable[int] | None = None,
    dtype: str = "float64",
    method: str = "auto",
    prefer: str = "size",
    max_neurons: int | None = None,
    narrow_seconds: float | None = None,
    train: bool | Mapping[str, Any] = False,
    fit: bool | Mapping[str, Any] = False,
    output: PathLike | None = None,
    progress: "Listener | None" = None,
) -> Tradeoff:
    """At each depth, build the fewest neurons within `eps` on the box, and prove the least width.

    The target, `dtype`, `method` and `prefer` are given as for `build`. `depths` runs by
    default from 2 until more depth saves no neurons. Several values of `eps`, or of `rtol`, also
    give the growth of size with accuracy. A row that would pass `max_neurons` is left unbuilt.

    Narrower networks are sought at each accuracy for as many steps as take about `narrow_seconds`:
    by default 10 for one accuracy, and none for several. `train` is True, or options of `sweep`
    such as {"steps": 2000}, to train at the layer sizes that were built; `progress` hears of it.
    `fit` is True, or options of `fit` such as {"effort": 2}, to add its networks to the rows.

    `output` names a folder for the networks, the table, the pictures and a page that shows them.
    """
    target = read_target(formula, box, None, const, model=model, net=net, unroll=unroll)
    _refuse_indicator(target)
    accuracies = read_accuracies(eps, rtol, target)
    levels, tolerances = tuple(accuracies.tolerances), accuracies.tolerances.values()
    asked = () if depths is None else listed("depths", depths, MAX_DEPTHS)
    chosen = tuple(sorted(set(map(check_depth, asked))))
    if narrow_seconds is None:
        narrow_seconds = NARROWING_SECONDS if len(levels) == 1 else 0
    seconds = number("narrow_seconds", narrow_seconds, "a number, or 0 to skip", lambda s: s >= 0)
    most = MAX_NEURONS if max_neurons is None else whole("max_neurons", max_neurons, 1, MAX_NEURONS)
    dtype = getattr(dtype, "__name__", str(dtype))
    requests = [
        Request.within(one, dtype=dtype, method=method, prefer=prefer) for one in tolerances
    ]
    training = None
    if train is not False:
        from depthwidth.studies.tradeoffs import descent

        training = descent.read_training(train)
    if fit is not False:
        from depthwidth.studies.tradeoffs import fitted

        fit = fitted.read_fitting(fit, target)
    builder, floors = Builder(target), Floors(target)
    folder = None if output is None else make_folder(output)

    unlimited, notes = _without_limits(builder, requests)
    chosen = chosen or default_depths(unlimited)
    rows: list[DepthResult] = []
    searches, fewest = [], []
    needs = list(map(ToleranceFloors(floors).needs, tolerances))
    for level, needed, request, smallest in zip(levels, needs, requests, unlimited, strict=True):
        limited = replace(request, max_neurons=most)
        found = build_rows(builder, level, needed, limited, chosen, smallest)
        if seconds:
            found, finished = narrowed(builder, limited, found, seconds)
            searches.append(finished)
        rows += found
        built = filter(None, (smallest, *(row.network for row in found)))
        fewest.append(min((network.neurons for network in built), default=None))
    if max_neurons is not None and not all(row.network for row in rows):
        notes.append(f"No network past {option('max_neurons', most)} was tried for a row.")
    if not all(searches):
        notes.append(
            "The search for narrower networks used up the steps of "
            f"{option('narrow_seconds', seconds)}. Raise that to finish it."
        )
    if fit is not False:
        rows, left_out = fitted.with_fits(rows, target, dtype, fit)
        notes += left_out
    if training is not None:
        rows, left_out = descent.with_training(rows, floors, training, folder, progress)
        notes += left_out

    any_depth = Growth(
        None,
        levels,
        tuple(fewest),
        tuple(one.least_neurons() for one in needs),
        accuracies.varied,
    )
    result = Tradeoff(
        target,
        dtype,
        method,
        prefer,
        tuple(rows),
        any_depth,
        tuple(notes),
        varied=accuracies.varied,
    )
    if folder is not None:
        result = replace(result, folder=folder)
        write_folder(result, folder)
    return result


def _refuse_indicator(target: Target) -> None:
    if is_indicator(target.formula):
        raise InputError(
            f"An indicator jumps, so no network is within {option('eps')} of it everywhere. For "
            "its mean squared error, use `depthwidth build --mse` and `depthwidth floor --dist`."
        )


def _without_limits(
    builder: Builder, requests: Iterable[Request]
) -> tuple[list[Network | None], list[str]]:
    """The smallest network at each accuracy, and the reason for the first that has none."""
    networks: list[Network | None] = []
    notes: list[str] = []
    for request in requests:
        try:
            networks.append(builder.attempt(request) if notes else builder.build(request))
        except UnreachableError as error:
            networks.append(None)
            notes.append(str(error))
    return networks, notes
