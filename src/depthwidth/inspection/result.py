"""What `inspect` found."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depthwidth.checker.kinds import claimed
from depthwidth.core.printing import abridged, rounded_down, rounded_up
from depthwidth.core.tolerance import Tolerance
from depthwidth.inspection import page
from depthwidth.inspection.enclosure import ProvenError
from depthwidth.inspection.estimates import EstimatedError
from depthwidth.inspection.regions import Partition, most_regions
from depthwidth.inspection.scope import Scope
from depthwidth.inspection.search import GAP, ErrorSearch
from depthwidth.inspection.witness import Witness
from depthwidth.network import Network
from depthwidth.target import Target

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Longer integers are past what JSON readers take.
_MOST_DIGITS = 300


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """Whatever was not asked for, or cannot be known, is None. `notes` say why."""

    network: Network
    scope: Scope | None = None
    target: Target | None = None
    partition: Partition | None = None
    error: ProvenError | EstimatedError | None = None
    sup_floor: float | None = None
    """No network of this shape has a smaller sup error on the box (proven)."""
    mse_floor: float | None = None
    notes: tuple[str, ...] = ()
    folder: Path | None = None
    inner_partition: Partition | None = None
    """The regions surely in the box, if others lie within rounding of an irrational end."""
    search: ErrorSearch | None = None
    """The proof on boxes, where regions do not answer."""
    tolerance: Tolerance | None = None
    certified: Network | None = None
    certified_file: Path | None = None

    def noting(self, *notes: str) -> "Inspection":
        return replace(self, notes=(*self.notes, *notes))

    @property
    def output_names(self) -> tuple[str, ...]:
        """The model's names for the outputs, or else the network's own, or else f[0], f[1]."""
        count = self.network.outputs
        unnamed = ("f",) if count == 1 else tuple(f"f[{i}]" for i in range(count))
        known = self.target.formula.output_names if self.target else (), self.network.output_names
        return next((names for names in known if names and names != unnamed), unnamed)

    @property
    def regions(self) -> int | None:
        """Activation regions with interior."""
        return self.partition.regions if self.partition else None

    @property
    def pieces(self) -> int | None:
        """Linear pieces on a line: neighbouring regions with one slope count once."""
        return self.partition.pieces if self.partition else None

    @property
    def most_regions(self) -> int | None:
        """No network of this shape has more regions, or pieces, on such a slice."""
        found = self.partition
        return most_regions(self.network.hidden, found.dimension) if found else None

    @property
    def sup_error(self) -> float | None:
        """A proven upper bound."""
        upper = self.error.sup_upper if isinstance(self.error, ProvenError) else math.inf
        upper = min(upper, self.search.upper) if self.search else upper
        return upper if upper < math.inf else None

    @property
    def sup_error_lower(self) -> float | None:
        """A proven lower bound."""
        lower = self.error.sup_lower if self.error else None
        return max(lower or 0, self.search.lower) if self.search else lower

    @property
    def holds(self) -> bool | None:
        """Whether the error is within the tolerance. If it is not, `worst` shows that."""
        if self.search or not (self.tolerance and self.error and self.sup_error_lower is not None):
            return self.search.holds if self.search else None
        if self.sup_error is not None and self.sup_error <= min(self.tolerance.eps):
            return True
        worst = self.error.worst
        is_absolute = not self.tolerance.rtol[worst.output]
        return False if is_absolute and worst.error > self.tolerance.eps[worst.output] else None

    @property
    def worst(self) -> Witness | None:
        """Where the error breaks the tolerance, or else the largest error found."""
        if self.search:
            return self.search.breach or self.search.worst
        return self.error.worst if self.error else None

    @property
    def was_interrupted(self) -> bool:
        proofs = self.search, self.error if isinstance(self.error, ProvenError) else None
        return any(proof and proof.limited_by == "interrupt" for proof in proofs)

    @property
    def mse(self) -> float | None:
        """A proven upper bound."""
        return self.error.mse_upper if isinstance(self.error, ProvenError) else None

    @property
    def claimed_error(self) -> float | None:
        """The certificate's sup error in real arithmetic, if it is for this formula and box."""
        certificate = self.network.certificate
        if not (certificate and self.scope and self.scope.is_whole_box and self.target):
            return None
        if certificate.target != self.target.to_json():
            return None
        claim = certificate.get("real_bound") if certificate.kind in ("uniform", "boxes") else None
        return claim if isinstance(claim, float) else None

    @property
    def refutes_certificate(self) -> bool | None:
        """Whether the error is proven to pass that claim. Only `check` can prove the claim true."""
        if self.claimed_error is None or self.sup_error_lower is None:
            return None
        return self.sup_error_lower > self.claimed_error

    def summary(self) -> dict[str, Any]:
        most = self.most_regions
        most = most if most is not None and most < 10**_MOST_DIGITS else None
        least = self.inner_partition or self.partition
        summary = {
            **self.network.summary(),
            "regions": self.regions,
            "pieces": self.pieces,
            "regions_lower": least and least.regions,
            "pieces_lower": least and least.pieces,
            "most_regions": most,
            "most_pieces": None if self.pieces is None else most,
            **(self.scope.summary() if self.scope else {}),
        }
        if self.target and self.error:
            summary["against"] = list(self.target.texts)
            summary |= self.error.summary() | self._search_summary()
            summary |= {"sup_floor": self.sup_floor, "mse_floor": self.mse_floor}
            summary["claimed_error"] = self.claimed_error
            summary["refutes_certificate"] = self.refutes_certificate
        if self.tolerance:
            summary |= {
                "holds": self.holds,
                **{k: list(v) for k, v in vars(self.tolerance).items()},
            }
        if self.certified:
            claim = claimed(self.certified)
            summary |= {key: claim[key] for key in ("bound", "real_bound", "statement")}
            summary["certified"] = str(self.certified_file)
        if self.folder is not None:
            summary["output"] = str(self.folder)
        return {**summary, "notes": list(self.notes)}

    def _search_summary(self) -> dict[str, Any]:
        search, lower, upper = self.search, self.sup_error_lower, self.sup_error
        if not (search and self.worst and lower is not None):
            return {}
        summary = {"sup_error": upper, "sup_error_lower": lower, "boxes": search.boxes}
        if isinstance(self.error, ProvenError):
            limit = search.limited_by or self.error.limited_by
            return {**summary, **self.worst.summary(), "limited_by": limit}
        return {
            **summary,
            **self.worst.summary(),
            "error_kind": "estimated" if upper is None else "proven",
            "tight": upper is not None and upper <= (1 + GAP) * lower,
            "limited_by": search.limited_by,
        }

    def facts(self) -> list[tuple[str, str]]:
        """Each finding with its label, as the terminal and the page show them."""
        network = self.network
        sizes = abridged((network.inputs, *network.hidden, network.outputs), 24)
        shape = (
            f"depth {network.depth}, width {network.width:,}, {network.neurons:,} neurons, "
            f"{network.parameters:,} parameters ({network.activation}, {network.dtype})"
        )
        facts = [("Layers", sizes), ("Shape", shape)]
        if self.scope:
            facts.append(("Where", self.scope.text))
        inner = self.inner_partition or self
        for label, least, count in (
            ("Regions", inner.regions, self.regions),
            ("Pieces", inner.pieces, self.pieces),
        ):
            if count and self.most_regions:
                found = (
                    f"{count:,} (exact)" if least == count else f"{least:,} to {count:,} (proven)"
                )
                most = _at_most(self.most_regions)
                facts.append((label, f"{found}, of at most {most} for this shape"))
        return facts + self._error_facts()

    def _error_facts(self) -> list[tuple[str, str]]:
        if not (self.scope and self.target and self.error and (worst := self.worst)):
            return []
        facts = [("Against", "; ".join(self.target.texts))]
        if self.tolerance:
            verdicts = {True: "holds (proven)", False: "FAILS at the point below (proven)"}
            verdict = "is not decided" if self.holds is None else verdicts[self.holds]
            facts.append(("Tolerance", f"{_in_words(self.tolerance, self.output_names)} {verdict}"))
        sup, mse = self.error.described()
        if self.search and self.sup_error is not None:
            ends = rounded_down(self.sup_error_lower or 0, 5), rounded_up(self.sup_error, 5)
            sup = f"{' to '.join(ends)} (proven)"
        for label, text, floor in (
            ("Sup error", sup, self.sup_floor),
            ("MSE", mse, self.mse_floor),
        ):
            facts.append((label, text))
            if floor is not None:
                limit = f"{rounded_down(floor, 5)} for any network of this shape (proven)"
                facts.append((f"{label} floor", limit))
        if self.claimed_error is not None:
            verdict = "is FALSE" if self.refutes_certificate else "agrees with the above"
            claim = rounded_up(self.claimed_error, 5)
            facts.append(("Certificate", f"its claimed sup error of at most {claim} {verdict}"))
        point = zip(self.scope.hull.names, worst.point, strict=True)
        place = abridged([f"{name}={value:.10g}" for name, value in point], 24)
        if self.network.outputs > 1:
            place += f", in output {self.output_names[worst.output]}"
        if self.holds is False:
            place += f", with an error of at least {rounded_down(worst.error, 5)}"
        facts.append(("Worst point", place))
        if self.certified:
            statement = claimed(self.certified)["statement"].partition("\n")[0]
            facts.append(("Certified", f"{self.certified_file}. {statement}"))
        return facts

    def plot_function(self, ax: "Axes | None" = None, output: int | str | None = None) -> "Axes":
        """The network on its line or plane. `output` is a name or place; by default the worst."""
        from depthwidth.inspection.plots import plot_function

        return plot_function(self, ax, output)

    def plot_regions(self, ax: "Axes | None" = None) -> "Axes":
        """The map of a plane's regions, or the count of pieces along a line."""
        from depthwidth.inspection.plots import plot_regions

        return plot_regions(self, ax)

    def plot_error(self, ax: "Axes | None" = None, output: int | str | None = None) -> "Axes":
        """The network less the formula, with the worst point marked."""
        from depthwidth.inspection.plots import plot_error

        return plot_error(self, ax, output)

    def plot_slices(self) -> "Figure":
        """For three or more inputs: the error along each of them, through the worst point."""
        from depthwidth.inspection.box_plots import plot_slices

        return plot_slices(self)

    def plot_hotspots(self) -> "Figure":
        """For three or more inputs: the largest sampled error over each pair of them."""
        from depthwidth.inspection.box_plots import plot_hotspots

        return plot_hotspots(self)

    def write_report(self, folder: Path) -> None:
        page.write_report(self, folder)

    def _repr_html_(self) -> str:
        return page.fragment(self)

    def __str__(self) -> str:
        facts = self.facts()
        if self.folder is not None:
            facts.append(("Report", str(self.folder / "report.html")))
        width = max(len(label) for label, _ in facts)
        lines = [f"{label:<{width}}  {text}" for label, text in facts]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__


def _in_words(tolerance: Tolerance, names: tuple[str, ...]) -> str:
    """As "0.01 + 0.001·|f|", once if all outputs have the same."""
    texts = [
        " + ".join([f"{eps!r}"] * bool(eps) + [f"{rtol!r}·|f|"] * bool(rtol))
        for eps, rtol in zip(tolerance.eps, tolerance.rtol, strict=True)
    ]
    named = [f"{text} for {name}" for text, name in zip(texts, names, strict=True)]
    return texts[0] if len(set(texts)) == 1 else abridged(named)


def _at_most(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"1e{math.floor(math.log10(count)) + 1}"
