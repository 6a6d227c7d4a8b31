"""Proves a trained network's error. Where the proof finds worse points, it trains on those."""

import math
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from depthwidth.core.tolerance import Tolerance
from depthwidth.inspection.search import DEFAULT_BOXES, ErrorSearch, search_error
from depthwidth.network import Network
from depthwidth.training.fitting.minimax import HIGH_POWERS, Candidate, levelled, measured
from depthwidth.training.fitting.moves import Trainer, layers_text
from depthwidth.training.weights import Weights

_ROUNDS = 3
_LARGE_SURPRISE = 1.5
_BOXES_TO_FIND_POINTS = 50_000
_BOXES_TIMES_WEIGHTS = 15 * 10**9
_SLACKS = (1.02, 1.1, 1.5, 3, 10)


@dataclass(frozen=True)
class Outcome:
    """`share` is the proven error as a multiple of the tolerance, and infinite if there is none."""

    proof: ErrorSearch
    candidate: Candidate
    share: float


@dataclass(frozen=True)
class Prover:
    trainer: Trainer
    dtype: str
    max_boxes: int | None
    workers: int | None

    def within_tolerance(self, candidate: Candidate) -> Outcome:
        """The proof that the error is within the tolerance, or the last attempt at it."""
        problem = self.trainer.problem
        for remaining in range(_ROUNDS, -1, -1):
            proof = self.proof(candidate.weights, problem.tolerance)
            if proof.holds is not False or not remaining:
                break
            candidate = self._repaired(candidate, self._told(candidate, proof))
        return Outcome(proof, candidate, 1 if proof.holds else math.inf)

    def tightest(self, candidate: Candidate, thorough: bool = False) -> Outcome:
        """The least error that can be proven, after short proofs have shown the worst points.

        A `thorough` proof uses all its work, even where its bound will stay far above the error.
        """
        problem = self.trainer.problem
        tolerance = problem.tolerance
        is_even = len(set(tolerance.eps)) == 1 and not tolerance.is_relative
        for _ in range(_ROUNDS):
            aim = tolerance.scaled(1.01 * candidate.error / problem.goal)
            proof = self.proof(candidate.weights, None if is_even else aim, _BOXES_TO_FIND_POINTS)
            told = self._told(candidate, proof)
            if told.error <= 1.005 * candidate.error:
                break
            candidate = self._repaired(candidate, told)
        if is_even:
            usual = min(DEFAULT_BOXES, _BOXES_TIMES_WEIGHTS // candidate.weights.size)
            limit = self.max_boxes or (usual if thorough else None)
            proof = replace(self, max_boxes=limit).proof(candidate.weights, None)
            return Outcome(proof, candidate, proof.bound / tolerance.eps[0])
        for slack in _SLACKS:
            share = slack * max(candidate.error, 1e-6) / problem.goal
            proof = self.proof(candidate.weights, tolerance.scaled(share))
            if proof.holds:
                return Outcome(proof, candidate, share)
            candidate = self._told(candidate, proof)
        return Outcome(proof, candidate, math.inf)

    def proof(
        self, weights: Weights, tolerance: Tolerance | None, boxes: int | None = None
    ) -> ErrorSearch:
        self.trainer.report(f"Proving {layers_text(weights)}")
        problem = self.trainer.problem
        layers = problem.units.layers_of(weights, self.dtype)
        network = Network(layers, cast(Any, weights.activation))
        limits = [limit for limit in (boxes, self.max_boxes) if limit]
        return search_error(
            network,
            problem.target,
            tolerance,
            max_boxes=min(limits, default=None),
            workers=1 if boxes else self.workers,
        )

    def _told(self, candidate: Candidate, proof: ErrorSearch) -> Candidate:
        """The candidate, with the worst points that the proof found."""
        problem = self.trainer.problem
        found = problem.at(problem.units.columns(proof.points))
        error = max(candidate.error, float(np.abs(found.errors(candidate.weights)).max()))
        return replace(candidate, error=error, worst=candidate.worst + found)

    def _repaired(self, believed: Candidate, told: Candidate) -> Candidate:
        """A better candidate. Polish mends a small surprise, and a large one moves neurons."""
        trainer, weights = self.trainer, told.weights
        trainer.report(f"Training {layers_text(weights)} on its worst points")
        if told.error > _LARGE_SURPRISE * believed.error:
            trainer.heed(told)
            weights = trainer.finished(trainer.improved(weights)).weights
        start = measured(trainer.problem, weights, told.worst)
        start = replace(start, worst=start.worst + told.worst)
        found = levelled(trainer.problem, start, HIGH_POWERS)
        return min(told, found, key=lambda candidate: candidate.error)
