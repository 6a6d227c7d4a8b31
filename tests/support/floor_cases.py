"""Errors that piecewise-linear functions really achieve, to hold floors against."""

import numpy as np
from scipy.linalg import solveh_banded

NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)
NODES, WEIGHTS = (NODES + 1) / 2, WEIGHTS / 2


def spread_knots(function, lo, hi, pieces, power):
    """Knots that share out |f″|^power evenly."""
    grid = np.linspace(lo, hi, 20_001)
    density = np.abs(np.diff(function(grid), 2)) ** power + 1e-12
    reached = np.concatenate([[0], np.cumsum(np.pad(density, (0, 1), "edge"))])
    return np.interp(np.linspace(0, reached[-1], pieces + 1), reached, grid)


def least_squares(function, knots):
    """The values at the knots of the best continuous fit, and its mean squared error."""
    lengths = np.diff(knots)
    samples = function(knots[:-1, None] + lengths[:, None] * NODES)
    left, right = (lengths * (samples @ (WEIGHTS * hat)) for hat in (1 - NODES, NODES))
    bands = [np.append(0, lengths / 6), (np.append(lengths, 0) + np.append(0, lengths)) / 3]
    heights = solveh_banded(np.array(bands), np.append(left, 0) + np.append(0, right))
    errors = samples - heights[:-1, None] * (1 - NODES) - heights[1:, None] * NODES
    return heights, float(lengths @ (errors**2 @ WEIGHTS)) / (knots[-1] - knots[0])


def chord_gaps(function, knots):
    """For each piece, the largest distance from the chord, on a fine grid."""
    shares = np.linspace(0, 1, 401)
    samples = function(knots[:-1, None] * (1 - shares) + knots[1:, None] * shares)
    return np.abs(samples - samples[:, :1] * (1 - shares) - samples[:, -1:] * shares).max(axis=1)


def best_convex_error(function, lo, hi, pieces):
    """Half the largest gap, once they are balanced: what the shifted chords achieve."""
    knots = np.linspace(lo, hi, pieces + 1)
    for _ in range(60):
        reached = np.concatenate([[0], np.cumsum(np.sqrt(chord_gaps(function, knots)))])
        knots = np.interp(np.linspace(0, reached[-1], pieces + 1), reached, knots)
    return float(chord_gaps(function, knots).max()) / 2


def sampled_errors(network, target, count=20_000):
    """The largest and the mean squared error on random points and corners."""
    rng = np.random.default_rng(0)
    lows, highs = target.box.nearest()
    corners = np.where(rng.random((64, target.inputs)) < 0.5, lows, highs)
    points = np.vstack([corners, target.sample(rng, count)])
    errors = np.reshape(network(points), (len(points), -1)) - target(points)
    return float(np.abs(errors).max()), float(np.mean(errors[64:] ** 2))
