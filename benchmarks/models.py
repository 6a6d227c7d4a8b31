"""Whole models: their size and time, and how far their bounds are above the worst error found.

Run: python benchmarks/models.py
"""

import time
from pathlib import Path

import numpy as np

import depthwidth
from depthwidth.core.tolerance import Tolerance
from depthwidth.exchange.targets import read_target

FOLDER = Path(__file__).parents[1] / "examples" / "models"
MODELS = (
    "reactor",
    "peng_robinson",
    "haaland",
    "power_branch",
    "hodgkin_huxley",
    "car",
    "quadrotor",
)


def worst_share(network, target, bounds) -> float:
    """The largest error found, as a share of its output's bound, by sampling and then climbing."""
    rng = np.random.default_rng(0)
    lows, highs = target.box.nearest()

    def shares(points):
        return (np.abs(network(points) - target(points)) / bounds).max(axis=1)

    points = target.sample(rng, 50_000)
    for reach in np.geomspace(0.2, 1e-5, 16):
        best = points[np.argsort(shares(points))[-100:]]
        moves = rng.normal(size=(30, *best.shape)) * reach * (highs - lows)
        points = np.vstack([best, *np.clip(best + moves, lows, highs)])
    return float(shares(points).max())


def row(name: str, eps: float | None = None, **arguments) -> None:
    start = time.process_time()
    target = read_target(**arguments)
    network = depthwidth.build(target, eps=eps)
    seconds = time.process_time() - start
    bounds = [output["bound"] for output in depthwidth.check(network).summary()["outputs"]]
    asked = Tolerance.read(eps, None, network.output_names, target.stated_eps)
    print(
        f"| {name} | {target.inputs} | {target.outputs} "
        f"| {', '.join(f'{one:.3g}' for one in dict.fromkeys(asked.eps))} | {network.neurons:,} "
        f"| {network.depth} | {seconds:.1f} | {1 / worst_share(network, target, bounds):.2f} |",
        flush=True,
    )


def map_row(size: int) -> None:
    rng = np.random.default_rng(0)
    xs, ys = np.cumsum(rng.uniform(0.5, 2, (2, size)), axis=1)
    const = {"xs": xs, "ys": ys, "Z": rng.random((size, size))}
    box, eps = {"x": xs[[0, -1]], "y": ys[[0, -1]]}, np.ptp(const["Z"]) / 1000
    row(f"Random {size}×{size} map", eps, formula="interp2(x, y, xs, ys, Z)", box=box, const=const)


def reading_seconds(lines: int) -> float:
    steps = [f"a{at + 1} = a{at} + sin(a{at})/1000" for at in range(lines)]
    start = time.process_time()
    read_target(model="\n".join(["a0 in 0:1", *steps, f"output a{lines}"]))
    return time.process_time() - start


def main() -> None:
    print(
        "| Model | Inputs | Outputs | eps | Neurons | Depth | CPU seconds | Bound / worst error |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for name in MODELS:
        row(f"`{name}.txt`", model=FOLDER / f"{name}.txt")
    for steps in (1, 5, 10):
        row(f"`pendulum.txt`, unrolled {steps}", model=FOLDER / "pendulum.txt", unroll=steps)
    for size in (16, 64):
        map_row(size)
    times = [f"{reading_seconds(lines):.1f} s for {lines:,}" for lines in (500, 5000, 50_000)]
    print(
        f"\nReading a model whose every line uses the one before twice: {', '.join(times)} lines."
    )


if __name__ == "__main__":
    main()
