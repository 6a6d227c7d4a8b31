"""The stored form of SciPy's piecewise polynomials. SciPy is imported only by their caller."""

import sys
from typing import Any

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.target.formula.constants import store_constant

# A gap at a break is rounding if it is below this share of the terms that make the piece's end.
_ROUNDING = 1e-12


def is_spline(value: object) -> bool:
    interpolate = sys.modules.get("scipy.interpolate")
    return interpolate is not None and isinstance(value, interpolate.PPoly)


def store_spline(name: str, spline: Any) -> dict[str, Any]:
    """A `PPoly`, such as a `CubicSpline`. A periodic one is defined between its breaks only."""
    breaks, coefficients = np.asarray(spline.x), np.asarray(spline.c)[::-1].T
    if coefficients.ndim != 2 or coefficients.dtype.kind != "f" or breaks[0] >= breaks[-1]:
        raise InputError(
            f"The spline {name} has several values, complex ones, or falling breaks. "
            "Give a spline for each real value, with rising breaks."
        )
    # A spline that was converted from a B-spline has pieces of no width at its ends.
    coefficients, breaks = coefficients[np.diff(breaks) > 0], np.unique(breaks)
    terms = coefficients * np.diff(breaks)[:, None] ** np.arange(coefficients.shape[1])
    gaps = coefficients[1:, 0] - terms[:-1].sum(axis=1)
    for at in np.flatnonzero(np.abs(gaps) > _ROUNDING * np.abs(terms[:-1]).sum(axis=1))[:1]:
        raise InputError(
            f"The spline {name} jumps by {gaps[at]:.3g} at {breaks[at + 1]:g}. "
            "Give a continuous one, or write its pieces with where()."
        )
    return {
        "kind": "pieces",
        "breaks": store_constant(name, breaks),
        "coefficients": store_constant(name, coefficients),
        "extrapolate": spline.extrapolate is True,
    }
