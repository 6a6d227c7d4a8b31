"""Sizes, floors, tightness and build times on formulas from real use, with pwlf as a peer.

python benchmarks/formulas.py [sizes] [formulas] [pwlf]
"""

import contextlib
import importlib.util
import math
import signal
import sys
import time
from statistics import geometric_mean

import numpy as np

import depthwidth
from depthwidth.compiler import Builder
from depthwidth.compiler.request import Request
from depthwidth.core.errors import UnreachableError
from depthwidth.floors import Floors
from depthwidth.inspection.estimates import estimate_error
from depthwidth.inspection.scope import choose_scope
from depthwidth.target import make_target

EPS = 1e-6
BUILD_SECONDS = 30.0
PWLF_EPS = 1e-3
PWLF_SECONDS = 4.0
GRID_POINTS = 200_000

SIZES = {
    "x^2": "x=0:1",
    "x*y": "x=-1:1 y=-1:1",
    "exp(x)": "x=0:1",
    "sin(x)": "x=0:pi",
    "log(x)": "x=1:10",
    "1/x": "x=1:10",
    "sqrt(x)": "x=1:100",
    "tanh(x)": "x=-4:4",
    "softplus(x)": "x=-8:8",
    "x/y": "x=-1:1 y=1:2",
    "sqrt(x*y)": "x=1:10 y=1:10",
}
MANY_DIGITS = [("sin(x)", "x=0:pi", 1e-12), ("sqrt(x)", "x=0:1", 1e-11), ("1/x", "x=1:10", 1e-11)]

FORMULAS = {
    "Pendulum": ("-9.81*sin(q) - 0.1*w + u", "q=-pi:pi w=-8:8 u=-2:2"),
    "Pendulum energy": ("w^2/2 + 9.81*(1 - cos(q))", "q=-pi:pi w=-8:8"),
    "Cart-pole": (
        "(9.8*sin(q) - cos(q)*(u + 0.05*w^2*sin(q))/1.1) / (2/3 - cos(q)^2/22)",
        "q=-0.4:0.4 w=-2:2 u=-10:10",
    ),
    "Van der Pol": ("(1 - x^2)*v - x", "x=-3:3 v=-3:3"),
    "Bicycle model": (["v*cos(h)", "v*sin(h)", "v*tan(s)/2.7"], "v=0:30 h=-pi:pi s=-0.5:0.5"),
    "Pacejka tyre": ("sin(1.9*atan(10*s - 0.97*(10*s - atan(10*s))))", "s=-1:1"),
    "Slip angle": ("atan((v + 1.2*r)/u)", "u=5:30 v=-2:2 r=-1:1"),
    "Drag": ("0.4*v*abs(v)", "v=-10:10"),
    "Sigmoid": ("sigmoid(x)", "x=-8:8"),
    "Tanh": ("tanh(x)", "x=-4:4"),
    "GELU": ("gelu(x)", "x=-5:5"),
    "SiLU": ("x*sigmoid(x)", "x=-6:6"),
    "Softplus": ("softplus(x)", "x=-8:8"),
    "Log-sum-exp": ("log(exp(x) + exp(y) + exp(z))", "x=-2:2 y=-2:2 z=-2:2"),
    "Rosenbrock": ("(1 - x)^2 + 100*(y - x^2)^2", "x=-2:2 y=-1:3"),
    "Himmelblau": ("(x^2 + y - 11)^2 + (x + y^2 - 7)^2", "x=-5:5 y=-5:5"),
    "Six-hump camel": ("(4 - 2.1*x^2 + x^4/3)*x^2 + x*y + (4*y^2 - 4)*y^2", "x=-3:3 y=-2:2"),
    "Branin": (
        "(y - 5.1*x^2/(4*pi^2) + 5*x/pi - 6)^2 + 10*(1 - 1/(8*pi))*cos(x) + 10",
        "x=-5:10 y=0:15",
    ),
    "Rastrigin": ("20 + sum(x^2 - 10*cos(2*pi*x))", "x[2]=-5.12:5.12"),
    "Ackley": ("20 + e - 20*exp(-0.2*sqrt(mean(x^2))) - exp(mean(cos(2*pi*x)))", "x[2]=-5:5"),
    "Lennard-Jones": ("4*(r^-12 - r^-6)", "r=0.9:3"),
    "Arrhenius": ("c*exp(20 - 7000/T)", "c=0:1 T=300:400"),
}
NOT_SMOOTH = {"Drag", "Ackley"}


def read_box(text):
    return dict(side.split("=") for side in text.split())


def line(*cells):
    texts = (f"{cell:,}" if isinstance(cell, int) else cell for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def heading(caption, *names):
    print(f"\n{caption}\n")
    line(*names)
    print("|---" * len(names) + "|")


@contextlib.contextmanager
def cpu_limit(seconds):
    """Leaves the block once it has used this much CPU time."""

    deadline = time.process_time() + seconds

    # The timer's clock can run ahead of the one that the tables report.
    def stop(*_):
        if time.process_time() >= deadline:
            raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds / 2, 0.1)
    try:
        with contextlib.suppress(TimeoutError):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def timed_build(formula, box, eps, **limits):
    """The network, or None, and the CPU seconds taken to parse, search, prove and check."""
    network, start = None, time.process_time()
    with cpu_limit(BUILD_SECONDS), contextlib.suppress(UnreachableError):
        network = depthwidth.build(formula, read_box(box), eps, **limits)
    return network, time.process_time() - start


def worst_error(network, target):
    """Over a grid that includes the corners, random points, and climbs from the worst of those."""
    # One more than a power of two, so that dyadic knots are among the points.
    count = 2 ** int(math.log2(GRID_POINTS) / target.inputs) + 1
    sides = (np.linspace(float(low), float(high), count) for low, high in target.box.inner)
    grid = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, target.inputs)
    scope, _ = choose_scope(network, None, None, {}, None, None)
    climbs = (estimate_error(network, target, scope, seed).worst.error for seed in range(2))
    # The float reference has no value for x^y at x = 0. A NaN from the network must still show.
    wanted = target(grid)
    return max(float(np.abs(network(grid) - wanted)[~np.isnan(wanted)].max()), *climbs)


def narrowest(formula, box, network):
    """The least width found at the network's depth, by bisection."""
    builder = Builder(make_target(formula, read_box(box)))
    failed, width = 3 * network.neurons // (4 * len(network.hidden)), network.width
    while width - failed > 1:
        middle = (failed + width) // 2
        found = builder.attempt(Request(EPS, network.depth, middle))
        failed, width = (failed, found.width) if found else (middle, width)
    return width


def sizes():
    heading(
        f"Sizes for a proven {EPS:g} in float64: built (floor).",
        *("Formula", "Box", "Width at depth 2", "Least width at depth 3", "Neurons, any depth"),
    )
    ratios = {2: {}, 3: {}}
    for formula, box in SIZES.items():
        floors = Floors(make_target(formula, read_box(box)))
        two, three, free = (timed_build(formula, box, EPS, max_depth=d)[0] for d in (2, 3, None))
        built = two.width, narrowest(formula, box, three), free.neurons
        least = floors.least_width(EPS, 2), floors.least_width(EPS, 3), floors.least_neurons(EPS)
        line(f"`{formula}`", box, *map("{:,} ({:,})".format, built, least))
        ratios[2][formula], ratios[3][formula] = built[0] / least[0], built[1] / least[1]
    for depth, found in ratios.items():
        mean, worst = np.exp(np.mean(np.log([*found.values()]))), max(found, key=found.get)
        print(
            f"\nAt depth {depth}, the built width over the floor has a geometric mean of "
            f"{mean:.2f}. The worst is `{worst}`, at {found[worst]:.2f}."
        )
    heading("More digits.", "Formula", "Box", "Error", "Neurons", "Depth", "CPU seconds")
    for formula, box, eps in MANY_DIGITS:
        network, seconds = timed_build(formula, box, eps)
        line(f"`{formula}`", box, f"{eps:g}", network.neurons, network.depth, f"{seconds:.1f}")


def formulas():
    heading(
        f"The fewest neurons for a proven {EPS:g} in float64. The floor is the proven least number "
        "of neurons at that depth. The worst error is the largest that a search found.",
        *("Name", "Formula", "Box", "Neurons", "Depth", "Width", "Floor"),
        *("Bound", "Bound / worst error", "CPU seconds"),
    )
    ratios, times, neurons = {}, {}, []
    for name, (formula, box) in FORMULAS.items():
        target = make_target(formula, read_box(box))
        network, times[name] = timed_build(formula, box, EPS)
        floor = Floors(target).least_neurons(EPS, network and network.depth)
        outcome = "not built" if times[name] < BUILD_SECONDS else "stopped"
        cells = (outcome, "", "", floor, "", "")
        if network:
            ratios[name] = network.bound / worst_error(network, target)
            neurons.append(network.neurons)
            shape = network.neurons, network.depth, network.width
            cells = (*shape, floor, f"{network.bound:g}", f"{ratios[name]:.2f}")
        line(name, ", ".join(f"`{t}`" for t in target.texts), box, *cells, f"{times[name]:.1f}")
    smooth = {name: ratio for name, ratio in ratios.items() if name not in NOT_SMOOTH}
    loosest, slowest = max(smooth, key=smooth.get), max(times, key=times.get)
    print(
        f"\nBuilt {len(ratios)} of {len(FORMULAS)}. The bound is within 3 times the worst error on "
        f"{sum(ratio <= 3 for ratio in smooth.values())} of {len(smooth)} smooth formulas; the "
        f"loosest is {loosest}, at {smooth[loosest]:.2f}. The median build takes "
        f"{np.median(list(times.values())):.1f} CPU seconds, and the slowest is {slowest}, at "
        f"{times[slowest]:.1f}. The geometric mean of the neurons is {geometric_mean(neurons):.0f}."
    )


def fit_with_pwlf(target, pieces):
    """The largest error of pwlf's best fit within the time limit, and the CPU seconds used."""
    import pwlf

    class Limited(pwlf.PiecewiseLinFit):
        best = (math.inf, None)

        def fit_with_breaks_opt(self, knots):
            squares = super().fit_with_breaks_opt(knots)
            if squares < self.best[0]:
                self.best = (squares, np.sort(knots))
            return squares

    low, high = map(float, target.box.inner[0])
    points, dense = (np.linspace(low, high, count) for count in (1000, 100_001))
    fit = Limited(points, target(points)[:, 0], seed=0)
    start = time.process_time()
    with cpu_limit(PWLF_SECONDS):
        fit.fitfast(pieces)
    seconds = time.process_time() - start
    fit.fit_with_breaks([low, *fit.best[1], high])
    return np.abs(fit.predict(dense) - target(dense)[:, 0]).max(), seconds


def against_pwlf():
    if importlib.util.find_spec("pwlf") is None:
        print("\npwlf is not installed, so the comparison with it was left out.")
        return
    heading(
        f"Depth 2 for a proven {PWLF_EPS:g}, and pwlf's `fitfast` with all the pieces that width "
        f"allows. pwlf minimises squares on 1,000 points and proves nothing. Stopped after "
        f"{PWLF_SECONDS:g} CPU seconds, it keeps its best knots.",
        *("Name", "Width", "Floor", "Proven bound", "CPU seconds"),
        *("pwlf: worst error found", "pwlf: CPU seconds"),
    )
    for name, (formula, box) in FORMULAS.items():
        target = make_target(formula, read_box(box))
        if target.inputs == 1:
            network, seconds = timed_build(formula, box, PWLF_EPS, max_depth=2)
            error, spent = fit_with_pwlf(target, network.width + 1)
            line(
                *(name, network.width, Floors(target).least_width(PWLF_EPS, 2)),
                *(f"{network.bound:g}", f"{seconds:.2f}", f"{error:.3g}"),
                f"{spent:.1f}" if spent < PWLF_SECONDS else "stopped",
            )


if __name__ == "__main__":
    tables = {"sizes": sizes, "formulas": formulas, "pwlf": against_pwlf}
    if not set(sys.argv[1:]) <= set(tables):
        sys.exit(f"Name any of {', '.join(tables)}, or none for all.")
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()
