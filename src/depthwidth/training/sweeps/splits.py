"""Dividing a table's rows into training, validation and test rows."""

import numpy as np
from numpy.typing import NDArray

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import counted
from depthwidth.training.sweeps.columns import Columns
from depthwidth.training.sweeps.options import Sampling

Positions = NDArray[np.intp]

_HELD_OUT_SHARE = 0.15
_MIN_ROWS = 10
_SPLIT = 202


def split_rows(columns: Columns, sampling: Sampling) -> list[Positions]:
    """The positions of the training, the validation and the test rows."""
    rows = len(columns.inputs)
    val, test = _held_out(rows, columns.facts.dropped_rows, sampling)
    rng = np.random.default_rng([_SPLIT, sampling.data_seed])
    if sampling.split == "last":
        order = np.arange(rows) if columns.times is None else columns.times.argsort(kind="stable")
    else:
        order = rng.permutation(rows)
    if columns.groups is None:
        return np.split(order, [rows - val - test, rows - test])

    numbers: dict[str, int] = {}
    groups = np.array([numbers.setdefault(name, len(numbers)) for name in columns.groups[order]])
    if sampling.split == "last":
        latest = np.zeros(len(numbers), np.intp)
        np.maximum.at(latest, groups, np.arange(rows))
        places = latest.argsort().argsort()[groups]
    else:
        places = rng.permutation(len(numbers))[groups]
    ends = np.cumsum(np.bincount(places))
    test_start = _nearest(ends[1:], rows - test, rows)
    val_start = _nearest(ends, test_start - val, test_start)
    if not val_start:
        raise InputError(
            f"{sampling.split_by!r} has {counted(len(numbers), 'group')}, too few to give two rows "
            f"each to training, validation and test. Give {option('split_by')} a finer column."
        )
    return np.split(order[places.argsort(kind="stable")], [val_start, test_start])


def _nearest(ends: Positions, wanted: int, stop: int) -> int:
    """The end of a group nearest to `wanted`, with two rows either side of it. 0 if none has."""
    allowed = ends[(ends >= 2) & (ends <= stop - 2)]
    return int(allowed[np.abs(allowed - wanted).argmin()]) if len(allowed) else 0


def _held_out(rows: int, dropped: int, sampling: Sampling) -> tuple[int, int]:
    if rows < _MIN_ROWS:
        raise InputError(
            f"The data has {counted(rows, 'row')}"
            + (f", besides {dropped:,} with a missing value" if dropped else "")
            + f". Give at least {_MIN_ROWS}, so that some can be held out for validation and test."
        )
    if sampling.train_size is not None:
        raise InputError(
            f"{option('train_size')} would leave rows of the data unused. Set "
            f"{option('val_size')} and {option('test_size')}, and the rest are trained on."
        )
    share = max(2, round(_HELD_OUT_SHARE * rows))
    val, test = sampling.val_size or share, sampling.test_size or share
    if rows - val - test < 2:
        raise InputError(
            f"Holding out {val:,} and {test:,} of {rows:,} rows leaves too few to train on. "
            f"Lower {option('val_size')} or {option('test_size')}."
        )
    return val, test
