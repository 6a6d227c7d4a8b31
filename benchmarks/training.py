"""Training against bare matrix products and against PyTorch. Needs Linux, torch and psutil.

    python benchmarks/training.py           # the experiment at 20,000 batches: about 3 minutes
    python benchmarks/training.py --full    # at its 140,000 batches: about 11 minutes

Each measurement runs in a new process that is confined to one or two cores.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise

import numpy as np
import psutil

from depthwidth.core.pool.local import ONE_THREAD
from depthwidth.training.jobs import start_jax
from depthwidth.training.recipe import Recipe

PAPER = [(100, 800, 1), (100, 400, 1), (100, 200, 1), (100, 100, 20, 1), (100, 100, 1)]
TINY = (2, 16, 16, 16, 1)
TRAIN, HELD_OUT, CURVE_ROWS, BATCH = 500_000, 50_000, 10_000, 100
TIMED_STEPS, ROUNDS = 200, 7


def ball(count, dimension):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((count, dimension), dtype=np.float32)
    norms = rng.uniform(0, 2, (count, 1)).astype(np.float32)
    points *= norms / np.linalg.norm(points, axis=1, keepdims=True)
    return points, (norms <= 1).astype(np.float32)


def bare_products(sizes):
    """Each layer's forward product and weight gradient, and past the first its input gradient."""
    rng, products = np.random.default_rng(0), []
    for layer, (before, after) in enumerate(pairwise(sizes)):
        shapes = ((BATCH, before), (before, after), (BATCH, after))
        values, weights, back = (rng.random(shape, dtype=np.float32) for shape in shapes)
        products += [(values, weights), (values.T, back)]
        if layer:
            products.append((back, weights.T))
    products = [(left, right, left @ right) for left, right in products]

    def run():
        for _ in range(TIMED_STEPS):
            for left, right, out in products:
                np.dot(left, right, out=out)

    return run


def our_steps(sizes, inputs, outputs):
    from depthwidth.training.dataset import Dataset
    from depthwidth.training.engine import Engine, Rows
    from depthwidth.training.randomness import batch_rows, initial_parameters

    rows = Rows(Dataset(inputs, outputs, range(TRAIN), range(0), range(0), None, None))
    engine = Engine(sizes, Recipe(optimizer="sgd", momentum=0.95))
    parameters = initial_parameters(sizes, 0, "glorot")
    state = [rows.put(parameters), rows.put(engine.initial_moments(parameters))]
    starts = iter(range(0, 10**9, TIMED_STEPS))

    def run():
        start = next(starts)
        batches = batch_rows(TRAIN, BATCH, 0, start, start + TIMED_STEPS)
        state[:] = engine.train(rows, *state, batches, np.full(TIMED_STEPS, 0.01))

    return run


class TorchLoop:
    """The usual eager loop, with the data in memory and no DataLoader."""

    def __init__(self, sizes, inputs, outputs):
        import torch

        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        self.torch = torch
        self.inputs, self.outputs = torch.from_numpy(inputs), torch.from_numpy(outputs)
        layers = []
        for before, after in pairwise(sizes):
            layers += [torch.nn.Linear(before, after), torch.nn.ReLU(inplace=True)]
            torch.nn.init.xavier_uniform_(layers[-2].weight)
            torch.nn.init.zeros_(layers[-2].bias)
        self.model = torch.nn.Sequential(*layers[:-1])
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01, momentum=0.95)
        self.batches = iter(())

    def train(self, rates=(0.01,) * TIMED_STEPS):
        for rate in rates:
            if (batch := next(self.batches, None)) is None:
                self.batches = iter(self.torch.randperm(TRAIN).view(-1, BATCH))
                batch = next(self.batches)
            self.optimizer.param_groups[0]["lr"] = rate
            self.optimizer.zero_grad()
            predicted = self.model(self.inputs.index_select(0, batch))
            self.torch.nn.functional.mse_loss(predicted, self.outputs[batch]).backward()
            self.optimizer.step()

    def rmse(self, start, stop):
        with self.torch.inference_mode():
            blocks = [self.model(block) for block in self.inputs[start:stop].split(1000)]
            return float((self.torch.cat(blocks) - self.outputs[start:stop]).square().mean().sqrt())


def step_costs():
    """Microseconds of CPU for a step of each shape: bare products, ours and PyTorch's."""
    start_jax()
    data, costs = {dimension: ball(TRAIN, dimension) for dimension in (2, 100)}, []
    for sizes in [*PAPER, TINY]:
        rows = data[sizes[0]]
        runs = [bare_products(sizes), our_steps(sizes, *rows), TorchLoop(sizes, *rows).train]
        times = np.zeros((ROUNDS + 1, len(runs)))
        for place in np.ndindex(times.shape):
            start = time.process_time()
            runs[place[1]]()
            times[place] = time.process_time() - start
        costs.append((np.median(times[1:], axis=0) / TIMED_STEPS * 1e6).tolist())
    return costs


def our_experiment(steps):
    from depthwidth.studies.paper import reproduce

    with tempfile.TemporaryDirectory() as folder:
        result = reproduce("figure1", steps=steps, seeds=1, output=folder)
    return {run["parameters"]: run["val_rmse"] for run in result.summary()["runs"]}


def torch_experiment(steps):
    """The same data sizes and evaluations, with one process a core and the longest first."""
    import torch  # noqa: F401  Loaded once, before the workers fork.

    global shared_rows
    shared_rows = ball(TRAIN + 2 * HELD_OUT, 100)
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        return pool.starmap(torch_network, [(sizes, steps) for sizes in PAPER], chunksize=1)


def torch_network(sizes, steps):
    loop = TorchLoop(sizes, *shared_rows)
    recipe = Recipe(steps=steps, schedule="staircase", min_rate=1e-4)
    for start, stop in pairwise([0, *recipe.evaluation_steps(CURVE_ROWS + HELD_OUT)]):
        loop.train(recipe.rates(0.1, start, stop).tolist())
        loop.rmse(0, CURVE_ROWS)
        loop.rmse(TRAIN, TRAIN + HELD_OUT)
    ends = (0, TRAIN, TRAIN + HELD_OUT, TRAIN + 2 * HELD_OUT)
    return [loop.rmse(*span) for span in pairwise(ends)][1]


def table_sweep(path, steps):
    from depthwidth.training.sweeps import sweep

    result = sweep(data=path, target="y", hidden=[[64]], seeds=1, rates=[0.01], steps=steps)
    return result.runs[0].val_rmse


def measure(cores, function, *arguments):
    """The function's value, its wall seconds, and the peak GB of its process tree."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        [sys.executable, __file__, "--call", json.dumps([function.__name__, *arguments])],
        env=os.environ | ONE_THREAD | {"JAX_PLATFORMS": "cpu"},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    ) as process:
        while True:
            with contextlib.suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                # The proportional set size counts shared pages once.
                peak = max(peak, sum(member.memory_full_info().pss for member in tree))
            with contextlib.suppress(psutil.TimeoutExpired):
                process.wait(0.5)
                break
        return json.loads(process.stdout.read()), time.perf_counter() - start, peak / 1e9


def measure_table(count):
    inputs, outputs = ball(count, 10)
    with tempfile.TemporaryDirectory() as folder:
        path, header = f"{folder}/table.csv", ",".join([*(f"x{k}" for k in range(10)), "y"])
        np.savetxt(path, np.c_[inputs, outputs], "%.6g", ",", header=header, comments="")
        return measure(1, table_sweep, path, count // 10)[1:]


def main(steps):
    costs = measure(1, step_costs)[0]
    print("| Layer sizes | Bare products, µs | Our step, µs | PyTorch's step, µs |")
    print("|---|---|---|---|")
    for sizes, row in zip([*PAPER, TINY], costs, strict=True):
        print(f"| {','.join(map(str, sizes))} | {' | '.join(f'{cost:.0f}' for cost in row)} |")
    bare, ours, _ = np.sum(costs[:-1], axis=0)
    _, two, memory = measure(2, our_experiment, steps)
    _, one, _ = measure(1, our_experiment, steps)
    _, eager, _ = measure(2, torch_experiment, steps)
    (short, small), (long, large) = measure_table(50_000), measure_table(500_000)
    rows = [
        ("A step of the five networks over its bare products", f"{ours / bare:.2f}"),
        ("PyTorch's step over ours on 2,16,16,16,1", f"{costs[-1][2] / costs[-1][1]:.1f}"),
        ("Experiment: PyTorch over ours, two cores", ratio(eager, two, "s")),
        ("Experiment: one core over two", ratio(one, two, "s")),
        ("Experiment: peak memory of all processes", f"{memory:.2f} GB"),
        ("A CSV of 500,000 rows over one of 50,000: time", ratio(long, short, "s")),
        ("The same: peak memory", ratio(large, small, "GB")),
    ]
    print("\n| Figure | Measured |\n|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |")
    print(
        f"\nThe experiment is Figure 1 with one seed and {steps:,} batches, from start-up to the "
        "report. Each CSV gets the same number of passes."
    )


def ratio(top, bottom, unit):
    return f"{top / bottom:.2f} ({top:.3g} {unit} over {bottom:.3g} {unit})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--full", action="store_true", help="run all 140,000 batches")
    parser.add_argument("--call", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        name, *given = json.loads(options.call)
        print(json.dumps(globals()[name](*given)))
    else:
        main(140_000 if options.full else 20_000)
