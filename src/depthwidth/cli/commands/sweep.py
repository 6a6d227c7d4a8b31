from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from depthwidth.cli import options
from depthwidth.cli.training import FolderFlag, SchedulerFlag, WorkersFlag, watched
from depthwidth.core.errors import InputError

_Number = TypeVar("_Number", int, float)
# Enough of a long range for the sweep to see that it is too deep.
_MOST_DEPTHS = 10_000


def _flag(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar)


def command(
    formula: Annotated[
        str | None, typer.Argument(metavar="[FORMULA | SPEC.toml]", help="The target, or a spec.")
    ] = None,
    box: options.BoxFlags = None,
    dist: options.DistFlags = None,
    const: options.ConstFlags = None,
    data: Annotated[Path | None, _flag("A table to train on.", "TABLE")] = None,
    target: Annotated[list[str] | None, _flag("A column to predict.", "COLUMN")] = None,
    feature: Annotated[
        list[str] | None, _flag("A column to predict from. Default: all others.", "COLUMN")
    ] = None,
    ignore: Annotated[list[str] | None, _flag("A column to leave out.", "COLUMN")] = None,
    decimal: Annotated[str | None, _flag("The table's decimal mark, if unclear.", ".|,")] = None,
    hidden: Annotated[
        list[str] | None, _flag("A shape, as 40,10. Repeat for more.", "SIZES")
    ] = None,
    depths: Annotated[
        list[str] | None, _flag("The grid's depths, output layer included. Default: 2-4.", "LIST")
    ] = None,
    widths: Annotated[list[str] | None, _flag("The grid's widths. Default: 16,64.", "LIST")] = None,
    budgets: Annotated[
        list[str] | None, _flag("Parameter counts at which to compare the depths.", "LIST")
    ] = None,
    seeds: Annotated[int | None, _flag("Seeds for each shape. Default: 3.")] = None,
    rates: Annotated[
        list[str] | None, _flag("Learning rates, as 0.001,0.01. Default: three.", "LIST")
    ] = None,
    steps: Annotated[int | None, _flag("Batches to train on. Default: 10000.")] = None,
    batch: Annotated[int | None, _flag("Rows in a batch. Default: 100.")] = None,
    activation: Annotated[str | None, _flag("Default: relu.", "relu|sigmoid|tanh")] = None,
    optimizer: Annotated[str | None, _flag("Default: adam.", "adam|sgd")] = None,
    momentum: Annotated[float | None, _flag("SGD's momentum, or Adam's. Default: 0.9.")] = None,
    schedule: Annotated[str | None, _flag("cosine (default), staircase or constant.")] = None,
    decay: Annotated[float | None, _flag("The staircase's factor. Default: 0.95.")] = None,
    decay_every: Annotated[int | None, _flag("Steps in each stair. Default: 1000.")] = None,
    min_rate: Annotated[float | None, _flag("The rate never falls below this.")] = None,
    init: Annotated[str | None, _flag("Initial weights. Default: he.", "he|glorot")] = None,
    keep: Annotated[str | None, _flag("Which weights to keep. Default: best.", "best|last")] = None,
    scale: Annotated[
        str | None, _flag("standard (default), none, or a factor for the inputs.")
    ] = None,
    train_size: Annotated[int | None, _flag("Training points of a formula.")] = None,
    val_size: Annotated[int | None, _flag("Validation rows.")] = None,
    test_size: Annotated[int | None, _flag("Test rows.")] = None,
    data_seed: Annotated[int | None, _flag("Seed of the sampling or the split.")] = None,
    output: FolderFlag = None,
    workers: WorkersFlag = None,
    scheduler: SchedulerFlag = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Train networks of several shapes on a formula or a table, and compare them."""
    keywords = dict(locals())
    from depthwidth.training.sweeps import sweep
    from depthwidth.training.sweeps.spec import names_a_spec

    del keywords["feature"], keywords["as_json"]
    keywords |= {
        **{name: options.named(f"--{name}", keywords[name]) for name in ("box", "dist", "const")},
        "target": target or None,
        "features": feature or None,
        "ignore": ignore or None,
        "hidden": [options.hidden_sizes(text) for text in hidden] if hidden else None,
        "depths": [*islice(options.depth_ranges(depths), _MOST_DEPTHS)] if depths else None,
        "widths": _numbers("--widths", widths, int),
        "budgets": _numbers("--budgets", budgets, int),
        "rates": _numbers("--rates", rates, float),
        "scale": _scale(scale),
    }
    with watched(resumable=output is not None or names_a_spec(formula)) as progress:
        result = sweep(**keywords, progress=progress)
    if as_json:
        options.print_json(result.summary())
    else:
        print(result)


def _numbers(
    flag: str, texts: list[str] | None, kind: Callable[[str], _Number]
) -> list[_Number] | None:
    try:
        return [kind(part) for text in texts or () for part in text.split(",")] or None
    except ValueError:
        example = "2,3,4" if kind is int else "0.001,0.01"
        raise InputError(
            f"Cannot read {flag} {' '.join(texts or ())!r}. Give numbers, as {example}."
        ) from None


def _scale(text: str | None) -> str | float | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text
