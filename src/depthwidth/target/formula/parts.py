"""Which inputs each node uses, and subexpressions as formulas of their own."""

import heapq
from collections.abc import Callable, Iterable, Sequence

from depthwidth.core.errors import InputError
from depthwidth.target.formula.graph import Formula, Input, Node, operands, renumbered
from depthwidth.target.formula.walker import per_formula

# Some 800 MB. The inputs alone take 5e9 bits at their own limit.
_MOST_MASK_BITS = 6 * 10**9


@per_formula
def supports(formula: Formula) -> list[int]:
    """For each node, a bit mask of the inputs that it is made from."""
    masks: list[int] = []
    bits = 0
    for node in formula.nodes:
        mask = 1 << node.index if isinstance(node, Input) else 0
        for operand in operands(node):
            mask = mask | masks[operand] if mask else masks[operand]
        masks.append(mask)
        # A node with one operand shares that operand's mask.
        bits += mask.bit_length() if len(operands(node)) != 1 else 0
        if bits > _MOST_MASK_BITS:
            raise InputError(
                "The formula combines too many inputs in too many places, past the limit on the "
                "memory for its ranges. Use shorter vectors or fewer terms."
            )
    return masks


def independent_groups(formula: Formula, nodes: Iterable[int]) -> list[list[int]]:
    """The finest partition of the nodes in which different groups share no input."""
    masks = supports(formula)
    groups: list[tuple[int, list[int]]] = []
    used = 0
    for node in nodes:
        mask, members = masks[node], [node]
        shared = mask & used
        for index in reversed(range(len(groups))):
            if not shared:
                break
            if groups[index][0] & shared:
                other_mask, others = groups.pop(index)
                others.extend(members)
                mask, members, shared = mask | other_mask, others, shared & ~other_mask
        groups.append((mask, members))
        used |= mask
    return [sorted(members) for _, members in groups]


def independent_cut(
    formula: Formula, top: Node, limit: int, see_through: Callable[[int], bool]
) -> tuple[list[int], list[int]] | None:
    """The highest nodes that determine `top` and share no input, and the nodes in between.

    The cut passes below every node for which `see_through` holds. The result is None if the nodes
    in between have more than `limit` operands in all.
    """
    masks = supports(formula)
    seen = set(operands(top))
    pending = sorted(-position for position in seen)
    cut, between, size = [], [], len(seen)
    while pending and size <= limit:
        position = -heapq.heappop(pending)
        mask, node = masks[position], formula.nodes[position]
        if isinstance(node, Input) or not (
            see_through(position) or any(mask & masks[-other] for other in pending)
        ):
            cut.append(position)
            continue
        between.append(position)
        size += len(operands(node))
        for operand in set(operands(node)) - seen:
            seen.add(operand)
            heapq.heappush(pending, -operand)
    return (cut[::-1], between[::-1]) if size <= limit else None


def extract(formula: Formula, top: Node, cut: Sequence[int], between: Sequence[int]) -> Formula:
    """`top` as a nameless formula whose inputs are the cut. Like parts come out equal."""
    moved = {position: index for index, position in enumerate([*cut, *between])}
    nodes: list[Node] = [Input(index) for index in range(len(cut))]
    nodes += [renumbered(formula.nodes[position], moved) for position in between]
    nodes.append(renumbered(top, moved))
    return Formula(tuple(nodes), (len(nodes) - 1,), ("",) * len(cut), ("",), ("",) * len(nodes))
