"""Prove where a true closed loop can be after several steps, by asking Marabou about a network.

The loop is a pendulum, with its sine, under a ReLU controller. The network is within a proven
bound of it, so a limit that is tighter by that bound and holds for the network holds for the loop.

Needs: pip install maraboupy
"""

from pathlib import Path

from verify_with_marabou import ask_marabou

import depthwidth
from depthwidth.figures import rounded_up

MODEL = Path(__file__).parent / "models" / "pendulum.txt"
START = {"theta": (0.3, 0.5), "omega": (-0.1, 0.1)}
STEPS = 4


def verify_below(network, output, level, time_limit=60.0):
    """Whether the model's output stays below `level` from every start in the box, as a sentence."""
    index = network.output_names.index(output)
    answer, _ = ask_marabou(network, level - network.bound, time_limit, index, at_least=True)
    if answer == "unsat":
        return "holds, up to Marabou's own floating-point tolerance"
    if answer != "sat":
        return f"undecided ({answer})"
    # That may be a near miss. A start that ends higher by the proven error refutes the claim.
    answer, start = ask_marabou(network, level + 2 * network.bound, time_limit, index, True)
    if answer == "sat" and network(start)[0, index] - network.bound >= level:
        return "fails from " + ", ".join(f"{value:.4f}" for value in start)
    return "undecided (build with a smaller eps)"


def main():
    network = depthwidth.build(model=MODEL, box=START, unroll=STEPS, eps=1e-3, prefer="solver")
    print(f"{STEPS} steps: {network.neurons} neurons, proven error {rounded_up(network.bound)}")
    for level in (0.425, 0.41):
        print(f"theta < {level} after {STEPS} steps: {verify_below(network, 'theta_next', level)}")


if __name__ == "__main__":
    main()
