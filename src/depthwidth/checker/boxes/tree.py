"""The tree of halvings that a certificate stores, and its leaves, which cover the cube.

Nodes are listed level by level: 0 for a leaf, and 1 + axis for a node that is halved. The halves
of the k-th halved node, counted from 0, are nodes 2k + 1 and 2k + 2. So [1, 0, 2, 0, 0] halves
axis 0, and then axis 1 in the upper half.
"""

import base64
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwidth.checker.boxes.cube import MAX_HALVINGS, NARROWEST, Floats, half_widths, halves
from depthwidth.checker.hints import Hint, malformed

MAX_BOXES = 2**25
_MOST_WORK = 2**40
_CODE = np.dtype("<u2")
_MOST_WAITING = 2**25


def most_boxes(cost: int) -> int:
    """The most nodes of a tree, if bounding one box has this cost."""
    return max(1, min(MAX_BOXES, _MOST_WORK // cost))


def tree_text(nodes: NDArray[Any]) -> str:
    return base64.b64encode(zlib.compress(nodes.astype(_CODE).tobytes())).decode()


def read_tree(hint: Hint, axes: int, most: int) -> NDArray[np.uint16]:
    reader = zlib.decompressobj()
    try:
        data = reader.decompress(base64.b64decode(hint.value, validate=True), 2 * most + 2)
        nodes = np.frombuffer(data, _CODE)
    except (TypeError, ValueError, zlib.error):
        raise malformed("its tree cannot be decoded") from None
    if len(nodes) > most:
        raise malformed(f"its tree passes the limit of {most:,} boxes for this network")
    if not reader.eof or len(nodes) != 1 + 2 * np.count_nonzero(nodes) or nodes.max() > axes:
        raise malformed("its tree does not cover the box")
    return nodes


def leaves(nodes: NDArray[np.uint16], axes: int, batch: int) -> Iterator[Floats]:
    """The leaves' centres, at most `batch` at a time. It goes depth first, to hold few boxes."""
    halved_before = np.cumsum(nodes > 0, dtype=np.int32) - (nodes > 0)
    step = max(1, min(batch, _MOST_WAITING // (2 * MAX_HALVINGS * axes**2)))
    pending, found, waiting = [(0, np.zeros((1, axes)))], np.empty((0, axes)), 1
    while pending:
        first, centres = pending.pop()
        codes = nodes[first : first + len(centres)].astype(np.intp)
        parents, cuts = centres[codes > 0], codes[codes > 0] - 1
        waiting += 2 * len(parents) - len(centres)
        is_too_fine = half_widths(parents[np.arange(len(cuts)), cuts]) == NARROWEST
        if is_too_fine.any() or waiting * axes > _MOST_WAITING:
            raise malformed("its tree is too deep")
        children, start = halves(parents, cuts), 1 + 2 * int(halved_before[first])
        pending += [(start + i, children[i : i + step]) for i in range(0, len(children), step)]
        found = np.concatenate([found, centres[codes == 0]])
        while len(found) >= batch or (len(found) and not pending):
            yield found[:batch]
            found = found[batch:]
