"""Brings the weights of a proven network into a range that solvers read faithfully.

A neuron's weights and bias may be halved if the weights that read it are doubled: the outputs stay
the same, bit for bit. So 0.5 into a neuron and 3e-10 out of it become 1.2e-4 and 1.2e-6. Weights
too slight to matter are dropped instead, and the checker then proves the bound again.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from depthwidth.checker.uniform import derive
from depthwidth.checker.uniform.scales import MAX_EXPONENT, Exponents
from depthwidth.compiler.draft import Proven
from depthwidth.compiler.request import Request
from depthwidth.core.arguments import option
from depthwidth.core.errors import CheckFailed
from depthwidth.exchange.solvers import weight_range
from depthwidth.network import FloatArray, Layer, Network
from depthwidth.network.sparse import Indices
from depthwidth.target import Target
from depthwidth.target.formula.ranges import Ranges

# A term may be dropped if it is this share of its neuron's sum. What rounding left behind goes
# first, then nothing, and more only if scaling cannot do without.
_SHARES = (2.0**-44, 0.0, 2.0**-22, 1.0)


@dataclass(frozen=True)
class _Window:
    low: float
    high: float
    with_biases: bool = False

    def holds(self, network: Network) -> bool:
        parts = [layer.entries.values for layer in network.layers]
        parts += [layer.bias[layer.bias != 0] for layer in network.layers if self.with_biases]
        sizes = np.abs(np.concatenate(parts), dtype=np.float64)
        return bool(((self.low <= sizes) & (sizes <= self.high)).all())

    def shifts(self, values: FloatArray) -> tuple[Exponents, Exponents]:
        """For each value, the least and the greatest e for which value·2ᵉ is inside."""
        fractions, exponents = np.frexp(np.abs(values, dtype=np.float64))
        (low, least), (high, most) = math.frexp(self.low), math.frexp(self.high)
        return least - exponents + (fractions < low), most - exponents - (fractions > high)


_FOR_SOLVERS = _Window(1e-6, 1e6)
_NOT_IGNORED = _Window(math.nextafter(1e-9, 1), 1e300)


def with_safe_weights(found: Proven, target: Target, ranges: Ranges, request: Request) -> Proven:
    """A network of the same shape that meets the request, with weights as safe as we can prove."""
    windows = [replace(_FOR_SOLVERS, with_biases=True), _FOR_SOLVERS] * (request.prefer == "solver")
    shares = _SHARES[not found.real_bound :] if request.exact_at is None else (0.0,)
    tried = set()
    for window, share in product([*windows, _NOT_IGNORED], shares):
        if window.holds(found.network):
            break
        layers = [*_without_slight_terms(found, ranges, window, share)]
        kept = sum(np.count_nonzero(one.held) + np.count_nonzero(one.bias) for one in layers)
        if (window, kept) not in tried and (exponents := _exponents(layers, window)):
            network = replace(
                found.network, layers=(*map(_scaled, layers, exponents, exponents[1:]),)
            )
            scales = np.concatenate(exponents)[network.inputs : -network.outputs].tolist()
            proof = found.proof | ({"scales": scales} if any(scales) else {})
            try:
                derivation = derive(network, target, proof, ranges)
            except CheckFailed:
                continue
            better = replace(found, network=network, proof=proof, derivation=derivation)
            if better.meets(request.eps):
                return better
        tried.add((window, kept))
    return found


def weight_warning(network: Network, prefer: str) -> str | None:
    """A sentence for the user, if a weight is outside the range that `prefer` aims for."""
    window = _FOR_SOLVERS if prefer == "solver" else _NOT_IGNORED
    if window.holds(network) or (sizes := weight_range(network)) is None:
        return None
    fault = "Solvers such as HiGHS ignore those up to 1e-9, and then answer about another network"
    if _NOT_IGNORED.holds(network):
        fault = f"They could not be kept within 1e-6 to 1e6, as {option('prefer', prefer)} asks"
    return (
        f"The weights range from {sizes[0]:.3g} to {sizes[1]:.3g} in size. {fault}. "
        f"Use units in which the inputs and outputs are near 1, or loosen {option('eps')}."
    )


def _without_slight_terms(
    found: Proven, ranges: Ranges, window: _Window, share: float
) -> Iterator[Layer]:
    """The layers without the terms that are below the window and at most `share` of their sum."""
    inputs = np.array([float(ranges[at].magnitude) for at in range(found.network.inputs)])
    sizes = inputs, *(hi for _, hi in found.derivation.activations)
    for layer, read in zip(found.network.layers, sizes, strict=True):
        entries, bias = layer.entries, layer.bias
        terms = np.abs(entries.values) * read[entries.columns]
        slight = share * (np.bincount(entries.rows, terms, len(bias)) + np.abs(bias))
        dropped = (terms <= slight[entries.rows]) & (np.abs(entries.values) < window.low)
        bias = np.where(np.abs(bias) <= np.minimum(slight, window.low), 0, bias)
        yield Layer(entries.with_values(np.where(dropped, 0, entries.values)), bias)


def _exponents(layers: Sequence[Layer], window: _Window) -> list[Exponents] | None:
    """For the inputs and each layer, powers of two that bring every weight inside, if any do.

    A neuron grows only if it must, since its size is a solver's big M. It shrinks no more than it
    must.
    """
    floors, ceilings = ([np.zeros(layers[0].shape[1], np.intc)] for _ in range(2))
    for layer in layers:
        most = MAX_EXPONENT * (layer is not layers[-1])
        binds = (layer.bias != 0) & window.with_biases
        least_shift, most_shift = window.shifts(layer.bias)
        floors.append(np.where(binds, np.maximum(least_shift, -most), -most))
        ceilings.append(np.where(binds, np.minimum(most_shift, most), most))
    links = [
        _Links(one.entries.rows, one.entries.columns, *window.shifts(one.entries.values))
        for one in layers
    ]
    mirrored = [replace(one, least=-one.most, most=-one.least) for one in links]
    negated = _greatest(mirrored, [-one for one in ceilings], [-one for one in floors])
    if negated is None:
        return None
    starts = [
        np.minimum(np.maximum(-one, 0), top) for one, top in zip(negated, ceilings, strict=True)
    ]
    return _greatest(links, floors, starts)


@dataclass(frozen=True)
class _Links:
    """For each weight of a layer: least ≤ its neuron's exponent − that of its source ≤ most."""

    rows: Indices
    columns: Indices
    least: Exponents
    most: Exponents


def _greatest(
    links: Sequence[_Links], floors: Sequence[Exponents], exponents: list[Exponents]
) -> list[Exponents] | None:
    """Lowers `exponents` until every link holds, as Bellman and Ford do. None if past `floors`."""
    pairs, total = [*zip(links, exponents, exponents[1:], strict=False)], None
    while not any((one < floor).any() for one, floor in zip(exponents, floors, strict=True)):
        previous, total = total, sum(int(one.sum()) for one in exponents)
        if total == previous:
            return exponents
        for link, sources, own in pairs:
            np.minimum.at(own, link.rows, sources[link.columns] + link.most)
        for link, sources, own in reversed(pairs):
            np.minimum.at(sources, link.columns, own[link.rows] - link.least)
    return None


def _scaled(layer: Layer, before: Exponents, own: Exponents) -> Layer:
    entries = layer.entries
    values = np.ldexp(entries.values, own[entries.rows] - before[entries.columns])
    return Layer(entries.with_values(values), np.ldexp(layer.bias, own))
