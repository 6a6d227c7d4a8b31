"""Many inputs, ridge polynomials, and how far float32 reaches.

python benchmarks/scale.py [inputs] [ridges] [float32]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from _command import run
from formulas import FORMULAS, heading, line, read_box, timed_build

from depthwidth.compiler import Builder
from depthwidth.compiler.forms.survey import sample_points
from depthwidth.compiler.request import Request
from depthwidth.core.tolerance import Tolerance
from depthwidth.exchange.targets import read_target
from depthwidth.target import make_target

MODELS = Path(__file__).parents[1] / "examples" / "models"
SHARES = (1e-5, 1e-4, 1e-3, 1e-2)


def inputs():
    heading(
        "`sum(sin(x))` on -1:1. Memory is the peak of the whole process.",
        *("Inputs", "Error", "Prefer", "Neurons", "Stored weights", "File, MiB"),
        *("Build, s", "Build, MiB", "Check, s", "Check, MiB"),
    )
    for count, eps, prefer in ((100, 1e-6, "size"), (100, 1e-6, "weights"), (1000, 1e-3, "size")):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "net.onnx")
            flags = "--box", f"x[{count}]=-1:1", "--eps", str(eps), "--prefer", prefer
            shape, *building = run("build", "sum(sin(x))", *flags, "-o", str(path))
            figures = path.stat().st_size / 2**20, *building, *run("check", str(path))[1:]
        sizes = shape["neurons"], shape["parameters"]
        line(count, f"{eps:g}", prefer, *sizes, *map(round, figures))


def ridges():
    heading("Neurons for a proven 1e-3.", "Name", "Depth 2", "Depth 3")
    for name in ("Van der Pol", "Rosenbrock", "Himmelblau"):
        built = (timed_build(*FORMULAS[name], 1e-3, max_depth=depth)[0] for depth in (2, 3))
        line(name, *(network.neurons if network else "stopped" for network in built))


def float32():
    heading(
        "The least power of ten, from 1e-5, that is proven in float32 as a share of each output's "
        "sampled range.",
        *("Name", "Share", "Neurons", "Depth", "CPU seconds"),
    )
    targets = {name: make_target(text, read_box(box)) for name, (text, box) in FORMULAS.items()}
    for name in ("peng_robinson", "haaland"):
        targets[name] = read_target(None, None, None, None, model=MODELS / f"{name}.txt")
    for name, target in targets.items():
        points = [sample_points(target.box), target.sample(np.random.default_rng(0), 20_000)]
        spreads, builder = np.ptp(target(np.concatenate(points)), axis=0), Builder(target)
        for share in SHARES:
            tolerance = Tolerance(tuple((share * spreads).tolist()), (0.0,) * target.outputs)
            start = time.process_time()
            if network := builder.attempt(Request.within(tolerance, dtype="float32")):
                seconds = time.process_time() - start
                line(name, f"{share:.0e}", network.neurons, network.depth, f"{seconds:.1f}")
                break
        else:
            line(name, "none", "", "", "")


if __name__ == "__main__":
    tables = {"inputs": inputs, "ridges": ridges, "float32": float32}
    if not set(sys.argv[1:]) <= set(tables):
        sys.exit(f"Name any of {', '.join(tables)}, or none for all.")
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()
