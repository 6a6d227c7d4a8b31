"""What every reader returns."""

from dataclasses import dataclass

from depthwidth.network import Network
from depthwidth.network.float_box import FloatBox


@dataclass(frozen=True)
class Reading:
    """A network, with what its source said that a Network does not hold."""

    network: Network
    folded: bool = False
    """Whether affine steps were multiplied out, which rounds the weights."""
    box: FloatBox | None = None
    """The ranges to which an NNet file clips its inputs, unless all are unbounded."""
    departure: str | None = None
    """Why the file's certificate was left behind, if it was."""
    rewritten: bool = False
    """Whether ReLU neurons stand in for skip connections or other piecewise-linear steps."""
    remarks: tuple[str, ...] = ()
    """The reader's own sentences, such as the order of several input tensors."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user should be told about how the network differs from its source."""
        notes = list(self.remarks)
        if self.rewritten:
            notes.append(
                "The source was rewritten as a plain float64 chain of ReLU layers. Extra neurons "
                "stand in for its skip connections and other piecewise-linear steps."
            )
        if self.folded:
            notes.append(
                "Scaling or other affine steps were folded into the weights, which rounds them "
                "in float64. The network differs from its source by that rounding."
            )
        elif self.rewritten:
            notes.append("No weight was rounded, so in real arithmetic the two are one function.")
        return tuple(notes)
