"""What `fit` proves, against Adam at the same shape and `build` at the same error, on one core."""

import argparse
from functools import partial

from worst_error import CASES, FORMULAS, target_of, timed, trained

import depthwidth
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.inspection.search import search_error

# Formulas on -1:1 in each letter, and the error allowed.
SIZES = [
    ("sin(3*a)", "a", 0.02),
    ("sin(3*a)", "a", 0.001),
    ("a*b + sin(3*a)", "ab", 0.02),
    (FORMULAS[3], "abc", 0.1),
    (FORMULAS[3], "abc", 0.02),
    (FORMULAS[4], "abcd", 0.1),
    (FORMULAS[5], "abcde", 0.04),
    (FORMULAS[6], "abcdef", 0.1),
]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def layers(network: depthwidth.Network) -> str:
    return ",".join(map(str, network.hidden))


def against_adam(chosen: list[int]) -> None:
    row("Inputs", "Hidden", "Adam, at least", "`fit`, at most", "Ratio", "CPU s")
    print(f"|{'--:|' * 6}")
    for inputs, hidden, _, _ in (CASES[number] for number in chosen):
        target = target_of(inputs)
        adam = search_error(trained(inputs, hidden), target).lower
        network, seconds = timed(partial(depthwidth.fit, target, hidden=hidden, workers=1))
        errors = rounded_down(adam), rounded_up(network.bound), rounded_up(network.bound / adam, 2)
        row(inputs, layers(network), *errors, f"{seconds:.0f}")


def against_build(chosen: list[int]) -> None:
    row("Formula", "eps", "`fit`", "`build`", "`build` at that depth", "`fit`, CPU s")
    print(f"|---|{'--:|' * 5}")
    for formula, names, eps in (SIZES[number] for number in chosen):
        task = formula, dict.fromkeys(names, (-1, 1)), eps
        fitted, seconds = timed(partial(depthwidth.fit, *task, workers=1))
        sizes = [f"{one.neurons} ({layers(one)})" for one in (fitted, depthwidth.build(*task))]
        try:
            shallow = depthwidth.build(*task, max_depth=fitted.depth).neurons
        except depthwidth.UnreachableError:
            shallow = "refused"
        row(f"`{formula}`", eps, *sizes, shallow, f"{seconds:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adam", type=int, nargs="*", default=range(4), help="Rows, from 0.")
    parser.add_argument("--build", type=int, nargs="*", default=range(len(SIZES)))
    given = parser.parse_args()
    against_adam(given.adam)
    print()
    against_build(given.build)
