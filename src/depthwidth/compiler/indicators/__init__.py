"""Depth-3 networks for the indicator of a ball. Everything here is a floating-point plan.

The first layer sums one profile over the coordinates, and the second is a ramp on that sum. What
a network achieves is proven afterwards, by `checker.indicator`.
"""
