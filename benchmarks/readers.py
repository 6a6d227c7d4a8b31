"""CPU time of reading formulas and tables, at two sizes ten times apart."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from depthwidth.core.tables import read_table
from depthwidth.target import make_target


def long_sum(size: int, folder: Path) -> Callable[[], object]:
    text = " + ".join(f"{k + 1}*x[{k}]" for k in range(size))
    return lambda: make_target(text, {f"x[{size}]": (0, 1)})


def matrix_product(size: int, folder: Path) -> Callable[[], object]:
    matrix = np.random.default_rng(0).normal(size=(size // 1000, 1000))
    return lambda: make_target("A @ x", {"x[1000]": (0, 1)}, const={"A": matrix})


def table(size: int, folder: Path) -> Callable[[], object]:
    path = folder / "table.csv"
    values = np.random.default_rng(0).normal(size=(size, 4))
    np.savetxt(path, values, fmt="%.6f", delimiter=",", header="a,b,c,d", comments="")
    return lambda: read_table(path).numbers()


CASES = [
    ("Terms of a sum", long_sum, 10_000),
    ("Entries of `A` in `A @ x`", matrix_product, 100_000),
    ("Rows of a four-column table", table, 100_000),
]


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    print("| Input | Size | CPU seconds | At ten times the size | Ratio |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, prepare, size in CASES:
            small, large = (cpu_seconds(prepare(n, Path(folder))) for n in (size, 10 * size))
            print(f"| {name} | {size:,} | {small:.2f} | {large:.2f} | {large / small:.1f} |")


if __name__ == "__main__":
    main()
