"""The table of items: their titles, and their columns as weighted features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from learnloop.arrays import Ints
from learnloop.data.bands import cut
from learnloop.data.columns import Column
from learnloop.data.conforming import as_text, is_scalar
from learnloop.data.ids import Identifiers, number_ids
from learnloop.data.label_lists import holds_lists, list_separator, split_lists
from learnloop.data.names import find_name, loose, match_names
from learnloop.data.plain import MEASURED, blanks, plain, spell
from learnloop.data.reading import Data, read_cells
from learnloop.data.runs import places
from learnloop.data.table import Origin
from learnloop.data.tabulating import type_only
from learnloop.errors import DataError
from learnloop.features.text import tokenize
from learnloop.findings import Finding
from learnloop.recommending.interactions import Interactions, read_ids
from learnloop.recommending.sparse import SparseRows
from learnloop.wording import listing

_TITLES = ("title", "name", "titel", "titre", "label")
_MOST_WORDS = 40  # Of one item's text: its rarest that other items share.


@dataclass(frozen=True)
class Catalogue:
    """The items with a history, and after them the new ones. A row of `features` has length 1, or is empty."""

    items: Identifiers
    titles: tuple[str | None, ...] = ()
    features: SparseRows | None = None
    columns: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def read_catalogue(data: Data, interactions: Interactions, ignore: Sequence[str]) -> Catalogue:
    cells, origin = read_cells(data)
    key, findings = _key(cells, origin, interactions)
    listed, own = read_ids(cells, origin, key)
    items, codes = _extend(interactions.items, listed)
    _, rows = np.unique(own, return_index=True)
    rows = rows[own[rows] >= 0]
    codes = codes[own[rows]]
    if spare := len(own) - len(rows):
        message = f"Set aside the items table's rows whose {key!r} is blank or repeated: {spare:,} of {len(own):,}."
        findings.append(Finding("repeated_items", (key,), message))
    if absent := len(items) - len(np.unique(codes)):
        message = f"The items table lacks {absent:,} of the items that users chose. Only their history speaks for them."
        findings.append(Finding("unlisted_items", (key,), message))

    ignored = {key, *(find_name(name, cells.columns) for name in ignore)}
    given = {column.name: column.alias("cell").gather(rows) for column in cells.get_columns()}
    titles: list[str | None] = []
    if title := _title(given, key):
        by_code = dict(zip(codes.tolist(), as_text(given[title]).to_list(), strict=True))
        titles = [by_code.get(code) for code in range(len(items))]
    table = type_only(cells[rows], origin, [name for name in given if name not in ignored])
    parts = {name: _features(given[name], table.values[name], column) for name, column in table.columns.items()}
    parts = {name: part for name, part in parts.items() if len(part.values)}
    findings += [each for each in table.findings if each.kind != "nested"]
    if not parts:
        message = "No column of the items table has values that some items share, so new items cannot be recommended."
        findings.append(Finding("no_content", (), message))
    features = _side_by_side(list(parts.values()), codes, len(items)) if parts else None
    return Catalogue(items, tuple(titles), features, tuple(parts), tuple(findings))


def _key(cells: pl.DataFrame, origin: Origin, interactions: Interactions) -> tuple[str, list[Finding]]:
    """Return the column of ids: the one named as in the interactions, or else the one that has most of their items."""

    def known(name: str) -> int:
        return int(np.sum(interactions.items.codes(read_ids(cells, origin, name)[0].labels) >= 0))

    wanted = interactions.names.item
    named = list(match_names([wanted], cells.columns).values())
    key = max(named or (name for name, dtype in cells.schema.items() if is_scalar(dtype)), key=known, default=None)
    if key is None or not known(key):
        raise DataError(
            f"The items table has none of the users' items, such as {listing(interactions.items.labels[:3])}. "
            f"Give it a column {wanted!r} with the same ids."
        )
    message = f"The items table has no column {wanted!r}, so its ids were taken from {key!r}."
    return key, [] if named else [Finding("item_key", (key,), message)]


def _extend(items: Identifiers, listed: Identifiers) -> tuple[Identifiers, Ints]:
    """Add the listed items that are new, and return the code of each listed item."""
    codes = items.codes(listed.labels)
    if (codes < 0).any():  # It may be the interactions that lost their leading zeros.
        back = listed.codes(items.labels)
        unmatched = (back >= 0) & (codes[back] < 0) & ~np.isin(np.arange(len(items)), codes)
        codes[back[unmatched]] = unmatched.nonzero()[0]
    new = [label for label, code in zip(listed.labels, codes, strict=True) if code < 0]
    codes[codes < 0] = len(items) + np.arange(len(new))
    kind, labels = type(items.labels[0]), (*items.labels, *new)
    if kind in (int, float) and all(spell(label).isdecimal() and spell(label) == str(int(label)) for label in new):
        labels = (*items.labels, *map(kind, new))
    return Identifiers(labels if len(set(map(type, labels))) == 1 else tuple(map(spell, labels))), codes


def _title(given: dict[str, pl.Series], key: str) -> str | None:
    names = [name for name, cells in given.items() if name != key and cells.dtype in (pl.String, pl.Categorical)]
    fitting = (name for word in _TITLES for name in names if loose(name).endswith(word))
    return next((name for name in fitting if given[name].n_unique() > len(given[name]) / 2), None)


def _features(cells: pl.Series, values: pl.Series, column: Column) -> SparseRows:
    """Return one column as TF-IDF features: its labels, its words, or the ranges that its number falls in."""
    if column.kind in MEASURED:
        # Ranges of several widths, so that the nearer two numbers are, the more they share.
        known = (~blanks(values, column)).nonzero()[0]
        rows = np.tile(known, 3)
        ids = np.concatenate([cut(values, column, count).codes[known] + 2 * count for count in (2, 5, 12)])
    elif _holds_labels(cells):
        lists = [labels or () for labels in split_lists(cells, list_separator(cells))]
        rows = np.arange(len(lists)).repeat([len(labels) for labels in lists])
        spelled = pl.Series([column.canonical(label) for labels in lists for label in labels], dtype=pl.String)
        ids = number_ids(spelled)[1]
    elif column.kind == "text":
        tokens = tokenize([values.to_list()], 24, characters=False)
        rows, ids = np.arange(len(values)).repeat(np.diff(tokens.starts)), tokens.ids
    else:
        ids = number_ids(plain(values, column))[1] if column.kind == "category" else np.full(len(values), -1)
        rows = np.arange(len(values))
    return _weighted(rows[ids >= 0], ids[ids >= 0], len(values))


def _holds_labels(cells: pl.Series) -> bool:
    """Say whether cells list labels, as "Action|Comedy" does. In prose, what lies between commas seldom recurs."""
    if holds_lists(cells):
        return True
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return False
    text = cells.cast(pl.String).drop_nulls()
    labels = text.str.split(list_separator(text)).explode().str.strip_chars()
    brief = (labels.str.len_chars() < 40).sum() > 0.9 * len(labels)
    return brief and len(labels) > len(text) and labels.n_unique() < 0.5 * len(labels)


def _weighted(rows: Ints, ids: Ints, size: int) -> SparseRows:
    _, ids = np.unique(ids, return_inverse=True)
    width = int(ids.max(initial=0)) + 1
    rows, ids = np.divmod(np.unique(rows * width + ids), width)
    sharing = np.bincount(ids)[ids]
    order = np.lexsort((sharing, rows))
    order = order[(sharing[order] > 1) & (sharing[order] < size)]
    order = order[places(rows[order]) < _MOST_WORDS]
    used, ids = np.unique(ids[order], return_inverse=True)
    return _unit_rows(SparseRows.of(rows[order], ids, np.log(size / sharing[order]), (size, len(used))))


def _side_by_side(parts: list[SparseRows], codes: Ints, size: int) -> SparseRows:
    """Join the columns' features, so that each column has an equal say, and put the rows in order of their codes."""
    firsts = np.cumsum([0, *(part.width for part in parts)])
    rows = np.concatenate([codes[part.rows] for part in parts])
    columns = np.concatenate([part.columns + first for part, first in zip(parts, firsts, strict=False)])
    values, order = np.concatenate([part.values for part in parts]), np.argsort(rows, kind="stable")
    return _unit_rows(SparseRows.of(rows[order], columns[order], values[order], (size, int(firsts[-1]))))


def _unit_rows(matrix: SparseRows) -> SparseRows:
    norms = np.sqrt(np.bincount(matrix.rows, matrix.values**2))
    return replace(matrix, values=(matrix.values / norms[matrix.rows]).astype(np.float32))
