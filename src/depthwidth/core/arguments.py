"""The accuracy that builds, floors and trade-offs are asked for."""

import math
from numbers import Real

from depthwidth.core.errors import InputError


def check_eps(eps: object) -> float:
    try:
        if isinstance(eps, Real) and not isinstance(eps, bool) and 0 < float(eps) < math.inf:
            return float(eps)
    except OverflowError:
        eps = math.inf
    raise InputError(f"eps is {eps!r}, but it must be a positive number. Give one, as --eps 1e-6.")
