"""A formula as a graph of scalar nodes, each naming its operands by their position."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from depthwidth.target.functions import FUNCTIONS, Function, power, step
from depthwidth.target.functions.record import Domain


@dataclass(frozen=True, slots=True)
class Input:
    index: int


@dataclass(frozen=True, slots=True)
class Pi:
    """Irrational constants stay symbolic: `e` is `Call("exp", 1)`."""


@dataclass(frozen=True, slots=True)
class Linear:
    """constant + Σ coefficient·node. With no terms it is a rational number.

    Terms are (node, coefficient), sorted by node, and none is itself Linear but a model's long
    step. A coefficient is zero only to keep a node that may be undefined, as in `0*log(x)`.
    """

    terms: tuple[tuple[int, Fraction], ...]
    constant: Fraction


@dataclass(frozen=True, slots=True)
class Product:
    """Two different nodes, neither a rational number."""

    left: int
    right: int


@dataclass(frozen=True, slots=True)
class Power:
    """Any rational exponent but 1. Division is the power -1 and `sqrt` the power 1/2.

    A negative base needs an integer exponent.
    """

    base: int
    exponent: Fraction


@dataclass(frozen=True, slots=True)
class Call:
    """A one-argument entry of the function table, `abs` and `relu` included."""

    function: str
    argument: int


@dataclass(frozen=True, slots=True)
class Maximum:
    """`min` and `clip` are written with it too."""

    left: int
    right: int


@dataclass(frozen=True, slots=True)
class Indicator:
    """1 where `argument` is below zero, or equal to it unless `strict`; 0 elsewhere."""

    argument: int
    strict: bool


@dataclass(frozen=True, slots=True)
class Shortfall:
    """max(base, floor)^exponent − base^exponent, for base ≥ 0, exponent > 0 and 0 < floor < 1.

    Only the compiler makes one. It is at most floor^exponent, so a network can leave it out.
    """

    base: int
    exponent: int
    floor: Fraction


Node = Input | Pi | Linear | Product | Power | Call | Maximum | Indicator | Shortfall


def function_of(node: Node) -> Function | None:
    """The record of the function that the node applies to its only operand, if it applies one."""
    match node:
        case Call(name):
            return FUNCTIONS[name]
        case Power(_, exponent):
            return power(exponent)
        case Indicator(_, strict):
            return step(strict)
    return None


def left_slope(node: Node) -> int | None:
    """-1 if the node is an abs, 0 if it is a relu, and None if it is neither."""
    return FUNCTIONS[node.function].left_slope if isinstance(node, Call) else None


def domain_of(node: Node) -> Domain | None:
    """Where the node's operand must lie. None if the node is defined wherever its operands are."""
    function = function_of(node)
    return function.domain if function else None


def operands(node: Node) -> tuple[int, ...]:
    match node:
        case Input() | Pi():
            return ()
        case Linear(terms):
            return tuple(operand for operand, _ in terms)
        case Product(left, right) | Maximum(left, right):
            return left, right
        case Shortfall(base, exponent):
            return base, exponent
        case Power(operand) | Call(_, operand) | Indicator(operand):
            return (operand,)


def renumbered(node: Node, moved: Mapping[int, int]) -> Node:
    """The same operation, on operands at their new positions."""
    match node:
        case Linear(terms, constant):
            return Linear(tuple(sorted((moved[term], weight) for term, weight in terms)), constant)
        case Product(left, right) | Maximum(left, right):
            return replace(node, left=moved[left], right=moved[right])
        case Shortfall(base, exponent):
            return replace(node, base=moved[base], exponent=moved[exponent])
        case Power(base):
            return replace(node, base=moved[base])
        case Call(_, argument) | Indicator(argument):
            return replace(node, argument=moved[argument])
    return node


@dataclass(frozen=True)
class Formula:
    """Operands come before their users, equal nodes are stored once, and node i is input i."""

    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    labels: tuple[str, ...]
    """For messages: each node as the user wrote it, shortened if long."""
    places: Mapping[str, str] = field(default_factory=dict, compare=False)
    """By label: where a model has it, as "In tank.txt, line 5"."""

    def located(self, position: int, message: str) -> str:
        """A message about a node, after its place in the model if it has one."""
        place = self.places.get(self.labels[position])
        return f"{place}: {message}" if place else message

    def needed_for(self, roots: Iterable[int], given: Iterable[int] = ()) -> list[int]:
        """The nodes to compute, in order, to reach `roots` when those in `given` are known."""
        known = set(given)
        found: set[int] = set()
        pending = list(roots)
        while pending:
            position = pending.pop()
            if position not in found and position not in known:
                found.add(position)
                pending.extend(operands(self.nodes[position]))
        return sorted(found)


def jumps(node: Node) -> bool:
    """Whether the node is a comparison or a floor."""
    function = function_of(node)
    return function is not None and not function.continuous


def is_indicator(formula: Formula) -> bool:
    """Whether the outputs depend on the inputs only through comparisons, and no part may fail."""
    if not any(isinstance(node, Indicator) for node in formula.nodes):
        return False
    pending, seen = list(formula.outputs), set(formula.outputs)
    while pending:
        node = formula.nodes[pending.pop()]
        if isinstance(node, Input) or domain_of(node):
            return False
        fresh = set(() if isinstance(node, Indicator) else operands(node)) - seen
        seen |= fresh
        pending += fresh
    return True
