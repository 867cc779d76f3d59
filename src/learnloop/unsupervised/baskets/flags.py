"""A table with a column for each item, whose cells are ticks or quantities."""

import numpy as np
import polars as pl

from learnloop.arrays import Bools
from learnloop.data.conforming import is_scalar
from learnloop.data.numbers import parse_number
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.unsupervised.baskets.forms import as_flag, order_names
from learnloop.wording import listing


def find_flags(given: dict[str, pl.Series], *, forced: bool) -> tuple[dict[str, Bools], list[Finding]] | None:
    """Return which rows have each item, or None for another kind of table. One column of ids may stand beside them."""
    ticked: dict[str, Bools] = {}
    others, counted = [], False
    for place, (name, cells) in enumerate(given.items()):
        ticks, quantities = _ticks(cells)
        is_id = (ticks is None or quantities) and _is_id(cells, named=bool(order_names([name])), first=not place)
        if ticks is None or is_id:
            others.append(name)
            if not forced and (len(others) > 1 or not is_id):
                return None
        else:
            ticked[name], counted = ticks, counted or quantities
    if forced and not ticked:
        raise DataError("No column holds only 0 and 1, true and false, or quantities. Leave the form unset.")
    if not forced and (len(ticked) < 2 or (counted and np.mean([ticks.mean() for ticks in ticked.values()]) > 0.6)):
        return None
    findings = []
    if others:
        findings.append(Finding("not_items", tuple(others), f"Left out {listing(others)}: not ticks or quantities."))
    if counted and not forced:
        message = "Took each column for an item, and its numbers for quantities. If wrong, set the form to 'table'."
        findings.append(Finding("basket_form", (), message))
    return ticked, findings


def _is_id(cells: pl.Series, *, named: bool, first: bool) -> bool:
    return is_scalar(cells.dtype) and (named or (first and cells.n_unique() == len(cells) > 2))


def _ticks(cells: pl.Series) -> tuple[Bools | None, bool]:
    """Return which cells say that the item is there, if all say yes or no, and whether some do so by a quantity."""
    if cells.dtype == pl.Boolean:
        return cells.fill_null(False).to_numpy(), False
    if cells.dtype.is_numeric():
        numbers = np.nan_to_num(cells.cast(pl.Float64).to_numpy())
        return (numbers > 0 if (numbers >= 0).all() else None), bool(((numbers != 0) & (numbers != 1)).any())
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return None, False
    cells, counted = cells.cast(pl.String), False
    yes: list[str] = []
    for text in cells.unique().drop_nulls():
        if (flag := as_flag(text)) is None:
            if (number := parse_number(text)) is None or number < 0:
                return None, False
            flag, counted = number > 0, counted or number not in (0, 1)
        yes += [text] * flag
    return cells.is_in(yes).fill_null(False).to_numpy(), counted
