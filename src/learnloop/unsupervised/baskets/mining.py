"""The exact miner: Eclat on bitsets. Zaki (2000), Scalable Algorithms for Association Mining.

Each itemset is grown from its rarest item, so its bitset needs a bit only for the baskets that hold that item.
Thousands of itemsets are extended in each NumPy call, which leaves nothing to compile.
"""

from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Array, Ints
from learnloop.data.runs import pieces, places, runs, sorted_keys, spans

_BATCH = 1 << 17  # Words or pairs in one step: few enough to stay in the processor's cache.
_MANY_PAIRS = 100_000_000


class TooManyItemsets(Exception):
    """More itemsets are frequent than were allowed."""


@dataclass(frozen=True)
class Level:
    """The frequent itemsets of one length: a row of descending ranks for each, and how many baskets hold it."""

    ranks: Ints
    counts: Ints


@dataclass(frozen=True)
class Mined:
    """Every itemset that at least `fewest` baskets hold. `items` gives the item of each rank, commonest first."""

    items: Ints
    levels: list[Level]
    fewest: int

    def __len__(self) -> int:
        return sum(len(level.counts) for level in self.levels)

    def at_least(self, fewest: int) -> "Mined":
        levels = [level for level in (_at_least(level, fewest) for level in self.levels) if len(level.counts)]
        return Mined(self.items[: len(levels[0].counts) if levels else 0], levels, fewest)


def mine(baskets: Ints, items: Ints, fewest: int, most: int, longest: int | None, *, adapt: bool = False) -> Mined:
    """Find the itemsets of up to `longest` items that are in at least `fewest` baskets.

    `baskets` and `items` are distinct pairs of codes. If there are over `most` such itemsets, the search either stops
    with `TooManyItemsets` or, if told to `adapt`, raises `fewest` by the least that makes them fit.

    >>> mined = mine(np.array([0, 0, 1, 1, 2]), np.array([0, 1, 0, 1, 1]), 2, 100, None)
    >>> [(mined.items[level.ranks].tolist(), level.counts.tolist()) for level in mined.levels]
    [([[1], [0]], [3, 2]), ([[0, 1]], [2])]
    """
    totals = np.bincount(items)
    by_rank = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals >= fewest)]
    search = _Search(fewest, most, longest, adapt)
    if len(by_rank):
        counts = totals[by_rank]
        search.record(np.arange(len(counts), dtype=np.min_scalar_type(len(counts)))[:, None], counts)
        rank_of = np.full(len(totals), -1)
        rank_of[by_rank] = np.arange(len(by_rank))
        ranks = rank_of[items]
        if longest != 1:
            search.run(baskets[ranks >= 0], ranks[ranks >= 0], counts)
    return Mined(by_rank, search.levels(), search.fewest).at_least(search.fewest)


class _Index:
    """The baskets of each item and the items of each basket, from which the search takes its starting points."""

    def __init__(self, baskets: Ints, ranks: Ints, counts: Ints) -> None:
        self._counts, self._size = counts, int(baskets.max()) + 1
        self._dtype, shift = np.min_scalar_type(len(counts)), len(counts).bit_length()
        # With each basket's items in order of rank, those commoner than an entry are the ones just before it.
        entries = sorted_keys(baskets.astype(np.int64) << shift | ranks)
        self._baskets, self._ranks = entries >> shift, entries & (1 << shift) - 1
        self._commoner = places(self._baskets)
        self._by_item = np.argsort(self._ranks.astype(self._dtype), kind="stable")
        self._edges = np.append(0, counts.cumsum())
        pairs = np.add.reduceat(self._commoner[self._by_item], self._edges[:-1])
        # Narrowing an item's bitsets means listing its pairs, which does not pay if it is in many long baskets.
        share = 1 / 2 if pairs.sum() < _MANY_PAIRS else 1 / 16
        self._dense = dense = int(np.count_nonzero(counts >= share * self._size))

        # The other ranks are grouped so that each group's bitsets are about equally wide.
        starts, lengths = runs(np.log2(np.maximum(counts[dense:], 63)).astype(np.int64))
        self.batches = [slice(0, dense)] * bool(dense) + [
            slice(start + piece.start, start + piece.stop)
            for start, length in zip((starts + dense).tolist(), lengths.tolist(), strict=True)
            for piece in pieces(pairs[start : start + length], _BATCH)
        ]

    def seeds(self, roots: slice, fewest: int) -> tuple[Ints, Ints, Array, Ints]:
        """Return itemsets, counts, bitsets and families: of the dense items, or of each root with a commoner item."""
        own = self._by_item[self._edges[roots.start] : self._edges[roots.stop]]
        root, before = self._ranks[own], self._commoner[own]
        if roots.start < self._dense:
            bits = _bitsets(root, self._baskets[own], roots.stop, self._size)
            return (
                np.arange(roots.stop, dtype=self._dtype)[:, None],
                self._counts[roots],
                bits,
                np.zeros(len(bits), int),
            )
        # A pair is a root and a commoner item in one of its baskets.
        pairs = ((root - roots.start) * roots.stop).repeat(before) + self._ranks.take(spans(own - before, before))
        frequent, together, rows = _recurring(pairs, fewest)
        families, others = np.divmod(frequent, roots.stop)
        sets = np.column_stack([families + roots.start, others]).astype(self._dtype)
        kept = (rows >= 0).nonzero()[0]
        bits = _bitsets(rows[kept], places(root).repeat(before)[kept], len(sets), self._counts[roots.start])
        return sets, together, bits, families


class _Search:
    def __init__(self, fewest: int, most: int, longest: int | None, adapt: bool) -> None:
        self.fewest, self._most, self._longest, self._adapt = fewest, most, longest, adapt
        self._found: list[Level] = []
        self._total = 0

    def run(self, baskets: Ints, ranks: Ints, counts: Ints) -> None:
        index = _Index(baskets, ranks, counts)
        # The commonest items raise the threshold soonest, while the rarest reach the limit with the least work.
        for roots in index.batches if self._adapt else reversed(index.batches):
            if counts[roots.start] < self.fewest:
                break
            sets, together, bits, families = index.seeds(roots, self.fewest)
            if sets.shape[1] > 1:
                self.record(sets, together)
            self._extend(sets, together, bits, families)

    def _extend(self, sets: Ints, counts: Ints, bits: Array, families: Ints) -> None:
        """Join each itemset with the earlier ones of its family, which differ only in their last item, and so on."""
        if sets.shape[1] == self._longest:
            return
        elders = places(families)
        for piece in pieces(elders, _BATCH // (bits.shape[1] + 2)):
            own = np.arange(piece.start, piece.stop)
            joins = elders[piece] * (counts[piece] >= self.fewest)
            left, right = own.repeat(joins), spans(own - joins, joins)
            both = bits.take(right, axis=0)
            both &= bits[piece].repeat(joins, axis=0)
            together = np.einsum("ij->i", np.bitwise_count(both), dtype=np.int32)
            if len(kept := (together >= self.fewest).nonzero()[0]):
                left, together, both = left[kept], together[kept], both.take(kept, axis=0)
                longer = np.column_stack([sets.take(left, axis=0), sets[right[kept], -1]])
                self.record(longer, together)
                self._foresee(sets.shape[1], counts, left[together == counts[left]])
                self._extend(longer, together, both, left)

    def _foresee(self, length: int, counts: Ints, unchanged: Ints) -> None:
        """Spare the search for itemsets that are sure to be too many.

        `unchanged` names an itemset once for each item that is in all its baskets. With all of those added it is as
        frequent as before, and so is every subset of that.
        """
        too_long = (self._most + 1).bit_length()
        if len(unchanged) + length >= too_long and (self._longest or too_long) >= too_long:
            doomed = counts[: unchanged.max(initial=0) + 1][np.bincount(unchanged, minlength=1) + length >= too_long]
            if len(doomed):
                self._raise_to(int(doomed.max()) + 1)

    def record(self, sets: Ints, counts: Ints) -> None:
        if not len(sets):
            return
        self._found.append(Level(sets, counts))
        self._total += len(sets)
        if self._total > self._most * (1.25 if self._adapt else 1):
            self._trim()

    def levels(self) -> list[Level]:
        self._trim()
        by_length: dict[int, list[Level]] = {}
        for part in self._found:
            by_length.setdefault(part.ranks.shape[1], []).append(part)
        return [
            Level(np.concatenate([part.ranks for part in parts]), np.concatenate([part.counts for part in parts]))
            for _, parts in sorted(by_length.items())
        ]

    def _trim(self) -> None:
        if self._total > self._most:
            counts = np.concatenate([part.counts for part in self._found])
            self._raise_to(int(np.partition(counts, -self._most - 1)[-self._most - 1]) + 1)

    def _raise_to(self, fewest: int) -> None:
        if not self._adapt:
            raise TooManyItemsets
        self.fewest = max(self.fewest, fewest)
        self._found = [part for part in (_at_least(part, self.fewest) for part in self._found) if len(part.counts)]
        self._total = sum(len(part.counts) for part in self._found)


def _at_least(level: Level, fewest: int) -> Level:
    kept = level.counts >= fewest
    return level if kept.all() else Level(level.ranks[kept], level.counts[kept])


def _recurring(keys: Ints, fewest: int) -> tuple[Ints, Ints, Ints]:
    """Return the keys that occur often enough, in order, their counts, and each key's place among them or -1.

    >>> [part.tolist() for part in _recurring(np.array([900, 4, 900]), 2)]
    [[900], [2], [0, -1, 0]]
    """
    distinct = None
    if keys.max(initial=0) > 32 * len(keys):  # Counting is quicker than sorting, unless nearly every count is 0.
        distinct, keys = np.unique(keys, return_inverse=True)
    counts = np.bincount(keys)
    kept = (counts >= fewest).nonzero()[0]
    place = np.full(len(counts), -1, dtype=np.int32)
    place[kept] = np.arange(len(kept))
    return kept if distinct is None else distinct[kept], counts[kept], place.take(keys)


def _bitsets(rows: Ints, columns: Ints, height: int, width: int) -> Array:
    words = -(-int(width) // 64)
    bits = np.zeros(height * words, dtype=np.uint64)
    # No bit is given twice, so adding sets it, and NumPy adds faster than it ors.
    np.add.at(bits, rows * np.int64(words) + (columns >> 6), np.uint64(1) << (columns & 63).astype(np.uint64))
    return bits.reshape(height, words)
