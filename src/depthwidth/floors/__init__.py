"""Errors that no network of a given shape can go under."""

from collections.abc import Mapping, Sequence
from typing import Any

from depthwidth.core.arguments import check_eps
from depthwidth.core.errors import InputError
from depthwidth.floors.analysis import Floors
from depthwidth.floors.l1 import ShellFloor, l1_shell_floor
from depthwidth.floors.radial import RadialFloor, radial_floor
from depthwidth.floors.request import check_depth, check_hidden, check_norm
from depthwidth.floors.result import Floor, answer
from depthwidth.target import Target, make_target

__all__ = ["Floor", "Floors", "floor"]


def floor(
    formula: object,
    box: Mapping[str, Any] | None = None,
    *,
    dist: Mapping[str, str] | None = None,
    const: Mapping[str, Any] | None = None,
    hidden: Sequence[int] | None = None,
    eps: float | None = None,
    depth: int | None = None,
    norm: str | None = None,
    radius: str | float | None = None,
    shell: str | float | None = None,
) -> Floor | RadialFloor | ShellFloor:
    """The error that layers of sizes `hidden` must make, or the size that an error of `eps` needs.

    `norm` is "sup", the default on a box, or "mse", the default under a distribution. `radius` and
    `shell` ask for Theorem 3's threshold instead.
    """
    if isinstance(formula, Target) and (box or dist or const):
        raise InputError("A Target holds its own inputs. Leave out box, dist and const.")
    target = formula if isinstance(formula, Target) else make_target(formula, box, dist, const)
    if radius is not None or shell is not None:
        if (
            radius is None
            or shell is None
            or any(v is not None for v in (hidden, eps, depth, norm))
        ):
            raise InputError(
                "Theorem 3's threshold takes --radius and --shell, and no shape, error or norm. "
                "Write it as --radius 0.95 --shell 0.1."
            )
        return l1_shell_floor(target, radius=radius, shell=shell)

    if (hidden is None) == (eps is None):
        raise InputError(
            "Give either a shape, as --hidden 20,20, or an error to reach, as --eps 1e-6 --depth 3."
        )
    sizes = None if hidden is None else check_hidden(hidden)
    eps = None if eps is None else check_eps(eps)
    if sizes is not None and depth not in (None, len(sizes) + 1):
        raise InputError(
            f"Those hidden layers make depth {len(sizes) + 1}, not {depth}. Leave out --depth."
        )
    depth = None if depth is None else check_depth(depth)
    if target.distribution is not None:
        norm = check_norm("mse" if norm is None else norm)
        return radial_floor(target, hidden=sizes, eps=eps, depth=depth, norm=norm)
    return answer(Floors(target, "sup" if norm is None else norm), sizes, eps, depth)
