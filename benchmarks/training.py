"""Training against bare matrix products and against PyTorch. Needs Linux and torch.

python benchmarks/training.py steps         # one step of each shape: under a minute
python benchmarks/training.py experiment    # Figure 1 at 20,000 batches: about a minute
python benchmarks/training.py full          # at its 140,000 batches: about 7 minutes
python benchmarks/training.py rows          # a table, and one ten times as long
"""

import multiprocessing
import os
import tempfile
import time
from itertools import pairwise

import numpy as np
from _confined import main, measure, ratio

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
    from depthwidth.training.loop import engine_for
    from depthwidth.training.randomness import batch_rows, initial_parameters
    from depthwidth.training.rows import Rows

    rows = Rows(Dataset(inputs, outputs, range(TRAIN), range(0), range(0), None, None))
    engine = engine_for(sizes, Recipe(optimizer="sgd", momentum=0.95))
    parameters = initial_parameters(sizes, 0, "glorot")
    state = [parameters, engine.initial_moments(parameters)]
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


def measure_table(count):
    inputs, outputs = ball(count, 10)
    with tempfile.TemporaryDirectory() as folder:
        path, header = f"{folder}/table.csv", ",".join([*(f"x{k}" for k in range(10)), "y"])
        np.savetxt(path, np.c_[inputs, outputs], "%.6g", ",", header=header, comments="")
        return measure(1, table_sweep, path, count // 10)[1:]


def steps():
    print(
        "| Layer sizes | Bare products, µs | Our step, µs | Ours over bare | PyTorch's step, µs |"
    )
    print("|---|---|---|---|---|")
    for sizes, (bare, ours, eager) in zip([*PAPER, TINY], measure(1, step_costs)[0], strict=True):
        shape = ",".join(map(str, sizes))
        print(f"| {shape} | {bare:.0f} | {ours:.0f} | {ours / bare:.2f} | {eager:.0f} |")


def experiment(batches=20_000):
    _, two, memory = measure(2, our_experiment, batches)
    _, one, _ = measure(1, our_experiment, batches)
    _, eager, _ = measure(2, torch_experiment, batches)
    print(f"| PyTorch over ours, {batches:,} batches on two cores | {ratio(eager, two, 's')} |")
    print(f"| One core over two | {ratio(one, two, 's')} |")
    print(f"| Peak memory of all processes | {memory:.2f} GB |")


def full():
    experiment(140_000)


def rows():
    (short, small), (long, large) = measure_table(50_000), measure_table(500_000)
    print(f"| A CSV of 500,000 rows over one of 50,000: time | {ratio(long, short, 's')} |")
    print(f"| The same: peak memory | {ratio(large, small, 'GB')} |")


if __name__ == "__main__":
    main(globals(), [steps, experiment, full, rows])
