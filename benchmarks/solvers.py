"""How long OMLT and HiGHS take to minimise x*y - x^2 on a line, through four kinds of network."""

import math
import runpy
import statistics
from pathlib import Path

import numpy as np

import depthwidth
from depthwidth.exchange.solvers import neuron_bounds
from depthwidth.network import Layer, Network
from depthwidth.network.certificate import make_certificate
from depthwidth.target import make_target

FORMULA = "x*y - x^2"
BOX = {"x": (-1, 1), "y": (-1, 1)}
# Slopes and intercepts. Branch and bound is erratic, so one line would say little.
LINES = ((2, -0.74), (1.6, 0.31), (2.5, 0.57))
TIME_LIMIT = 15.0

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "minimise_with_omlt.py"
minimise = runpy.run_path(str(EXAMPLE))["minimise"]


def textbook(eps):
    """Yarotsky's sawtooth for u² − v² − x², with u = (x + y)/2 and v = (x − y)/2.

    Each w² is 1 + 4(t² − t) for t = (w + 1)/2, and t² − t is −Σ hatᵏ(t)/4ᵏ, where
    hat(t) = 2[t] − 4[t − 1/2] + 2[t − 1]. One more neuron a layer carries the sum.
    """
    levels = math.ceil(math.log(1.5 / eps, 4))
    signs = np.array([1, -1, -1])
    # Rows are affine forms over the previous layer, with the constant last.
    teeth = np.array([[0.25, 0.25, 0.5], [0.25, -0.25, 0.5], [0.5, 0, 0.5]])
    total = np.array([0, 0, 3.0])
    layers = []
    for level in range(1, levels + 1):
        rows = np.vstack([np.repeat(teeth, 3, axis=0), total])
        rows[:-1, -1] -= np.tile([0, 0.5, 1], 3)
        layers.append(Layer(rows[:, :-1], rows[:, -1]))
        teeth = np.pad(np.kron(np.eye(3), [2, -4, 2]), ((0, 0), (0, 2)))
        total = np.eye(11)[9] - signs @ teeth / 4.0 ** (level - 1)
    layers.append(Layer(total[None, :-1], total[-1:] - 4 + 0.5 / 4.0**levels))
    target = make_target(FORMULA, box=BOX)
    claim = make_certificate("textbook", target, 1.5 / 4.0**levels, {})
    return Network(tuple(layers), certificate=claim)


def on_line(slope, intercept):
    return lambda inputs: inputs[1] == slope * inputs[0] + intercept


def row(name, eps, network):
    """Print a row of the table, and return the runs."""
    bounds = neuron_bounds(network, use_certificate=False)
    runs, misses = [], []
    for slope, intercept in LINES:
        run = minimise(network, on_line(slope, intercept), TIME_LIMIT)
        truth = -(intercept**2) / (4 * (slope - 1))
        runs.append(run)
        misses.append(max(run.lower - truth, truth - run.upper))
        # Two runs that pass the limit settle the median.
        if sum(not run.finished for run in runs) == 2:
            break
    shown = [f"{'' if run.finished else '>'}{run.seconds:.2f}" for run in runs]
    cells = [
        f"{eps:g}",
        name,
        network.depth,
        f"{network.neurons:,}",
        "{:.2g} to {:.2g}".format(*bounds.weight_range),
        f"{bounds.largest:.3g}",
        ", ".join(shown),
        "yes" if max(misses) <= 0 else f"off by {max(misses):.1g}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return runs


def median_seconds(runs):
    """The median over all the lines. A run that was stopped or left out makes it a lower bound."""
    return statistics.median([run.seconds for run in runs] + [0] * (len(LINES) - len(runs)))


def main():
    print(
        "| eps | Network | Depth | Neurons | Nonzero weights | Largest interval bound "
        "| CPU seconds, by line | Brackets the minimum |"
    )
    print("|---" * 8 + "|")
    verdicts = []
    for eps in (1e-4, 1e-6):
        options = {"solver": {"prefer": "solver"}, "smallest": {}, "shallow": {"max_depth": 2}}
        networks = {
            name: depthwidth.build(FORMULA, box=BOX, eps=eps, **chosen)
            for name, chosen in options.items()
        }
        networks["textbook"] = textbook(eps)
        runs = {name: row(name, eps, network) for name, network in networks.items()}
        if not all(run.finished for run in runs["solver"]):
            verdicts.append(f"unknown at {eps:g}")
            continue
        ratio = median_seconds(runs["textbook"]) / median_seconds(runs["solver"])
        more = "" if all(run.finished for run in runs["textbook"]) else "at least "
        verdicts.append(f"{more}{ratio:.1f} at {eps:g}")
    print(f"\nMedian time of textbook over solver: {', and '.join(verdicts)}.")


if __name__ == "__main__":
    main()
