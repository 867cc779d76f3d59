"""A table with a row for each item of each order."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from learnloop.arrays import Ints
from learnloop.data.conforming import as_text, is_scalar
from learnloop.data.ids import number_ids
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.unsupervised.baskets.forms import SAMPLE_ROWS, item_names, order_names
from learnloop.wording import listing


def find_orders(
    given: dict[str, pl.Series], order: Sequence[str], item: str | None, *, forced: bool
) -> tuple[tuple[str, ...], str, list[Finding]] | None:
    """Return the columns of the order and of the item, guessing those not named, or None for another kind of table."""
    names = [name for name, cells in given.items() if is_scalar(cells.dtype)]
    items = [item] if item else [name for name in item_names(names) if name not in order][:1]
    likely = [name for name in order_names(names) if name not in items]
    orders = list(order) or [name for name in likely if forced or given[name].n_unique() < len(given[name])][:1]
    rest = [name for name in names if name not in (*orders, *items)]
    sure = bool(order and (item or len(rest) + len(items) == 1)) or bool(orders and items and not rest)
    if len(rest) == 1 and bool(orders) != bool(items):
        orders, items = orders or rest, items or rest
    elif len(names) == len(rest) == 2 and (forced or _are_pairs(*(given[name] for name in names))):
        orders, items = names[:1], names[1:]
    if not (items and orders):
        if forced or item:
            wanted = "item" if orders else "order"
            raise DataError(f"Cannot tell which column holds the {wanted}. Name it: the data has {listing(given, 12)}.")
        return None
    if items[0] in orders:
        raise DataError(f"{items[0]!r} is named as both the order and the item. Name two columns.")
    message = (
        f"Took each row for one item ({items[0]!r}) of an order ({listing(orders)}). "
        "If wrong, name the order and item columns, or set the form to 'table'."
    )
    return tuple(orders), items[0], [] if sure else [Finding("basket_form", (*orders, *items), message)]


def number_orders(given: dict[str, pl.Series], *, untyped: bool) -> tuple[Ints, pl.DataFrame]:
    """Return each row's order, counted as they first appear, or -1 if it has none. Also return the ids of each."""
    numbered = {name: number_ids(cells, untyped=untyped) for name, cells in given.items()}
    known = np.logical_and.reduce([codes >= 0 for _, codes in numbered.values()])
    rows, keys = np.full(len(known), -1), np.zeros(np.count_nonzero(known), dtype=np.int64)
    for ids, codes in numbered.values():
        _, firsts, keys = np.unique(keys * len(ids) + codes[known], return_index=True, return_inverse=True)
    rows[known] = firsts.argsort().argsort()[keys]
    starts = known.nonzero()[0][np.sort(firsts)]
    return rows, pl.DataFrame({name: ids.series.gather(codes[starts]) for name, (ids, codes) in numbered.items()})


def _are_pairs(first: pl.Series, second: pl.Series) -> bool:
    """Say whether the first column groups the rows, and the second seldom names a thing twice within a group."""
    amounts = any(as_text(cells[:SAMPLE_ROWS]).str.contains(r"^-?\d+[.,]\d+$").any() for cells in (first, second))
    pairs = pl.DataFrame({"first": first, "second": second}).n_unique()
    return not amounts and len(first) ** 0.5 / 2 < first.n_unique() < len(first) and pairs > 0.7 * len(first)
