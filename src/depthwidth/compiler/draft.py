"""From a plan to a network with a proof: emit its hinges, lay them out, and ask the checker."""

import math
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Context, Decimal
from itertools import pairwise
from typing import Any

from depthwidth.checker.uniform import derive
from depthwidth.compiler.circuit.assemble import assemble
from depthwidth.compiler.circuit.circuit import Circuit
from depthwidth.compiler.circuit.schedule import Layout, schedule
from depthwidth.compiler.plan import Plan, Planner
from depthwidth.compiler.request import MAX_PARAMETERS, Request
from depthwidth.core.affine import Form
from depthwidth.core.rigor import float_down, float_up
from depthwidth.network import Network
from depthwidth.network.certificate import make_certificate
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges

_LIMIT_ROUNDS = 6
# A stored bound is this far above the proven one, so that it holds whether its digits are read as a
# float or as a decimal, and so that any build of Arb proves it.
_HEADROOM = 1 + 2.0**-20


@dataclass(frozen=True)
class Draft:
    circuit: Circuit
    steps: list[dict[str, Any]]


@dataclass(frozen=True)
class Proven:
    network: Network
    proof: dict[str, Any]
    bound: float
    real_bound: float

    def meets(self, eps: float) -> bool:
        return self.bound * _HEADROOM <= eps

    def certified(self, target: Target, eps: float) -> Network:
        bound = min(eps, _with_headroom(self.bound))
        real_bound = min(bound, _with_headroom(self.real_bound))
        certificate = make_certificate("uniform", target, bound, self.proof, real_bound=real_bound)
        return replace(self.network, certificate=certificate)


def _with_headroom(bound: float) -> float:
    """Rounded up to three digits."""
    return float(Context(prec=3, rounding=ROUND_CEILING).plus(Decimal(bound * _HEADROOM)))


def emit(planner: Planner, plan: Plan, target: Target, ranges: Ranges, eps: float) -> Draft:
    sides = [ranges[index] for index in range(target.inputs)]
    circuit = Circuit([(float_down(side.lo), float_up(side.hi)) for side in sides])
    forms = {index: Form.of(index) for index in range(target.inputs)}
    steps = []
    for number, operation in enumerate(planner.operations):
        design = plan.designs[number]
        forms[operation.value], block = design.emit(
            circuit, [forms[at] for at in operation.operands]
        )
        step = {**operation.step, "block": block} if block else operation.step
        if step["rule"] == "curve":
            # A curve that needs no approximation still differs from its block by rounding.
            error = design.measure() if design.measure else design.error
            error += 2.0**-53 * design.rounding
            step = {**step, "error": min(max(error, 2.0**-40 * eps), 1e300)}
        steps.append(step)
    circuit.outputs = [forms[output] for output in target.formula.outputs]
    return Draft(circuit, steps)


def lay_out(circuit: Circuit, request: Request) -> Layout | None:
    """The circuit in layers, or None if it cannot keep to the request's limits."""

    def parameters(layout: Layout) -> int:
        sizes = len(circuit.input_ranges), *layout.hidden, len(circuit.outputs)
        return sum((before + 1) * after for before, after in pairwise(sizes))

    layout = schedule(circuit, request.max_width, request.max_layers)
    if layout and parameters(layout) > MAX_PARAMETERS:
        # Narrower layers take more carries, but store fewer zeros.
        width = MAX_PARAMETERS // (2 * sum(layout.hidden))
        layout = schedule(circuit, min(width, request.max_width or width), request.max_layers)
    if layout and sum(layout.hidden) <= request.max_neurons:
        return layout if parameters(layout) <= MAX_PARAMETERS else None
    return None


def prove(draft: Draft, layout: Layout, target: Target, ranges: Ranges, dtype: str) -> Proven:
    """The network with the checker's bounds. A hinge's limit is raised if the checker needs it."""
    formula = target.formula
    raised: dict[int, float] = {}
    for _ in range(_LIMIT_ROUNDS):
        assembly = assemble(draft.circuit, layout, dtype, raised)
        network = Network(assembly.layers, "relu", formula.input_names, formula.output_names)
        proof = {"steps": draft.steps, "banks": assembly.banks, "limits": assembly.limits}
        derivation = derive(network, target, proof, ranges)
        if not all(map(math.isfinite, derivation.needed_limits.values())):
            raise OverflowError
        if not derivation.needed_limits:
            break
        raised.update({neuron: 2 * limit for neuron, limit in derivation.needed_limits.items()})
    return Proven(network, proof, max(derivation.bounds), max(derivation.real_bounds))
