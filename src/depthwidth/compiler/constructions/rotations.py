"""Euclidean norms without squares or a root.

Turning a vector and mirroring it in the first axis keeps its length, and halves the angle that it
can make with that axis. Its first coordinate soon is its length: each layer divides the error by 4,
also at the origin, where the root is steep. More terms merge in pairs.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit
from depthwidth.compiler.constructions.design import Block, Design, Style, least
from depthwidth.compiler.constructions.squares import Span
from depthwidth.core.affine import Form, combine

_MOST_MIRRORS = 28


class EuclideanNorm:
    """√(constant + Σ weight·operand²)."""

    def __init__(self, weights: Sequence[float], spans: Sequence[Span], constant: float) -> None:
        self._roots = [math.sqrt(weight) for weight in (*weights, constant) if weight]
        self._spans = [*spans, (1.0, 1.0)][: len(self._roots)]
        self._operands = len(spans)
        sizes = (
            root * max(map(abs, span)) for root, span in zip(self._roots, self._spans, strict=True)
        )
        self._size = math.hypot(*sizes)
        self._rounds = math.ceil(math.log2(len(self._roots)))
        self._signs = sum(lo < 0 for lo, _ in self._spans)

    def design(self, price: float, style: Style) -> Design:
        pairs = len(self._roots) - 1

        def error(mirrors: int) -> float:
            return self._rounds * self._size * math.tan(math.pi / 2 ** (mirrors + 3)) ** 2

        mirrors = least(lambda count: price * error(count) <= 2 * pairs, 0, _MOST_MIRRORS)
        return Design(
            key=mirrors,
            hinges=2 * (self._signs + pairs * mirrors),
            levels=bool(self._signs) + self._rounds * mirrors,
            error=error(mirrors),
            gains=tuple(self._roots[: self._operands]),
            rounding=4 * self._size * self._rounds * (mirrors + 2),
            emit=lambda circuit, operands: self._emit(circuit, operands, mirrors),
        )

    def _emit(self, circuit: Circuit, operands: Sequence[Form], mirrors: int) -> tuple[Form, Block]:
        lengths: deque[tuple[Form, float]] = deque()
        signs: list[int | None] = []
        forms = [*operands, combine([], 1)]
        for root, (lo, hi), form in zip(self._roots, self._spans, forms, strict=False):
            form, bank = _absolute(circuit, form, max(-lo, hi)) if lo < 0 else (form, None)
            lengths.append((combine([(root, form)]), root * max(-lo, hi)))
            signs.append(bank)
        pairs = []
        while len(lengths) > 1:
            (a, a_size), (b, b_size) = lengths.popleft(), lengths.popleft()
            size, turns = math.hypot(a_size, b_size), []
            for number in range(mirrors + 1):
                angle = math.pi / 2 ** (number + 2)
                # The last turn stretches a little, which centres the error.
                scale = 2 / (1 + math.cos(angle)) if number == mirrors else 1
                cosine, sine = scale * math.cos(angle), scale * math.sin(angle)
                a, b = combine([(cosine, a), (sine, b)]), combine([(cosine, b), (-sine, a)])
                turn: Block = {"rotation": [cosine, sine]}
                if number < mirrors:
                    b, turn["bank"] = _absolute(circuit, b, size * math.tan(angle))
                turns.append(turn)
            lengths.append((a, size))
            pairs.append(turns)
        return lengths[0][0], {"signs": signs, "pairs": pairs}


def _absolute(circuit: Circuit, form: Form, size: float) -> tuple[Form, int]:
    bank = circuit.add_bank(Bank(form, np.zeros(2), np.array([-1.0, 1.0]), -size, size))
    return circuit.tap(bank, np.ones(2)), bank
