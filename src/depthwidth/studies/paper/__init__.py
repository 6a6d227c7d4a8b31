"""Runs the paper's claims, and computes a verdict for each from the results."""

import json
import tempfile
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depthwidth.core.errors import InputError
from depthwidth.core.files import PathLike, make_folder, write_atomically
from depthwidth.core.page import Part, Table, render_fragment, render_page
from depthwidth.core.stamps import stamp
from depthwidth.studies.paper.section import (
    ASYMPTOTIC,
    CORRECTED,
    HOLDS,
    NOT_REPRODUCED,
    Claim,
    Outcome,
    Section,
    Settings,
)

if TYPE_CHECKING:
    from depthwidth.training.sweeps.schedule import Listener

# Each name's module has `section(settings)`. "all" runs them in this order, which is the paper's.
RECIPES = {
    "theorem1": "ball",
    "theorem2": "theorem2",
    "figure1": "figure1",
    "theorem3": "l1_radial",
    "l1": "l1",
    "theorem4": "theorem4",
    "theorem5": "theorem5",
    "figure2": "figure2",
    "theorem6": "theorem6",
    "corollary1": "corollary1",
}
ALIASES = {"ball": "theorem1", "l1-radial": "theorem3"}
NAMES = (
    f"{', '.join(RECIPES)} or all; "
    f"{' and '.join(f'{alias} is {name}' for alias, name in ALIASES.items())}"
)

_SOURCE = (
    "Safran and Shamir, Depth-Width Tradeoffs in Approximating Natural Functions with Neural "
    "Networks, ICML 2017."
)
_QUICK = "This is a quick run at reduced size: its verdicts may differ from those at full size."
_MEANINGS: dict[Outcome, str] = {
    HOLDS: "The run bears the claim out.",
    CORRECTED: "The run refutes the claim or its proof as printed, and bears out our version.",
    NOT_REPRODUCED: "The run does not bear the claim out.",
    ASYMPTOTIC: "The claim is a rate with unknown constants, which no finite run can settle.",
}


@dataclass(frozen=True, repr=False)
class Reproduction:
    """The sections that were run, by name. `report` is the page, if a folder was given."""

    sections: Mapping[str, Section]
    quick: bool
    report: Path | None

    @property
    def claims(self) -> tuple[Claim, ...]:
        return tuple(claim for section in self.sections.values() for claim in section.claims)

    def summary(self) -> dict[str, Any]:
        """What claims.json holds. A section that ran alone has its figures at the top level."""
        data = {name: dict(section.data) for name, section in self.sections.items()}
        return {
            **stamp("reproduction", 1),
            **(next(iter(data.values())) if len(data) == 1 else {"sections": data}),
            "claims": [
                {**asdict(claim), "section": name}
                for name, section in self.sections.items()
                for claim in section.claims
            ],
            "quick": self.quick,
            "report": None if self.report is None else str(self.report),
        }

    def __str__(self) -> str:
        lines = [_QUICK] if self.quick else []
        for section in self.sections.values():
            lines.append(section.title)
            for claim in section.claims:
                lines.append(f"  {claim.name}: {claim.verdict}")
                lines.append(textwrap.indent(textwrap.fill(claim.evidence, 92), "    "))
        return "\n".join(lines if self.report is None else [*lines, f"Report: {self.report}"])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = [section.part() for section in self.sections.values()]
        blocks = [block for part in parts for block in (part.title, *part.blocks)]
        return render_fragment([_QUICK, *blocks] if self.quick else blocks)


def reproduce(
    name: str,
    *,
    output: PathLike | None = None,
    quick: bool = False,
    steps: int | None = None,
    seeds: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: "Listener | None" = None,
) -> Reproduction:
    """Run one part of the paper, or "all", and judge its claims by the results.

    `output` receives report.html, claims.json, the pictures and a folder for each sweep, and
    the same call resumes there. `steps` and `seeds` override those of every sweep.
    """
    name = ALIASES.get(name, name)
    if name != "all" and name not in RECIPES:
        raise InputError(f"Nothing to reproduce is named {name!r}. Use {NAMES}.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = make_folder(scratch if output is None else output)
        if (folder / "spec.json").exists():
            raise InputError(f"{folder} holds a sweep. Choose another output folder.")
        settings = Settings(folder, quick, steps, seeds, workers, scheduler, progress)
        sections = {
            chosen: import_module(f"{__name__}.{RECIPES[chosen]}").section(settings)
            for chosen in (RECIPES if name == "all" else [name])
        }
    result = Reproduction(sections, quick, None if output is None else folder / "report.html")
    if output is not None:
        _save(result, folder)
    return result


def _save(result: Reproduction, folder: Path) -> None:
    for section in result.sections.values():
        for picture in section.pictures:
            write_atomically(folder / f"{picture.name}.png", picture.png)
    write_atomically(folder / "claims.json", json.dumps(result.summary(), allow_nan=False))
    parts = [section.part() for section in result.sections.values()]
    page = render_page(
        "The paper against our results",
        [_overview(result.claims), *parts] if len(parts) > 1 else parts,
        f"{_SOURCE} {_QUICK}" if result.quick else _SOURCE,
    )
    write_atomically(folder / "report.html", page)


def _overview(claims: Sequence[Claim]) -> Part:
    counts = Counter(claim.verdict for claim in claims)
    meanings = [[verdict, counts[verdict], meaning] for verdict, meaning in _MEANINGS.items()]
    verdicts = [[claim.name, claim.verdict] for claim in claims]
    return Part(
        "The verdicts",
        [
            "Each verdict is computed from this run. Depth counts the hidden layers and the output "
            "layer, and width is the largest hidden layer.",
            Table("Claim by claim.", ["Claim", "Verdict"], verdicts),
            Table("What the verdicts mean.", ["Verdict", "Claims", "Meaning"], meanings),
        ],
    )
