"""Refusing a step of a source by its name."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from depthwidth.core.errors import InputError

MAX_CELLS = 2**24
ADVICE = "Use affine steps, with either piecewise-linear ones or one activation throughout."
# What NumPy raises for operands, shapes and attributes that do not fit together.
_MISFITS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


class Refusal(Exception):
    """Why a step cannot be read, as the rest of a sentence that begins with the step's name."""


@contextmanager
def naming(step: str) -> Iterator[None]:
    """Turn a failure inside the block into an InputError about `step`."""
    try:
        # An overflow leaves an infinity, which the finished network refuses.
        with np.errstate(all="ignore"):
            yield
    except Refusal as refusal:
        raise InputError(f"The {step} {refusal}") from None
    except InputError:
        raise
    except _MISFITS as error:
        raise InputError(
            f"The {step} has inputs or attributes that do not fit it. Export the network again."
        ) from error


def require_cells(shape: Sequence[int]) -> None:
    if math.prod(map(int, shape)) > MAX_CELLS:
        raise Refusal(
            f"holds more than the limit of {MAX_CELLS:,} values. "
            "Export a smaller network, with a batch size of 1 or a variable one."
        )
