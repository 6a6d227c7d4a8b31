"""The answer of `floor` on a box, and the paper's form of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from depthwidth.core.printing import rounded_down
from depthwidth.core.rigor import Ball, Rational, lower, working_precision
from depthwidth.core.tolerance import Tolerance
from depthwidth.floors import counting
from depthwidth.floors.analysis import Floors
from depthwidth.floors.decimals import figure_down, most_meant_by
from depthwidth.floors.request import MAX_PIECES_DIGITS
from depthwidth.floors.tolerances import ToleranceFloors
from depthwidth.floors.witness import Point, Witness

_NORMS = {"sup": "largest error", "mse": "mean squared error"}
_SHOWN_COORDINATES = 6


@dataclass(frozen=True)
class PaperForm:
    """Theorem 4's c·λ²σ⁵/(2m)^(4l) with c = 1/720, on a convex region. Proven, but weaker."""

    pieces: int | None = None
    """(2m)^l, unless it is past the limit on digits."""
    floor: float | None = None
    min_width: int | None = None


@dataclass(frozen=True)
class Floor:
    """Proven for every ReLU network in real arithmetic. Unasked figures are None."""

    norm: str
    hidden: tuple[int, ...] | None = None
    pieces: int | None = None
    """The most that `hidden` can make along a line."""
    floor: float | None = None
    eps: float | None = None
    depth: int | None = None
    min_pieces: int | None = None
    min_width: int | None = None
    min_neurons: int | None = None
    """At `depth`, or at any depth if none was given."""
    witness: Witness | None = None
    """None when the floor is zero."""
    paper: PaperForm = PaperForm()
    last_layer: tuple[int, ...] | None = None
    """Where slices prove more than a line: the last layer's neurons that bend up, and down.

    They are needed after the earlier layers of `hidden`, or after layers of `min_width` − 1.
    """
    tolerance: Tolerance | None = None
    """Set in place of `eps`, if the error allowed is relative or differs between outputs."""

    def summary(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if value is not None}
        if self.tolerance is not None:
            figures |= figures.pop("tolerance").summary()
        if self.hidden is not None:
            figures["hidden"] = list(self.hidden)
        if self.last_layer is not None:
            figures["last_layer"] = dict(zip(("up", "down"), self.last_layer, strict=True))
        return {
            **figures,
            "status": "proven",
            "arithmetic": "real",
            "paper": {key: value for key, value in asdict(self.paper).items() if value is not None},
            "witness": self.witness and self.witness.summary(),
        }

    def __str__(self) -> str:
        lines = [*self._shape_lines(), *self._eps_lines()]
        if self.last_layer:
            up, down = map(_count, self.last_layer)
            goal = "to do better" if self.min_width is None else "to reach it"
            if self.min_width and self.depth != 2:
                goal += f" after layers of {_count(self.min_width - 1)}"
            lines.append(
                f"  Slices show more than a line: {goal} takes {up} neurons that bend the "
                f"output up and {down} that bend it down, in the last hidden layer."
            )
        lines += _witness_lines(self.witness)
        return "\n".join([*lines, "Proven for every ReLU network, in real arithmetic."])

    def _shape_lines(self) -> list[str]:
        if self.hidden is None or self.floor is None or self.pieces is None:
            return []
        sizes = ",".join(map(str, self.hidden)) or "none"
        lines = [
            f"Floor: {_NORMS[self.norm]} at least {rounded_down(self.floor, 4)} "
            f"with hidden layers {sizes}",
            f"  They make at most {_count(self.pieces, ROUND_CEILING)} pieces along any line.",
        ]
        if self.paper.floor is not None:
            pieces = f" = {_count(self.paper.pieces, ROUND_CEILING)}" if self.paper.pieces else ""
            lines.append(
                f"  The paper's form, with (2m)^l{pieces} pieces: "
                f"at least {rounded_down(self.paper.floor, 4)}"
            )
        return lines

    def _eps_lines(self) -> list[str]:
        if self.min_pieces is None or self.min_neurons is None:
            return []
        goal = f"a {_NORMS[self.norm]} of {self.eps}"
        if self.tolerance:
            goal = f"an error within {self.tolerance.in_words(exactly=True)}"
        neurons, pieces = _count(self.min_neurons), _count(self.min_pieces)
        if self.min_width is None:
            return [
                f"Floor: hidden neurons at least {neurons} at any depth, for {goal}",
                f"  Pieces needed along one line: at least {pieces}. Give a depth to get a width.",
            ]
        lines = [
            f"Floor: width at least {_count(self.min_width)} at depth {self.depth}, for {goal}",
            f"  Pieces needed along one line: at least {pieces}. Neurons: at least {neurons}.",
        ]
        if self.paper.min_width is not None:
            width = _count(self.paper.min_width)
            lines.append(f"  The paper's form, with (2m)^l pieces: width at least {width}")
        return lines


def answer(
    floors: Floors, hidden: tuple[int, ...] | None, eps: float | None, depth: int | None
) -> Floor:
    if hidden is not None:
        pieces = counting.most_pieces(hidden)
        error = floors.for_hidden(hidden)
        sliced = error > floors.at(pieces)
        return Floor(
            floors.norm,
            hidden,
            pieces,
            error,
            last_layer=tuple(floors.last_layer(hidden[:-1], error)) if sliced else None,
            depth=len(hidden) + 1,
            witness=floors.witness_at(pieces),
            paper=_paper_floor(floors.theorem_constant(), floors.norm, hidden),
        )
    assert eps is not None
    width, last_layer = depth and floors.least_width(eps, depth), None
    if depth and width and width > counting.least_width(floors.least_pieces(eps), depth):
        last_layer = tuple(floors.last_layer((width - 1,) * (depth - 2), eps))
    return Floor(
        floors.norm,
        eps=eps,
        depth=depth,
        min_pieces=floors.least_pieces(eps),
        min_width=width,
        last_layer=last_layer,
        min_neurons=floors.least_neurons(eps, depth),
        witness=floors.witness_for(eps),
        paper=PaperForm(min_width=depth and _paper_width(floors, eps, depth)),
    )


def answer_within(floors: Floors, tolerance: Tolerance, depth: int | None) -> Floor:
    needs = ToleranceFloors(floors).needs(tolerance)
    return Floor(
        floors.norm,
        tolerance=tolerance,
        depth=depth,
        min_pieces=needs.pieces,
        min_width=depth and needs.least_width(depth),
        min_neurons=needs.least_neurons(depth),
        witness=needs.witness,
    )


def _paper_floor(constant: Rational, norm: str, hidden: Sequence[int]) -> PaperForm:
    pieces = (2 * max(hidden)) ** (len(hidden) + 1) if hidden else 1
    with working_precision():
        mean_square = Ball(constant) / Ball(pieces) ** 4
        value = lower(mean_square if norm == "mse" else mean_square.sqrt())
    return PaperForm(pieces if pieces <= 10**MAX_PIECES_DIGITS else None, figure_down(value))


def _paper_width(floors: Floors, eps: float, depth: int) -> int:
    constant = floors.theorem_constant()
    allowed = most_meant_by(eps) ** (1 if floors.norm == "mse" else 2)
    return counting.least(lambda width: constant <= allowed * max(1, 2 * width) ** (4 * depth))


def _count(number: int, rounding: str = ROUND_FLOOR) -> str:
    if number < 10**15:
        return f"{number:,}"
    return f"{Context(prec=4, rounding=rounding).plus(Decimal(number)):e}"


def _point(point: Point) -> str:
    shown = [repr(value + 0).removesuffix(".0") for value in point[:_SHOWN_COORDINATES]]
    if len(point) == 1:
        return shown[0]
    return f"({', '.join(shown)}{', …' if len(point) > _SHOWN_COORDINATES else ''})"


def _witness_lines(witness: Witness | None) -> list[str]:
    if witness is None:
        return ["Witness: none; no bend was found that forces more."]
    details = witness.details
    if witness.method == "points":
        evidence = f"triples of points that no line fits ({len(details['points']):,})"
    elif "cells" in details:
        evidence = f"cells of proven curvature ({len(details['cells']):,})"
    else:
        evidence = f"the best lines between the points of a grid ({details['grid_cells']:,} cells)"
    lines = [f"Witness for {witness.output}: {evidence}"]
    if witness.segment:
        lines.append("  segment from {} to {}".format(*map(_point, witness.segment)))
    if len(witness.direction) > 1:
        lines.append(f"  direction {_point(tuple(round(step, 4) for step in witness.direction))}")
    if witness.region:
        lines.append(
            f"  curvature λ ≥ {rounded_down(witness.curvature, 4)} from {{}} to {{}}, ".format(
                *map(_point, witness.region)
            )
            + f"of measure σ ≥ {rounded_down(witness.measure, 4)}"
        )
    return lines
