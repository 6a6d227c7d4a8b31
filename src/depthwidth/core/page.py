"""One self-contained HTML page: no scripts, no network, and all text stays text."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from depthwidth import __version__

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Picture:
    """`name` is the stem of its file, where it is also saved alone."""

    name: str
    caption: str
    png: bytes = field(repr=False)

    @classmethod
    def of(cls, name: str, caption: str, drawing: "Axes | Figure") -> "Picture":
        from depthwidth.core.style import png

        return cls(name, caption, png(drawing))

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@dataclass(frozen=True)
class Table:
    """Floats print to four digits, to nearest: pass a proven figure as text, already rounded."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Verdict:
    label: str
    text: str
    tone: Literal["good", "mixed", "bad", "plain"] = "plain"


@dataclass(frozen=True)
class Code:
    text: str


Block = str | Picture | Table | Verdict | Code


@dataclass(frozen=True)
class Part:
    """A titled part of a page. A string among its blocks is a paragraph."""

    title: str
    blocks: Sequence[Block]


def render_page(title: str, parts: Sequence[Part], subtitle: str = "") -> str:
    template = _templates().get_template("page.html")
    return template.render(title=title, subtitle=subtitle, parts=parts, version=__version__)


def render_fragment(blocks: Sequence[Block]) -> str:
    """The blocks alone, for a notebook, whose own styles then apply."""
    return _templates().get_template("blocks.html").render(blocks=blocks)


def _cell(value: object) -> str:
    if value is None:
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("depthwidth.core"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = _cell
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment
