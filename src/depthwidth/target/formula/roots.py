"""Recognises the square root of a sum of squares."""

from fractions import Fraction

from depthwidth.target.formula.graph import Formula, Linear, Power


def euclidean_terms(formula: Formula, position: int) -> list[tuple[Fraction, int | None]] | None:
    """The pairs (w, u) if the node is √(Σ w·u²) with every w > 0. A u of None stands for 1."""
    node = formula.nodes[position]
    if not (isinstance(node, Power) and node.exponent == Fraction(1, 2)):
        return None
    total = formula.nodes[node.base]
    if not isinstance(total, Linear) or total.constant < 0:
        return None
    terms: list[tuple[Fraction, int | None]] = []
    for operand, weight in total.terms:
        square = formula.nodes[operand]
        if not (weight > 0 and isinstance(square, Power) and square.exponent == 2):
            return None
        terms.append((weight, square.base))
    if total.constant:
        terms.append((total.constant, None))
    return terms if len(terms) > 1 else None
