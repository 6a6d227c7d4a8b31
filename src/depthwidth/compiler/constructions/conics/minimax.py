"""Lowers the largest of many errors, where each depends on the settings of two adjacent knots."""

from collections.abc import Callable, Sequence

import numpy as np

from depthwidth.compiler.circuit.circuit import Floats

_MOST_ROUNDS = 12
_LEAST_GAIN = 0.02
_NUDGE = 2.0**-12
_STRIDES = np.array([0.4, 1.0, 2.5, 6.0])


def lowered(
    start: Floats,
    powers: Sequence[int],
    restart: Callable[[Floats], Floats],
    errors: Callable[[Floats, Floats], Floats],
) -> Floats:
    """Better settings than `start`, which has a row for each knot.

    `errors` takes the rows to the left and to the right of each piece, or a stack of those, and
    gives each piece's errors. `restart` is called before each step. It may rescale the settings and
    the errors, and returns a natural step for each setting, or 0 to fix it. The steps are damped
    Gauss–Newton steps on the sum of a power of the errors, and the power rises.
    """
    settings, size, damping = start.copy(), start.shape[1], 1.0
    nudges = _NUDGE * np.eye(2 * size + 1, 2 * size, -1)[:, None, :]
    for power in powers:
        for _ in range(_MOST_ROUNDS):
            units = restart(settings)
            both = np.hstack([settings[:-1], settings[1:]])
            both = both + nudges * np.hstack([units[:-1], units[1:]])
            found = errors(both[..., :size], both[..., size:])
            slopes = ((found[1:] - found[0]) / _NUDGE).transpose(1, 0, 2)
            now = np.maximum(found[0], 0)
            weighted = slopes * now[:, None, :] ** (power - 2)
            curvature = (power - 1) * weighted @ slopes.transpose(0, 2, 1)
            step = _solved(curvature, (weighted @ now[..., None])[..., 0], damping)
            trials = settings - _STRIDES[:, None, None] * step * units
            after = np.maximum(errors(trials[:, :-1], trials[:, 1:]), 0)
            gains = np.log((now**power).sum() / (after**power).sum(axis=(1, 2))) / power
            ordered = (np.diff(trials[..., 0]) > 0).all(axis=1)
            gains = np.where(ordered & np.isfinite(gains), gains, -1)
            best = int(gains.argmax())
            if gains[best] <= 0:
                damping *= 16
                continue
            settings, damping = trials[best], max(damping * (4 if best == 0 else 0.25), 1e-4)
            if gains[best] < _LEAST_GAIN / power:
                break
    return settings


def _solved(curvature: Floats, gradient: Floats, damping: float) -> Floats:
    """The Newton step for each knot, from each piece's terms in the settings of its two knots."""
    from scipy.linalg import LinAlgError, solveh_banded

    pieces, size = len(gradient), gradient.shape[1] // 2
    rows, columns = np.tril_indices(2 * size)
    blocks = np.zeros((2 * size, pieces, 2 * size))
    blocks[rows - columns, :, columns] = curvature[:, rows, columns].T
    band, total = np.zeros((2 * size, pieces + 1, size)), np.zeros((pieces + 1, size))
    for side in (0, 1):
        band[:, side : side + pieces] += blocks[..., side * size : (side + 1) * size]
        total[side : side + pieces] += gradient[:, side * size : (side + 1) * size]
    band[0] += damping
    try:
        step = solveh_banded(band.reshape(2 * size, -1), total.ravel(), lower=True)
    except (LinAlgError, ValueError):
        return np.zeros_like(total)
    return np.asarray(step).reshape(total.shape)
