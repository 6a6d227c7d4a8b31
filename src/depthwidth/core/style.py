"""The look that every plot shares. Nothing here touches Matplotlib's global state."""

import io

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
BUILT, FLOOR, TRAINED = COLOURS[:3]


def new_axes(size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """Styled axes on a figure of their own. The size is in inches."""
    ax = Figure(figsize=size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e6e6", linewidth=0.8)
    ax.set_axisbelow(True)
    ax.set_prop_cycle(color=COLOURS)
    return ax


def axes(ax: Axes | None) -> Axes:
    """The caller's axes, or new ones."""
    return new_axes() if ax is None else ax


def plain(text: str) -> str:
    """Text that Matplotlib draws as it stands, never as mathematics."""
    return text.replace("$", r"\$")


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with ordinary numbers. Call it once the data are drawn."""
    low, high = sorted(axis.get_view_interval())
    if high < 6 * low:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif high < 15 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    elif high < 500 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())


def png(drawing: Axes | Figure) -> bytes:
    """The whole figure as a PNG file."""
    figure = drawing.get_figure(root=True)
    assert figure is not None
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=160, metadata={"Software": None})
    return stream.getvalue()
