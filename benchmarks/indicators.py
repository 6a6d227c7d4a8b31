"""Sizes, errors, time and peak memory of indicator networks, through the command line.

Run: python benchmarks/indicators.py
"""

import tempfile
from pathlib import Path

from _command import run

from depthwidth.core.printing import rounded_up

CASES = [
    (100, "--mse 1e-2"),
    (100, "--mse 1e-3"),
    (100, "--mse 1e-4"),
    (100, "--mse 1e-3 --dtype float32"),
    (100, "--mse 1e-3 --activation sigmoid"),
    (100, "--mse 1e-3 --activation threshold"),
    (100, "--margin 0.01"),
    (100, "--tune --max-width 200"),
    (100, "--tune --max-width 400"),
    (100, "--tune --max-width 800"),
    (1000, "--mse 1e-3"),
    (1000, "--tune --max-width 4000"),
    (1000, "--margin 0.01"),
]


def main() -> None:
    print("The unit ball under `radial(p=2, max=2)`. Times are seconds.\n")
    print("| d | Flags | Hidden | Proven bound | Estimated RMSE (95%) | Build | Check | Peak MiB |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "ball.onnx"))
        for dimension, flags in CASES:
            law = f"x[{dimension}]=radial(p=2, max=2)"
            _, building, built_memory = run(
                "build", "norm2(x) <= 1", "--dist", law, *flags.split(), "-o", path
            )
            result, checking, checked_memory = run("check", path)
            estimate = ""
            if "estimate" in result:
                low, high = result["estimate"]["rmse_interval"]
                estimate = f"{result['estimate']['rmse']:.4f} ({low:.4f} to {high:.4f})"
            print(
                f"| {dimension} | `{flags}` | {', '.join(map(str, result['hidden']))} "
                f"| {rounded_up(result['bound'])} | {estimate} | {building:.1f} | {checking:.1f} "
                f"| {max(built_memory, checked_memory):.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
