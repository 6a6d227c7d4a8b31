"""The smallest networks that `fit` can prove, to set beside the built ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from depthwidth.core.arguments import option, shown
from depthwidth.core.errors import InputError, UnreachableError
from depthwidth.network import Network
from depthwidth.studies.tradeoffs.rows import DepthResult
from depthwidth.target import Target
from depthwidth.training.fitting import fit
from depthwidth.training.fitting.request import USUAL_DEPTH, Work, check_target
from depthwidth.training.fitting.shapes import MAX_SEARCHED_WIDTH

_OPTIONS = ("seed", "effort", "max_work", "workers")


def read_fitting(given: object, target: Target) -> dict[str, Any]:
    """The keywords for `fit`, checked before any time is spent on building."""
    if not (given is True or isinstance(given, Mapping)):
        raise InputError('Cannot read fit. Give True, or options of fit, as {"effort": 2}.')
    options = {} if given is True else {k: v for k, v in given.items() if v is not None}
    if unknown := [name for name in options if name not in _OPTIONS]:
        raise InputError(f"fit has no option {shown(unknown[0])}. Use {', '.join(_OPTIONS)}.")
    check_target(target)
    Work.read(**options)
    return options


def with_fits(
    rows: Sequence[DepthResult], target: Target, dtype: str, options: Mapping[str, Any]
) -> tuple[list[DepthResult], list[str]]:
    """The rows, each with the fewest neurons that `fit` proves within its depth, and any note.

    Rows run from the loosest accuracy on. A depth that fails at one is not tried at the next.
    """
    found: dict[float, dict[int, Network]] = {row.level: {} for row in rows}
    failed: set[int] = set()
    extended = []
    for row in rows:
        depth, own = min(row.depth, USUAL_DEPTH), found[row.level]
        if depth not in own and depth not in failed and row.min_width <= MAX_SEARCHED_WIDTH:
            try:
                own[depth] = fit(
                    target, eps=row.eps, rtol=row.rtol, max_depth=depth, dtype=dtype, **options
                )
            except UnreachableError:
                failed.add(depth)
        best = min(own.values(), key=lambda network: network.neurons, default=None)
        extended.append(replace(row, fitted=best))
    note = (
        "Where fit has no network, training did not reach that accuracy, or could not prove it. "
        f"It suits two or three digits: loosen {option('eps')}."
    )
    return extended, [] if all(row.fitted for row in extended) else [note]
