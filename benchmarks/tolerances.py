"""Sizes under relative tolerances, beside the one `eps` that would imply them, and the floor."""

import time

import numpy as np

import depthwidth

ARRHENIUS = "7.2e10*exp(-72750/(8.314*T))"
CASES = {
    "Arrhenius": (ARRHENIUS, {"T": (250, 600)}, None),
    "A first-order rate, from c = 0": (f"{ARRHENIUS}*c", {"T": (300, 450), "c": (0, 2)}, 1e-6),
    "Arrhenius in E and T": ("exp(-E/(8.314*T))", {"E": (5e4, 7e4), "T": (300, 450)}, None),
    "Dittus–Boelter": ("0.023*Re^0.8*Pr^0.4", {"Re": (1e4, 1e7), "Pr": (0.7, 160)}, None),
    "Michaelis–Menten": ("v*s/(k + s)", {"v": (0.1, 10), "s": (1e-3, 100), "k": (0.1, 5)}, None),
}
RTOL = 1e-3


def neurons(*arguments, **options):
    try:
        return f"{depthwidth.build(*arguments, **options).neurons:,}"
    except depthwidth.UnreachableError:
        return "refused"


def row(name, text, box, eps):
    start = time.process_time()
    network = depthwidth.build(text, box, eps, rtol=RTOL)
    seconds, verdict = time.process_time() - start, depthwidth.check(network)
    lows, highs = verdict.target.box.nearest()
    # Powers of uniform numbers crowd toward the low ends, and their complements toward the high.
    rng, shape = np.random.default_rng(0), (100_000, len(box))
    shares = np.abs(rng.integers(0, 2, shape) - rng.random(shape) ** rng.integers(1, 12, shape))
    points = lows + (highs - lows) * shares
    values, (claim,) = verdict.target(points), verdict.outputs
    allowed = claim["bound"] + claim["relative_bound"] * np.abs(values)
    seen = (np.abs(network(points) - values) / allowed).max()
    absolute = neurons(text, box, (eps or 0) + RTOL * np.abs(values).min())
    floor = depthwidth.floor(text, box, eps=eps, rtol=RTOL, depth=2).min_width
    shallow = neurons(text, box, eps, rtol=RTOL, max_depth=2) if len(box) == 1 else "-"
    cells = name, network.neurons, network.depth, f"{seconds:.1f}", f"{1 / seen:.2f}"
    print("|", " | ".join(map(str, (*cells, absolute, shallow, floor))), "|", flush=True)


if __name__ == "__main__":
    print(
        "| Formula | Neurons | Depth | CPU seconds | Bound over worst seen | With one `eps` |",
        end="",
    )
    print(" At depth 2 | Floor at depth 2 |\n" + "|---" * 8 + "|")
    for name, case in CASES.items():
        row(name, *case)
