"""Says why no network meets a request, and names a request that works."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from depthwidth.compiler.families import growing
from depthwidth.compiler.forms.survey import Survey, sample_points
from depthwidth.compiler.request import MAX_NEURONS, Request
from depthwidth.compiler.search import Compiler
from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError, UnreachableError
from depthwidth.core.printing import rounded_up
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Network
from depthwidth.network.limits import MAX_PARAMETERS
from depthwidth.target.formula.graph import jumps

# Advice names only networks that were really built, so it keeps to those that build quickly.
_QUICK_NEURONS = 5_000
_LOOSE = 1e6
_LIMITS = f"the limits of {MAX_NEURONS:,} neurons and {MAX_PARAMETERS:,} stored weights"
_JUMPS = (
    "Jumps on different variables add up, and branches that cannot be proven to meet count as a "
    "jump: write those with min, max or relu."
)


def refuse_overflow(compiler: Compiler, dtype: str) -> None:
    formula, largest = compiler.target.formula, float(np.finfo(dtype).max)
    for node in (*range(compiler.target.inputs), *formula.outputs):
        if float(compiler.ranges[node].magnitude) >= largest / 4:
            wider = f"{option('dtype', 'float64')}, or " if dtype == "float32" else ""
            label = formula.labels[node]
            raise InputError(
                f"`{label}` may overflow {dtype} inside the box. Use {wider}a smaller box."
            )


def explain(compiler: Compiler, request: Request) -> UnreachableError:
    if cause := _loose_range(compiler, request):
        return UnreachableError(cause)
    free = replace(request, max_depth=None, max_width=None)
    unlimited = compiler.smallest(free) if free != request else None
    if unlimited is None:
        say = _accuracy if request.tolerance is None else _tolerance
        message = say(compiler, replace(free, max_neurons=_QUICK_NEURONS))
        has_jumps = any(map(jumps, compiler.target.formula.nodes))
        return UnreachableError(f"{message} {_JUMPS}" if has_jumps else message)
    quick = replace(request, max_neurons=max(_QUICK_NEURONS, 2 * unlimited.network.neurons))
    return UnreachableError(
        f"No network that we can build reaches {_goal(request)} with "
        f"{_shape(request.max_depth, request.max_width)}. It works with "
        f"{_shapes(compiler, quick, unlimited.network)}; or loosen {_keyword(request)}."
    )


def _loose_range(compiler: Compiler, request: Request) -> str | None:
    """A message, if an output is past rounding only because its proven range is far too wide."""
    target, formula = compiler.target, compiler.target.formula
    assert target.box is not None
    allowed = request.allowed(target.outputs)
    with np.errstate(all="ignore"):
        seen = np.abs(Survey(formula, sample_points(target.box)).results).max(axis=0)
    for at, (name, node) in enumerate(zip(formula.output_names, formula.outputs, strict=True)):
        proven, most = float(compiler.ranges[node].magnitude), float(seen[at])
        error = allowed.eps[at] + allowed.rtol[at] * most
        if _LOOSE * request.roundoff * most < error < request.roundoff * proven:
            return (
                f"The output {name} can only be proven to stay under {rounded_up(proven)}, though "
                f"no sample passes {rounded_up(most)}, and rounding at that size is past "
                f"{_goal(request)}. Proven ranges widen with each step of a long chain. Use fewer "
                f"steps or a smaller box, or build the steps separately."
            )
    return None


def _goal(request: Request) -> str:
    if request.tolerance is None:
        return f"{request.eps:g}"
    return str(request.tolerance.scaled(request.eps))


def _keyword(request: Request) -> str:
    return option("rtol" if request.tolerance and request.tolerance.is_relative else "eps")


def _shape(depth: int | None, width: int | None) -> str:
    limits = ("max_depth", depth), ("max_width", width)
    return " ".join(option(name, limit) for name, limit in limits if limit is not None)


def _shapes(compiler: Compiler, request: Request, unlimited: Network) -> str:
    def first(requests: Iterable[Request]) -> Network:
        found = next(filter(None, map(compiler.smallest, requests)), None)
        return found.network if found else unlimited

    if request.max_depth is None:
        assert request.max_width is not None
        widths = growing(request.max_width + 1, unlimited.width)
        return _shape(None, first(replace(request, max_width=width) for width in widths).width)
    wide = replace(request, max_width=None)
    depths = growing(request.max_depth + (request.max_width is None), unlimited.depth)
    networks = [first(replace(wide, max_depth=depth) for depth in depths)]
    if request.max_width is None:
        return _shape(networks[0].depth, None)
    if narrow := compiler.smallest(replace(request, max_depth=None)):
        networks.append(narrow.network)
    return ", or ".join(
        _shape(max(network.depth, request.max_depth), max(network.width, request.max_width))
        for network in networks
    )


def _accuracy(compiler: Compiler, request: Request) -> str:
    """A message that names the least error of the form 1, 2, 5, 10, … that really builds."""
    tiny = float(np.finfo(request.dtype).tiny)
    lowest = max(request.eps, 8 * request.roundoff * compiler.size, tiny)
    highest = min(max(lowest, compiler.size) * 100, 1e300)
    for decade in range(math.floor(math.log10(lowest)), math.ceil(math.log10(highest))):
        if compiler.smallest(replace(request, eps=float(f"1e{decade + 1}"))):
            *finer, coarse = (float(f"{digit}e{decade}") for digit in (2, 5, 10))
            tries = (replace(request, eps=eps) for eps in finer if eps > request.eps)
            reached = next((one.eps for one in tries if compiler.smallest(one)), coarse)
            wider = f"; or use {option('dtype', 'float64')}" if request.dtype == "float32" else ""
            return (
                f"An error of {request.eps:g} cannot be proven for this formula and box in "
                f"{request.dtype}: it is past what rounding allows, or past {_LIMITS}. "
                f"It works with {option('eps', reached)}{wider}."
            )
    return (
        f"No network for this formula can be proven in {request.dtype}: its values overflow, or "
        f"it is past {_LIMITS}. Use a smaller box, or build its parts separately."
    )


def _tolerance(compiler: Compiler, request: Request) -> str:
    """A message that names a tolerance which really builds: the same, with a larger eps."""
    asked, outputs = request.allowed(compiler.target.outputs), compiler.target.formula.outputs
    sizes = [float(compiler.ranges[node].magnitude) for node in outputs]

    def raised(share: float) -> Tolerance:
        """No output's eps is under this share of its size."""
        least = (float(f"1e{math.ceil(math.log10(share * size or 1e-300))}") for size in sizes)
        return replace(asked, eps=tuple(map(max, asked.eps, least)))

    steps = (request.roundoff * 100.0**power for power in range(2, 9))
    tries = dict.fromkeys(raised(share) for share in steps if share < 1)
    wider = f"; or use {option('dtype', 'float64')}" if request.dtype == "float32" else ""
    cure = next(
        (
            f"It works with {one}{wider}."
            for one in tries
            if one != asked and compiler.smallest(replace(request, eps=1.0, tolerance=one))
        ),
        f"Use a smaller box, or build the formula's parts separately{wider}.",
    )
    return (
        f"{asked} cannot be proven for this formula and box in {request.dtype}. Rounding grows "
        "with a formula's largest values, so where it is smallest this is past what rounding "
        f"allows, or past {_LIMITS}. {cure}"
    )
