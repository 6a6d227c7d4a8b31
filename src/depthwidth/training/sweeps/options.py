"""Checking a sweep's options, whether they came as keywords, as flags or from a spec."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from depthwidth.core.arguments import listed, number, one_of, option, shown, whole
from depthwidth.core.errors import InputError
from depthwidth.core.tables.reading import MAX_COLUMNS
from depthwidth.training.recipe import Recipe

VERSION = 2
"""Of specs and folders. `Study` says what version 1 does otherwise."""
MAX_DEPTH = 100
MAX_WIDTH = 1_000_000
MAX_PARAMETERS = 50_000_000
MAX_TRIALS = 10_000
MAX_STEPS = 10**9
MAX_BATCH = 65_536
MAX_CELLS = 10**9
MAX_SEED = 2**32 - 1

DEFAULT_RATES = {"adam": (0.002, 0.006, 0.02), "sgd": (0.003, 0.01, 0.03)}

_RECIPE: dict[str, Callable[[str, Any], Any]] = {
    "steps": partial(whole, least=1, most=MAX_STEPS),
    "batch": partial(whole, least=1, most=MAX_BATCH),
    "activation": lambda *given: one_of(*given, "relu", "sigmoid", "tanh"),
    "optimizer": lambda *given: one_of(*given, "adam", "sgd"),
    "momentum": partial(number, wanted="at least 0, and below 1", accepts=lambda x: 0 <= x < 1),
    "schedule": lambda *given: one_of(*given, "cosine", "staircase", "constant"),
    "decay": partial(number, wanted="a number above 0 and at most 1", accepts=lambda x: 0 < x <= 1),
    "decay_every": partial(whole, least=1, most=MAX_STEPS),
    "min_rate": partial(number, wanted="a number from 0 to 1e30", accepts=lambda x: 0 <= x <= 1e30),
    "init": lambda *given: one_of(*given, "he", "glorot"),
    "keep": lambda *given: one_of(*given, "best", "last"),
}


@dataclass(frozen=True)
class Sampling:
    """How rows are drawn or split, and scaled. A size of None takes the default."""

    train_size: int | None = None
    val_size: int | None = None
    test_size: int | None = None
    data_seed: int = 0
    scale: str | float = "standard"
    split: str | None = None
    """None is at random."""
    split_by: str | None = None
    missing: str | None = None
    """None refuses a missing value."""


@dataclass(frozen=True)
class TableOptions:
    """Which of a table's columns to use. `keep_numbers` keeps even numbered identifiers."""

    KEYS: ClassVar = ("target", "features", "ignore", "categories", "decimal")
    target: Sequence[str]
    features: Sequence[str]
    ignore: Sequence[str]
    categories: Sequence[str]
    decimal: str | None
    keep_numbers: bool


def read_table_options(options: Mapping[str, Any], version: int) -> TableOptions:
    target, features, ignore, categories = (_columns(options, k) for k in TableOptions.KEYS[:4])
    decimal = one_of("decimal", options["decimal"], ".", ",") if "decimal" in options else None
    return TableOptions(target, features, ignore, categories, decimal, keep_numbers=version == 1)


def names_its_grid(options: Mapping[str, Any]) -> bool:
    return "rates" in options and bool(options.keys() & {"hidden", "depths", "widths", "budgets"})


def read_switch(options: Mapping[str, Any], name: str, default: bool) -> bool:
    value = options.get(name, default)
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{option(name)} is {shown(value)}. Give true or false.")
    return bool(value)


def read_recipe(options: Mapping[str, Any]) -> Recipe:
    given = {name: check(name, options[name]) for name, check in _RECIPE.items() if name in options}
    if given.keys() & {"decay", "decay_every"}:
        schedule = given.setdefault("schedule", "staircase")
        if schedule != "staircase":
            raise InputError(
                f"{option('decay')} and {option('decay_every')} have no effect on the {schedule} "
                "schedule. Leave them out, or use the staircase schedule."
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
        scale = number("scale", scale, "a number above 0, or standard, or none", _is_moderate)
    for name, choices in (("split", ("random", "last")), ("missing", ("refuse", "drop", "mean"))):
        if (choice := one_of(name, options.get(name, choices[0]), *choices)) != choices[0]:
            given[name] = choice
    if groups := _columns(options, "split_by"):
        if groups[1:]:
            raise InputError(f"{option('split_by')} takes one column. Join them into one.")
        given["split_by"] = groups[0]
    return Sampling(scale=scale, **given)


def read_seeds(options: Mapping[str, Any]) -> list[int]:
    seeds = options.get("seeds", 3)
    if isinstance(seeds, list | tuple | range | np.ndarray):
        return sorted({whole("seeds", s, 0, MAX_SEED) for s in listed("seeds", seeds, MAX_TRIALS)})
    return list(range(whole("seeds", seeds, 1, MAX_TRIALS)))


def read_rates(options: Mapping[str, Any], recipe: Recipe) -> list[float]:
    given = listed("rates", options.get("rates", DEFAULT_RATES[recipe.optimizer]), MAX_TRIALS)
    rates = sorted(
        {number("rates", r, "rates above 0 and at most 1e30", _is_moderate) for r in given}
    )
    if rates[0] < recipe.min_rate:
        raise InputError(
            f"The rate {rates[0]:g} is below {option('min_rate', recipe.min_rate)}. Lower that."
        )
    return rates


def _columns(options: Mapping[str, Any], key: str) -> list[str]:
    names = listed(key, options[key], MAX_COLUMNS) if key in options else []
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{option(key)} is {shown(options[key])}. Give column names.")
    return names


def _is_moderate(value: float) -> bool:
    return 0 < value <= 1e30
