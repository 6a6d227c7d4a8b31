"""Depth-by-width sweeps: which shape does training do best with, on this function or data?"""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from depthwidth.core.files import PathLike
from depthwidth.exchange.targets import ModelSource
from depthwidth.training.sweeps.options import VERSION
from depthwidth.training.sweeps.results import SweepResult
from depthwidth.training.sweeps.runner import run_sweep
from depthwidth.training.sweeps.schedule import Listener, Progress
from depthwidth.training.sweeps.spec import names_a_spec, read_spec, rules_for
from depthwidth.training.sweeps.store import open_sweep

__all__ = ["Progress", "SweepResult", "open_sweep", "sweep"]


def sweep(
    formula: Any = None,
    *,
    box: Mapping[str, Any] | None = None,
    dist: Mapping[str, str] | None = None,
    const: Mapping[str, Any] | None = None,
    model: ModelSource = None,
    net: Mapping[str, object] | None = None,
    unroll: int | None = None,
    data: PathLike | tuple[ArrayLike, ArrayLike] | None = None,
    target: str | Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    categories: Sequence[str] | None = None,
    decimal: str | None = None,
    missing: str | None = None,
    split: str | None = None,
    split_by: str | None = None,
    goal_rmse: float | Mapping[str, float] | None = None,
    size_by: str | None = None,
    hidden: Sequence[Sequence[int]] | None = None,
    depths: Sequence[int] | None = None,
    widths: Sequence[int] | None = None,
    budgets: Sequence[int] | None = None,
    seeds: int | Sequence[int] | None = None,
    rates: Sequence[float] | None = None,
    extend_rates: bool | None = None,
    polish: bool | None = None,
    baselines: bool | None = None,
    steps: int | None = None,
    batch: int | None = None,
    activation: str | None = None,
    optimizer: str | None = None,
    momentum: float | None = None,
    schedule: str | None = None,
    decay: float | None = None,
    decay_every: int | None = None,
    min_rate: float | None = None,
    init: str | None = None,
    keep: str | None = None,
    scale: str | float | None = None,
    train_size: int | None = None,
    val_size: int | None = None,
    test_size: int | None = None,
    data_seed: int | None = None,
    output: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Listener | None = None,
) -> SweepResult:
    """Train every shape with several seeds and learning rates, and compare the shapes.

    The target is a `formula` on a `box` or under a `dist`, a `model`, or `data`: the path of a
    table with the name of its `target` column, or arrays (X, y). `formula` may instead be the path
    of a TOML spec, whose keys are these keywords; a keyword given here overrides the spec.

    Shapes are `hidden`, as [[200], [40, 10]], and every one of `depths` with each of `widths` or
    at each of the parameter `budgets`. By default depths 2 to 4 meet at three budgets, and 3
    `seeds` and 3 `rates` each get 10,000 `steps` of Adam. docs/sweeps.md lists every option.

    With `goal_rmse`, a number or {"duty": 50}, it searches for the smallest shape that meets the
    goal. The result names it as `recommended`, and its `network` is that shape's best.

    With `output`, the results, networks and report are saved in that folder, and the same call
    resumes there. `progress` is called with a `Progress` after each checkpoint.
    """
    options = {name: value for name, value in locals().items() if value is not None}
    options.pop("progress", None)
    version = VERSION
    if names_a_spec(formula):
        spec, version = read_spec(options.pop("formula"))
        if scheduler is not None:
            spec.pop("workers", None)
        options = spec | options
    return run_sweep(options, rules_for(options, version), progress)
