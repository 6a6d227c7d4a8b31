"""Made-up sweep results, for testing what is concluded from them."""

import numpy as np

from depthwidth.training.recipe import count_parameters
from depthwidth.training.sweeps.results import SweepResult
from depthwidth.training.sweeps.runs import Curve, RateTrial, Run, Shape


def made_shape(hidden, val, test=None, blocks=(1.0,) * 20):
    """One run for each validation error. None stands for a run that diverged."""
    runs = []
    for seed, (error, test_error) in enumerate(zip(val, test or val, strict=True)):
        status = "diverged" if error is None else "ok"
        errors = {} if error is None else {"val": error, "test": test_error}
        runs.append(
            Run(
                *(hidden, seed, 0.1, status, count_parameters(100, hidden, 1)),
                *(error, error, test_error, 10),
                trials=[RateTrial(0.1, status, error)],
                curve=Curve([0, 10], [1, error], [1, error]),
                blocks={rows: list(e**2 * np.array(blocks)) for rows, e in errors.items()},
                network=None,
            )
        )
    return Shape(tuple(runs))


def made_result(*shapes):
    runs = tuple(run for shape in shapes for run in shape.runs)
    return SweepResult("made up", runs, 10.0, {"source": {}, "schedule": "cosine"} | _STAIRS, {})


_STAIRS = {"decay": 1, "decay_every": 1}
