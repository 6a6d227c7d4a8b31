"""Where a sweep's rows come from: samples of a formula, or a table."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.target import Target, make_target
from depthwidth.training.dataset import Dataset, Floats64, Scaling
from depthwidth.training.sweeps.columns import Columns, read_columns
from depthwidth.training.sweeps.options import MAX_CELLS, Sampling

_FORMULA_KEYS = ("formula", "box", "dist", "const")
_TABLE_KEYS = ("data", "target", "features", "ignore", "decimal")
_FORMULA_SIZES = (100_000, 20_000, 20_000)
_HELD_OUT_SHARE = 0.15
_MIN_TABLE_ROWS = 10
_CELLS_AT_ONCE = 1 << 21
_LARGEST = 1e100
_SAMPLES, _SPLIT = 201, 202


class Source(ABC):
    """`identity` changes whenever the rows would. `sizes` count training, validation and test."""

    title: str
    identity: dict[str, Any]
    sizes: tuple[int, int, int]
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    sampling: Sampling

    @abstractmethod
    def _blocks(self) -> Iterator[tuple[Floats64, Floats64]]:
        """Raw inputs and outputs, in order. The first block is training rows, and sets scales."""

    def dataset(self) -> Dataset:
        train, val, test = self.sizes
        total = train + val + test
        inputs = np.empty((total, len(self.input_names)), np.float32)
        outputs = np.empty((total, len(self.output_names)), np.float32)
        filled = 0
        for points, values in self._blocks():
            if not max(points.max(), -points.min(), values.max(), -values.min()) <= _LARGEST:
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
        return Dataset(inputs, outputs, *spans, *scalings, self.input_names, self.output_names)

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
        self._target, self.sampling = target, sampling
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
        self._columns, self.title, self.sampling = columns, title, sampling
        self.input_names, self.output_names = columns.input_names, columns.output_names
        rows = len(columns.inputs)
        if rows < _MIN_TABLE_ROWS:
            raise InputError(
                f"The data has {rows} rows. Give at least {_MIN_TABLE_ROWS}, so that some can be "
                "held out for validation and test."
            )
        if sampling.train_size is not None:
            raise InputError(
                f"{option('train_size')} would leave rows of the data unused. Set "
                f"{option('val_size')} and {option('test_size')}, and the rest are trained on."
            )
        held_out = max(2, round(_HELD_OUT_SHARE * rows))
        val, test = sampling.val_size or held_out, sampling.test_size or held_out
        if rows - val - test < 2:
            raise InputError(
                f"Holding out {val:,} and {test:,} of {rows:,} rows leaves too few to train on. "
                f"Lower {option('val_size')} or {option('test_size')}."
            )
        self.sizes = (rows - val - test, val, test)
        self._check_size()
        digest = hashlib.sha256()
        for array in (columns.inputs, columns.outputs):
            digest.update(np.ascontiguousarray(array, "<f8").data)
        self.identity = {
            "inputs": list(self.input_names),
            "outputs": list(self.output_names),
            "sha256": digest.hexdigest(),
        }

    def _blocks(self) -> Iterator[tuple[Floats64, Floats64]]:
        rng = np.random.default_rng([_SPLIT, self.sampling.data_seed])
        for rows in np.split(rng.permutation(sum(self.sizes)), [self.sizes[0]]):
            yield self._columns.inputs[rows], self._columns.outputs[rows]


def read_source(options: Mapping[str, Any], sampling: Sampling) -> Source:
    formula_keys = [key for key in _FORMULA_KEYS if key in options]
    table_keys = [key for key in _TABLE_KEYS if key in options]
    if formula_keys and table_keys:
        raise InputError(
            f"{formula_keys[0]} describes a formula, and {table_keys[0]} a table. Give only one."
        )
    if "data" in options:
        data, columns = options["data"], read_columns(options)
        name = Path(data).name if isinstance(data, str | os.PathLike) else "the data"
        return TableSource(f"{', '.join(columns.output_names)} in {name}", columns, sampling)
    if "formula" not in options:
        raise InputError(
            "There is nothing to train on. Give a formula, a .toml spec, or "
            f"{option('data')} with {option('target')}."
        )
    formula = options["formula"]
    if not isinstance(formula, Target):
        if isinstance(formula, str) and formula.lower().endswith((".csv", ".tsv")):
            raise InputError(f"{formula} looks like a table. Give it as {option('data', formula)}.")
        formula = make_target(*(options.get(key) for key in _FORMULA_KEYS))
    elif len(formula_keys) > 1:
        raise InputError(f"A Target has its domain already. Leave out {formula_keys[1]}.")
    return FormulaSource(formula, sampling)
