"""Errors that no network of a given shape can go under."""

from collections.abc import Mapping, Sequence
from typing import Any

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.tolerance import PerOutput
from depthwidth.exchange.targets import ModelSource, read_target
from depthwidth.floors.analysis import Floors
from depthwidth.floors.l1 import ShellFloor, l1_shell_floor
from depthwidth.floors.radial import RadialFloor, radial_floor
from depthwidth.floors.request import check_depth, check_hidden, check_norm
from depthwidth.floors.result import Floor, answer, answer_within

__all__ = ["Floor", "Floors", "floor"]


def floor(
    formula: object = None,
    box: Mapping[str, Any] | None = None,
    *,
    dist: Mapping[str, str] | None = None,
    const: Mapping[str, Any] | None = None,
    model: ModelSource = None,
    net: Mapping[str, object] | None = None,
    unroll: int | None = None,
    hidden: Sequence[int] | None = None,
    eps: PerOutput = None,
    rtol: PerOutput = None,
    depth: int | None = None,
    norm: str | None = None,
    radius: str | float | None = None,
    shell: str | float | None = None,
) -> Floor | RadialFloor | ShellFloor:
    """The error that layers of sizes `hidden` must make, or the size that an error of `eps` needs.

    `norm` is "sup", the default on a box, or "mse", the default under a distribution. `radius` and
    `shell` ask for Theorem 3's threshold instead. `eps` and `rtol` are given as for `build`.
    """
    target = read_target(formula, box, dist, const, model=model, net=net, unroll=unroll)
    if radius is not None or shell is not None:
        others = [value for value in (hidden, eps, rtol, depth, norm) if value is not None]
        if radius is None or shell is None or others:
            raise InputError(
                f"Theorem 3's threshold takes {option('radius')} and {option('shell')}, and no "
                f"shape, error or norm. Give {option('radius', 0.95)} and {option('shell', 0.1)}."
            )
        return l1_shell_floor(target, radius=radius, shell=shell)

    stated = target.stated_eps, target.stated_rtol
    has_goal = eps is not None or rtol is not None or (hidden is None and any(map(any, stated)))
    if (hidden is not None) == has_goal:
        raise InputError(
            f"Give either a shape, as {option('hidden', (20, 20))}, or an error to reach, as "
            f"{option('eps', 1e-6)} with {option('depth', 3)}."
        )
    sizes = None if hidden is None else check_hidden(hidden)
    tolerance = target.tolerance(eps, rtol) if has_goal else None
    single = tolerance.single if tolerance else None
    if sizes is not None and depth not in (None, len(sizes) + 1):
        raise InputError(
            f"Those hidden layers make depth {len(sizes) + 1}, not {depth}. "
            f"Leave out {option('depth')}."
        )
    depth = None if depth is None else check_depth(depth)
    if tolerance and single is None:
        if target.box is None or check_norm(norm or "sup") != "sup":
            raise InputError(
                f"A mean squared error takes one {option('eps')} and no {option('rtol')}. For a "
                f"tolerance at every point, give a {option('box')} and leave out {option('norm')}."
            )
        return answer_within(Floors(target), tolerance, depth)
    if target.distribution is not None:
        norm = check_norm("mse" if norm is None else norm)
        return radial_floor(target, hidden=sizes, eps=single, depth=depth, norm=norm)
    return answer(Floors(target, "sup" if norm is None else norm), sizes, single, depth)
