"""From a plan to a network with a proof: emit its hinges, lay them out, and ask the checker."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from depthwidth.checker.uniform import Derivation, derive
from depthwidth.checker.uniform.claims import HEADROOM, derived_figures, stored_figures
from depthwidth.checker.uniform.outputs import OutputError
from depthwidth.compiler.circuit.assemble import assemble
from depthwidth.compiler.circuit.circuit import Circuit
from depthwidth.compiler.circuit.schedule import Layout
from depthwidth.compiler.constructions.allowance import Allowance
from depthwidth.compiler.plan import Plan, Planner
from depthwidth.compiler.request import Request
from depthwidth.core.affine import Form
from depthwidth.core.rigor import float_down, float_up
from depthwidth.core.tolerance import Tolerance
from depthwidth.network import Network
from depthwidth.network.certificate import make_certificate
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges

_LIMIT_ROUNDS = 6


@dataclass(frozen=True)
class Draft:
    circuit: Circuit
    steps: list[dict[str, Any]]


@dataclass(frozen=True)
class Proven:
    network: Network
    proof: dict[str, Any]
    derivation: Derivation
    tolerance: Tolerance | None
    """If it is set, `bound` and `real_bound` are multiples of it."""

    @cached_property
    def _worst(self) -> tuple[float, float]:
        found = self.derivation
        if self.tolerance is None or math.inf in found.bounds:
            return max(found.real_bounds), max(found.bounds)
        loads = map(OutputError.load, found.outputs, self.tolerance.eps, self.tolerance.rtol)
        real, rounded = map(max, zip(*loads, strict=True))
        return real, rounded

    @property
    def bound(self) -> float:
        return self._worst[1]

    @property
    def real_bound(self) -> float:
        return self._worst[0]

    def meets(self, eps: float) -> bool:
        return self.bound * HEADROOM <= eps

    def certified(self, target: Target, request: Request) -> Network:
        allowed = request.allowed(target.outputs)
        figures = derived_figures(self.network, target, self.derivation, allowed, request.exact_at)
        claims = stored_figures(figures, allowed)
        certificate = make_certificate("uniform", target, proof=self.proof, **claims)
        return replace(self.network, certificate=certificate)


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
            allowance = operation.allowance or Allowance(0.0, 0.0, 1.0)
            step = step | allowance.hints(max(error, 2.0**-40 * eps * allowance.tightest))
        steps.append(step)
    circuit.outputs = [forms[output] for output in target.formula.outputs]
    return Draft(circuit, steps)


def prove(draft: Draft, layout: Layout, target: Target, ranges: Ranges, request: Request) -> Proven:
    """The network with the checker's bounds. A hinge's limit is raised if the checker needs it."""
    formula = target.formula
    raised: dict[int, float] = {}
    for _ in range(_LIMIT_ROUNDS):
        assembly = assemble(draft.circuit, layout, request.dtype, raised)
        network = Network(assembly.layers, "relu", formula.input_names, formula.output_names)
        proof = {"steps": draft.steps, "banks": assembly.banks, "limits": assembly.limits}
        derivation = derive(network, target, proof, ranges)
        if not all(map(math.isfinite, derivation.needed_limits.values())):
            raise OverflowError
        if not derivation.needed_limits:
            break
        raised.update({neuron: 2 * limit for neuron, limit in derivation.needed_limits.items()})
    return Proven(network, proof, derivation, request.tolerance)
