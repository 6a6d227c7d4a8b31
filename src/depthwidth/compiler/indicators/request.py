"""Reading a request for an indicator network, and refusing those that make no sense."""

import os
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from depthwidth.checker.indicator.wiring import MAX_SIGMOID_PAIRS
from depthwidth.compiler.indicators.design import Array, UnitBall
from depthwidth.core.arguments import number, one_of, option, whole
from depthwidth.core.errors import InputError, UnreachableError
from depthwidth.network import Activation
from depthwidth.target import Target
from depthwidth.target.formula.radial import RadialForm, radial_form

MAX_WEIGHTS = 2**26
FEWEST_SAMPLE_POINTS = 100


@dataclass(frozen=True, eq=False)
class Goal:
    """The arguments of `build` that an indicator takes. They ask for one kind of accuracy."""

    margin: float | None = None
    mse: float | None = None
    tune: bool = False
    sample: Any = None
    seed: int = 0
    activation: str = "relu"
    max_depth: int | None = None
    max_width: int | None = None
    dtype: str = "float64"

    def __post_init__(self) -> None:
        margin, mse, tune, width = map(option, ("margin", "mse", "tune", "max_width"))
        if self.margin is not None and (self.mse is not None or self.tune):
            other = tune if self.tune else mse
            raise InputError(f"{margin} and {other} ask for different networks. Give one of them.")
        if self.sample is not None and not self.tune:
            raise InputError(
                f"{option('sample')} is only read when tuning. Add {tune}, or drop it."
            )
        if self.margin is None and self.mse is None and not self.tune:
            raise InputError(
                f"An indicator jumps, so no continuous network is close to it everywhere. Give "
                f"{margin} to leave out a shell, {mse} for a mean squared error, or {tune} with "
                f"{width}."
            )
        if self.tune and self.mse is None and self.max_width is None:
            raise InputError(
                f"{tune} needs a size or a goal. Give {width}, the most neurons in the first "
                f"layer, or {mse}, the estimated error to reach."
            )
        share = "a number from 1e-12 to 0.999, such as 0.01", lambda x: 1e-12 <= x <= 0.999
        for name in ("margin", "mse", "max_width", "max_depth"):
            if (value := getattr(self, name)) is not None:
                value = whole(name, value, 1) if "max" in name else number(name, value, *share)
                object.__setattr__(self, name, value)
        object.__setattr__(self, "seed", whole("seed", self.seed, 0, 2**53))
        one_of("activation", self.activation, "relu", "sigmoid", "threshold")
        one_of("dtype", self.dtype, "float64", "float32")


@dataclass(frozen=True, eq=False)
class BallRequest:
    target: Target
    form: RadialForm
    ball: UnitBall
    activation: Activation
    dtype: str
    max_width: int | None

    @property
    def most_pairs(self) -> int:
        """The knots that both `max_width` and the limit on weights allow."""
        widest = min(self.max_width or MAX_WEIGHTS, MAX_WEIGHTS // (self.target.inputs + 3))
        return widest // (2 * self.ball.rows)

    def require_room(self, pairs: int, cure: str) -> None:
        width = 2 * self.ball.rows * pairs
        if self.max_width is not None and width > self.max_width:
            raise UnreachableError(
                f"This needs a first layer of {width:,} neurons, but {option('max_width')} is "
                f"{self.max_width:,}. Raise it{cure and ', or ' + cure}."
            )
        if self.activation == "sigmoid" and pairs > MAX_SIGMOID_PAIRS:
            raise UnreachableError(
                f"This needs {pairs} pairs of sigmoids for each coordinate, past the limit of "
                f"{MAX_SIGMOID_PAIRS}. Use {option('activation', 'relu')}, or {cure}."
            )
        if pairs > self.most_pairs:
            raise UnreachableError(
                f"This needs a first layer of {width:,} neurons with {self.target.inputs:,} inputs "
                f"each, past the limit of {MAX_WEIGHTS:,} weights. "
                f"Use fewer inputs{cure and ', or ' + cure}."
            )


def make_request(target: Target, goal: Goal) -> BallRequest:
    if goal.max_depth is not None and goal.max_depth < 3:
        raise UnreachableError(
            f"Indicators are built at depth 3, but {option('max_depth')} is {goal.max_depth}. "
            "Allow depth 3; `depthwidth floor` shows how wide depth 2 would have to be."
        )
    if target.outputs != 1:
        raise InputError("An indicator must be the only formula. Build each on its own.")
    form = radial_form(target.formula)
    if form is None or form.threshold is None:
        raise InputError(
            f"{target.formula.labels[target.formula.outputs[0]]} is not the indicator of a ball or "
            "an ellipsoid. Compare one norm with a positive radius, as norm2(A @ x + b) <= 3 or "
            "norm1(x) > 1."
        )
    if 2 * len(form.norm.rows) * (target.inputs + 3) > MAX_WEIGHTS:
        raise UnreachableError(
            f"A norm of {len(form.norm.rows):,} entries in {target.inputs:,} inputs needs more "
            f"than the limit of {MAX_WEIGHTS:,} weights. Use fewer inputs."
        )
    try:
        with np.errstate(all="raise"):
            matrix, offsets = (part / form.threshold.radius for part in form.norm.matrix())
    except (OverflowError, FloatingPointError) as error:
        raise InputError(
            "The norm's coefficients and radius do not fit float64. Rescale the inputs."
        ) from error
    _require_full_rank(target, form, matrix)
    ball = UnitBall(matrix, offsets, form.norm.order, form.threshold.inside)
    activation = cast(Activation, goal.activation)
    request = BallRequest(target, form, ball, activation, goal.dtype, goal.max_width)
    request.require_room(1, "")
    return request


def _require_full_rank(target: Target, form: RadialForm, matrix: Array) -> None:
    """Fewer rows than inputs make a cylinder, which is fine only where a box closes it."""
    rows, columns = matrix.shape
    if form.norm.is_injective():
        return
    scales = np.abs(matrix).max(axis=0)
    rank = min(int(np.linalg.matrix_rank(matrix / np.where(scales, scales, 1))), columns - 1)
    # Equal and zero rows are merged when the formula is read, so a square matrix may look wide.
    constants = target.to_json()["constants"].items()
    shapes = {name: value["shape"] for name, value in constants if isinstance(value, dict)}
    singular = [
        name for name, shape in shapes.items() if shape[1:] == [columns] and shape[0] > rank
    ]
    if rank == rows and target.box is not None and not singular:
        return
    name = f"matrix {singular[0]}" if singular else "matrix inside the norm"
    raise InputError(
        f"The {name} is singular: it has rank {rank} for {columns} inputs, so the set is a "
        "cylinder, not an ellipsoid. Give a matrix of full rank; on a box, independent rows "
        "are enough."
    )


def read_sample(target: Target, sample: Any) -> Array:
    """The user's points, from an array or from a table whose columns are matched to the inputs."""
    source = "The sample"
    if isinstance(sample, str | os.PathLike):
        from depthwidth.core.tables import read_table
        from depthwidth.exchange.evaluation import input_columns

        names = target.formula.input_names
        table = read_table(sample, expect=names)
        source, sample = os.fspath(sample), table.numbers(input_columns(table, len(names), names))
    try:
        points = np.asarray(sample, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"The sample is not an array of numbers: {error}. Give an array or a table's path."
        ) from error
    points = points[:, None] if points.ndim == 1 == target.inputs else points
    if points.shape[1:] != (target.inputs,):
        raise InputError(
            f"The sample has shape {points.shape}, but the formula has {target.inputs} inputs. "
            f"Pass an array of shape (N, {target.inputs})."
        )
    if len(points) < FEWEST_SAMPLE_POINTS:
        raise InputError(
            f"{source} has {len(points)} points, too few to fit to some and test on the rest. "
            f"Give at least {FEWEST_SAMPLE_POINTS}."
        )
    is_finite = np.isfinite(points).all(axis=1)
    if not is_finite.all():
        raise InputError(
            f"Point {int(is_finite.argmin()) + 1} of the sample is not finite. Remove it."
        )
    return points
