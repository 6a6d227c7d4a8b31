"""What a search on boxes proved, and the certificate that it makes."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from depthwidth.checker.boxes.cube import Floats
from depthwidth.checker.boxes.tree import tree_text
from depthwidth.core.errors import InputError
from depthwidth.core.tolerance import Tolerance
from depthwidth.inspection.frontier import in_level_order
from depthwidth.inspection.witness import Witness
from depthwidth.network import Network
from depthwidth.network.certificate import make_certificate
from depthwidth.target import Target

Limit = Literal["work", "rounding", "interrupt"]


@dataclass(frozen=True, eq=False)
class ErrorSearch:
    """Tuples have an entry for each output."""

    network: Network
    target: Target
    tolerance: Tolerance | None
    worst: Witness
    """The largest error found."""
    breach: Witness | None
    """A point where the error is proven to pass the tolerance."""
    uppers: tuple[float, ...]
    """Upper bounds in real arithmetic."""
    bounds: tuple[float, ...]
    """The same with a runtime's rounding, if the search covered that."""
    excess: float
    """With a tolerance: the error is proven to be at most this many times that."""
    boxes: int
    limited_by: Limit | None
    """Why the gap did not close, or the tolerance was not decided."""
    points: Floats = field(repr=False)
    """Inputs at which the error is large, worst first and spread out."""
    _halved: tuple[Any, ...] | None = field(repr=False)

    @property
    def lower(self) -> float:
        return self.worst.error

    @property
    def upper(self) -> float:
        return max(self.uppers)

    @property
    def bound(self) -> float:
        return max(self.bounds)

    @property
    def closed(self) -> bool:
        return self.limited_by is None

    @property
    def holds(self) -> bool | None:
        """Whether the error is within the tolerance. None if that is not known."""
        return self.breach is None if self.tolerance and self.closed else None

    def certified(self) -> Network:
        """The network with a certificate for `bound`, and for the tolerance if that holds."""
        if self._halved is None or not math.isfinite(self.bound):
            raise InputError(
                "No bound is proven on the whole box: values there may pass 1e36. "
                "Use a smaller box, or rescale the network."
            )
        names = self.target.formula.output_names
        outputs = [
            {"name": name, "bound": bound, "relative_bound": 0.0}
            for name, bound in zip(names, self.bounds, strict=True)
        ]
        if self.tolerance and self.holds:
            used = self.tolerance.scaled(min(1, self.excess * (1 + 2.0**-20)))
            for output, eps, rtol in zip(outputs, used.eps, used.rtol, strict=True):
                output |= {"bound": eps, "relative_bound": rtol} if rtol else {}
        figures = {"real_bound": self.upper, "outputs": outputs}
        proof = {"tree": tree_text(in_level_order(self._halved))}
        return replace(
            self.network,
            input_names=self.target.formula.input_names,
            output_names=names,
            certificate=make_certificate("boxes", self.target, self.bound, proof, **figures),
        )
