"""CPU time to prove the worst error of networks that Adam trained, on one core.

The networks are trained here from a seed, and kept in the system's temporary folder. With --scip,
SCIP gets the same question: the network as a MILP, and the formula as it stands.
"""

import argparse
import math
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from depthwidth import check, load
from depthwidth.inspection.search import search_error
from depthwidth.network import Layer, Network
from depthwidth.target import Target, make_target

FORMULAS = {
    3: "a*cos(2*b) + b*exp(c/2)",
    4: "c*sin(a+b) - a*d/2 + cos(2*d)",
    5: "sin(pi*(a+1)*(b+1)/4) + c^2/2 + d/2 + e/4",
    6: "a*b/2 + c*sin(d) + f*exp(e/2)/2",
    8: "a*b/2 + c*sin(d) + f*exp(e/2)/2 + g*cos(h)",
}
# Inputs, hidden layers, activation, and the gap between the ends.
CASES = [
    (3, (32, 32), "relu", 0.01),
    *[(inputs, (64, 64), "relu", 0.01) for inputs in (4, 5, 6)],
    *[(8, (64, 64), "relu", gap) for gap in (0.1, 0.01)],
    *[(inputs, (32, 32, 32), "relu", 0.01) for inputs in (3, 4, 5, 6)],
    (8, (32, 32, 32), "relu", 0.1),
    *[(inputs, (32, 32), "tanh", 0.01) for inputs in (4, 6)],
]
STEPS, BATCH, ROWS, RATE = 4000, 256, 200_000, 3e-3
FOLDER = Path(tempfile.gettempdir()) / "depthwidth-worst-error"


def target_of(inputs: int) -> Target:
    return make_target(FORMULAS[inputs], dict.fromkeys("abcdefgh"[:inputs], (-1, 1)))


def trained(inputs: int, hidden: tuple[int, ...], activation: str = "relu") -> Network:
    path = FOLDER / f"{activation}-{inputs}-{'-'.join(map(str, hidden))}.onnx"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        adam(target_of(inputs), hidden, activation).save(path)
    return load(path)


def adam(target: Target, hidden: tuple[int, ...], activation: str) -> Network:
    """In float32, from PyTorch's starting weights, with a rate that falls in the second half."""
    rng, is_relu = np.random.default_rng(0), activation == "relu"
    weights = [
        (rng.uniform(-1, 1, shape) / n**0.5).astype(np.float32)
        for n, m in pairwise((target.inputs, *hidden, 1))
        for shape in ((n, m), m)
    ]
    means, squares = ([np.zeros_like(array) for array in weights] for _ in range(2))
    points = target.sample(rng, ROWS)
    values, points = target(points).astype(np.float32), points.astype(np.float32)
    for step in range(1, STEPS + 1):
        rows = rng.integers(ROWS, size=BATCH)
        signals = [points[rows]]
        for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            sums = signals[-1] @ matrix + bias
            signals.append(np.maximum(sums, 0) if is_relu else np.tanh(sums))
        back, gradients = (signals[-1] @ weights[-2] + weights[-1] - values[rows]) * (2 / BATCH), []
        for signal, matrix in zip(signals[::-1], weights[-2::-2], strict=True):
            gradients = [signal.T @ back, back.sum(axis=0), *gradients]
            back = (back @ matrix.T) * (signal > 0 if is_relu else 1 - signal * signal)
        rate = RATE * min(1, 2 * (1 - step / STEPS) + 0.01)
        for array, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            array -= rate * (mean / (1 - 0.9**step)) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    pairs = zip(weights[::2], weights[1::2], strict=True)
    return Network(tuple(Layer(matrix.T, bias) for matrix, bias in pairs), activation)


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def bare_rate(network: Network) -> float:
    """Boxes a second for the products alone that carry a centre, slopes and gaps to each layer."""
    rng, pairs, unknowns = np.random.default_rng(0), [], network.inputs + 1
    for layer in network.layers[1:-1]:
        matrix = layer.weights.T.astype(float)
        pairs.append((rng.random((64 * (unknowns + 1), len(matrix))), matrix))
        unknowns += len(matrix)
    seconds = min(timed(lambda: [a @ b for a, b in pairs * 20])[1] for _ in range(5))
    return 64 * 20 / seconds


def scip(network: Network, formula: str, gap: float, seconds: float) -> str:
    """Its time and its ends. Big-M constants are interval bounds, and rounding is ignored."""
    import pyscipopt

    model, inputs = pyscipopt.Model(), network.inputs
    model.hideOutput()
    signal = [model.addVar(lb=-1, ub=1) for _ in range(inputs)]
    names = dict(zip("abcdefgh", signal, strict=False)) | {"pi": math.pi}
    names |= {name: getattr(pyscipopt, name) for name in ("sin", "cos", "exp")}
    low, high = -np.ones(inputs), np.ones(inputs)
    for layer in network.layers:
        matrix, bias = layer.weights.astype(float), layer.bias.astype(float)
        sums = [
            pyscipopt.quicksum(w * x for w, x in zip(row, signal, strict=True)) + b
            for row, b in zip(matrix.tolist(), bias.tolist(), strict=True)
        ]
        middle, radius = matrix @ (low + high) / 2 + bias, np.abs(matrix) @ (high - low) / 2
        low, high = np.maximum(middle - radius, 0), np.maximum(middle + radius, 0)
        if layer is not network.layers[-1]:
            ends = zip(sums, (middle - radius).tolist(), (middle + radius).tolist(), strict=True)
            signal = [relu(model, *one) for one in ends]
    reach = float(np.abs(middle[0]) + radius[0]) + 10
    signed, error = model.addVar(lb=-reach, ub=reach), model.addVar(ub=reach)
    model.addCons(signed == sums[0] - eval(formula.replace("^", "**"), names))
    side = model.addVar(vtype="B")
    model.addCons(error <= signed + 2 * reach * side)
    model.addCons(error <= 2 * reach * (1 - side) - signed)
    model.setObjective(error, "maximize")
    model.setParams({"limits/gap": gap, "limits/time": seconds, "timing/clocktype": 1})
    model.optimize()
    if model.getStatus() in ("optimal", "gaplimit"):
        return f"{model.getSolvingTime():.1f} s, at {model.getPrimalbound():.4f}"
    return f"open: {max(model.getPrimalbound(), 0):.3f} to {model.getDualbound():.3g}"


def relu(model, total, least: float, most: float):
    value = model.addVar(ub=max(most, 0))
    if least >= 0:
        model.addCons(value == total)
    elif most > 0:
        is_on = model.addVar(vtype="B")
        model.addCons(value >= total)
        model.addCons(value <= total - least * (1 - is_on))
        model.addCons(value <= most * is_on)
    return value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="*", help="Row numbers, from 0.")
    parser.add_argument("--scip", type=float, nargs="?", const=120, metavar="SECONDS")
    given = parser.parse_args()
    header = ["Inputs", "Hidden", "Gap", "Worst sampled", "Proven", "Boxes", "Proof, s", "Check, s"]
    header += ["Boxes a second", "Bare products", *["SCIP"] * bool(given.scip)]
    print(f"| {' | '.join(header)} |\n|{'--:|' * len(header)}")
    for number in given.cases or range(len(CASES)):
        inputs, hidden, activation, gap = CASES[number]
        network, target = trained(inputs, hidden, activation), target_of(inputs)
        points = target.sample(np.random.default_rng(1), 100_000)
        found, proving = timed(partial(search_error, network, target, gap=gap, max_boxes=10**7))
        _, checking = timed(partial(check, found.certified()))
        row = [
            inputs,
            ",".join(map(str, hidden)) + f" {activation}" * (activation != "relu"),
            f"{gap:.0%}" + ", open" * (not found.closed),
            f"{np.abs(network(points) - target(points)).max():.3f}",
            f"{math.floor(found.lower * 1e4) / 1e4} to {math.ceil(found.bound * 1e4) / 1e4}",
            f"{found.boxes:,}",
            f"{proving:.2f}",
            f"{checking:.2f}",
            f"{round(found.boxes / proving, -3):,.0f}",
            f"{round(bare_rate(network), -3):,.0f}",
        ]
        if given.scip:
            is_linear = activation == "relu"
            row.append(scip(network, FORMULAS[inputs], gap, given.scip) if is_linear else "–")
        print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
