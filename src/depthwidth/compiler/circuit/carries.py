"""The fewest neurons that take sums across a layer. For a + b, a − b and 3a, two are enough."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from depthwidth.core.rigor import Rational

Combination = dict[int, Rational]
"""A linear form in the values that one layer offers."""

# Exact elimination is cubic, and its numbers grow. Larger blocks are seldom short of full rank.
_LARGEST_ELIMINATION = 40
_MOST_CANCELLATION = 16.0


def size_of(row: Combination, sizes: Mapping[int, float]) -> float:
    return sum(abs(float(weight)) * sizes[column] for column, weight in row.items())


def carry(
    rows: Mapping[int, Combination], sizes: Mapping[int, float]
) -> tuple[list[Combination], dict[int, Combination]]:
    """The sums to carry, and each row in terms of them: column ~i is the i-th carry.

    `sizes` bounds each column. No row becomes a difference of much larger, and noisier, ones.
    """
    basis: list[Combination] = []
    rewritten: dict[int, Combination] = {}
    uses = Counter(column for row in rows.values() for column in row)
    shared = {}
    for key, row in rows.items():
        if any(uses[column] == 1 for column in row):
            rewritten[key] = _adopt(row, basis)
        else:
            shared[key] = row
    for keys in connected(shared):
        block = {key: shared[key] for key in keys}
        columns = sorted({column for row in block.values() for column in row})
        first = len(basis)
        if min(len(block), len(columns)) <= _LARGEST_ELIMINATION:
            rewritten.update(_eliminate(block, sizes, basis))
        else:
            rewritten.update({key: _adopt(row, basis) for key, row in block.items()})
        if len(columns) <= len(basis) - first:
            basis[first:] = [{column: Rational(1)} for column in columns]
            carries = {column: ~at for at, column in enumerate(columns, start=first)}
            for key, row in block.items():
                rewritten[key] = {carries[column]: weight for column, weight in row.items()}
    return basis, rewritten


def _adopt(row: Combination, basis: list[Combination]) -> Combination:
    """A single value passes on unscaled, so that no weight is rounded on the way."""
    scale = next(iter(row.values())) if len(row) == 1 else Rational(1)
    basis.append(dict.fromkeys(row, Rational(1)) if len(row) == 1 else row)
    return {~(len(basis) - 1): scale}


def connected(links: Mapping[int, Collection[int]]) -> Iterator[list[int]]:
    """Groups of keys that are joined by shared links: {0: [7], 1: [8], 2: [7]} has 0, 2 and 1."""
    holders = defaultdict(list)
    for key, held in links.items():
        for link in held:
            holders[link].append(key)
    seen: set[int] = set()
    for start in links:
        group, pending = [], [start]
        while pending:
            if (key := pending.pop()) not in seen:
                seen.add(key)
                group.append(key)
                for link in links[key]:
                    pending += holders.pop(link, ())
        if group:
            yield group


def _eliminate(
    rows: Mapping[int, Combination], sizes: Mapping[int, float], basis: list[Combination]
) -> dict[int, Combination]:
    rewritten = {}
    pivots: list[tuple[int, Combination, Combination]] = []
    basis_sizes: dict[int, float] = {}
    for key in sorted(rows, key=lambda key: (len(rows[key]), key)):
        # Throughout, the row equals `rest` plus `known`, a combination of the basis.
        rest, known = dict(rows[key]), Combination()
        for column, reduced, meaning in pivots:
            if column in rest:
                ratio = rest[column] / reduced[column]
                add_multiple(rest, -ratio, reduced)
                add_multiple(known, ratio, meaning)
        size = size_of(rows[key], sizes)
        if not rest and size_of(known, basis_sizes) <= _MOST_CANCELLATION * size:
            rewritten[key] = known
            continue
        rewritten[key] = _adopt(rows[key], basis)
        basis_sizes[~(len(basis) - 1)] = size_of(basis[-1], sizes)
        if rest:
            meaning = dict(rewritten[key])
            add_multiple(meaning, Rational(-1), known)
            pivots.append((next(iter(rest)), rest, meaning))
    return rewritten


def add_multiple(row: Combination, ratio: Rational, other: Combination) -> None:
    for column, weight in other.items():
        if total := row.get(column, 0) + ratio * weight:
            row[column] = total
        else:
            row.pop(column, None)
