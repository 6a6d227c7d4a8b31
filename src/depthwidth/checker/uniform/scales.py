"""Reads a network whose hidden neurons are each stored times a power of two.

relu(2ᵉ·s) is 2ᵉ·relu(s), so the proof can speak of each stored value over its 2ᵉ. Rounding,
underflow and overflow are bounded for the weights as they are stored, and divided afterwards.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.uniform.rounding import Floats, LayerBounds, bound_layer
from depthwidth.network import Layer, Network

Exponents = NDArray[np.intc]
MAX_EXPONENT = 200


def read_exponents(proof: Hint, network: Network) -> Exponents:
    """The e of every input, hidden neuron and output. Those of inputs and outputs are zero."""
    exponents = np.zeros(network.inputs + network.neurons + network.outputs, np.intc)
    if proof.has("scales"):
        hidden = [entry.value for entry in proof["scales"].entries(network.neurons)]
        if not all(type(one) is int and abs(one) <= MAX_EXPONENT for one in hidden):
            raise malformed(f"'scales' must hold whole numbers within ±{MAX_EXPONENT}")
        exponents[network.inputs : -network.outputs] = hidden
    return exponents


@np.errstate(all="ignore")
def scaled(values: Floats, exponents: Exponents, toward: float) -> Floats:
    """values·2^exponents, moved to the next float `toward` ±infinity where that is not exact."""
    results = np.ldexp(values, exponents)
    is_exact = np.ldexp(results, -exponents) == values
    return np.where(is_exact, results, np.nextafter(results, toward))


def bound_scaled_layer(
    layer: Layer, lo: Floats, hi: Floats, noise: Floats, before: Exponents, own: Exponents
) -> LayerBounds:
    """As `bound_layer`, with the values read taken over 2^before, and the sums over 2^own."""
    stored = bound_layer(layer, *_outward(lo, hi, noise, before))
    shifts = before[stored.columns] - own.repeat(np.diff(stored.starts))
    weights = scaled(stored.weights, shifts, np.inf)
    if (weights != scaled(stored.weights, shifts, -np.inf)).any():
        raise malformed("its 'scales' take a weight past the range of float64")
    lo, hi, noise = _outward(stored.lo, stored.hi, stored.noise, -own)
    gamma_noise = scaled(stored.gamma_noise, -own, np.inf)
    overflows = stored.overflows | ~np.isfinite([lo, hi, gamma_noise]).all(axis=0)
    return replace(
        stored,
        weights=weights,
        lo=lo,
        hi=hi,
        noise=noise,
        gamma_noise=gamma_noise,
        overflows=overflows,
    )


def _outward(lo: Floats, hi: Floats, noise: Floats, by: Exponents) -> tuple[Floats, Floats, Floats]:
    return scaled(lo, by, -np.inf), scaled(hi, by, np.inf), scaled(noise, by, np.inf)
