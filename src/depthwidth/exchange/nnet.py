"""NNet, the text format of the ACAS Xu networks: ReLU layers, a box and a normalisation."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.files import as_text
from depthwidth.exchange.graphs.ends import finish, input_signals
from depthwidth.exchange.graphs.kinks import relu
from depthwidth.exchange.graphs.refusals import naming
from depthwidth.exchange.graphs.signals import summed
from depthwidth.exchange.result import Reading
from depthwidth.network import FloatArray
from depthwidth.network.limits import require_size
from depthwidth.network.names import decode_names
from depthwidth.network.nnet_writer import MAX_NNET_BYTES, NAMES_COMMENT, UNBOUNDED


class _Header(NamedTuple):
    sizes: list[int]
    lows: FloatArray
    highs: FloatArray
    means: FloatArray
    """One for each input, then the one that all outputs share. So has `spans`."""
    spans: FloatArray
    is_short: bool = False


def read_nnet(data: bytes, *, normalise: bool = True, clip: bool = False) -> Reading:
    """The file's network, on physical values, or on normalised ones without `normalise`."""
    lines = _Lines(data)
    sizes, lows, highs, means, spans, is_short = _header(lines)
    (z,) = input_signals([(sizes[0],)])
    with naming("normalisation"):
        if not normalise:
            lows, highs = np.sort([(ends - means[:-1]) / spans[:-1] for ends in (lows, highs)], 0)
            means, spans = np.zeros_like(means), np.ones_like(spans)
        if clip:
            if not np.isfinite([lows, highs]).all():
                raise InputError(
                    f"It does not bound every input. Leave {option('clip', True)} out."
                )
            z = summed([lows, relu(z - lows), relu(z - highs)], [1, 1, -1])
        z = (z - means[:-1]) / spans[:-1]
        for number, (before, size) in enumerate(pairwise(sizes), start=1):
            what = f"a row of layer {number}'s weights"
            weights = np.array([lines.numbers(what, before) for _ in range(size)])
            bias = [lines.numbers(f"a bias of layer {number}", 1)[0] for _ in range(size)]
            z = (z if number == 1 else relu(z)) @ weights.T + bias
        z = z * spans[-1] + means[-1]
    remarks = lines.finish(may_end_bare=is_short)
    reading = replace(finish({"layer": z}, np.float64), remarks=remarks)
    inputs, outputs = decode_names(lines.names, sizes[0], sizes[-1])
    network = replace(reading.network, input_names=inputs, output_names=outputs)
    box = tuple(zip(lows.tolist(), highs.tolist(), strict=True))
    return replace(reading, network=network, box=box if np.isfinite(box).any() else None)


def _header(lines: "_Lines") -> _Header:
    """The seven lines before the weights.

    Julia's verifiers write the layer count alone in the first, and a zero in each of the last five.
    """
    depth, *stated = lines.integers("the header", 4, 1)
    sizes = lines.integers("the layer sizes", depth + 1)
    inputs, outputs = sizes[0], sizes[-1]
    if stated and stated[:2] != [inputs, outputs]:
        raise lines.error(
            f"gives other sizes than the header's {stated[0]} inputs and {stated[1]} outputs"
        )
    require_size(sum((before + 1) * after for before, after in pairwise(sizes)))
    if not stated:
        for _ in range(5):
            if lines.numbers("one of the five zeros that follow a short header", 1)[0]:
                raise lines.error("should be 0, since a short header states no box and no scaling")
        far = np.full(inputs, np.inf)
        return _Header(sizes, -far, far, np.zeros(inputs + 1), np.ones(inputs + 1), is_short=True)
    lines.numbers("the unused flag", 1)
    lows = lines.numbers("the least inputs", inputs, finite=False)
    highs = lines.numbers("the greatest inputs", inputs, finite=False)
    if not ((lows <= highs) & (lows < np.inf) & (highs > -np.inf)).all():
        raise lines.error("gives an input an empty range")
    lows[_means_unbounded(-lows)], highs[_means_unbounded(highs)] = -np.inf, np.inf
    means = _scaling(lines, "the means", inputs, outputs, 0.0)
    spans = _scaling(lines, "the ranges", inputs, outputs, 1.0)
    if not spans[:-1].all():
        raise lines.error("has a range of zero, by which an input would be divided")
    return _Header(sizes, lows, highs, means, spans)


def _means_unbounded(highs: FloatArray) -> NDArray[np.bool_]:
    """Whether each is the largest float32 or float64, to the few digits that writers keep."""
    return (np.abs(highs / UNBOUNDED - 1) < 0.01) | (highs >= 1e308)


def _scaling(lines: "_Lines", what: str, inputs: int, outputs: int, neutral: float) -> FloatArray:
    """One value for each input, then the one that all outputs share."""
    values = lines.numbers(what, inputs + 1, inputs, inputs + outputs)
    if len(set(values[inputs:])) > 1:
        raise lines.error("scales the outputs differently, but NNet has one value for them all")
    return np.append(values, neutral)[: inputs + 1]


class _Lines:
    """The lines that hold numbers, in order."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_NNET_BYTES:
            raise InputError(
                f"It is larger than the limit of {MAX_NNET_BYTES // 2**20} MiB for NNet. Use ONNX."
            )
        self._rows = self._filled(as_text(data))
        self._number = 0
        self._line = self.names = ""

    def _filled(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self._number += 1
            if line.startswith(NAMES_COMMENT):
                self.names = line.removeprefix(NAMES_COMMENT)
            if row := line.partition("//")[0].strip().rstrip(", \t"):
                self._line = line
                yield row

    def error(self, problem: str) -> InputError:
        return InputError(f"Line {self._number} {problem}. Correct it, or export the file again.")

    def numbers(self, what: str, *counts: int, finite: bool = True) -> FloatArray:
        row = next(self._rows, None)
        if row is None:
            raise InputError(f"It is truncated: it ends before {what}. Copy the whole file.")
        if ";" in row:
            raise self.error("has semicolons, but NNet has commas and decimal points")
        cells = row.split("," if "," in row else None, max(counts))
        if len(cells) not in counts:
            found = len(cells) if len(cells) <= max(counts) else "more"
            raise self.error(f"should hold {what}, a count of {counts[0]}, but holds {found}")
        return np.array([self._value(cell, what, finite) for cell in cells])

    def _value(self, cell: str, what: str, finite: bool) -> float:
        try:
            value = math.nan if "_" in cell else float(cell)
        except ValueError:
            value = math.nan
        if math.isnan(value) or (finite and math.isinf(value)):
            raise self.error(f"has {cell.strip()[:30]!r} in {what}, which is not a finite number")
        return value

    def integers(self, what: str, *counts: int) -> list[int]:
        values = self.numbers(what, *counts)
        if not all(1 <= value < 2**31 and value.is_integer() for value in values):
            raise self.error(f"should hold {what} as positive whole numbers")
        return [int(value) for value in values]

    def finish(self, may_end_bare: bool) -> tuple[str, ...]:
        """Remarks on the file's end. Lines after a short header have no closing comma."""
        # A cut inside the last number leaves a shorter number. Only its missing end shows that.
        bare = not self._line.rstrip(" \t").endswith((",", "\n", "\r"))
        if bare and not may_end_bare:
            raise InputError(
                "It may be truncated: nothing follows its last number. "
                "Copy the whole file, or end that line with a comma."
            )
        if next(self._rows, None) is not None:
            raise self.error("comes after the last layer that the header announces")
        return ("The file's last line has no end, so check that it is whole.",) if bare else ()
