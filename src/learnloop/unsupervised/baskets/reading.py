"""Baskets in any of their forms, as pairs of a basket's number and an item's."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Ints
from learnloop.data.categories import unify
from learnloop.data.columns import Column
from learnloop.data.ids import Identifiers, number_ids
from learnloop.data.memory import from_memory, plain
from learnloop.data.names import find_name, match_names
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.runs import runs, sorted_keys
from learnloop.data.table import Origin
from learnloop.data.tabulating import type_afresh, type_like
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.unsupervised.baskets.cells import ColumnItems, cell_codes, itemize
from learnloop.unsupervised.baskets.flags import find_flags
from learnloop.unsupervised.baskets.forms import (
    FORMS,
    SAMPLE_ROWS,
    FirstRows,
    Form,
    are_slots,
    item_names,
    item_slots,
    order_names,
)
from learnloop.unsupervised.baskets.lines import BASKET, split_cells
from learnloop.unsupervised.baskets.orders import find_orders, number_orders
from learnloop.unsupervised.baskets.sources import COLLECTIONS, basket_cells, is_whole, row_lists
from learnloop.wording import suggestion


@frozen
class BasketLayout:
    """How baskets are written. What is unset is worked out from the data."""

    form: Form | None = None
    order: tuple[str, ...] = ()
    item: str | None = None
    ignore: tuple[str, ...] = ()
    columns: tuple[ColumnItems, ...] = ()  # Of a table whose cells are the items.

    def __post_init__(self) -> None:
        if self.form not in (None, *FORMS):
            raise DataError(f"There is no form of baskets called {self.form!r}. {suggestion(str(self.form), FORMS)}")
        if self.order and self.form not in (None, "orders"):
            raise DataError(f"The form {self.form!r} has no order column. Leave either the form or the order unset.")


@dataclass(frozen=True)
class Baskets:
    """`rows` and `items` are distinct pairs of codes, in order. `labels` has the baskets' other columns, if any."""

    size: int
    rows: Ints
    items: Ints
    names: Identifiers
    layout: BasketLayout
    findings: tuple[Finding, ...]
    labels: pl.DataFrame

    @property
    def frame(self) -> pl.DataFrame:
        """A row for each basket, to give back to the user."""
        if self.layout.columns:
            return self.labels
        pairs = pl.DataFrame({"row": self.rows, "item": self.names.series.gather(self.items)})
        every = pl.DataFrame({"row": np.arange(self.size)})
        lists = every.join(pairs.group_by("row").agg("item"), "row", "left", maintain_order="left")["item"]
        columns = {cells.name: cells for cells in self.labels.get_columns()}
        return pl.DataFrame(columns | {self.layout.item or BASKET: lists.fill_null([])})


def read_baskets(data: Data, layout: BasketLayout, options: ReadOptions = GUESS) -> Baskets:
    """Read baskets, and say in a finding whatever about their form had to be guessed."""
    expected = [*layout.order, *filter(None, [layout.item])]
    cells, origin = basket_cells(data, layout.form, expected, options, spaces=True)
    columns = match_names(layout.ignore, cells.columns)
    baskets = _interpret(cells.drop(columns.values()), origin, layout)
    if not (items := [name for name in layout.ignore if name not in columns]):
        return baskets
    codes = dict.fromkeys(cells.columns, -1) | {str(name): code for code, name in enumerate(baskets.names.labels)}
    kept = ~np.isin(baskets.items, [codes[find_name(name, codes, "column or item")] for name in items])
    return replace(baskets, rows=baskets.rows[kept], items=baskets.items[kept])


def read_new_baskets(data: Data, like: BasketLayout, names: Identifiers, options: ReadOptions = GUESS) -> Baskets:
    """Read further baskets of the items `names`. They need not have the earlier form, unless that was a table's."""
    spaces = not any(" " in str(name) for name in names.labels)
    cells, origin = basket_cells(data, None, [each.column.name for each in like.columns], options, spaces=spaces)
    if like.columns:
        return _from_table(cells, origin, like)
    needed = [*like.order, *filter(None, [like.item])]
    alike = needed and len(match_names(needed, cells.columns)) == len(needed)
    baskets = _interpret(cells, origin, like if alike else BasketLayout())
    doubt = "basket_form" if baskets.layout.form == like.form else None
    return replace(baskets, findings=tuple(each for each in baskets.findings if each.kind != doubt))


def _interpret(cells: pl.DataFrame, origin: Origin, layout: BasketLayout) -> Baskets:
    given = {column.name: column.alias("cell") for column in cells.get_columns()}
    if not given:
        raise DataError("There are no baskets. Give lists of items, or a file with a basket on each line.")
    form = "orders" if layout.order else layout.form
    item = find_name(layout.item, given, "item column") if layout.item is not None else None
    order = [find_name(name, given, "order column") for name in layout.order]

    if form in (None, "lines") and (listed := _listed(given, item, forced=bool(form))):
        return _from_lists(*listed, given, origin)
    if form in (None, "flags") and item is None and (flagged := find_flags(given, forced=bool(form))):
        return _from_flags(flagged[0], given, _noting(origin, *flagged[1]))
    if form in (None, "orders") and (ordered := find_orders(given, order, item, forced=bool(form))):
        return _from_orders(*ordered[:2], given, _noting(origin, *ordered[2]))
    if item is not None:
        raise DataError(f"The form {form!r} takes no items from {item!r}. Leave either the form or the item unset.")
    if form is None:
        message = (
            "Read as an ordinary table: each row is a basket, and each cell an item. If a row is one item of an order, "
            "name the order and item columns. If it is a list of items, set the form to 'lines', or if it ticks "
            "them, to 'flags'."
        )
        origin = _noting(origin, Finding("basket_form", (), message))
    return _from_table(pl.DataFrame(given), origin, BasketLayout())


def _noting(origin: Origin, *findings: Finding) -> Origin:
    return replace(origin, findings=(*origin.findings, *findings))


def _listed(given: dict[str, pl.Series], item: str | None, *, forced: bool) -> tuple[pl.Series, list[str]] | None:
    """Return each row's list of items and the columns that it came from, if the rows have such lists."""
    ids = order_names(list(given))
    nested = [name for name, cells in given.items() if cells.dtype in (pl.List, pl.Array, pl.Object)]
    others = item_slots(list(given)) or [name for name in given if name not in ids] or list(given)
    numbered = are_slots(others)
    name = item or next(iter(nested or (others if len(others) == 1 else [] if numbered else item_names(others))), None)
    if name in nested:
        return given[name], [name]
    if name and given[name].dtype == pl.String:
        head = given[name].drop_nulls()[:SAMPLE_ROWS]
        lists = head.str.contains(r"[,;|]|^[\d ]+ \d+$|^\[.*\]$").sum() > 0.2 * len(head)
        once = all(given[each].n_unique() == len(given[each]) for each in ids[:1])
        if forced or len(given) == 1 or (lists and once and (ids or item)):
            return split_cells(given[name]), [name]
    if item or nested or not (forced or numbered):
        return None
    slots = [given[name] for name in others]
    sample = FirstRows.of(row_lists(cells[:SAMPLE_ROWS] for cells in slots).to_list())
    if forced or (sample.like_sets and (sample.uneven or sample.wandering) and not (sample.flags or sample.measured)):
        return row_lists(slots).cast(pl.List(pl.Int64 if all(map(is_whole, slots)) else pl.String)), others
    return None


def _from_lists(lists: pl.Series, sources: list[str], given: dict[str, pl.Series], origin: Origin) -> Baskets:
    if lists.dtype == pl.Object:
        rows = lists.to_list()
        if set(map(type, rows)) - set(COLLECTIONS):
            rows = [row if isinstance(row, COLLECTIONS) else (plain(row),) for row in rows]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        cells = from_memory({"item": list(chain.from_iterable(rows))})[0].to_series()
    else:
        lists = lists.arr.to_list() if lists.dtype == pl.Array else lists
        lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
        cells = lists.filter(lengths > 0).explode().alias("item")
    layout = BasketLayout("lines", item=sources[0] if len(sources) == 1 and sources != [BASKET] else None)
    labels = pl.DataFrame({name: column for name, column in given.items() if name not in sources})
    return _named(len(lists), np.arange(len(lists)).repeat(lengths), cells, origin, layout, labels)


def _from_flags(ticked: dict[str, Bools], given: dict[str, pl.Series], origin: Origin) -> Baskets:
    ticks = np.column_stack(list(ticked.values()))
    labels = pl.DataFrame({name: cells for name, cells in given.items() if name not in ticked})
    rows, items = ticks.nonzero()
    return Baskets(len(ticks), rows, items, Identifiers(tuple(ticked)), BasketLayout("flags"), origin.findings, labels)


def _from_orders(order: tuple[str, ...], item: str, given: dict[str, pl.Series], origin: Origin) -> Baskets:
    rows, labels = number_orders({name: given[name] for name in order}, untyped=origin.untyped)
    if blank := np.count_nonzero(rows < 0):
        message = f"Set aside the rows with no order: {blank:,} of {len(rows):,}."
        origin = _noting(origin, Finding("blank_orders", order, message))
    cells = given[item].filter(rows >= 0).alias("item")
    return _named(labels.height, rows[rows >= 0], cells, origin, BasketLayout("orders", order, item), labels)


def _from_table(cells: pl.DataFrame, origin: Origin, layout: BasketLayout) -> Baskets:
    if columns := layout.columns:
        table = type_like(cells, origin, [each.column for each in columns])
        findings = [each for each in table.findings if each.kind != "blank_column"]  # It is what rules fill in.
    else:
        types = {name: kind for name, kind in origin.types.items() if name in cells.columns}
        table = type_afresh(cells, replace(origin, types=types))
        columns, findings = itemize(table)
        findings = [*table.findings, *findings]
    names = Identifiers(tuple(name for each in columns for name in each.names))
    layout = BasketLayout("table", columns=columns)
    return Baskets(len(table), *cell_codes(table, columns), names, layout, tuple(findings), cells)


def _named(
    size: int, rows: Ints, cells: pl.Series, origin: Origin, layout: BasketLayout, labels: pl.DataFrame
) -> Baskets:
    """Number the items that cells name, and count each once in a basket."""
    options, findings = origin.options, origin.findings
    missing = [word for _, word in options.missing_words]
    declared = match_names([layout.item or "item"], options.types)
    coded = any(options.types[name] == "code" for name in declared.values())
    names, items = number_ids(cells, untyped=origin.untyped and not coded, missing=missing)
    rows, items = rows[items >= 0], items[items >= 0]
    column = Column(layout.item or "item", "category")
    if names.series.dtype == pl.String and not coded and unify(names.series, column).findings:
        unified = unify(names.series.gather(items), column)
        (names, items), findings = number_ids(unified.values), findings + unified.findings
    shift = len(names).bit_length()
    pairs = sorted_keys(rows << shift | items)
    pairs = pairs[runs(pairs)[0]]
    return Baskets(size, pairs >> shift, pairs & (1 << shift) - 1, names, layout, findings, labels)
