"""Trains a network for its largest error, and proves that error."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from depthwidth.checker import check
from depthwidth.core.arguments import one_of, option
from depthwidth.core.errors import CheckFailed, UnreachableError
from depthwidth.core.printing import rounded_down, rounded_up
from depthwidth.exchange.reading import read
from depthwidth.exchange.targets import ModelSource
from depthwidth.network import Network
from depthwidth.training.fitting.minimax import HIGH_POWERS, levelled
from depthwidth.training.fitting.moves import Trainer, layers_text
from depthwidth.training.fitting.problem import Problem
from depthwidth.training.fitting.proving import Outcome, Prover
from depthwidth.training.fitting.request import (
    MAX_WIDTH,
    USUAL_DEPTH,
    Request,
    Work,
    read_request,
    target_for,
)
from depthwidth.training.fitting.shapes import fewest_neurons
from depthwidth.training.weights import Weights

__all__ = ["fit"]

# A proof grows long as the error nears the tolerance, so a search aims under it.
_MARGIN, _MARGIN_AFTER_BREACH, _MARGIN_AFTER_LIMIT = 0.97, 0.93, 0.7
_SEARCHES = 3


def fit(
    formula: Any = None,
    box: Mapping[str, Any] | None = None,
    eps: Any = None,
    *,
    rtol: Any = None,
    hidden: Sequence[int] | int | None = None,
    start: Any = None,
    const: Mapping[str, Any] | None = None,
    model: ModelSource = None,
    net: Mapping[str, object] | None = None,
    unroll: int | None = None,
    max_depth: int | None = None,
    max_width: int | None = None,
    dtype: str | None = None,
    seed: int = 0,
    effort: float = 1,
    max_work: int | None = None,
    workers: int | None = None,
    progress: Callable[[str], None] | None = None,
) -> Network:
    """A trained network with a proven error: the smallest within `eps`, or the best at `hidden`.

    The target, `eps`, `rtol` and `dtype` are given as for `build`. `start` is a network to improve,
    as anything that `load` reads. Its type is the default, and so are any formula and box that it
    carries.

    Work is counted in steps, which `effort` multiplies, so a `seed` gives the same network however
    slow the machine. A proof bounds at most `max_work` boxes, on `workers` processes. `progress`
    hears a line at each stage.

    The result has passed `check`. Raises UnreachableError, naming what was reached, if that is not
    within `eps` and `rtol`.
    """
    reading = None if start is None else read(start)
    start = reading and reading.network
    dtype = dtype or (start.dtype if start else "float64")
    target = target_for(reading, formula, box, const=const, model=model, net=net, unroll=unroll)
    request = read_request(target, eps, rtol, hidden, start, max_depth, max_width)
    dtype = one_of("dtype", getattr(dtype, "__name__", str(dtype)), "float64", "float32")
    work = Work.read(seed, effort, max_work, workers)

    # One thread is faster on these small matrices, and its sums do not depend on the cores.
    with threadpool_limits(1, "blas"), np.errstate(all="ignore"):
        problem = Problem(target, request.tolerance, work.seed)
        trainer = Trainer(problem, work.effort, progress or (lambda line: None))
        prover = Prover(trainer, dtype, work.max_boxes, work.workers)
        first = problem.units.weights_of(request.start) if request.start else None
        if request.hidden is None:
            outcome = _smallest(prover, request, first)
        else:
            outcome = _best_at_shape(prover, request, first)
    if request.is_required and outcome.share > 1:
        raise UnreachableError(_shortfall(outcome, problem, request, dtype))
    network = outcome.proof.certified()
    trainer.report("Checking the proof")
    if not request.is_required and start and _is_proven_better(start, network):
        return cast(Network, start)
    check(network)
    return network


def _best_at_shape(prover: Prover, request: Request, start: Weights | None) -> Outcome:
    assert request.hidden is not None
    outcome = prover.tightest(prover.trainer.least_error(request.hidden, start), thorough=True)
    seems_within = outcome.candidate.error < prover.trainer.problem.goal
    # The tightest bound has some slack, which a proof aimed at the tolerance may not need.
    if request.is_required and outcome.share > 1 and seems_within and outcome.proof.closed:
        return min(outcome, prover.within_tolerance(outcome.candidate), key=lambda one: one.share)
    return outcome


def _is_proven_better(start: Network, trained: Network) -> bool:
    """Whether the start answers the same request with a lower bound, as a built one can."""
    own, other = start.certificate, trained.certificate
    if not (own and other and own.target == other.target and own.bound < other.bound):
        return False
    with suppress(CheckFailed):
        return (start.hidden, start.dtype) == (trained.hidden, trained.dtype) and bool(check(start))
    return False


def _smallest(prover: Prover, request: Request, start: Weights | None) -> Outcome:
    """The first proof that holds, as the searches aim lower, or else the best that was reached."""
    trainer = prover.trainer
    problem, goal = trainer.problem, _MARGIN * trainer.problem.goal
    for _ in range(_SEARCHES):
        found = fewest_neurons(trainer, goal, request.layers, request.max_width, start)
        found = levelled(problem, found, HIGH_POWERS)
        if found.error > problem.goal:
            break
        outcome = prover.within_tolerance(found)
        proof, found = outcome.proof, outcome.candidate
        if proof.holds:
            return outcome
        if found.error > goal and proof.holds is None:
            break
        goal = min(goal, found.error) * (
            _MARGIN_AFTER_BREACH if proof.breach else _MARGIN_AFTER_LIMIT
        )
        trainer, start = replace(trainer, effort=trainer.effort / 4), found.weights
    return prover.tightest(found)


def _more_room(hidden: Sequence[int], request: Request) -> str:
    """What held the error up: the given shape, a limit that was met, or else the effort."""
    if request.hidden is not None:
        return f"Allow larger layers, raise {option('effort')}"
    is_met = {
        "max_width": request.max_width in hidden and request.max_width < MAX_WIDTH,
        "max_depth": request.start is None and len(hidden) + 1 == request.max_depth < USUAL_DEPTH,
    }
    limits = [option(name) for name, met in is_met.items() if met] or [option("effort")]
    return f"Allow a larger error, raise {' or '.join(limits)}"


def _shortfall(outcome: Outcome, problem: Problem, request: Request, dtype: str) -> str:
    """What was reached in place of the tolerance, and what may reach that."""
    proof, tolerance = outcome.proof, request.tolerance
    seen = outcome.candidate.error / problem.goal
    if proof.tolerance is None:
        reached = f"a proven error of {rounded_up(proof.bound)}, and not {tolerance.eps[0]:g}"
    elif proof.holds:
        reached = f"a proven error of {rounded_up(outcome.share)} times the tolerance"
    else:
        reached = f"an error of at least {rounded_down(seen)} times the tolerance (estimated)"
    if seen > 1:
        cure = (
            f"{_more_room(proof.network.hidden, request)}, or use build, which reaches more digits."
        )
    elif proof.limited_by == "work":
        cure = f"No point that we found errs by that much: raise {option('max_work')} to prove it."
    elif dtype == "float32":
        cure = f"Rounding takes much of that: use {option('dtype', 'float64')}."
    else:
        cure = "Allow a larger error, or use build, which reaches more digits."
    shape = layers_text(outcome.candidate.weights)
    hidden = "hidden layers of " * bool(proof.network.hidden)
    return f"Training reached {reached}, with {hidden}{shape}. {cure}"
