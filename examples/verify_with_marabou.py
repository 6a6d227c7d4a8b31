"""Prove a lower bound on a formula, by asking Marabou about a ReLU network that approximates it.

Needs: pip install maraboupy
"""

import multiprocessing
import tempfile
import warnings
from pathlib import Path

import depthwidth
from depthwidth.figures import rounded_up
from depthwidth.solvers import export_bounds

FORMULA = "x^2 - x*y + y^2 - x"
BOX = {"x": (-1, 1), "y": (-1, 1)}
EPS = 1e-3


def _search(path, box, level, output, at_least, reply):
    with warnings.catch_warnings():
        # It warns that its TensorFlow reader is missing, which ONNX files do not need.
        warnings.simplefilter("ignore")
        from maraboupy import Marabou

    query = Marabou.read_onnx(path)
    inputs = query.inputVars[0].ravel().tolist()
    for variable, (low, high) in zip(inputs, box, strict=True):
        query.setLowerBound(variable, low)
        query.setUpperBound(variable, high)
    limit = query.setLowerBound if at_least else query.setUpperBound
    limit(query.outputVars[0].item(output), level)
    answer, values, _ = query.solve(verbose=False, options=Marabou.createOptions(verbosity=0))
    reply.send((answer, [values[variable] for variable in inputs] if answer == "sat" else None))


def ask_marabou(network, level, time_limit, output=0, at_least=False):
    """Whether the output is at most `level` somewhere in the box, or at least: and such a point."""
    # Marabou can ignore its own timeout, so it runs in a process that can be killed.
    context = multiprocessing.get_context("spawn")
    answers, reply = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder, answers:
        path = str(Path(folder, "net.onnx"))
        network.save(path)
        box = export_bounds(network, path).box
        child = context.Process(target=_search, args=(path, box, level, output, at_least, reply))
        child.start()
        reply.close()
        try:
            return answers.recv() if answers.poll(time_limit) else ("timeout", None)
        except EOFError:
            return "crash", None
        finally:
            child.kill()
            child.join()


def verify_above(network, level, time_limit=60.0):
    """Whether the network's formula exceeds `level` on the whole box, as a sentence."""
    answer, _ = ask_marabou(network, level + network.bound, time_limit)
    if answer == "unsat":
        return "holds, up to Marabou's own floating-point tolerance"
    if answer != "sat":
        return f"undecided ({answer})"
    # This point may be a near miss. One that is lower by the proven error refutes the claim.
    answer, point = ask_marabou(network, level - 2 * network.bound, time_limit)
    if answer == "sat" and network(point)[0, 0] + network.bound <= level:
        return "fails at " + ", ".join(f"{value:.4f}" for value in point)
    return "undecided (build with a smaller eps)"


def main():
    network = depthwidth.build(FORMULA, box=BOX, eps=EPS, prefer="solver")
    print(f"{FORMULA}: {network.neurons} neurons, proven error {rounded_up(network.bound)}")
    # The true minimum is -1/3.
    for level in (-0.34, -0.32):
        print(f"f > {level} on the box: {verify_above(network, level)}")


if __name__ == "__main__":
    main()
