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
