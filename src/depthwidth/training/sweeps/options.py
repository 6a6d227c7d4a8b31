"""Checking a sweep's options, whether they came as keywords, as flags or from a spec."""

import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from depthwidth.core.errors import InputError
from depthwidth.training.recipe import Recipe

MAX_DEPTH = 100
MAX_WIDTH = 1_000_000
MAX_PARAMETERS = 50_000_000
MAX_TRIALS = 10_000
MAX_STEPS = 10**9
MAX_BATCH = 65_536
MAX_CELLS = 10**9
MAX_SEED = 2**32 - 1
MAX_WORKERS = 1024

DEFAULT_RATES = {"adam": (0.002, 0.006, 0.02), "sgd": (0.003, 0.01, 0.03)}


@dataclass(frozen=True)
class Sampling:
    """How rows are drawn or split, and scaled. A size of None takes the default."""

    train_size: int | None = None
    val_size: int | None = None
    test_size: int | None = None
    data_seed: int = 0
    scale: str | float = "standard"


def whole(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{name} is {shown(value)}. Give a whole number from {least} to {most:,}.")
    return int(value)


def listed(name: str, value: Any) -> list[Any]:
    """A list as it stands, and a single value as a list of one."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    values = value if isinstance(value, list | tuple | range) else [value]
    if not values or values[MAX_TRIALS:]:
        raise InputError(f"{name} must list from 1 to {MAX_TRIALS:,} values.")
    return list(values)


def shown(value: Any) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits.
        return "huge"


def read_recipe(options: Mapping[str, Any]) -> Recipe:
    checks: dict[str, Callable[[str, Any], Any]] = {
        "steps": lambda name, value: whole(name, value, 1, MAX_STEPS),
        "batch": lambda name, value: whole(name, value, 1, MAX_BATCH),
        "activation": _one_of("relu", "sigmoid", "tanh"),
        "optimizer": _one_of("adam", "sgd"),
        "momentum": _number("from 0 up to, but not, 1", lambda x: 0 <= x < 1),
        "schedule": _one_of("cosine", "staircase", "constant"),
        "decay": _number("above 0 and at most 1", lambda x: 0 < x <= 1),
        "decay_every": lambda name, value: whole(name, value, 1, MAX_STEPS),
        "min_rate": _number("from 0 to 1e30", lambda x: x >= 0),
        "init": _one_of("he", "glorot"),
        "keep": _one_of("best", "last"),
    }
    given = {name: check(name, options[name]) for name, check in checks.items() if name in options}
    if given.keys() & {"decay", "decay_every"}:
        schedule = given.setdefault("schedule", "staircase")
        if schedule != "staircase":
            raise InputError(
                f"decay and decay_every have no effect on the {schedule} schedule. "
                "Leave them out, or use the staircase schedule."
            )
    return Recipe(**given)


def read_sampling(options: Mapping[str, Any]) -> Sampling:
    given: dict[str, Any] = {
        name: whole(name, options[name], 2, MAX_CELLS)
        for name in ("train_size", "val_size", "test_size")
        if name in options
    }
    given["data_seed"] = whole("data_seed", options.get("data_seed", 0), 0, MAX_SEED)
    scale = options.get("scale", "standard")
    if not (isinstance(scale, str) and scale in ("standard", "none")):
        scale = _number("above 0, or standard, or none", lambda x: x > 0)("scale", scale)
    return Sampling(scale=scale, **given)


def read_seeds(options: Mapping[str, Any]) -> list[int]:
    seeds = options.get("seeds", 3)
    if isinstance(seeds, list | tuple | range | np.ndarray):
        return sorted({whole("A seed", seed, 0, MAX_SEED) for seed in listed("seeds", seeds)})
    return list(range(whole("seeds", seeds, 1, MAX_TRIALS)))


def read_rates(options: Mapping[str, Any], recipe: Recipe) -> list[float]:
    check = _number("above 0 and at most 1e30", lambda x: x > 0)
    given = listed("rates", options.get("rates", DEFAULT_RATES[recipe.optimizer]))
    rates = sorted({check("A learning rate", rate) for rate in given})
    if rates[0] < recipe.min_rate:
        raise InputError(
            f"The rate {rates[0]:g} is below min_rate, {recipe.min_rate:g}. Lower min_rate."
        )
    return rates


def _one_of(*choices: str) -> Callable[[str, Any], str]:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise InputError(f"{name} is {shown(value)}. Use one of {', '.join(choices)}.")
        return value

    return check


def _number(wanted: str, accepts: Callable[[float], bool]) -> Callable[[str, Any], float]:
    def check(name: str, value: Any) -> float:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        number = float(value) if is_number and abs(value) <= 1e30 else math.nan
        if not accepts(number):
            raise InputError(f"{name} is {shown(value)}. Give a number {wanted}.")
        return number

    return check
