"""Bound the jacket temperature at which a stirred tank ignites, with the tank as a MILP.

Above that temperature the tank has no cool steady state. Each true steady state is a point where
the network's outputs are within their proven errors of zero, so the MILP's bound is true.

Needs: pip install omlt pyomo highspy
"""

import tempfile
from pathlib import Path

import pyomo.environ as pyo
from omlt import OmltBlock
from omlt.io import load_onnx_neural_network_with_bounds
from omlt.neuralnet import ReluBigMFormulation
from pyomo.contrib.appsi.solvers import Highs

import depthwidth
from depthwidth.figures import rounded_up
from depthwidth.solvers import export_bounds

MODEL = Path(__file__).parent / "models" / "reactor.txt"
COOL = {"T": (300, 345), "c": (0.5, 1)}
EPS = {"dc": 2e-4, "dT": 0.05}


def steady_states(network):
    """A Pyomo model whose feasible set holds every steady state, and its inputs by name."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reactor.onnx")
        network.save(path)
        export_bounds(network, path)
        definition = load_onnx_neural_network_with_bounds(str(path))
    model = pyo.ConcreteModel()
    model.tank = OmltBlock()
    model.tank.build_formulation(ReluBigMFormulation(definition))
    model.steady = pyo.ConstraintList()
    for index, name in enumerate(network.output_names):
        model.steady.add((-EPS[name], model.tank.outputs[index], EPS[name]))
    return model, {name: model.tank.inputs[at] for at, name in enumerate(network.input_names)}


def main():
    network = depthwidth.build(model=MODEL, box=COOL, eps=EPS, prefer="solver")
    model, inputs = steady_states(network)
    model.objective = pyo.Objective(expr=inputs["Tc"], sense=pyo.maximize)
    solver = Highs()
    solver.config.time_limit = 60
    solver.highs_options = {"mip_rel_gap": 1e-5, "threads": 1}
    limit = solver.solve(model).best_objective_bound
    # A solver that drops tiny weights answers about another network, and this would show it.
    residuals = network([one.value for one in inputs.values()])[0]
    assert all(abs(residuals) <= [1.1 * EPS[name] for name in network.output_names])
    print(f"The tank as {network.neurons} neurons.")
    print(f"No steady state is below {COOL['T'][1]} K once Tc passes {rounded_up(limit, 5)} K.")
    print("Nearest point:", ", ".join(f"{name} = {one.value:.4g}" for name, one in inputs.items()))
    print("The solver's own tolerance (1e-6 by default) comes on top of the proven errors.")


if __name__ == "__main__":
    main()
