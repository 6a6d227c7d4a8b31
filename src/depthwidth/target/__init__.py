"""What is approximated, and where: formulas, on a box or under a distribution."""

from depthwidth.target.definition import Target, box_from_json, make_target

__all__ = ["Target", "box_from_json", "make_target"]
