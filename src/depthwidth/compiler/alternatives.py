"""Builds a formula both as it was written and in its cheapest equal form, and keeps the smaller."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from depthwidth.checker.identities import are_identical
from depthwidth.compiler.draft import Proven
from depthwidth.compiler.forms import cheaper_forms
from depthwidth.compiler.forms.ridges import as_ridges
from depthwidth.compiler.forms.survey import Survey, sample_points
from depthwidth.compiler.request import Request
from depthwidth.compiler.search import Compiler
from depthwidth.core.errors import InputError
from depthwidth.target import Target
from depthwidth.target.formula.graph import Formula

# The written form is not searched if it is estimated at this many times a network already found.
_HOPELESS = 3.0
_SMALL = 3_000


class Alternatives:
    """Holds a compiler for each graph of one target, for any number of requests."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._compilers: dict[Formula, Compiler | None] = {}
        self._choices: dict[tuple[object, ...], tuple[Compiler | None, float]] = {}

    def first(self, request: Request) -> Compiler:
        """The compiler that is tried first. Raises InputError if the formula has a fault."""
        compiler = self._rewritten(request)[0] or self._written
        if isinstance(compiler, InputError):
            raise compiler
        return compiler

    def smallest(self, request: Request) -> tuple[Proven, Compiler] | None:
        """The best network, and the compiler of the graph that it was proven on."""
        found = None
        if request.max_depth and request.method != "bits" and self._ridges:
            # A huge network in one form is slow to find, and wasted if another has a small one.
            for most in sorted({min(_SMALL, request.max_neurons), request.max_neurons}):
                found = found or self._ridges_or_better(replace(request, max_neurons=most))
        else:
            found = self._best_form(request)
        if request.prefer != "weights":
            return found
        # That search goes by an estimate, so the usual network is kept as a rival.
        rivals = filter(None, (found, self.smallest(replace(request, prefer="size"))))
        return min(rivals, key=lambda rival: rival[0].network.parameters, default=None)

    def _ridges_or_better(self, request: Request) -> tuple[Proven, Compiler] | None:
        assert self._ridges is not None
        if (shallow := self._ridges.smallest(request)) is None:
            return self._best_form(request)
        smaller = self._best_form(replace(request, max_neurons=shallow.network.neurons))
        return smaller or (shallow, self._ridges)

    def _best_form(self, request: Request) -> tuple[Proven, Compiler] | None:
        first, (rewritten, written_cost) = self.first(request), self._rewritten(request)
        found = first.smallest(request)
        # The estimate is for the tightest error everywhere, far too high if errors may grow.
        is_known = found and not (request.tolerance and request.tolerance.is_relative)
        is_settled = not rewritten or (
            is_known and found and written_cost > _HOPELESS * found.network.neurons
        )
        if not is_settled and isinstance(self._written, Compiler):
            most = found.network.neurons if found else request.max_neurons
            if plain := self._written.smallest(replace(request, max_neurons=most)):
                return plain, self._written
        return (found, first) if found else None

    @cached_property
    def _ridges(self) -> Compiler | None:
        """The form that takes the fewest layers, if the formula multiplies products."""
        assert self.target.box is not None
        graph = as_ridges(self.target.formula, self.target.box)
        return self._confirmed(graph) if graph else None

    @cached_property
    def _written(self) -> Compiler | InputError:
        try:
            return Compiler(self.target)
        except InputError as error:
            return error

    def _rewritten(self, request: Request) -> tuple[Compiler | None, float]:
        """The cheapest form that the checker confirms, and the written form's estimated neurons."""
        assert self.target.box is not None
        if request.method == "bits":  # Theorem 6 is about the operations as they are written.
            return None, 0.0
        # Accuracies within a decade get one form, so that the search is seldom repeated.
        tolerances = [10.0 ** math.floor(math.log10(one)) for one in self._tightest(request)]
        if (key := (*tolerances, request.dtype)) not in self._choices:
            forms = cheaper_forms(
                self.target.formula, self.target.box, tolerances, request.roundoff
            )
            confirmed = (self._confirmed(form.survey.formula) for form in reversed(forms[1:]))
            self._choices[key] = next(filter(None, confirmed), None), forms[0].cost if forms else 0
        return self._choices[key]

    def _tightest(self, request: Request) -> list[float]:
        """For each output, about the least error that the request allows it."""
        assert self.target.box is not None
        allowed = request.allowed(self.target.outputs)
        if not allowed.is_relative:
            return list(allowed.eps)
        with np.errstate(all="ignore"):
            found = allowed.allowed(
                Survey(self.target.formula, sample_points(self.target.box)).results
            )
        return [*np.min(found, axis=0, where=found > 0, initial=1e300)]

    def _confirmed(self, graph: Formula) -> Compiler | None:
        assert self.target.box is not None
        if graph not in self._compilers:
            try:
                compiler = Compiler(replace(self.target, formula=graph))
                holds = are_identical(graph, self.target.formula, self.target.box, compiler.ranges)
                self._compilers[graph] = compiler if holds else None
            except InputError:
                self._compilers[graph] = None
        return self._compilers[graph]
