"""The one notion of a target: formulas, on a box or under a distribution."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import counted
from depthwidth.core.tolerance import Tolerance
from depthwidth.target.box import Box
from depthwidth.target.description import MODEL_KEYS, Description
from depthwidth.target.distributions import Distribution
from depthwidth.target.expansion import domains_of, formula_of
from depthwidth.target.formula.builder import Shorthands
from depthwidth.target.formula.graph import Formula


@dataclass(frozen=True)
class Target:
    """Make one with `make_target`. Two are equal when their stored forms are."""

    formula: Formula = field(repr=False, compare=False)
    texts: tuple[str, ...]
    """The outputs in words, for titles: their formulas, or their names in a model."""
    box: Box | None = field(repr=False, compare=False)
    """Set when every input has a box."""
    distribution: Distribution | None = field(repr=False, compare=False)
    """Set when one distribution covers all the inputs."""
    _domains: tuple[Box | Distribution, ...] = field(repr=False, compare=False)
    _stored: dict[str, Any] = field(repr=False, hash=False)
    stated_eps: tuple[float | None, ...] = field(default=(), repr=False, compare=False)
    stated_rtol: tuple[float | None, ...] = field(default=(), repr=False, compare=False)
    """For each output, the tolerances that its model states. They are not stored."""
    stated_places: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    """For messages: where a model's file names each output."""
    notes: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """Sentences that say where the target is defined though its text is not."""

    @property
    def inputs(self) -> int:
        return len(self.formula.input_names)

    @property
    def outputs(self) -> int:
        return len(self.formula.outputs)

    def tolerance(self, eps: object, rtol: object) -> Tolerance:
        """What a caller's `eps` and `rtol` allow each output. They override the model's."""
        stated = self.stated_eps, self.stated_rtol, self.stated_places
        return Tolerance.read(eps, rtol, self.formula.output_names, *stated)

    def sample(self, rng: np.random.Generator, count: int) -> NDArray[np.float64]:
        """Points of shape (count, inputs). Boxes are uniform, and variables independent."""
        if self.box is not None:
            return self.box.sample(rng, count)
        parts = [domain.sample(rng, count) for domain in self._domains]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def __call__(self, points: ArrayLike) -> NDArray[np.float64]:
        """The formulas in float64, with shape (count, outputs)."""
        from depthwidth.target.formula.evaluate import evaluate

        rows = np.asarray(points, dtype=np.float64)
        if rows.ndim < 2:
            rows = rows.reshape((-1, 1) if self.inputs == 1 else (1, -1))
        if rows.shape[1:] != (self.inputs,):
            raise InputError(
                f"The points have shape {np.shape(points)}, but the target has {self.inputs} "
                f"inputs. Pass an array of shape (N, {self.inputs})."
            )
        found = evaluate(self.formula, rows)
        if self.box is not None and (outside := self.box.is_far_outside(rows)).any():
            found[outside] = evaluate(self.graph_on(None), rows[outside])
        return found

    def graph_on(self, box: Box | None) -> Formula:
        """The graph for another box, or for any point. `formula` holds on `self.box` alone."""
        return formula_of(Description.read(self._stored), None, box)[0]

    def to_json(self) -> dict[str, Any]:
        """A self-contained, exact description. Constants are held by value."""
        return copy.deepcopy(self._stored)

    @staticmethod
    def from_json(
        data: Mapping[str, Any],
        shorthands: Shorthands | None = None,
        places: Mapping[str, str] | None = None,
    ) -> "Target":
        """The inverse of `to_json`. It reads no file, and trusts nothing in `data`.

        `places` says where each name was defined, for messages.
        """
        description = _with_inputs(Description.read(data, places))
        domains = domains_of(description)
        stored = {key: data[key] for key in ("formulas", "inputs", "constants")}
        stored.update({key: data[key] for key in MODEL_KEYS if data.get(key)})
        later = f" after {counted(description.unroll, 'step')}" if description.unroll else ""
        box = _joined_box(domains)
        formula, notes = formula_of(description, shorthands, box)
        return Target(
            formula=formula,
            notes=notes,
            texts=tuple(text + later for text in description.texts),
            box=box,
            distribution=None if len(domains) > 1 or isinstance(domains[0], Box) else domains[0],
            _domains=tuple(domains),
            _stored=copy.deepcopy({**stored, "formulas": list(description.texts)}),
        )


def box_from_json(data: Mapping[str, Any]) -> Box | None:
    """The box of a stored target, without the cost of expanding its formulas."""
    description = _with_inputs(Description.read(data))
    if any(variable.kind == "dist" for variable in description.variables):
        return None
    return _joined_box(domains_of(description))


def _with_inputs(description: Description) -> Description:
    if not description.variables:
        # An undeclared variable in the formula makes the more helpful message.
        formula_of(description)
        raise InputError(
            f"There is no input. Give one with its range, as {option('box', {'x': '0:1'})}, "
            'or in a model as "x in 0:1".'
        )
    return description


def _joined_box(domains: Sequence[Box | Distribution]) -> Box | None:
    boxes = [domain for domain in domains if isinstance(domain, Box)]
    if len(boxes) < len(domains):
        return None
    return Box(
        names=tuple(name for box in boxes for name in box.names),
        outer=tuple(ends for box in boxes for ends in box.outer),
        inner=tuple(ends for box in boxes for ends in box.inner),
    )
