"""Bracket the global minimum of a nonconvex formula, through a ReLU network and a MILP solver.

Needs: pip install omlt pyomo highspy
"""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pyomo.environ as pyo
from omlt import OmltBlock
from omlt.io import load_onnx_neural_network_with_bounds
from omlt.neuralnet import ReluBigMFormulation
from pyomo.contrib.appsi.solvers import Highs

import depthwidth
from depthwidth.figures import rounded_down, rounded_up
from depthwidth.solvers import export_bounds

# It has local minima near x = -0.3 and x = 1, so a local method can stop at the wrong one.
FORMULA = "sin(5*x) + x*y + y^2"
BOX = {"x": (-1, 1), "y": (-1, 1)}
EPS = 1e-4


class Minimum(NamedTuple):
    lower: float
    """The solver's lower bound on the network, less the network's proven error."""
    upper: float
    """The network's value at `point`, plus that error."""
    point: list[float]
    finished: bool
    seconds: float


def minimise(network, constraint=None, time_limit=60.0):
    """Minimise the network's formula over its box, and under `constraint(inputs)` if given."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "net.onnx")
        network.save(path)
        export_bounds(network, path)
        definition = load_onnx_neural_network_with_bounds(str(path))

    model = pyo.ConcreteModel()
    model.network = OmltBlock()
    model.network.build_formulation(ReluBigMFormulation(definition))
    model.objective = pyo.Objective(expr=model.network.outputs[0])
    if constraint is not None:
        model.constraint = pyo.Constraint(expr=constraint(model.network.inputs))

    solver = Highs()
    solver.config.time_limit = time_limit
    solver.config.load_solution = False
    # The default relative gap of 1e-4 would hide a finer network's accuracy.
    solver.highs_options = {"mip_rel_gap": 0, "mip_abs_gap": network.bound / 10, "threads": 1}
    solver.update_config.update_params = False
    solver.set_instance(model)
    start = time.process_time()
    result = solver.solve(model)
    seconds = time.process_time() - start

    lower = result.best_objective_bound - network.bound
    if result.best_feasible_objective is None:
        return Minimum(lower, float("inf"), [], False, seconds)
    result.solution_loader.load_vars()
    point = [pyo.value(model.network.inputs[index]) for index in range(network.inputs)]
    # The solver's own objective may be off by its tolerance, so the network is run again.
    upper = float(network(point)[0, 0]) + network.bound
    return Minimum(lower, upper, point, result.termination_condition.name == "optimal", seconds)


def main():
    network = depthwidth.build(FORMULA, box=BOX, eps=EPS, prefer="solver")
    print(f"{FORMULA}: {network.neurons} neurons, proven error {rounded_up(network.bound)}")
    found = minimise(network)
    print(f"The minimum lies in [{rounded_down(found.lower, 8)}, {rounded_up(found.upper, 8)}].")
    print("Best point:", ", ".join(f"{value:.4f}" for value in found.point))
    print("The solver's own tolerance (1e-6 by default) comes on top of the proven error.")


if __name__ == "__main__":
    main()
