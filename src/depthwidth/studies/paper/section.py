"""What a recipe is given, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal

from depthwidth.core.files import make_folder
from depthwidth.core.page import Part, Picture, Table, Verdict
from depthwidth.network import Network

if TYPE_CHECKING:
    from depthwidth.training.sweeps import SweepResult
    from depthwidth.training.sweeps.schedule import Listener

HOLDS: Final = "holds"
CORRECTED: Final = "holds once corrected"
NOT_REPRODUCED: Final = "not reproduced"
ASYMPTOTIC: Final = "asymptotic only"

Outcome = Literal["holds", "holds once corrected", "not reproduced", "asymptotic only"]
_TONES: dict[Outcome, Literal["good", "mixed", "bad", "plain"]] = {
    HOLDS: "good",
    CORRECTED: "mixed",
    NOT_REPRODUCED: "bad",
    ASYMPTOTIC: "plain",
}

Row = Mapping[str, Any]
"""The figures of one case, as they go into the JSON."""


def once_corrected(printed_fails: bool, corrected_holds: bool) -> Outcome:
    """The verdict of a run that tries both a counterexample and our version of the claim."""
    if not corrected_holds:
        return NOT_REPRODUCED
    return CORRECTED if printed_fails else HOLDS


@dataclass(frozen=True)
class Settings:
    """The user's choices. `steps` and `seeds` are None unless they override the recipe's own."""

    output: Path
    quick: bool = False
    steps: int | None = None
    seeds: int | None = None
    workers: int | None = None
    scheduler: str | None = None
    progress: "Listener | None" = None

    def sweep(self, folder: str, formula: Any, **keywords: Any) -> "SweepResult":
        """A sweep that resumes in a folder of its own, with the user's overrides applied."""
        from depthwidth.training.sweeps import sweep

        overrides = {"steps": self.steps, "seeds": self.seeds}
        keywords |= {name: value for name, value in overrides.items() if value is not None}
        return sweep(
            formula,
            output=self.output / folder,
            workers=self.workers,
            scheduler=self.scheduler,
            progress=self.progress,
            **keywords,
        )

    def keep(self, network: Network, name: str) -> Row:
        """Save a network under the output folder, and describe it."""
        make_folder((self.output / name).parent)
        network.save(self.output / name)
        return {"hidden": list(network.hidden), "bound": network.bound, "network": name}


@dataclass(frozen=True)
class Claim:
    """One claim of the paper, with the verdict that this run gives and the figures behind it."""

    name: str
    verdict: Outcome
    evidence: str

    def block(self) -> Verdict:
        return Verdict(f"{self.name}: {self.verdict}", self.evidence, _TONES[self.verdict])


@dataclass(frozen=True)
class Section:
    """`statement` is the claim in our words, `method` what was run, and `data` extra JSON."""

    title: str
    statement: str
    method: Sequence[str]
    claims: Sequence[Claim]
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()
    data: Mapping[str, Any] = field(default_factory=dict)

    def part(self) -> Part:
        verdicts = [claim.block() for claim in self.claims]
        return Part(
            self.title, [self.statement, *verdicts, *self.method, *self.pictures, *self.tables]
        )
