"""How far floating-point rounding can move a neuron's sum."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def gamma(roundings: ArrayLike, dtype: DTypeLike) -> NDArray[np.float64]:
    """An upper bound of the relative error after n roundings: γ(n) = nu/(1 − nu), or infinity.

    In float32, u is 2⁻²⁴, so a sum of 100 products is within 6e-6 times the sum of their sizes.
    """
    # Both the share and 1 − share are exact, so only the division rounds.
    share = np.minimum(np.multiply(roundings, float(np.finfo(np.dtype(dtype).name).eps) / 2), 0.5)
    return np.where(share < 0.5, np.nextafter(share / (1 - share), np.inf), np.inf)
