"""The kinds of claim that a certificate can make. A new kind is one row here, and its module."""

import math
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from depthwidth.checker.hints import Hint, malformed
from depthwidth.checker.meaning import confirm_meaning
from depthwidth.network import Certificate, Network
from depthwidth.target import Target
from depthwidth.target.formula.graph import Formula


@dataclass(frozen=True)
class Kind:
    """Functions are named as "module:function", so that no kind loads the code of another."""

    fields: tuple[str, ...]
    """The figures that a certificate of this kind may store."""
    checker: str
    """(network, target, certificate) -> figures that imply the stored ones, or CheckFailed."""
    wording: str
    """(network, figures) -> the claim as a sentence."""
    padded: bool = False
    """Whether `build` stores figures that are above the proven ones by more than one float."""
    parts: str = ""
    """For a claim that names parts of the formula, such as its norm, and not just its values:
    (graph, written formula) -> None, or CheckFailed if those parts differ."""

    def statement(self, network: Network, figures: Mapping[str, Any]) -> str:
        return str(_function(self.wording)(network, figures))


_INDICATOR = ("bound", "rounding", "reach", "boxed")
_MEAN = (*_INDICATOR, "law", "tail", "rmse_bound")
_INDICATOR_CODE = "indicator:check_indicator", "indicator.wording:indicator_statement"
_NORM = "indicator.geometry:confirm_norm"

KINDS = {
    "uniform": Kind(
        ("bound", "real_bound", "outputs", "exact_at"),
        "uniform:check_uniform",
        "uniform.claims:uniform_statement",
        padded=True,
    ),
    "boxes": Kind(("bound", "real_bound", "outputs"), "boxes:check_boxes", "boxes:boxes_statement"),
    "margin": Kind((*_INDICATOR, "margin"), *_INDICATOR_CODE, parts=_NORM),
    "mse": Kind(_MEAN, *_INDICATOR_CODE, parts=_NORM),
    "tuned": Kind((*_MEAN, "estimate"), *_INDICATOR_CODE, parts=_NORM),
}


def confirm_graph(graph: Formula, target: Target, certificate: Certificate) -> None:
    """Raise CheckFailed unless the claim says the same of the graph as of the written formula."""
    parts, written = KINDS[Hint(certificate)["kind"].word(*KINDS)].parts, target.formula
    confirm_meaning(graph, written, None if parts else target.box)
    if parts and graph.nodes != written.nodes:
        _function(parts)(graph, written)


def proven(network: Network, target: Target, certificate: Certificate) -> dict[str, Any]:
    """The figures that the checker derives, and a sentence that states them."""
    name = Hint(certificate)["kind"].word(*KINDS)
    kind = KINDS[name]
    for key in (key for other in KINDS.values() for key in other.fields):
        if key in certificate and key not in kind.fields:
            raise malformed(f"one of kind {name} can hold no {key!r}")
    figures = {"kind": name, **_function(kind.checker)(network, target, certificate)}
    figures = _with_outputs(figures, target.formula.output_names)
    return {**figures, "statement": " ".join([kind.statement(network, figures), *target.notes])}


def claimed(network: Network) -> dict[str, Any]:
    """The figures stored with a network that was just built, and a sentence that states them."""
    certificate = network.certificate
    assert certificate is not None
    kind = KINDS[certificate.kind]
    figures = {key: certificate[key] for key in ("kind", *kind.fields) if key in certificate}
    figures = _with_outputs(figures, network.output_names)
    statement = kind.statement(network, _unpadded(figures) if kind.padded else figures)
    return {**figures, "statement": " ".join([statement, *certificate.get("notes", ())])}


def _with_outputs(figures: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """A claim that does not tell its outputs apart gives each of them its one bound."""
    alike = [{"name": name, "bound": figures["bound"], "relative_bound": 0.0} for name in names]
    return {**figures, "outputs": figures.get("outputs", alike), "output_count": len(names)}


def _unpadded(value: Any, key: str = "") -> Any:
    """One float less, or 0.001, whose float is a little more, would be rounded up to 0.00101."""
    if isinstance(value, dict):
        return {name: _unpadded(entry, name) for name, entry in value.items()}
    if isinstance(value, list):
        return list(map(_unpadded, value))
    return math.nextafter(value, 0) if key.endswith("bound") else value


def _function(name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{name}")
