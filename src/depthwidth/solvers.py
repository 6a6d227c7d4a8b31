"""Proven bounds on every neuron, for MILP solvers and verifiers."""

from depthwidth.exchange.solvers import NeuronBounds, export_bounds, neuron_bounds, weight_range

__all__ = ["NeuronBounds", "export_bounds", "neuron_bounds", "weight_range"]
