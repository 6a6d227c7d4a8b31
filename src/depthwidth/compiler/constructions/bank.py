"""Piecewise-linear functions of t, as sums of the same neurons relu(±(t − knot)): one *bank*."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthwidth.compiler.circuit.circuit import Bank, Circuit, Floats
from depthwidth.compiler.constructions.design import Block, Emit
from depthwidth.core.affine import Form, combine
from depthwidth.core.rigor import rational

_DUST = 2.0**-48


@dataclass(frozen=True)
class Broken:
    """A piecewise-linear function: its value at each edge, and its slope on each piece."""

    values: Floats
    slopes: Floats

    @staticmethod
    def through(edges: Floats, values: Floats) -> "Broken":
        widths = np.diff(edges)
        return Broken(values, np.diff(values) / np.where(widths > 0, widths, np.inf))

    @property
    def span(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())


@dataclass(frozen=True)
class Part:
    """weight·g(line), where g is the square or the curve itself, and `emit` computes g."""

    of: str
    weight: float
    line: Broken
    emit: Emit
    other: Broken | None = None
    """A second line, for a g of two operands."""


def zigzag(edges: Floats, steepness: Floats) -> Broken:
    """A broken line with slopes ±steepness that stays as near zero as it can.

    For edges 0, 1, 2, 3 and steepness 2, 1, 1, its values are −1, 1, 0, −1. The largest rise sets
    a window, and each further piece ends inside it, as near a wall as it can.
    """
    rises = (steepness * np.diff(edges)).tolist()
    peak = int(np.argmax(rises))
    wall, signs = rises[peak] * (0.5 + 2.0**-20), np.ones(len(rises))
    for direction, pieces in ((1, range(peak + 1, len(rises))), (-1, range(peak - 1, -1, -1))):
        height = direction * rises[peak] / 2
        for piece in pieces:
            outward = 1 if height > 0 else -1
            step = outward if abs(height) + rises[piece] <= wall else -outward
            height += step * rises[piece]
            signs[piece] = step * direction
    values = np.concatenate([[0], np.cumsum(signs * rises)])
    return Broken(values - (values.min() + values.max()) / 2, signs * steepness)


def bank_of(edges: Floats, main: Broken, parts: Sequence[Part] = ()) -> Emit:
    """Emits main(t) + Σ parts, for t between the first edge and the last.

    All hinges are zero on one piece, the pivot, which keeps them small. Without parts, its slope
    comes from a copy of t. With parts, one more hinge supplies it, so t need not be carried.
    """
    inner = edges[1:-1]
    pivot = _pivot(edges, (parts[-1].line if parts else main).slopes)
    if parts and len(inner):
        pivot = min(pivot, len(inner) - 1)
        knots, facing_left, at = np.insert(inner, pivot, inner[pivot]), pivot + 1, pivot + 1
    else:
        knots, facing_left, at = inner, pivot, max(pivot, min(1, len(inner)))
    sides = np.where(np.arange(len(knots)) < facing_left, -1.0, 1.0)
    origin, span = float(edges[at]), (float(edges[0]), float(edges[-1]))
    hints = {"knots": knots.tolist(), "sides": sides.astype(int).tolist(), "origin": origin}

    def written(line: Broken) -> Block:
        if len(knots) > len(inner):
            slope, weights = 0.0, np.diff(np.insert(line.slopes, facing_left, 0.0))
        else:
            slope, weights = float(line.slopes[pivot]), np.diff(line.slopes)
        # What should have cancelled exactly must not become a weight of 1e-18.
        dust = _DUST * float(np.abs(line.values).max())
        slope = slope if abs(slope) * (span[1] - span[0]) >= dust or span[0] == span[1] else 0.0
        weights = np.where(np.abs(weights) * (span[1] - span[0]) < dust, 0.0, weights)
        value = float(line.values[at])
        if not (np.isfinite(weights).all() and np.isfinite([value, slope]).all()):
            raise OverflowError
        return {"value": value, "slope": slope, "weights": weights.tolist()}

    main_line = written(main)
    part_lines = [
        {"line": written(part.line)} | ({"other": written(part.other)} if part.other else {})
        for part in parts
    ]

    def emit(circuit: Circuit, operands: Sequence[Form]) -> tuple[Form, Block]:
        bank = circuit.add_bank(Bank(operands[0], knots, sides, *span))

        def form_of(line: Block) -> Form:
            tap = circuit.tap(bank, np.array(line["weights"]))
            constant = rational(line["value"]) - rational(line["slope"]) * rational(origin)
            return combine([(1, tap), (line["slope"], operands[0])], constant)

        total, blocks = [(1.0, form_of(main_line))], []
        for part, lines in zip(parts, part_lines, strict=True):
            form, block = part.emit(circuit, [*map(form_of, lines.values())])
            total.append((part.weight, form))
            blocks.append({"of": part.of, "weight": part.weight, **lines, "block": block})
        block = {"kind": "bank", "bank": bank, **hints, "line": main_line, "parts": blocks}
        return combine(total), block

    return emit


def _pivot(edges: Floats, slopes: Floats) -> int:
    """The piece that makes the terms smallest. A flat one needs no carry, so it comes first."""
    sizes = term_sizes(edges, slopes)
    flat = slopes == 0
    return int(np.where(flat, sizes, np.inf).argmin() if flat.any() else sizes.argmin())


def term_sizes(edges: Floats, slopes: Floats) -> Floats:
    """For each piece as the pivot, the total size of the terms that make a broken line."""
    bends, inner = np.abs(np.diff(slopes)), edges[1:-1]
    leftward = np.concatenate([[0], np.cumsum(bends * (inner - edges[0]))])
    rightward = np.concatenate([np.cumsum((bends * (edges[-1] - inner))[::-1])[::-1], [0]])
    sizes: Floats = leftward + rightward + np.abs(slopes) * (edges[-1] - edges[0])
    return sizes
