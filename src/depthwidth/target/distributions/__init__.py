"""Input distributions. `reading` makes one from its text."""

from depthwidth.target.distributions.base import Distribution

__all__ = ["Distribution"]
