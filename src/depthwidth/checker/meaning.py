"""Confirms that the graph on which a proof was made computes the formula in the claim's text."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from depthwidth.checker.identities import are_identical
from depthwidth.core.errors import CheckFailed
from depthwidth.target.box import Box
from depthwidth.target.formula.graph import Formula, Maximum, Node, Power, Product, renumbered
from depthwidth.target.formula.ranges import Ranges

_DIFFERS = "The formula differs from the one that the network was built for"
# Only products nested thousands deep come near this.
_MAX_FACTORS = 10_000_000


def confirm_meaning(graph: Formula, written: Formula, box: Box | None = None) -> None:
    """Raise CheckFailed unless both have the same values and are defined at the same points.

    The order of nodes does not matter, nor that of a sum's terms, a maximum's sides or a product's
    factors, nor how those factors are grouped: (x·y)·x passes for y·x². On a box, any identity that
    `are_identical` proves will do.
    """
    if (graph.nodes, graph.outputs) == (written.nodes, written.outputs):
        return
    expressions = _Expressions()
    stored, wanted = expressions.of(graph), expressions.of(written)
    for index, (output, root) in enumerate(zip(graph.outputs, written.outputs, strict=True)):
        if stored[output] != wanted[root]:
            if box is not None and are_identical(graph, written, box, Ranges(graph, box)):
                return
            known = set(stored.values())
            part = next((at for at in written.needed_for([root]) if wanted[at] not in known), root)
            raise CheckFailed(
                f"{_DIFFERS}: in output {index}, the proof does not cover `{written.labels[part]}`."
            )


@dataclass
class _Expressions:
    """Numbers the nodes of any graphs so that two with one number are the same function."""

    _numbers: dict[Hashable, int] = field(default_factory=dict)
    _factors: dict[int, Counter[int]] = field(default_factory=dict)
    _work: int = 0

    def of(self, graph: Formula) -> dict[int, int]:
        numbers: dict[int, int] = {}
        for position, node in enumerate(graph.nodes):
            numbers[position] = self._number(renumbered(node, numbers))
        return numbers

    def _number(self, node: Node) -> int:
        match node:
            case Product(left, right):
                return self._product((left, 1), (right, 1))
            case Power(base, exponent) if exponent > 0 and exponent.denominator == 1:
                return self._product((base, exponent.numerator))
            case Maximum(left, right):
                node = Maximum(*sorted((left, right)))
        return self._numbers.setdefault(node, len(self._numbers))

    def _product(self, *powers: tuple[int, int]) -> int:
        factors: Counter[int] = Counter()
        for base, exponent in powers:
            for factor, count in self._factors.get(base, {base: 1}).items():
                factors[factor] += exponent * count
                self._work += 1 + count.bit_length() // 64
        if self._work > _MAX_FACTORS:
            raise CheckFailed("The proof's products are nested past the limit. Build it again.")
        number = self._numbers.setdefault(frozenset(factors.items()), len(self._numbers))
        self._factors[number] = factors
        return number
