"""What became of a table's columns and rows on the way to training, as data and in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from depthwidth.core.arguments import option
from depthwidth.core.printing import abridged, counted
from depthwidth.core.tables.table import quoted


@dataclass(frozen=True)
class ColumnFacts:
    """How a table was read. Every mapping is by the name of a column.

    `left_out` says what each omitted column holds, `filled` counts the cells that were set to
    their mean, and `time` names the dates that ordered the rows. `sparse` lists the inputs that
    are empty in most rows, if those rows were dropped. `gap_words` were taken for missing values.
    `respelled` gives the words that were read as another spelling. `batches` are the omitted
    columns that label several rows alike.
    """

    units: dict[str, str] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    filled: dict[str, int] = field(default_factory=dict)
    dropped_rows: int = 0
    time: str | None = None
    sparse: list[str] = field(default_factory=list)
    gap_words: dict[str, list[str]] = field(default_factory=dict)
    respelled: dict[str, dict[str, str]] = field(default_factory=dict)
    batches: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        notes = [
            f"{quoted(name)} became one input for each of {abridged([*map(quoted, words)])}."
            for name, words in self.categories.items()
        ]
        if self.units:
            units = [f"{quoted(name)} in {unit}" for name, unit in self.units.items()]
            notes.append(f"The row under the header gives units: {abridged(units)}.")
        if self.left_out:
            named = ", ".join(f"{quoted(name)} ({kind})" for name, kind in self.left_out.items())
            notes.append(f"Left out: {named}.")
        notes += [doubt_about(name, words) for name, words in self.gap_words.items()]
        for name, words in self.respelled.items():
            pairs = abridged([f"{quoted(odd)} as {quoted(usual)}" for odd, usual in words.items()])
            cure = option("categories", [name])
            notes.append(f"In {quoted(name)}, read {pairs}. To keep them apart, give {cure}.")
        if self.dropped_rows:
            notes.append(f"Dropped {counted(self.dropped_rows, 'row')} with a missing value.")
        if self.sparse:
            notes.append(
                f"Most rows have no {abridged([*map(quoted, self.sparse)])}. To keep them, leave "
                f"that out with {option('ignore')}."
            )
        if self.filled:
            counts = ", ".join(
                f"{count:,} in {quoted(name)}" for name, count in self.filled.items()
            )
            total = counted(sum(self.filled.values()), "missing cell")
            notes.append(f"Filled {total} with the mean of the training rows: {counts}.")
        if self.time:
            notes.append(f"The latest rows by {quoted(self.time)} were held out.")
        return notes


def doubt_about(name: str, words: Sequence[str]) -> str:
    return (
        f"In {quoted(name)}, {' or '.join(map(quoted, words))} counts as missing. If it is a "
        f"category, give {option('categories', [name])}."
    )
