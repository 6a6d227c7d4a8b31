"""A network's box as float64 ranges, which is how other tools' files state it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from depthwidth.core.arguments import option
from depthwidth.core.errors import InputError
from depthwidth.core.printing import abridged, counted
from depthwidth.network.certificate import REMAKE
from depthwidth.target import box_from_json, make_target
from depthwidth.target.box import Box

if TYPE_CHECKING:
    from depthwidth.network.model import Network

FloatBox = tuple[tuple[float, float], ...]


def certified_box(network: "Network") -> FloatBox | None:
    """The box of the network's certificate, if it has one."""
    if network.certificate is None:
        return None
    box = box_from_json(network.certificate.target)
    if box is not None and box.dimension != network.inputs:
        raise InputError(f"The certificate's box does not fit the network. {REMAKE}")
    return None if box is None else _nearest(box)


def trained_box(network: "Network") -> FloatBox | None:
    """The box that the network was trained on, if it has a range for each input."""
    ranges = [network.input_ranges.get(name) for name in network.input_names]
    return tuple(filter(None, ranges)) if ranges and all(ranges) else None


def known_box(network: "Network") -> FloatBox | None:
    """The box of the network's certificate, or else the one that it was trained on."""
    return certified_box(network) or trained_box(network)


def given_box(network: "Network", box: Mapping[str, Any] | FloatBox) -> FloatBox:
    """A user's box: a mapping as for `build`, or one pair for each input.

    A mapping that uses the network's own input names may list them in any order.
    """
    ranges = _named_ranges(network, box) if isinstance(box, Mapping) else _listed_ranges(box)
    if len(ranges) != network.inputs:
        is_short = 0 < len(network.input_names) <= 4 and "[" not in "".join(network.input_names)
        names = network.input_names if is_short else [f"x[{network.inputs}]"]
        raise InputError(
            f"The box has {counted(len(ranges), 'range')}, but the network takes "
            f"{counted(network.inputs, 'input')}. "
            f"Give one for each, as {option('box', dict.fromkeys(names, '-1:1'))}."
        )
    return ranges


def contains(outer: FloatBox, inner: FloatBox) -> bool:
    return all(a <= c and d <= b for (a, b), (c, d) in zip(outer, inner, strict=True))


def _named_ranges(network: "Network", named: Mapping[str, Any]) -> FloatBox:
    box = make_target("0", box=named).box
    assert box is not None
    if sorted(box.names) != sorted(network.input_names):
        pairs = zip(box.names, network.input_names, strict=False)
        if any(given != own and given in network.input_names for given, own in pairs):
            raise InputError(
                f"The box names {abridged(box.names)}, but the network's inputs are "
                f"{abridged(network.input_names)}. Give each of those a range."
            )
        return _nearest(box)
    by_name = dict(zip(box.names, _nearest(box), strict=True))
    return tuple(by_name[name] for name in network.input_names)


def _listed_ranges(pairs: FloatBox) -> FloatBox:
    try:
        ends = np.array(pairs, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        ends = np.empty(0)
    if ends.shape[1:] != (2,) or not (ends[:, 0] <= ends[:, 1]).all():
        raise InputError('Cannot read the box. Give it as {"x": (-1, 1)}, or as [(-1, 1)].')
    return tuple((low, high) for low, high in ends.tolist())


def _nearest(box: Box) -> FloatBox:
    """The box with each end rounded to the nearest float.

    A certificate covers inputs that are rounded to nearest, but not ends rounded outward.
    """
    lows, highs = box.nearest()
    return tuple(zip(lows.tolist(), highs.tolist(), strict=True))
