"""Each neuron is as near its exact form as the checker says, at any scale and in any runtime."""

import math
import random
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from depthwidth import CheckFailed
from depthwidth.checker.hints import Hint
from depthwidth.checker.uniform.signals import Signal
from depthwidth.checker.uniform.wiring import Wiring
from depthwidth.checker.uniform.work import Work
from depthwidth.core.affine import combine
from depthwidth.core.rigor import to_fraction
from depthwidth.network import Layer, Network
from depthwidth.target import make_target
from depthwidth.target.box import Box

FORMULA = make_target("x", {"x": (0, 1)}).formula


def exact(value):
    return Fraction(float(value))


def rounded(value, kind):
    """To the nearest number of the type, in one rounding."""
    first = kind(float(value))
    near = first, np.nextafter(first, kind(-np.inf)), np.nextafter(first, kind(np.inf))
    return min(near, key=lambda one: abs(exact(one) - value))


def computed_sum(rng, weights, values, bias, flushing):
    """In a random order, fused or not. Each subnormal is flushed with the chance `flushing`."""
    kind = type(bias)

    def kept(value):
        return kind(0) if abs(value) < np.finfo(kind).tiny and rng.random() < flushing else value

    pairs = [(kept(w), kept(v)) for w, v in [*zip(weights, values, strict=True), (bias, kind(1))]]
    if rng.random() < 0.3:
        total = kind(0)
        for w, v in rng.sample(pairs, len(pairs)):
            total = kept(rounded(exact(w) * exact(v) + exact(total), kind))
        return total
    terms = [kept(w * v) for w, v in pairs]
    while len(terms) > 1:
        rng.shuffle(terms)
        terms.append(kept(terms.pop() + terms.pop()))
    return terms[0]


def random_case(rng, kind):
    """A network, the exponents of each layer and a box, all crowding the ends of the type."""
    least = np.finfo(kind).minexp

    def exponent():
        ends = least + rng.randint(-23, 3), least + rng.randint(-3, 3), least // 2, -least // 2
        return rng.choice([0, 0, 0, -20, 40, *ends])

    def number(power):
        digits = rng.choice([1, 1, 1 + rng.random(), 1 + 2**-12, 2 - 2**-23])
        return math.ldexp(rng.choice([1, 1, -1]) * digits, min(power, -least - 1))

    def weight(shift):
        return rng.choice([0, number(exponent()), number(shift), 2.0 ** min(shift, -least)])

    inputs, *hidden = (rng.randint(1, 2) for _ in range(rng.randint(2, 3)))
    stored = [[max(-200, min(200, exponent())) for _ in range(size)] for size in hidden]
    scales, layers = [[0] * inputs, *stored, [0]], []
    for before, own in pairwise(scales):
        weights = [[weight(e - f) for f in before] for e in own]
        bias = [rng.choice([0, number(exponent()), number(e)]) for e in own]
        layers.append(Layer(np.array(weights).astype(kind), np.array(bias).astype(kind)))
    sizes = [exponent() for _ in range(inputs)]
    ends = tuple(
        tuple(sorted(map(Fraction, (number(e), rng.choice([0, number(e)]))))) for e in sizes
    )
    return Network(tuple(layers)), scales, Box((), ends, ends)


def matched(rng, network, scales, box):
    """Its wiring, with limits that hold, and each hinge matched to its own exact sum."""
    hidden = range(network.inputs, network.inputs + network.neurons)
    limits = {neuron: 0.0 for neuron in hidden if rng.random() < 0.7}
    proof = {"banks": [[one] for one in hidden], "scales": [e for row in scales[1:-1] for e in row]}
    while True:
        hint = Hint({**proof, "limits": [*map(limits.get, hidden)]})
        wiring, hinges = Wiring(network, box, hint, Work(network, FORMULA)), {}
        for neuron in limits:
            form, knots = wiring._weighted(neuron), [(-wiring._bias(neuron), 1)]
            bank, span = Hint(hidden.index(neuron)), wiring._enclose(form)
            (hinge,) = wiring.hinges(bank, Signal(form), span, knots, "")
            hinges[neuron] = combine([(1, form)], -hinge.knot), to_fraction(hinge.noise.rounded)
        if not wiring.needed_limits:
            return wiring, hinges
        limits |= wiring.needed_limits


def value_of(form, values):
    terms = (to_fraction(weight) * values[symbol] for symbol, weight in form.terms.items())
    return sum(terms, to_fraction(form.constant))


def assert_a_run_fits(rng, network, scales, box, wiring, hinges, flushing):
    point = [lo + (hi - lo) * Fraction(rng.choice([0, 1, rng.random()])) for lo, hi in box.outer]
    read = [np.dtype(network.dtype).type(float(x)) for x in point]
    values = [*map(exact, read)]
    *hidden, last = network.layers
    for layer, own, (lo, hi) in zip(hidden, scales[1:], wiring.activations, strict=False):
        rows = zip(layer.weights, layer.bias, strict=True)
        read = [np.maximum(computed_sum(rng, row, read, bias, flushing), 0) for row, bias in rows]
        assert (lo <= read).all() and (read <= hi).all()
        values += [exact(one) / Fraction(2) ** e for one, e in zip(read, own, strict=True)]
    for neuron, (form, noise) in hinges.items():
        assert abs(values[neuron] - max(value_of(form, values), 0)) <= noise
    form = combine([(1, wiring._weighted(len(values)))], wiring._bias(len(values)))
    output = exact(computed_sum(rng, last.weights[0], read, last.bias[0], flushing))
    noise = wiring.output(0, Signal(form), "").rounded
    assert abs(output - value_of(form, values)) <= to_fraction(noise)
    total = wiring.output_sum(0)
    terms = [to_fraction(weight) * values[source] for source, weight in total.weights.items()]
    terms.append(to_fraction(total.bias))
    allowed = to_fraction(total.gamma) * sum(map(abs, terms)) + to_fraction(total.underflow)
    assert abs(output - sum(terms)) <= allowed


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_no_scale_order_or_flush_takes_a_neuron_past_its_noise(kind):
    rng, accepted = random.Random(0), 0
    for _ in range(80):
        case = random_case(rng, kind)
        try:
            found = matched(rng, *case)
        except CheckFailed:
            continue
        accepted += 1
        for flushing in (0, 0.5, 1, 1):
            assert_a_run_fits(rng, *case, *found, flushing)
    assert accepted >= 30
