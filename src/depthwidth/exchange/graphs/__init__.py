"""Turning any graph of affine steps and activations into a plain chain of layers.

A reader runs its source's steps on `signals.Signal` objects in place of numbers. They record each
neuron in a `units.UnitGraph`, which `layout.lay_out` arranges as layers.
"""
