"""Follows a proof's steps from the inputs to the outputs, recomputing every number."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import depthwidth.checker.uniform.relative as relative
from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.balancing import root, stated_root
from depthwidth.checker.uniform.blocks import Blocks
from depthwidth.checker.uniform.outlets import outlet
from depthwidth.checker.uniform.outputs import OutputError
from depthwidth.checker.uniform.quotients import quotient, stated_quotient
from depthwidth.checker.uniform.relative import Envelope
from depthwidth.checker.uniform.relative_curves import relative_curve
from depthwidth.checker.uniform.rotations import euclidean_norm
from depthwidth.checker.uniform.rounding import Floats
from depthwidth.checker.uniform.signals import Error, Signal, mix
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.checker.uniform.work import Work, size_of
from depthwidth.core.affine import Form
from depthwidth.core.errors import CheckFailed
from depthwidth.core.rigor import Interval, Rational, float_up, rational, working_precision
from depthwidth.network import Network
from depthwidth.target import Target
from depthwidth.target.formula.graph import Formula, Linear, Maximum, Product, operands
from depthwidth.target.formula.ranges import Ranges
from depthwidth.target.formula.roots import euclidean_terms
from depthwidth.target.formula.univariate import NotUnivariate, Terms, restrict, split_off, terms_of

_RULES = "constant", "sum", "maximum", "product", "curve", "norm", "quotient", "root"


@dataclass(frozen=True)
class Derivation:
    bounds: tuple[float, ...]
    """For each output, in the file's floating-point type. Infinite if a limit is not proven."""
    real_bounds: tuple[float, ...]
    needed_limits: Mapping[int, float]
    activations: list[tuple[Floats, Floats]]
    suspect: str | None
    """Where the network departs from its proof the most, if it does."""
    outputs: tuple[OutputError, ...]
    """How each error depends on the formula's value. It is proven only if the bounds are finite."""


_Result = tuple[Signal, Envelope | None]
"""An envelope is derived only for a step that has a `floor`."""


def derive(
    network: Network, target: Target, proof: Mapping[str, Any], ranges: Ranges
) -> Derivation:
    """Prove a bound on each output's error over the box. `ranges` are those of the target."""
    try:
        with working_precision():
            return _Deriver(network, target, Hint(proof, "proof"), ranges).run()
    except OverflowError:
        raise CheckFailed(
            "The error bound overflows: the proof does not fit the network."
        ) from None
    except RecursionError:
        raise malformed("its blocks are nested too deeply") from None


class _Deriver:
    def __init__(self, network: Network, target: Target, proof: Hint, ranges: Ranges) -> None:
        assert target.box is not None
        self._formula: Formula = target.formula
        self._proof, self._ranges = proof, ranges
        self._work = Work(network, target.formula)
        self._wiring = Wiring(network, target.box, proof, self._work)
        self._known = dict(enumerate(self._wiring.inputs))
        self._groups: dict[int, tuple[Terms, Signal, Envelope]] = {}
        self._envelopes: dict[int, Envelope | None] = {}
        self._suspect: str | None = None

    def run(self) -> Derivation:
        steps = self._proof["steps"].entries()
        for number, step in enumerate(steps):
            self._follow(number, step)
        wiring = self._wiring
        count = len(self._formula.outputs)
        stretches = [Rational(0)] * count
        if self._proof.has("stretches"):
            stretches = self._proof["stretches"].numbers(count)
        outputs = tuple(map(self._output, range(count), stretches))
        if last := next((step for step in reversed(steps) if step.has("outlet")), None):
            outputs = (self._outlet(last, outputs[0]), *outputs[1:])
        errors = [one.at(one.envelope.span.magnitude) for one in outputs]
        wiring.require_all_matched()
        bounds = tuple(float_up(error.rounded) for error in errors)
        real_bounds = tuple(float_up(error.real) for error in errors)
        suspect = wiring.suspect or self._suspect
        if wiring.needed_limits:
            bounds = real_bounds = (math.inf,) * len(errors)
            name = wiring.name(min(wiring.needed_limits))
            suspect = suspect or f"The hinge at {name} may pass the limit that the proof assumes."
        return Derivation(
            bounds, real_bounds, wiring.needed_limits, wiring.activations, suspect, outputs
        )

    def _label(self, node: int) -> str:
        return f"`{self._formula.labels[node]}`"

    def _signal(self, node: int) -> Signal:
        if node not in self._known:
            raise CheckFailed(f"No step of the proof computes {self._label(node)}.")
        self._work.read(self._known[node].form)
        return self._known[node]

    def _operand(self, node: int) -> tuple[Signal, Envelope]:
        signal = self._signal(node)
        return signal, self._envelopes.get(node) or Envelope.of(signal, self._ranges[node])

    def _output(self, index: int, stretch: Rational) -> OutputError:
        signal, envelope = self._operand(node := self._formula.outputs[index])
        ideal = mix([(1 + stretch, signal.itself())])
        return OutputError(envelope, stretch, self._wiring.output(index, ideal, self._label(node)))

    def _outlet(self, step: Hint, general: OutputError) -> OutputError:
        """A second bound of the first output, if it reads only the bank of this step."""
        node = self._formula.outputs[0]
        blocks = Blocks(self._wiring, self._label(node), 0.0)
        argument, curve = self._restricted(step, {node: Fraction(1)}, blocks.label)
        if (found := outlet(blocks, step, curve, *self._operand(argument))) is None:
            return general
        span = found.span.meet(self._ranges[node])
        return OutputError(replace(found, span=span), Rational(0), Error())

    def _factor(self, node: int | None) -> tuple[Signal, Interval]:
        """None is the constant 1."""
        if node is None:
            return Signal(Form({}, Rational(1))), Interval.point(Rational(1))
        return self._signal(node), self._ranges[node]

    def _follow(self, number: int, step: Hint) -> None:
        nodes = self._formula.nodes
        position = step["node"].index(len(nodes))
        label = self._label(position)
        self._work.spend(len(operands(nodes[position])) // 4)
        expected = float_up(abs(step["error"].number())) if step.has("error") else 0.0
        blocks, envelope = Blocks(self._wiring, label, expected), None
        match step["rule"].word(*_RULES), nodes[position]:
            case "constant", _:
                interval = self._ranges[position]
                signal = Signal(Form({}, interval.middle), Error.both(interval.radius))
            case "sum", Linear() as node:
                signal, envelope = self._sum(step, node, self._ranges[position])
            case "maximum" | "product", Maximum() | Product() as pair if step.has("floor"):
                signal, envelope = self._relative_pair(step, pair, blocks)
            case "maximum", Maximum(left, right):
                gap = self._ranges[right] - self._ranges[left]
                signal = blocks.maximum(step["block"], self._signal(left), self._signal(right), gap)
            case "product", Product(left, right):
                signal = blocks.product(step["block"], *self._factor(left), *self._factor(right))
            case "norm", _ if squares := euclidean_terms(self._formula, position):
                factors = [(rational(weight), *self._factor(base)) for weight, base in squares]
                signal = euclidean_norm(self._wiring, step["block"], factors, label)
            case "quotient", _ if way := stated_quotient(self._formula, position, step):
                *parts, divisor = map(self._factor, way)
                whole = self._ranges[position]
                signal = quotient(self._wiring, step["block"], parts, divisor, whole, label)
            case "root", _ if radicand := stated_root(self._formula, position, step):
                parts = [*map(self._factor, radicand[1])]
                signal = root(self._wiring, step["block"], rational(radicand[0]), parts, label)
            case "curve", Linear() as node if step.has("terms"):
                weights = terms_of(node)
                chosen = [entry.index(len(nodes)) for entry in step["terms"].entries()]
                terms = {term: weights[term] for term in chosen if term in weights}
                signal, envelope = self._curve(step, terms, blocks)
                spans = [(rational(weight), self._ranges[term]) for term, weight in terms.items()]
                span = relative.sum_range(spans, Rational(0))
                self._groups[number] = terms, signal, envelope or Envelope.of(signal, span)
                return
            case "curve", _:
                signal, envelope = self._curve(step, {position: Fraction(1)}, blocks)
            case rule, _:
                raise CheckFailed(f"Step {number} of the proof mistakes {label} for a {rule}.")
        self._known[position] = signal
        if envelope:
            envelope = replace(envelope, span=envelope.span.meet(self._ranges[position]))
        self._envelopes[position] = envelope

    def _sum(self, step: Hint, node: Linear, span: Interval) -> _Result:
        terms, parts = terms_of(node), []
        for entry in step["groups"].entries():
            group = self._groups.get(entry.value) if type(entry.value) is int else None
            self._work.spend(len(group[0]) if group else 0)
            if group and (ratio := split_off(terms, group[0])):
                self._work.read(group[1].form)
                parts.append((rational(ratio), *group[1:]))
        if not step.has("floor"):
            signals = [(rational(weight), self._signal(term)) for term, weight in terms.items()]
            return mix([*(part[:2] for part in parts), *signals], rational(node.constant)), None
        parts += [(rational(weight), *self._operand(term)) for term, weight in terms.items()]
        self._work.spend(100 * len(parts))
        return relative.of_sum(parts, rational(node.constant), span, abs(step["floor"].number()))

    def _relative_pair(self, step: Hint, node: Product | Maximum, blocks: Blocks) -> _Result:
        """The block acts on the computed operands, and their errors are passed on apart."""
        (left, a), (right, b) = self._operand(node.left), self._operand(node.right)
        span, floor = self._ranges[step["node"].value], abs(step["floor"].number())
        reaches, hint = (left.reach(a.span), right.reach(b.span)), step["block"]
        if isinstance(node, Maximum):
            computed = blocks.maximum(hint, left.itself(), right.itself(), reaches[1] - reaches[0])
            inherited = a.most.joined(b.most, max)
            share = relative.through_maximum(a, b, span, floor)
        else:
            computed = blocks.product(hint, left.itself(), reaches[0], right.itself(), reaches[1])
            inherited = relative.product_error(a, a.span.magnitude, b, b.span.magnitude)
            span, share = span.meet(a.span * b.span), relative.through_product(a, b, floor)
        envelope = relative.enveloped(span, floor, computed.error, inherited, share)
        return computed.loosened(inherited), envelope

    def _restricted(self, step: Hint, terms: Terms, label: str) -> tuple[int, Formula]:
        """The step's argument, and the sum of `terms` as a function of it."""
        argument = step["argument"].index(len(self._formula.nodes))
        try:
            curve = restrict(self._formula, terms, argument)
        except NotUnivariate:
            raise CheckFailed(
                f"The proof takes {label} for a function of {self._label(argument)} alone, "
                "which it is not."
            ) from None
        self._work.spend(10 * size_of(curve) + len(operands(self._formula.nodes[argument])))
        return argument, curve

    def _curve(self, step: Hint, terms: Terms, blocks: Blocks) -> _Result:
        argument, curve = self._restricted(step, terms, blocks.label)
        if step.has("floor"):
            result: _Result = relative_curve(blocks, step, curve, *self._operand(argument))
        else:
            result = blocks.curve(step["block"], curve, *self._factor(argument)), None
        for worst in blocks.residuals:
            if self._suspect is None and worst.bound > 1.25 * blocks.expected:
                self._suspect = (
                    f"The block for {blocks.label} errs by up to {worst.bound:.3g} where "
                    f"{self._label(argument)} is near {worst.near:.6g}."
                )
        return result
