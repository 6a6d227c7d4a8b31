"""Squares at any depth.

On [−1, 1], t² = |t| − 1/4 + z² with z = |t| − 1/2. That is a broken line of two pieces, plus the
square of a zigzag with half the range. The next layer squares z in the same way. Layers of m₁,
m₂, … pieces leave the error of n = ∏mᵢ pieces: width²/(8n²).
"""

import math
from functools import cache, lru_cache

import numpy as np

from depthwidth.compiler.constructions.bank import Broken, Part, bank_of, zigzag
from depthwidth.compiler.constructions.design import Emit


@cache
def sawtooth_pieces(hinges: int, levels: int) -> tuple[int, ...]:
    """How many pieces each layer should have: (4, 3, 3) for 9 hinges in 3 layers."""
    total = hinges + 1
    candidates: list[tuple[int, ...]] = [(total,)]
    for count in range(2, min(levels, total // 2) + 1):
        each, extra = divmod(total, count)
        # The first and last layers hold one carry less, so the larger levels go there.
        sizes = [each + 1] * extra + [each] * (count - extra)
        candidates.append((sizes[0], *sizes[2:], sizes[1]))
    return max(candidates, key=math.prod)


@lru_cache(maxsize=4096)
def sawtooth(pieces: tuple[int, ...], lo: float, hi: float) -> Emit:
    edges = np.linspace(lo, hi, pieces[0] + 1)
    slopes = edges[:-1] + edges[1:]
    if len(pieces) == 1:
        sag = ((hi - lo) / pieces[0]) ** 2 / 8
        return bank_of(edges, Broken(edges**2 - sag, slopes))
    folded = zigzag(edges, np.ones(pieces[0]))
    rest = Part("square", 1.0, folded, sawtooth(pieces[1:], *folded.span))
    return bank_of(edges, Broken(edges**2 - folded.values**2, slopes), [rest])
