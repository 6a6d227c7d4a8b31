"""Printing proven figures, for use in your own programs."""

from depthwidth.core.printing import rounded_down, rounded_up

__all__ = ["rounded_down", "rounded_up"]
