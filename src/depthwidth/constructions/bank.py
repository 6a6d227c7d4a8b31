"""Writes piecewise-linear functions of one argument with a shared bank of hinges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthwidth.affine import Form, combine
from depthwidth.circuit.circuit import Bank, Circuit, Floats
from depthwidth.constructions.design import Block, Emit
from depthwidth.rigor import rational


@dataclass(frozen=True)
class Broken:
    """A broken line: its value at each edge, and its slope on each piece."""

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


def zigzag(edges: Floats, steepness: Floats) -> Broken:
    """A line with slopes ±steepness, which turns toward zero at every edge, and is centred."""
    rises = steepness * np.diff(edges)
    signs, height = np.ones(len(rises)), -float(rises.max()) / 2
    for piece, rise in enumerate(rises.tolist()):
        if height > 0:
            signs[piece] = -1
        height += signs[piece] * rise
    values = np.concatenate([[0], np.cumsum(signs * rises)])
    return Broken(values - (values.min() + values.max()) / 2, signs * steepness)


def emit_bank(
    circuit: Circuit, argument: Form, edges: Floats, main: Broken, parts: Sequence[Part] = ()
) -> tuple[Form, Block]:
    """main(t) + Σ parts, for t between the first edge and the last.

    Hinges face away from a pivot, which keeps them small. Without parts, the slope at the pivot is
    left to a carry, which is often shared. With parts, a hinge on each side of one knot supplies
    it, so that the next level reads this bank alone.
    """
    lines = [main, *(part.line for part in parts)]
    inner = edges[1:-1]
    pivot = _pivot(edges, lines[-1].slopes)
    if parts and len(inner):
        pivot = min(pivot, len(inner) - 1)
        knots, facing_left, at = np.insert(inner, pivot, inner[pivot]), pivot + 1, pivot + 1
    else:
        knots, facing_left, at = inner, pivot, max(pivot, min(1, len(inner)))
    sides = np.where(np.arange(len(knots)) < facing_left, -1.0, 1.0)
    origin = float(edges[at])
    bank = circuit.add_bank(Bank(argument, knots, sides, float(edges[0]), float(edges[-1])))

    def write(line: Broken) -> tuple[Form, Block]:
        if len(knots) > len(inner):
            slope, weights = 0.0, np.diff(np.insert(line.slopes, facing_left, 0.0))
        else:
            slope, weights = float(line.slopes[pivot]), np.diff(line.slopes)
        value = float(line.values[at])
        if not (np.isfinite(weights).all() and np.isfinite([value, slope]).all()):
            raise OverflowError
        constant = rational(value) - rational(slope) * rational(origin)
        form = combine([(slope, argument), (1, circuit.tap(bank, weights))], constant)
        return form, {"value": value, "slope": slope, "weights": weights.tolist()}

    form, line = write(main)
    total, hints = [(1.0, form)], []
    for part in parts:
        form, part_line = write(part.line)
        form, block = part.emit(circuit, [form])
        total.append((part.weight, form))
        hints.append({"of": part.of, "weight": part.weight, "line": part_line, "block": block})
    return combine(total), {
        "kind": "bank",
        "bank": bank,
        "knots": knots.tolist(),
        "sides": sides.astype(int).tolist(),
        "origin": origin,
        "line": line,
        "parts": hints,
    }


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
