"""Where a sweep's rows come from: samples of a formula, or a table."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import counted
from depthwidth.core.tables.names import loose
from depthwidth.core.tables.table import quoted
from depthwidth.exchange.targets import read_target
from depthwidth.target import Target
from depthwidth.target.box import Box
from depthwidth.training.dataset import Dataset, Floats64, Scaling
from depthwidth.training.sweeps.column_facts import ColumnFacts
from depthwidth.training.sweeps.columns import Columns, read_columns
from depthwidth.training.sweeps.options import (
    MAX_CELLS,
    Sampling,
    TableOptions,
    read_sampling,
    read_table_options,
)
from depthwidth.training.sweeps.splits import split_rows

_FORMULA_KEYS = ("formula", "box", "dist", "const", "model", "net", "unroll")
_TABLE_KEYS = ("data", *TableOptions.KEYS, "split", "split_by", "missing")
_FORMULA_SIZES = (100_000, 20_000, 20_000)
_FEW_GROUPS = 5
_CELLS_AT_ONCE = 1 << 21
_LARGEST = 1e100
_SAMPLES = 201


class Source(ABC):
    """`identity` changes whenever the rows would. `sizes` count training, validation and test."""

    title: str
    identity: dict[str, Any]
    sizes: tuple[int, int, int]
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    sampling: Sampling
    facts = ColumnFacts()
    cautions: Sequence[str] = ()
    standardised = False
    _box: Box | None = None

    @abstractmethod
    def _blocks(self) -> Iterator[tuple[Floats64, Floats64]]:
        """Raw inputs and outputs, in order. The first block is training rows, and sets scales."""

    def dataset(self) -> Dataset:
        train, val, test = self.sizes
        total = train + val + test
        inputs = np.empty((total, len(self.input_names)), np.float32)
        outputs = np.empty((total, len(self.output_names)), np.float32)
        filled = 0
        lows, highs = np.full((2, len(self.input_names)), [[np.inf], [-np.inf]])
        for points, values in self._blocks():
            lows, highs = np.minimum(lows, points.min(0)), np.maximum(highs, points.max(0))
            if not max(highs.max(), -lows.min(), values.max(), -values.min()) <= _LARGEST:
                raise InputError(f"The rows hold values beyond {_LARGEST:g}. Rescale them.")
            if filled == 0:
                scalings = self._scalings(points, values)
            for raw, scaling, scaled in zip(
                (points, values), scalings, (inputs, outputs), strict=True
            ):
                with np.errstate(over="ignore"):
                    scaled[filled : filled + len(raw)] = scaling(raw)
            filled += len(points)
        if not np.isfinite([inputs.min(), inputs.max(), outputs.min(), outputs.max()]).all():
            raise InputError(
                "Some values are too large for float32, even after scaling. "
                "Remove the outliers, or take a logarithm."
            )
        spans = (range(train), range(train, train + val), range(train + val, total))
        lows, highs = self._box.nearest() if self._box else (lows, highs)
        box = tuple(zip(lows.tolist(), highs.tolist(), strict=True))
        names = (self.input_names, self.output_names)
        return Dataset(inputs, outputs, *spans, *scalings, *names, box, self.standardised)

    def _scalings(self, points: Floats64, values: Floats64) -> tuple[Scaling, Scaling]:
        scale = self.sampling.scale
        if scale == "standard":
            # Nothing can be learnt about an input that never varied, so it is ignored.
            return Scaling.standard(points, 0), Scaling.standard(values, 1)
        gain = 1.0 if isinstance(scale, str) else scale
        return Scaling.uniform(points.shape[1], gain), Scaling.uniform(values.shape[1], 1.0)

    def _check_size(self) -> None:
        cells = sum(self.sizes) * (len(self.input_names) + len(self.output_names))
        if cells > MAX_CELLS:
            raise InputError(
                f"The rows hold {cells:,} numbers, past the limit of {MAX_CELLS:,}. "
                f"Use fewer rows, as with {option('train_size')}."
            )


class FormulaSource(Source):
    def __init__(self, target: Target, sampling: Sampling) -> None:
        self._target, self._box, self.sampling = target, target.box, sampling
        stored = target.to_json()
        domains = (f"{item['name']}={item.get('box') or item['dist']}" for item in stored["inputs"])
        self.title = f"{'; '.join(target.texts)} on {', '.join(domains)}"
        self.identity = {"target": stored}
        self.sizes = (
            sampling.train_size or _FORMULA_SIZES[0],
            sampling.val_size or _FORMULA_SIZES[1],
            sampling.test_size or _FORMULA_SIZES[2],
        )
        self.input_names = tuple(target.formula.input_names)
        self.output_names = tuple(target.formula.output_names)
        self._check_size()

    def _blocks(self) -> Iterator[tuple[Floats64, Floats64]]:
        block = max(256, min(100_000, _CELLS_AT_ONCE // self._target.inputs))
        for part, size in enumerate(self.sizes):
            rng = np.random.default_rng([_SAMPLES, part, self.sampling.data_seed])
            for start in range(0, size, block):
                points = np.asarray(self._target.sample(rng, min(block, size - start)), np.float64)
                with np.errstate(all="ignore"):
                    values = np.asarray(self._target(points), np.float64)
                if not np.isfinite(values).all():
                    point = points[np.argmin(np.isfinite(values).all(axis=1))]
                    named = zip(self.input_names[:4], point, strict=False)
                    raise InputError(
                        f"The formula has no finite value at "
                        f"{', '.join(f'{name}={x:.6g}' for name, x in named)}"
                        f"{' and so on' if len(point) > 4 else ''}. "
                        "Narrow the box or the distribution."
                    )
                yield points, values


class TableSource(Source):
    def __init__(self, title: str, columns: Columns, sampling: Sampling) -> None:
        self.title, self.sampling, self.facts = title, sampling, columns.facts
        self.input_names, self.output_names = columns.input_names, columns.output_names
        self._parts = train, val, test = split_rows(columns, sampling)
        self.sizes = (len(train), len(val), len(test))
        self._check_size()
        self._inputs, self._outputs = self._filled(columns.inputs), columns.outputs
        digest = hashlib.sha256()
        # A plain random split follows from the seed. Any other depends on more columns.
        order = self._parts if sampling.split or sampling.split_by else ()
        for array in (self._inputs, self._outputs, *order):
            digest.update(np.ascontiguousarray(array, "<f8").data)
        self.identity = {
            "inputs": list(self.input_names),
            "outputs": list(self.output_names),
            "sha256": digest.hexdigest(),
        }
        self.cautions = list(self._cautions(columns))

    def _filled(self, inputs: Floats64) -> Floats64:
        """The inputs with each gap set to its column's mean on the training rows."""
        for column in np.flatnonzero(np.isnan(inputs).any(axis=0)):
            values = inputs[:, column]
            known = values[self._parts[0]]
            if np.isnan(known).all():
                raise InputError(
                    f"{quoted(self.input_names[column])} has no value in the training rows, so it "
                    f"has no mean. Leave it out with {option('ignore')}."
                )
            values[np.isnan(values)] = np.nanmean(known)
        return inputs

    def _cautions(self, columns: Columns) -> Iterator[str]:
        batches = self.facts.batches
        if columns.groups is not None and len(set(columns.groups)) < len(columns.groups):
            if (count := len(set(columns.groups[self._parts[2]]))) < _FEW_GROUPS:
                yield (
                    f"The test rows come from {counted(count, 'group')}. Other groups may give "
                    "errors outside the intervals."
                )
        elif self.sampling.split_by and not self.sampling.split:
            yield (
                f"Each row has its own {quoted(self.sampling.split_by)}, so the split is random. "
                f"Give {option('split_by')} a coarser column, or use {option('split', 'last')}."
            )
        elif not self.sampling.split and batches:
            yield (
                "The rows come in batches, and were split at random. For the errors on a new "
                f"batch, use {option('split_by', batches[0])}."
            )
        elif not self.sampling.split and "dates" in self.facts.left_out.values():
            yield (
                "The rows have dates, and were split at random. If they are a log, errors are too "
                f"low: use {option('split', 'last')}."
            )
        for name, words in self.facts.categories.items():
            if len({loose(word).rstrip(".") for word in words}) < len(words):
                yield f"Some words of {quoted(name)} look alike, and were kept apart."

    def _blocks(self) -> Iterator[tuple[Floats64, Floats64]]:
        for rows in (self._parts[0], np.concatenate(self._parts[1:])):
            yield self._inputs[rows], self._outputs[rows]


def read_source(options: Mapping[str, Any], version: int) -> Source:
    source = _source(options, read_sampling(options), version)
    source.standardised = version > 1 and len(source.output_names) > 1
    if version == 1 and len(source.output_names) > 1:
        source.cautions = [
            *source.cautions,
            "This study is of version 1, so weights and rates were chosen in the targets' own "
            "units. To standardise them, use a new folder, and version = 2 in a spec.",
        ]
    return source


def _source(options: Mapping[str, Any], sampling: Sampling, version: int) -> Source:
    formula_keys = [key for key in _FORMULA_KEYS if key in options]
    table_keys = [key for key in _TABLE_KEYS if key in options]
    if formula_keys and table_keys:
        raise InputError(
            f"{'A formula' if 'formula' in options else option(formula_keys[0])} does not go with "
            f"{option(table_keys[0])}, which describes a table. Give only one."
        )
    if "data" in options:
        data = options["data"]
        columns = read_columns(data, read_table_options(options, version), sampling)
        name = Path(data).name if isinstance(data, str | os.PathLike) else "the data"
        return TableSource(f"{', '.join(columns.output_names)} in {name}", columns, sampling)
    if not options.keys() & {"formula", "model"}:
        raise InputError(
            f"There is nothing to train on. Give a formula, a .toml spec, {option('model')}, or "
            f"{option('data')} with {option('target')}."
        )
    formula = options.get("formula")
    if isinstance(formula, str) and formula.lower().endswith((".csv", ".tsv")):
        raise InputError(f"{formula} looks like a table. Give it as {option('data', formula)}.")
    return FormulaSource(read_target(**{key: options[key] for key in formula_keys}), sampling)
