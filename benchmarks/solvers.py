"""How long OMLT and HiGHS take to minimise x*y - x^2 on a line, through four kinds of network."""

import logging
import math
import runpy
import statistics
from pathlib import Path

import numpy as np

import depthwidth
from depthwidth.certificate import make_certificate
from depthwidth.network import Layer, Network
from depthwidth.solvers import neuron_bounds
from depthwidth.target import make_target

FORMULA = "x*y - x^2"
BOX = {"x": (-1, 1), "y": (-1, 1)}
# Slopes and intercepts. Branch and bound is erratic, so one line would say little.
LINES = ((2, -0.74), (1.6, 0.31), (2.5, 0.57))
TIME_LIMIT = 15.0
# Writing a Pyomo model of more neurons than this takes longer than the time limit.
MAX_NEURONS = 10_000

minimise = runpy.run_path(str(Path(__file__).parents[1] / "examples/minimise_with_omlt.py"))[
    "minimise"
]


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
    target = make_target(FORMULA, box=BOX).to_json()
    claim = make_certificate("textbook", target, 1.5 / 4.0**levels, {})
    return Network(tuple(layers), certificate=claim)


def row(name, eps, network):
    bounds = neuron_bounds(network, use_certificate=False)
    times, misses = [], [0.0]
    for slope, intercept in LINES if network.neurons <= MAX_NEURONS else ():
        found = minimise(network, lambda v: v[1] == slope * v[0] + intercept, TIME_LIMIT)  # noqa: B023
        truth = -(intercept**2) / (4 * (slope - 1))
        misses.append(max(found.lower - truth, truth - found.upper))
        times.append(found.seconds if found.finished else math.inf)
        # Two runs that pass the limit settle the median.
        if times.count(math.inf) == 2:
            break
    shown = [f"{one:.2f}" if one < math.inf else f">{TIME_LIMIT:g}" for one in times]
    cells = [
        f"{eps:g}",
        name,
        network.depth,
        f"{network.neurons:,}",
        "{:.2g} to {:.2g}".format(*bounds.weight_range),
        f"{bounds.largest:.3g}",
        ", ".join(shown) or "not run",
        "yes" if max(misses) <= 0 else f"off by {max(misses):.1g}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return statistics.median(times or [math.inf])


def main():
    logging.getLogger("pyomo").setLevel(logging.ERROR)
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
        medians = {name: row(name, eps, network) for name, network in networks.items()}
        ratio = min(medians["textbook"], TIME_LIMIT) / medians["solver"]
        more = "more than " if medians["textbook"] > TIME_LIMIT else ""
        verdicts.append(f"{more}{ratio:.1f} at {eps:g}")
    print(f"\nMedian time of textbook over solver: {', and '.join(verdicts)}.")


if __name__ == "__main__":
    main()
