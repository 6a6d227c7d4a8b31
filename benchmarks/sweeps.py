"""Whole studies of a table, each in a new process on two cores. Needs Linux.

python benchmarks/sweeps.py scikit    # beside MLPRegressor in a grid search: under 3 minutes
python benchmarks/sweeps.py goal      # the search for a goal beside its full grid: 2 minutes
python benchmarks/sweeps.py polish    # what the polish gains over Adam: about a minute
"""

import math
import tempfile
import time
import warnings

import numpy as np
from _confined import main, measure, ratio

from depthwidth.training.sweeps import sweep
from depthwidth.training.sweeps.study import Study

SMOOTH = {
    "sin(3a)·b + exp(c)/2": (3, lambda a, b, c: np.sin(3 * a) * b + np.exp(c) / 2),
    "1/(1 + a² + b²)": (2, lambda a, b: 1 / (1 + a * a + b * b)),
    "Friedman's function": (5, lambda *x: friedman((np.array(x).T + 1) / 2)),
}


def friedman(points):
    a, b, c, d, e = points.T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def table():
    """Friedman's first regression problem: 5,000 rows, with noise of 0.1."""
    rng = np.random.default_rng(0)
    points = rng.random((5000, 5))
    return points, friedman(points) + rng.normal(0, 0.1, len(points))


def our_study(options):
    """The whole command's work, from baselines to report."""
    with tempfile.TemporaryDirectory() as folder:
        result = sweep(data=table(), output=folder, **options)
    return {
        "hidden": result.best_run.hidden,
        "test": result.best_run.test_rmse,
        "trainings": sum(len(run.trials) for run in result.runs),
        "validation": [[s.hidden, s.parameters, sorted(s.errors("val"))] for s in result.shapes],
    }


def grid_search(stops_early):
    """The same rows, shapes, rates, seeds and batches, but no rate past the grid."""
    from sklearn.model_selection import GridSearchCV
    from sklearn.neural_network import MLPRegressor

    study = Study({"data": table()})
    data, recipe = study.source.dataset(), study.recipe
    passes = math.ceil(recipe.steps * recipe.batch / len(data.train))
    patience = {} if stops_early else {"n_iter_no_change": passes}
    model = MLPRegressor(batch_size=recipe.batch, max_iter=passes, alpha=0, **patience)
    grid = {
        "hidden_layer_sizes": list(study.parameters),
        "learning_rate_init": study.rates.grid,
        "random_state": study.seeds,
    }

    def scores(fitted, *_):
        errors = np.square(fitted.predict(data.inputs) - data.outputs[:, 0])
        return {part: math.sqrt(errors[rows].mean()) for part, rows in data.parts.items()}

    split = [(np.array(data.train), np.array(data.val))]
    search = GridSearchCV(model, grid, scoring=scores, cv=split, n_jobs=2, refit=False)
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    found = search.fit(data.inputs, data.outputs[:, 0]).cv_results_
    best = found["mean_test_val"].argmin()
    return {
        "test": found["mean_test_test"][best] / data.output_scaling.gain[0],
        "trainings": len(found["params"]),
    }


def scikit():
    print("| Study | Trainings | Seconds | Over ours | Test RMSE |\n|---|---|---|---|---|")
    found = {
        "`sweep`, with its defaults": measure(2, our_study, {}),
        "`MLPRegressor`, for as many batches": measure(2, grid_search, False),
        "`MLPRegressor`, stopping by its own rule": measure(2, grid_search, True),
    }
    ours = next(iter(found.values()))[1]
    for name, (study, seconds, _) in found.items():
        figures = f"{seconds:.1f} | {seconds / ours:.1f} | {study['test']:.3f}"
        print(f"| {name} | {study['trainings']} | {figures} |")


def goal():
    shapes = list(Study({"data": table(), "goal_rmse": 1}).parameters)
    grid, whole, _ = measure(2, our_study, {"hidden": shapes})
    print("| Goal | Search finds | Full grid finds | Trainings | Time over the full grid's |")
    print("|---|---|---|---|---|")
    for rmse in (0.5, 0.2, 0.13):
        found, seconds, _ = measure(2, our_study, {"goal_rmse": rmse})
        meeting = [
            (size, h)
            for h, size, errors in grid["validation"]
            if sum(e <= rmse for e in errors) > 1
        ]
        answers = (",".join(map(str, hidden)) for hidden in (found["hidden"], min(meeting)[1]))
        trainings = f"{found['trainings']} of {grid['trainings']}"
        print(f"| {rmse} | {' | '.join(answers)} | {trainings} | {ratio(seconds, whole, 's')} |")


def polish():
    print("| Function | Activation | Adam | Polished | Gain | Seconds more |")
    print("|---|---|---|---|---|---|")
    for name, (inputs, function) in SMOOTH.items():
        points = np.random.default_rng(0).uniform(-1, 1, (3000, inputs))
        for activation in ("relu", "tanh"):
            with tempfile.TemporaryDirectory() as folder:
                options = {"hidden": [[16, 16]], "activation": activation, "baselines": False}
                options |= {"data": (points, function(*points.T)), "output": folder}
                plain = sweep(**options).shapes[0].test_rmse
                start = time.perf_counter()
                fine = sweep(**options, polish=True).shapes[0].test_rmse
                seconds = time.perf_counter() - start
            figures = f"{plain:.2g} | {fine:.2g} | {plain / fine:.1f} | {seconds:.0f}"
            print(f"| {name} | {activation} | {figures} |")


if __name__ == "__main__":
    main(globals(), [scikit, goal, polish])
