"""Frequent itemsets, at the user's support or at one chosen for them."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
import polars as pl

from learnloop.arguments import as_list, check_whole
from learnloop.arrays import Ints
from learnloop.data.ids import Identifiers
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.errors import DataError, LearnloopError
from learnloop.findings import Finding, warn
from learnloop.unsupervised.baskets.forms import Form
from learnloop.unsupervised.baskets.mining import Mined, TooManyItemsets, mine
from learnloop.unsupervised.baskets.reading import BasketLayout, Baskets, read_baskets

MOST_ITEMSETS = 5_000_000

_CHOSEN_ITEMSETS = 20_000
_FEWEST_BASKETS = 10  # For a chosen support. Fewer make a coincidence.
_MANY_BASKETS, _SAMPLED, _TELLING_COUNT = 20_000, 16, 30  # One basket in so many is sampled.


def itemsets(
    data: Data,
    support: float | None = None,
    *,
    max_length: int | None = None,
    form: Form | None = None,
    order: str | Sequence[str] = (),
    item: str | None = None,
    ignore: str | Sequence[str] = (),
    reading: ReadOptions = GUESS,
) -> pl.DataFrame:
    """Return every frequent itemset, the shortest and then the commonest first: `items`, `support` and `count`.

    Args:
        data: Lists of items, a file with a basket on each line, or a table.
        support: The least share of the baskets that must hold an itemset. By default one is chosen, with a warning.
        max_length: The most items in an itemset. By default there is no limit.
        form: "lines", "orders", "flags" or "table", in place of a guess.
        order: The column, or columns, that say which basket a row belongs to.
        item: The column that holds a row's item, or its list of items.
        ignore: Columns or items to leave out.
        reading: The file's separator, encoding, header and so on, in place of a guess.

    >>> itemsets([["tea", "jam"], ["tea"], ["tea", "jam", "egg"], ["egg"]], support=0.5).rows()
    [(['tea'], 0.75, 3), (['egg'], 0.5, 2), (['jam'], 0.5, 2), (['tea', 'jam'], 0.5, 2)]
    """
    check_limits(support, max_length)
    baskets = read_baskets(data, given_layout(form, order, item, ignore), reading)
    mined, _, findings = find_frequent(baskets, support, max_length)
    warn([*baskets.findings, *findings])
    return itemset_table(mined, baskets)


def given_layout(
    form: Form | None, order: str | Sequence[str], item: str | None, ignore: str | Sequence[str]
) -> BasketLayout:
    def several(names: object) -> tuple[str, ...]:
        return tuple(map(str, as_list(names)))

    return BasketLayout(form, several(order), None if item is None else str(item), several(ignore))


def check_limits(support: object, max_length: object, shortest: int = 1) -> None:
    if support is not None and not (isinstance(support, Real) and 0 < float(support) <= 1):
        raise LearnloopError(
            f"The support is {support!r}. Give a share of the baskets above 0 and up to 1, such as 0.01 for 1%."
        )
    if max_length is not None:
        check_whole(max_length, "max_length", least=shortest)


def find_frequent(baskets: Baskets, support: float | None, longest: int | None) -> tuple[Mined, float, list[Finding]]:
    """Return the frequent itemsets, the support that they have, and findings."""
    if not len(baskets.items):
        raise DataError("No basket holds an item. Give lists of items, or a file with a basket on each line.")
    if support is None:
        return _choose(baskets, longest)
    try:
        mined = mine(baskets.rows, baskets.items, _fewest(support, baskets.size), MOST_ITEMSETS, longest)
    except TooManyItemsets:
        raise LearnloopError(_refusal(baskets, support, longest)) from None
    if len(mined):
        return mined, float(support), []
    top = np.bincount(baskets.items).max() / baskets.size
    message = f"No item has a support of {support:g}: the commonest has {top:.3g}. Lower it, or leave it unset."
    return mined, float(support), [Finding("no_itemsets", (), message)]


def itemset_table(mined: Mined, baskets: Baskets) -> pl.DataFrame:
    lists = [item_lists(np.empty((0, 1), dtype=np.int64), baskets.names)]
    counts: list[Ints] = [np.empty(0, dtype=np.int64)]
    for level in mined.levels:
        order = np.argsort(-level.counts, kind="stable")
        lists.append(item_lists(mined.items.astype(np.int32)[level.ranks[order, ::-1]], baskets.names))
        counts.append(level.counts[order])
    count = np.concatenate(counts)
    return pl.DataFrame({"items": pl.concat(lists), "support": count / baskets.size, "count": count})


def item_lists(codes: Ints, names: Identifiers) -> pl.Series:
    """Return each row of codes as a list of names. A row may be padded with -1."""
    if not len(codes):
        return pl.Series("id", [], dtype=pl.List(names.series.dtype))
    flat = pl.Series(codes.ravel())
    padded = codes.min() < 0
    lists = names.series.gather(flat.set(flat < 0, None) if padded else flat).reshape(codes.shape).arr.to_list()
    return lists.list.drop_nulls() if padded else lists


def _fewest(support: float, size: int) -> int:
    """Return the least count with this support. In floating point, 0.07 * 100 is just over 7.

    >>> _fewest(0.07, 100), _fewest(0.071, 100)
    (7, 8)
    """
    return max(1, math.ceil(support * size * (1 - 1e-12)))


def _round_support(fewest: int, size: int) -> float:
    """Return a support of two digits that takes at least this count, and if possible no more.

    >>> _round_support(10, 9835), _round_support(2, 5), _round_support(1729, 8124)
    (0.001, 0.4, 0.22)
    """
    unit = 10.0 ** (math.floor(math.log10(fewest / size)) - 1)
    below = float(f"{math.floor(fewest / size / unit + 1e-9) * unit:.2g}")
    return below if _fewest(below, size) >= fewest else float(f"{below + unit:.2g}")


def _commonest(baskets: Baskets, fewest: int, most: int, longest: int | None) -> Mined:
    """Mine up to `most` itemsets. Among many baskets, a sample shows how high the search may start."""
    if baskets.size >= _MANY_BASKETS:
        some = baskets.rows % _SAMPLED == 0
        sampled = mine(baskets.rows[some] // _SAMPLED, baskets.items[some], _TELLING_COUNT, most, longest, adapt=True)
        if sampled.fewest > _TELLING_COUNT and (guess := int(0.9 * _SAMPLED * sampled.fewest)) > fewest:
            mined = mine(baskets.rows, baskets.items, guess, most, longest, adapt=True)
            if mined.fewest > guess:  # Even the guess gave too many, so nothing was missed below it.
                return mined
    return mine(baskets.rows, baskets.items, fewest, most, longest, adapt=True)


def _fitting(baskets: Baskets, fewest: int, most: int, longest: int | None) -> tuple[Mined, float] | None:
    """Return the itemsets at the lowest round support that gives no more than `most`, if any does."""
    mined = _commonest(baskets, fewest, most, longest)
    if mined.fewest > baskets.size:
        return None
    support = _round_support(mined.fewest, baskets.size)
    rounded = mined.at_least(_fewest(support, baskets.size))
    if len(rounded) or not len(mined):
        return rounded, support
    return mined, mined.fewest / baskets.size


def _choose(baskets: Baskets, longest: int | None) -> tuple[Mined, float, list[Finding]]:
    fewest = min(max(2, min(_FEWEST_BASKETS, baskets.size // 50)), int(np.bincount(baskets.items).max()))
    # Items that always come together are too many at any support, unless the itemsets are kept short.
    for length in (longest, *(length for length in (3, 2, 1) if length < (longest or 4))):
        if (found := _fitting(baskets, fewest, _CHOSEN_ITEMSETS, length)) and len(found[0]):
            mined, support = found
            also = f", and a maximum length of {length}" * (length != longest)
            message = f"Chose a support of {support:g}, which is {mined.fewest:,} of {baskets.size:,} baskets{also}."
            return mined, support, [Finding("chosen_support", (), message)]
    raise DataError(f"Over {_CHOSEN_ITEMSETS:,} items are equally common. Set a support and a maximum length.")


def _refusal(baskets: Baskets, support: float, longest: int | None) -> str:
    opening = f"A support of {support:g} gives more than the limit of {MOST_ITEMSETS:,} itemsets."
    fewest = _fewest(support, baskets.size)
    # A support just within the limit would be slow to find, the more so for many baskets, and give too much to use.
    most = _CHOSEN_ITEMSETS * min(10, 1 + 100_000 // baskets.size)
    if (found := _fitting(baskets, fewest + 1, most, longest)) and len(found[0]):
        return f"{opening} A support of {found[1]:g} works, and gives {len(found[0]):,}. Or set a maximum length."
    for length in (3, 2):
        if (found := _fitting(baskets, fewest, most, length)) and len(found[0]):
            return (
                f"{opening} Too many items always come together for a higher one to help. "
                f"With a maximum length of {length}, a support of {found[1]:g} works, and gives {len(found[0]):,}."
            )
    return f"{opening} Too many items always come together. Ignore some, or set the maximum length to 1."
