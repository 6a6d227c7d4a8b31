"""Proves again a saved network's claim from the file alone. It imports no construction code."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from depthwidth.checker.format1 import numbered_graph
from depthwidth.checker.hints import malformed
from depthwidth.checker.kinds import confirm_graph, proven
from depthwidth.checker.uniform import excesses, prove, rederive
from depthwidth.checker.uniform.claims import stored_figures
from depthwidth.core.arguments import option
from depthwidth.core.errors import CheckFailed, InputError
from depthwidth.core.files import PathLike
from depthwidth.network import Certificate, FloatArray, Network
from depthwidth.network.loading import load_certified
from depthwidth.target import Target
from depthwidth.target.formula.stored import graph_from_json

__all__ = ["Verdict", "activation_bounds", "check", "restated"]


@dataclass(frozen=True)
class Verdict:
    """A certificate that holds. Its figures were derived again, not copied from the file."""

    network: Network
    target: Target
    figures: Mapping[str, Any]

    @property
    def bound(self) -> float:
        return float(self.figures["bound"])

    @property
    def real_bound(self) -> float | None:
        """The bound in real arithmetic, for a network built to `eps`."""
        return self.figures.get("real_bound")

    @property
    def outputs(self) -> list[dict[str, Any]]:
        """Each output's `name`, and its error: at most `bound` + `relative_bound`·|f|."""
        return list(self.figures["outputs"])

    @property
    def statement(self) -> str:
        return str(self.figures["statement"])

    def summary(self) -> dict[str, Any]:
        stored = self.target.to_json()
        # An array may have millions of entries.
        constants = {
            name: value
            if isinstance(value, str) or not value["shape"]
            else {"shape": value["shape"]}
            for name, value in stored["constants"].items()
        }
        for name, function in stored.get("functions", {}).items():
            stored["functions"][name] = {"kind": function["kind"]}
        return {
            "valid": True,
            **self.network.summary(),
            **self.figures,
            "stored_bound": self.network.bound,
            "target": {**stored, "constants": constants},
        }

    def __str__(self) -> str:
        stored = self.target.to_json()
        conditions = [
            f"{one['name']} in {one['box']}" if "box" in one else f"{one['name']} ~ {one['dist']}"
            for one in stored["inputs"]
        ]
        conditions += [_constant(name, value) for name, value in stored["constants"].items()]
        functions = stored.get("functions", {})
        conditions += [f"{name} as stored ({one['kind']})" for name, one in functions.items()]
        conditions += [f"{name} = {text}" for name, text in stored.get("steps", ())]
        claim = f"{'; '.join(self.target.texts)}, with {', '.join(conditions)}"
        # A carriage return in the stored text could hide a part of the claim on a terminal.
        return f"The certificate holds for {' '.join(claim.split())}.\n{self.statement}"


def _constant(name: str, stored: str | Mapping[str, Any]) -> str:
    if isinstance(stored, str):
        return f"{name} = {stored}"
    if not stored["shape"] and "exact" in stored:
        return f"{name} = {stored['exact']}"
    return f"{name} as stored ({'×'.join(map(str, stored['shape'] or [1]))} numbers)"


def check(source: Network | PathLike) -> Verdict:
    """Prove a network's certificate again. Raises CheckFailed, saying where, if it fails."""
    network, target, certificate = _opened(source)
    return Verdict(network, target, proven(network, _as_proven(target, certificate), certificate))


def activation_bounds(source: Network | PathLike) -> list[tuple[FloatArray, FloatArray]]:
    """For each hidden layer of a network built to `eps`, proven bounds on its computed values."""
    network, target, certificate = _opened(source)
    if certificate.kind != "uniform":
        raise InputError(f"Only a network built with {option('eps')} proves bounds on its neurons.")
    return list(prove(network, _as_proven(target, certificate), certificate)[0].activations)


def restated(network: Network) -> tuple[Certificate, bool]:
    """A uniform certificate with the figures that its proof gives for these weights.

    The flag says whether the stored figures still follow from them.
    """
    network, target, certificate = _opened(network)
    figures = stored_figures(rederive(network, _as_proven(target, certificate), certificate)[1])
    if not all(math.isfinite(one["bound"] + one["relative_bound"]) for one in figures["outputs"]):
        raise CheckFailed("No relative bound is proven.")
    return certificate.revised(**figures), not any(excesses(certificate, figures))


def _as_proven(target: Target, certificate: Certificate) -> Target:
    """The target with the graph that the proof was made on, which must mean the same."""
    if certificate.version == 1:
        graph = numbered_graph(certificate.target)
    else:
        try:
            graph = graph_from_json(certificate.get("graph"), target.formula)
        except ValueError as error:
            raise malformed(f"in its graph, {error}") from None
    confirm_graph(graph, target, certificate)
    return replace(target, formula=graph)


def _opened(source: Network | PathLike) -> tuple[Network, Target, Certificate]:
    network = load_certified(source)
    assert network.certificate is not None
    target = Target.from_json(network.certificate.target)
    formula = target.formula
    for role, names, count, expected in (
        ("inputs", network.input_names, network.inputs, formula.input_names),
        ("outputs", network.output_names, network.outputs, formula.output_names),
    ):
        if count != len(expected):
            raise CheckFailed(f"The network has {count} {role}, but the claim has {len(expected)}.")
        # Tables are matched to inputs by name, so swapped names would feed the wrong columns.
        if names and names != expected:
            raise CheckFailed(f"The network's {role} are not named as those of the claim.")
    return network, target, network.certificate
