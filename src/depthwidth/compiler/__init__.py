"""Compiles a formula into a network with a proven error."""

from collections.abc import Mapping
from typing import Any, NoReturn

from depthwidth.checker import check
from depthwidth.compiler.advice import explain, refuse_overflow
from depthwidth.compiler.alternatives import Alternatives
from depthwidth.compiler.jumps import find_jumps, refuse_jumps
from depthwidth.compiler.request import Request
from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.rigor import working_precision
from depthwidth.exchange.targets import ModelSource, read_target
from depthwidth.network import Network
from depthwidth.target import Target
from depthwidth.target.formula.graph import is_indicator

__all__ = ["Builder", "build"]


def build(
    formula: Any = None,
    box: Mapping[str, Any] | None = None,
    eps: float | None = None,
    *,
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
    """The network with the fewest neurons that we can prove to be within `eps` on the box.

    `formula` is text, a SymPy expression or a Python function, or a list of formulas for several
    outputs. `box` maps each variable to its ends, in the order of the inputs. A `model` gives both,
    and `net` and `unroll` close a loop, as docs/models.md describes.

    `method="bits"` multiplies as Theorem 5 does,
    and `prefer="solver"` keeps interval bounds tight.

    The indicator of a ball or an ellipsoid takes `margin`, `mse` or `tune` instead of `eps`, and
    may take `dist`, `sample`, `seed` and another `activation`.

    The result has passed `check`. Raises InputError, naming what would work, if there is none.
    """
    target = read_target(formula, box, dist, const, model=model, net=net, unroll=unroll)
    dtype = getattr(dtype, "__name__", str(dtype))
    for_indicators = margin is not None or mse is not None or tune or sample is not None
    if eps is not None or not (for_indicators or is_indicator(target.formula)):
        if for_indicators or activation != "relu":
            if is_indicator(target.formula):
                _refuse_eps()
            names = ", ".join(map(option, ("margin", "mse", "tune", "sample", "activation")))
            raise InputError(
                f'{names} are for indicators, such as "norm2(x) <= 1". '
                f"Use {option('eps')} alone for other formulas."
            )
        if eps is None:
            example = option("eps", 1e-6)
            raise InputError(f"The accuracy is missing. Give the largest error, as {example}.")
        return Builder(target).build(Request(eps, max_depth, max_width, dtype, method, prefer))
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
        refuse_jumps(self._target, self._jumps, [request.eps], [0.0])
        with working_precision():
            refuse_overflow(self._alternatives.first(request), request.dtype)
            found = self._alternatives.smallest(request)
        if found is None:
            return None
        network = found[0].certified(found[1], request.eps)
        check(network)
        return network

    def build(self, request: Request) -> Network:
        if network := self.attempt(request):
            return network
        with working_precision():
            raise explain(self._alternatives.first(request), request)


def _refuse_eps() -> NoReturn:
    raise InputError(
        f"An indicator jumps, so no continuous network is within {option('eps')} of it "
        f"everywhere. Use {option('mse')} for a mean squared error, or {option('margin')} to "
        "be exact away from the boundary."
    )
