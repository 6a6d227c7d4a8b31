"""What the code for one part of the paper is given, and what it returns."""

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

Case = Mapping[str, Any]
"""The figures of one case that a section ran, as they go into the JSON."""


@dataclass(frozen=True)
class Settings:
    """The user's choices. `steps` and `seeds` are None unless they override a section's own."""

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

    def keep(self, network: Network, name: str) -> Case:
        """Save a network under the output folder, and return its shape, bound and file name."""
        make_folder((self.output / name).parent)
        network.save(self.output / name)
        return {"hidden": list(network.hidden), "bound": network.bound, "network": name}


@dataclass(frozen=True)
class Claim:
    """One claim of the paper, with the verdict that this run gives and the figures behind it."""

    name: str
    verdict: Outcome
    evidence: str

    @classmethod
    def tested(cls, name: str, holds: bool, evidence: str) -> "Claim":
        return cls(name, HOLDS if holds else NOT_REPRODUCED, evidence)

    @classmethod
    def asymptotic(cls, name: str, trend_seen: bool, evidence: str) -> "Claim":
        """A rate with unknown constants, of which a run can only show the trend."""
        return cls(name, ASYMPTOTIC if trend_seen else NOT_REPRODUCED, evidence)

    @classmethod
    def corrected(cls, name: str, printed_fails: bool, ours_holds: bool, evidence: str) -> "Claim":
        """A claim that was tried both as printed and in our version."""
        verdict: Outcome = CORRECTED if printed_fails else HOLDS
        return cls(name, verdict if ours_holds else NOT_REPRODUCED, evidence)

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
