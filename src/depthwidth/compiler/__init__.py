"""Compiles a formula into a network with a proven error."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NoReturn

from depthwidth.checker import check
from depthwidth.compiler.advice import explain, refuse_overflow
from depthwidth.compiler.alternatives import Alternatives
from depthwidth.compiler.exactness import read_point
from depthwidth.compiler.jumps import find_jumps, refuse_jumps
from depthwidth.compiler.request import Request
from depthwidth.compiler.weight_sizes import weight_warning, with_safe_weights
from depthwidth.compiler.zeros import allowing_for_zeros
from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.rigor import working_precision
from depthwidth.core.tolerance import PerOutput
from depthwidth.exchange.targets import ModelSource, read_target
from depthwidth.network import Network
from depthwidth.target import Target
from depthwidth.target.formula.graph import is_indicator

__all__ = ["Builder", "build"]


def build(
    formula: Any = None,
    box: Mapping[str, Any] | None = None,
    eps: PerOutput = None,
    *,
    rtol: PerOutput = None,
    exact_at: str | Mapping[str, Any] | None = None,
    dist: Mapping[str, Any] | None = None,
    const: Mapping[str, Any] | None = None,
    model: ModelSource = None,
    net: Mapping[str, object] | None = None,
    unroll: int | None = None,
    max_depth: int | None = None,
    max_width: int | None = None,
    dtype: str = "float64",
    method: str = "auto",
    prefer: str = "size",
    margin: float | None = None,
    mse: float | None = None,
    tune: bool = False,
    sample: Any = None,
    activation: str = "relu",
    seed: int = 0,
) -> Network:
    """The network with the fewest neurons that we can prove to be within `eps` + `rtol`·|f|.

    `formula` is text, a SymPy expression or a Python function, or a list of formulas for several
    outputs. `box` maps each variable to its ends, in the order of the inputs. A `model` gives both,
    and `net` and `unroll` close a loop, as docs/models.md describes.


    `eps` and `rtol` (0.001 or "0.1%") are each one value, a list with one for each output, or a
    mapping by name. At the point `exact_at`, such as {"x": 0}, only rounding is left.
    `method="bits"` multiplies as Theorem 5 does. `prefer="solver"` keeps interval bounds tight and
    weights within 1e-6 to 1e6, and `prefer="weights"` minimises stored weights in place of neurons.
    A warning says so if a weight is too small for solvers.

    The indicator of a ball or an ellipsoid takes `margin`, `mse` or `tune` instead of `eps`, and
    may take `dist`, `sample`, `seed` and another `activation`.

    The result has passed `check`. Raises InputError, naming what would work, if there is none.
    """
    target = read_target(formula, box, dist, const, model=model, net=net, unroll=unroll)
    dtype = getattr(dtype, "__name__", str(dtype))
    for_indicators = margin is not None or mse is not None or tune or sample is not None
    stated = target.stated_eps, target.stated_rtol
    is_uniform = any(one is not None for one in (eps, rtol, exact_at)) or any(map(any, stated))
    if is_uniform or not (for_indicators or is_indicator(target.formula)):
        if for_indicators or activation != "relu":
            if is_indicator(target.formula):
                _refuse_eps()
            names = ", ".join(map(option, ("margin", "mse", "tune", "sample", "activation")))
            raise InputError(
                f'{names} are for indicators, such as "norm2(x) <= 1". '
                f"Use {option('eps')} alone for other formulas."
            )
        tolerance = target.tolerance(eps, rtol)
        limits = {"max_depth": max_depth, "max_width": max_width, "dtype": dtype}
        request, builder = (
            Request.within(tolerance, **limits, method=method, prefer=prefer),
            Builder(target),
        )
        point = None if exact_at is None else read_point(exact_at, target)
        network = builder.build(replace(request, exact_at=point))
        if warning := weight_warning(network, prefer):
            warnings.warn(warning, stacklevel=2)
        return network
    if (method, prefer) != ("auto", "size"):
        names = f"{option('method')} and {option('prefer')}"
        raise InputError(f"{names} do not apply to an indicator. Leave them out.")
    # These bring in SciPy.
    from depthwidth.compiler.indicators.build import Goal, build_indicator

    goal = Goal(margin, mse, tune, sample, seed, activation, max_depth, max_width, dtype)
    network = build_indicator(target, goal)
    check(network)
    return network


class Builder:
    """Builds one target to several requests, and analyses and fits it only once."""

    def __init__(self, target: Target) -> None:
        if target.box is None:
            if is_indicator(target.formula):
                _refuse_eps()
            raise InputError(
                f"{option('eps')} is a bound at every point of a box. Give each variable a range "
                f"in {option('box')}, not a law."
            )
        self._alternatives = Alternatives(target)
        self._target, self._jumps = target, find_jumps(target)

    def attempt(self, request: Request) -> Network | None:
        allowed = request.allowed(self._target.outputs)
        refuse_jumps(self._target, self._jumps, allowed.eps, allowed.rtol)
        with working_precision():
            refuse_overflow(self._alternatives.first(request), request.dtype)
            request = allowing_for_zeros(self._alternatives.first(request), request)
            found = self._alternatives.smallest(request)
            if found is None:
                return None
            proven, compiler = found
            proven = with_safe_weights(proven, compiler.target, compiler.ranges, request)
        network = proven.certified(compiler.target, request)
        check(network)
        return network

    def build(self, request: Request) -> Network:
        if network := self.attempt(request):
            return network
        with working_precision():
            first = self._alternatives.first(request)
            raise explain(first, allowing_for_zeros(first, request))


def _refuse_eps() -> NoReturn:
    raise InputError(
        f"An indicator jumps, so no continuous network is within {option('eps')} of it "
        f"everywhere. Use {option('mse')} for a mean squared error, or {option('margin')} to "
        "be exact away from the boundary."
    )
