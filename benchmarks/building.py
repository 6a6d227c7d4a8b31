"""Building against training.

Run: python benchmarks/building.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from _command import run

from depthwidth.core.printing import rounded_up
from depthwidth.target import make_target

TRAINING_SECONDS = 30
FORMULAS = {"x^2": {"x": "0:1"}, "x*y": {"x": "-1:1", "y": "-1:1"}, "sin(x)": {"x": "0:pi"}}


def build_and_check(formula: str, box: dict[str, str]) -> tuple[dict, float]:
    flags = [word for name, ends in box.items() for word in ("--box", f"{name}={ends}")]
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "net.onnx"))
        built, building, _ = run("build", formula, *flags, "--eps", "1e-6", "-o", path)
        _, checking, _ = run("check", path)
    return built, building + checking


def trained(formula: str, box: dict[str, str]) -> tuple[int, float, float]:
    """Adam on a 64,64 network for about 30 seconds: steps, seconds, and the worst error seen."""
    from depthwidth import sweep

    def train(steps: int):
        start = time.perf_counter()
        options = {"hidden": [[64, 64]], "seeds": 1, "rates": [3e-3], "workers": 1}
        return sweep(formula, box=box, steps=steps, **options), time.perf_counter() - start

    train(2_000)
    short, long = train(10_000)[1], train(60_000)[1]
    steps = 10_000 + round((TRAINING_SECONDS - short) / (long - short) * 50) * 1000
    result, seconds = train(steps)
    target = make_target(formula, box)
    points = target.sample(np.random.default_rng(1), 200_000)
    return steps, seconds, float(np.abs(result.network(points) - target(points)).max())


def main() -> None:
    print("| Formula | Neurons | Proven bound | Build and check, s | Adam steps ", end="")
    print("| Training, s | Its worst error seen |\n|---|---|---|---|---|---|---|")
    for formula, box in FORMULAS.items():
        shape, proving = build_and_check(formula, box)
        steps, training, error = trained(formula, box)
        print(
            f"| `{formula}` | {shape['neurons']} | {rounded_up(shape['bound'])} "
            f"| {proving:.2f} | {steps:,} | {training:.0f} | {error:.1e} |"
        )


if __name__ == "__main__":
    main()
