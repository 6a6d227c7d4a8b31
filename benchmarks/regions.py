"""CPU time and memory of listing regions and proving errors, each case in a fresh process.

With --peer, it instead compares with relucent on one 2,50,50,1 network, or on a given file.
Relucent is AGPL and no dependency: install it, with depthwidth, in an environment of its own.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from fractions import Fraction
from itertools import pairwise

import numpy as np

from depthwidth.exchange import load
from depthwidth.inspection.enclosure import MAX_WORK, enclose_error
from depthwidth.inspection.regions import Slice, partition
from depthwidth.inspection.regions.integers import IntegerNetwork
from depthwidth.inspection.scope import choose_scope
from depthwidth.network import Layer, Network

UNIT, SQUARE = {"x": (0, 1)}, {"x": (-1, 1), "y": (-1, 1)}


def stacked(*layers: tuple[object, object]) -> Network:
    return Network(
        tuple(Layer(np.array(w, dtype=float), np.array(b, dtype=float)) for w, b in layers)
    )


def random(*sizes: int) -> Network:
    """Weights and biases as PyTorch starts them."""
    rng = np.random.default_rng(0)
    return stacked(
        *[
            (rng.uniform(-1, 1, (m, n)) / n**0.5, rng.uniform(-1, 1, m) / n**0.5)
            for n, m in pairwise(sizes)
        ]
    )


def sawtooth(levels: int) -> Network:
    """x² on [0, 1], in 2^levels pieces."""
    layers, tooth, total = [], np.ones(1), np.ones(1)
    for level in range(1, levels + 1):
        layers.append(([tooth, tooth, total], [0, -0.5, 0]))
        tooth = np.array([2, -4, 0])
        total = [0, 0, 1] - tooth / 4**level
    return stacked(*layers, ([total], [0]))


def product(levels: int) -> Network:
    """x·y on [−1, 1]², from sawtooth squares of |x + y|/2 and |x − y|/2."""
    first, *middle, last = sawtooth(levels).layers
    return stacked(
        ([[1, 1], [-1, -1], [1, -1], [-1, 1]], np.zeros(4)),
        (np.kron(np.eye(2), first.weights * [0.5, 0.5]), np.tile(first.bias, 2)),
        *[(np.kron(np.eye(2), layer.weights), np.tile(layer.bias, 2)) for layer in middle],
        (np.kron([1, -1], last.weights), [0]),
    )


def hinges(count: int) -> Network:
    """exp on [0, 1], by one hidden layer."""
    knots = np.linspace(0, 1, count + 1)
    bends = np.diff(np.exp(knots[:-1]) * np.expm1(1 / count) * count, prepend=0)
    return stacked((np.ones((count, 1)), -knots[:-1]), ([bends], [1]))


CASES = [
    *[(f"Sawtooth, {n} levels", sawtooth, (n,), UNIT, "x^2") for n in (16, 18, 20)],
    *[(f"One layer of {n:,}", hinges, (n,), UNIT, "exp(x)") for n in (30_000, 300_000)],
    *[(f"Sawtooth product, {n} levels", product, (n,), SQUARE, "x*y") for n in (6, 7, 8)],
    ("Random 2,50,50,1", random, (2, 50, 50, 1), SQUARE, "sin(x*y)"),
    *[(f"Random 2,{n},20,1", random, (2, n, 20, 1), SQUARE, "sin(x*y)") for n in (200, 400, 800)],
]


def peak_mebibytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(number: int) -> str:
    name, make, arguments, box, formula = CASES[number]
    network = make(*arguments)
    scope, target = choose_scope(network, box, formula, {}, None, None)
    memory, start = peak_mebibytes(), time.process_time()
    exact = IntegerNetwork(network)
    found = partition(exact, scope.slice)
    listing, memory = time.process_time() - start, peak_mebibytes() - memory
    start = time.process_time()
    error = enclose_error(exact, found, target.formula, scope, MAX_WORK)
    proving = time.process_time() - start
    gap = max(error.sup_upper / error.sup_lower, error.mse_upper / error.mse_lower) - 1
    return (
        f"| {name} | {found.regions:,} | {listing:.2f} | {1e6 * listing / found.regions:.0f} "
        f"| {memory:.0f} | `{formula}` | {proving:.2f} | {gap:.3%} |"
    )


def cpu_seconds() -> float:
    """Of this process and its finished children, since the peer uses workers."""
    users = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, users))


def compare(network: Network) -> None:
    import relucent

    where, times = Slice.of_box([(Fraction(-1), Fraction(1))] * 2), []
    for _ in range(5):
        start = cpu_seconds()
        regions = partition(IntegerNetwork(network), where).regions
        times.append(cpu_seconds() - start)
    ours = float(np.median(times))
    start = cpu_seconds()
    cells = relucent.Complex([(np.array(a.weights), np.array(a.bias)) for a in network.layers])
    cells.bfs(cube_radius=1.0, cube_mode="intersect", nworkers=1, verify=False, verbose=0)
    theirs = cpu_seconds() - start
    print("| Tool | Regions on [−1, 1]² | CPU s | Ratio |\n|---|--:|--:|--:|")
    print(f"| depthwidth, median of 5 | {regions:,} | {ours:.3f} | 1 |")
    print(f"| relucent, one worker | {len(cells):,} | {theirs:.1f} | {theirs / ours:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", nargs="?", const="", metavar="FILE")
    peer = parser.parse_args().peer
    if peer is not None:
        compare(load(peer) if peer else random(2, 50, 50, 1))
        return
    print("| Network | Regions | Listing, s | µs a region | MiB added | Against | Proof, s | Gap |")
    print("|---|--:|--:|--:|--:|---|--:|--:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for row in pool.imap(measure, range(len(CASES))):
            print(row, flush=True)


if __name__ == "__main__":
    main()
