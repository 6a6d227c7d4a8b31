"""Depth-3 networks for the indicator of a ball. Everything here is a floating-point plan.

The first layer sums a *profile*, an even function near t² or |t|, over the coordinates. The second
is a *ramp* from 1 to 0 on that sum. What a network achieves is proven by `checker.indicator`.
"""
