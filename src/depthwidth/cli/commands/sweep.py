from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from depthwidth.cli import options
from depthwidth.cli.options import flag
from depthwidth.cli.training import FolderFlag, SchedulerFlag, WorkersFlag, watched
from depthwidth.core.errors import InputError

# Enough of a long range for the sweep to see that it is too deep.
_MOST_DEPTHS = 10_000


def command(
    formula: Annotated[
        str | None, typer.Argument(metavar="[FORMULA | SPEC.toml]", help="The target, or a spec.")
    ] = None,
    box: options.BoxFlags = None,
    dist: options.DistFlags = None,
    const: options.ConstFlags = None,
    model: options.ModelFlag = None,
    net: options.NetFlags = None,
    unroll: options.UnrollFlag = None,
    data: Annotated[Path | None, flag("A table to train on.", "TABLE")] = None,
    target: Annotated[list[str] | None, flag("A column to predict.", "COLUMN")] = None,
    feature: Annotated[
        list[str] | None, flag("A column to predict from. Default: all others.", "COLUMN")
    ] = None,
    ignore: Annotated[list[str] | None, flag("A column to leave out.", "COLUMN")] = None,
    category: Annotated[
        list[str] | None, flag("A column to read as words, even if it has numbers.", "COLUMN")
    ] = None,
    missing: Annotated[
        str | None, flag("What to do with empty cells. Default: refuse.", "refuse|drop|mean")
    ] = None,
    split: Annotated[
        str | None, flag("Which rows to hold out. Default: random.", "random|last")
    ] = None,
    split_by: Annotated[str | None, flag("Keep this column's groups whole.", "COLUMN")] = None,
    goal_rmse: Annotated[
        list[str] | None, flag("Find the smallest shape with this error.", "[TARGET=]RMSE")
    ] = None,
    size_by: Annotated[
        str | None, flag("What the goal keeps small. Default: parameters.", "parameters|neurons")
    ] = None,
    decimal: Annotated[str | None, flag("The table's decimal mark, if unclear.", ".|,")] = None,
    hidden: Annotated[
        list[str] | None, flag("A shape, as 40,10. Repeat for more.", "SIZES")
    ] = None,
    depths: Annotated[
        list[str] | None, flag("The grid's depths, output layer included. Default: 2-4.", "LIST")
    ] = None,
    widths: Annotated[list[str] | None, flag("The grid's widths, as 16,64.", "LIST")] = None,
    budgets: Annotated[
        list[str] | None,
        flag("Parameter counts at which to compare the depths. Default: three.", "LIST"),
    ] = None,
    seeds: Annotated[int | None, flag("Seeds for each shape. Default: 3.")] = None,
    rates: Annotated[
        list[str] | None, flag("Learning rates, as 0.001,0.01. Default: three.", "LIST")
    ] = None,
    extend_rates: Annotated[
        bool | None,
        flag("Go past the edge of the rates. Default: unless rates and shapes are named."),
    ] = None,
    polish: Annotated[bool | None, flag("Finish each run with second-order steps.")] = None,
    baselines: Annotated[
        bool | None,
        flag("Fit a line and boosted trees, and estimate the noise. Default: for tables."),
    ] = None,
    steps: Annotated[int | None, flag("Batches to train on. Default: 10000.")] = None,
    batch: Annotated[int | None, flag("Rows in a batch. Default: 100.")] = None,
    activation: Annotated[str | None, flag("Default: relu.", "relu|sigmoid|tanh")] = None,
    optimizer: Annotated[str | None, flag("Default: adam.", "adam|sgd")] = None,
    momentum: Annotated[float | None, flag("SGD's momentum, or Adam's. Default: 0.9.")] = None,
    schedule: Annotated[str | None, flag("cosine (default), staircase or constant.")] = None,
    decay: Annotated[float | None, flag("The staircase's factor. Default: 0.95.")] = None,
    decay_every: Annotated[int | None, flag("Steps in each stair. Default: 1000.")] = None,
    min_rate: Annotated[float | None, flag("The rate never falls below this.")] = None,
    init: Annotated[str | None, flag("Initial weights. Default: he.", "he|glorot")] = None,
    keep: Annotated[str | None, flag("Which weights to keep. Default: best.", "best|last")] = None,
    scale: Annotated[
        str | None, flag("standard (default), none, or a factor for the inputs.")
    ] = None,
    train_size: Annotated[int | None, flag("Training points of a formula.")] = None,
    val_size: Annotated[int | None, flag("Validation rows.")] = None,
    test_size: Annotated[int | None, flag("Test rows.")] = None,
    data_seed: Annotated[int | None, flag("Seed of the sampling or the split.")] = None,
    output: FolderFlag = None,
    workers: WorkersFlag = None,
    scheduler: SchedulerFlag = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Train networks of several shapes on a formula or a table, and compare them."""
    keywords = dict(locals())
    from depthwidth.training.sweeps import sweep
    from depthwidth.training.sweeps.spec import names_a_spec

    del keywords["feature"], keywords["category"], keywords["as_json"]
    keywords |= {
        **{
            key: options.named(f"--{key}", keywords[key]) for key in ("box", "dist", "const", "net")
        },
        "target": target or None,
        "features": feature or None,
        "ignore": ignore or None,
        "categories": category or None,
        "goal_rmse": _goals(goal_rmse or []),
        "hidden": [options.hidden_sizes(text) for text in hidden] if hidden else None,
        "depths": [*islice(options.depth_ranges(depths), _MOST_DEPTHS)] if depths else None,
        "widths": options.numbers("--widths", widths, int),
        "budgets": options.numbers("--budgets", budgets, int),
        "rates": options.numbers("--rates", rates, float),
        "scale": _scale(scale),
    }
    with watched(resumable=output is not None or names_a_spec(formula)) as progress:
        result = sweep(**keywords, progress=progress)
    options.show(result, as_json)


def _goals(texts: list[str]) -> float | dict[str, float] | None:
    goals: dict[str, float] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if name in goals or (texts[1:] and not name):
            raise InputError("Give --goal-rmse one number for all targets, or name each once.")
        try:
            goals[name] = float(value)
        except ValueError:
            raise InputError(
                f"Cannot read --goal-rmse {text!r}. Write it as 0.01, or as duty=50."
            ) from None
    return goals.get("", goals or None)


def _scale(text: str | None) -> str | float | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text
