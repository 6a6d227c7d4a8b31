"""What is approximated, and where: formulas, on a box or under a distribution."""

from collections.abc import Mapping
from typing import Any

from depthwidth.target.definition import Target, box_from_json

__all__ = ["Target", "box_from_json", "make_target"]


def make_target(
    formula: object,
    box: Mapping[str, Any] | None = None,
    dist: Mapping[str, str] | None = None,
    const: Mapping[str, Any] | None = None,
) -> Target:
    """A target from text, a SymPy expression or a Python function, or from several formulas.

    `box` maps "x" or "x[100]" to a pair of ends or to text such as "0:pi". `dist` maps the same
    kind of name to a law such as "normal()". Inputs are the boxes in order, then the laws.
    `const` maps names to numbers, arrays, constant formulas, CSV paths or SciPy splines.
    """
    # Imported late, so that a proof loads nothing that reads a user's arguments.
    from depthwidth.target.models.assembly import Draft

    draft = Draft()
    draft.override(box, dist, const)
    return draft.target(formula)
