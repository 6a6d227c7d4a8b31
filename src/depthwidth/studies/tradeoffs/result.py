"""A finished trade-off: its rows, its JSON, and how it shows itself."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depthwidth.core.errors import InputError
from depthwidth.core.files import write_atomically
from depthwidth.core.stamps import stamp
from depthwidth.network import Network
from depthwidth.studies.tradeoffs import page, wording
from depthwidth.studies.tradeoffs.rows import DepthResult, file_names
from depthwidth.studies.tradeoffs.scaling import Growth
from depthwidth.target import Target

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Tradeoff:
    """A row for each accuracy and depth, from the loosest accuracy and the least depth on."""

    target: Target
    dtype: str
    method: str
    prefer: str
    rows: tuple[DepthResult, ...]
    any_depth: Growth
    """The fewest neurons at each accuracy, with no limit on depth."""
    notes: tuple[str, ...] = ()
    folder: Path | None = None
    varied: str = "eps"
    """What `accuracies` are values of: eps or rtol."""

    @property
    def accuracies(self) -> tuple[float, ...]:
        return self.any_depth.eps

    @property
    def depths(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(row.depth for row in self.rows))

    def at(self, eps: float | None = None) -> tuple[DepthResult, ...]:
        """The rows of one accuracy: by default, the tightest at which anything was built."""
        if eps is None:
            eps = min((row.level for row in self.rows if row.network), default=self.accuracies[-1])
        if eps not in self.accuracies:
            known = ", ".join(map(repr, self.accuracies))
            raise InputError(f"This trade-off has no {self.varied} of {eps!r}. Use one of {known}.")
        return tuple(row for row in self.rows if row.level == eps)

    @cached_property
    def growth(self) -> tuple[Growth, ...]:
        """Size against accuracy at each depth, and last at any depth. Empty for one accuracy."""
        if len(self.accuracies) == 1:
            return ()
        lines = []
        for depth in self.depths:
            rows = [row for row in self.rows if row.depth == depth]
            built, floor = (row.neurons for row in rows), (row.min_neurons for row in rows)
            lines.append(Growth(depth, self.accuracies, tuple(built), tuple(floor), self.varied))
        return (*lines, self.any_depth)

    @cached_property
    def files(self) -> dict[Network, str]:
        """The name of each network's file in `folder`."""
        varied = self.varied if len(self.accuracies) > 1 else None
        return {} if self.folder is None else file_names(self.rows, varied)

    def summary(self) -> dict[str, Any]:
        return {
            **stamp("tradeoff", 1),
            "format": "depthwidth tradeoff",
            "target": self.target.to_json(),
            "norm": "sup",
            "dtype": self.dtype,
            "method": self.method,
            "prefer": self.prefer,
            "rows": [row.summary(self.files) for row in self.rows],
            "varied": self.varied,
            "scaling": [line.summary() for line in self.growth],
            "notes": list(self.notes),
            "folder": self.folder and str(self.folder),
        }

    def plot(self, ax: "Axes | None" = None, eps: float | None = None) -> "Axes":
        """Width against depth: what is built, the floor, and the impossible region under it."""
        from depthwidth.studies.tradeoffs import plots

        return plots.plot_widths(self, ax, eps)

    def plot_scaling(self, ax: "Axes | None" = None) -> "Axes":
        """Neurons against 1/eps, with fitted slopes. It needs several accuracies."""
        from depthwidth.studies.tradeoffs import plots

        return plots.plot_scaling(self, ax)

    def plot_errors(self, ax: "Axes | None" = None, eps: float | None = None) -> "Axes":
        """The floor, the built bound and the trained error at each shape. It needs training."""
        from depthwidth.studies.tradeoffs import plots

        return plots.plot_errors(self, ax, eps)

    def to_html(self) -> str:
        """The report, as one self-contained page."""
        return page.whole_page(self, page.draw(self))

    def write_report(self, folder: Path) -> None:
        pictures = page.draw(self)
        for picture in pictures.values():
            write_atomically(folder / f"{picture.name}.png", picture.png)
        write_atomically(folder / "report.html", page.whole_page(self, pictures))

    def _repr_html_(self) -> str:
        return page.fragment(self)

    def __str__(self) -> str:
        return wording.as_text(self)

    __repr__ = __str__
