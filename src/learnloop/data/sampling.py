"""A random sample of a table of any length, drawn in one pass and in bounded memory."""

import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import polars as pl

from learnloop.arguments import as_list
from learnloop.arrays import Floats, Ints
from learnloop.data.batches import Batch, cell_batches, is_large, stored_bytes
from learnloop.data.columns import Column
from learnloop.data.conforming import as_text, is_scalar
from learnloop.data.files import stacked_cells
from learnloop.data.names import match_names
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table, read_cells
from learnloop.data.table import Origin, Table
from learnloop.data.tabulating import type_afresh, type_like
from learnloop.data.words import MARKS, means_missing
from learnloop.findings import Finding

# The most rows to keep, or a function that gives it from the first batch of cells.
Most: TypeAlias = int | Callable[[pl.DataFrame], int]


def read_sample(
    data: Data,
    most: Most,
    like: Sequence[Column] | None = None,
    options: ReadOptions = GUESS,
    *,
    group: object = None,
    label: object = None,
    whole_bytes: int = 0,
) -> tuple[Table, int]:
    """Do `as_table` for a fixed random sample of the rows, in their order. Also return how many there were in all.

    Rows that share a value of the column `group` are kept or left together. Those with any `label` are kept first.
    Files of up to `whole_bytes` are read whole, which is quicker and gives the same sample.
    """
    if isinstance(data, Table):
        if len(data) <= (most := most if isinstance(most, int) else most(data.cells)):
            return as_table(data, like, options), len(data)
        kept = _lowest(_keys(data.cells, np.random.default_rng(0), group, label), most)
        return as_table(data.take(kept), like, options), len(data)
    names = [column.name for column in like or ()]
    large = is_large(data) and stored_bytes(data) > whole_bytes
    batches = cell_batches(data, names, options) if large else [read_cells(data, options, names)]
    (cells, origin), rows = sampled_cells(batches, most, group, label)
    return type_afresh(cells, origin) if like is None else type_like(cells, origin, like), rows


def sampled_cells(batches: Iterable[Batch], most: Most, group: object, label: object) -> tuple[Batch, int]:
    """Give each row a random key, and keep the rows with the lowest."""
    rng, rows, highest = np.random.default_rng(0), 0, np.inf
    parts: list[pl.DataFrame] = []
    keys: list[Floats] = []
    origins: list[Origin] = []
    findings: dict[Finding, None] = {}
    for cells, origin in batches:
        most = most if isinstance(most, int) else most(cells)
        own, rows = _keys(cells, rng, group, label), rows + cells.height
        origins, findings = origins or [origin], findings | dict.fromkeys(origin.findings)
        parts.append(cells if (wanted := own < highest).all() else _compact(cells, np.flatnonzero(wanted)))
        keys.append(own[wanted])
        if sum(map(len, keys)) > 1.25 * most:  # Sorting out a quarter at a time keeps the work in step with the rows.
            parts, keys = _trimmed(parts, keys, most)
            highest = max(own.max() for own in keys if len(own))
    assert isinstance(most, int)
    cells = stacked_cells(_trimmed(parts, keys, most)[0])
    return (cells, replace(origins[0], findings=tuple(findings))), rows


def _trimmed(parts: list[pl.DataFrame], keys: list[Floats], most: int) -> tuple[list[pl.DataFrame], list[Floats]]:
    if sum(map(len, keys)) <= most:
        return parts, keys
    kept = np.zeros(sum(map(len, keys)), bool)
    kept[_lowest(np.concatenate(keys), most)] = True
    for place, own in enumerate(np.split(kept, np.cumsum([len(own) for own in keys])[:-1])):
        parts[place], keys[place] = _compact(parts[place], np.flatnonzero(own)), keys[place][own]
    return parts, keys


def _compact(cells: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """Return some rows. Their text is copied, as it would otherwise keep the whole batch's in memory."""
    return pl.DataFrame(
        {name: own + "" if own.dtype == pl.String else own for name, own in cells[rows].to_dict().items()}
    )


def _lowest(keys: Floats, most: int) -> Ints:
    return np.sort(np.argpartition(keys, most)[:most])


def _keys(cells: pl.DataFrame, rng: np.random.Generator, group: object, label: object) -> Floats:
    keys = rng.random(cells.height)
    if (groups := _named(cells, group)) is not None:
        spelled = as_text(groups).str.strip_chars().str.to_lowercase()
        distinct = spelled.drop_nulls().unique()
        shares = [zlib.crc32(name.encode()) * 0.6180339887 % 1 for name in distinct]
        shared = spelled.replace_strict(distinct, shares, default=None, return_dtype=pl.Float64).to_numpy()
        keys = np.where(np.isnan(shared), keys, shared + 1e-12 * keys)
    if blanks := [_blank(own).to_numpy() for name in as_list(label) if (own := _named(cells, name)) is not None]:
        keys = keys + np.all(blanks, axis=0)
    return keys


def _blank(labels: pl.Series) -> pl.Series:
    """Words such as NA are blanks among numbers. Elsewhere they may be a class, which the sample must not lose."""
    if labels.dtype != pl.String:
        return (labels.fill_nan(None) if labels.dtype.is_float() else labels).is_null()
    labels = labels.str.strip_chars()
    numbers = labels.cast(pl.Float64, strict=False)
    words = labels.filter(numbers.is_null()).drop_nulls().unique()
    among_numbers = numbers.count() and all(map(means_missing, words))
    return labels.is_null() | labels.is_in([*MARKS, *words] if among_numbers else list(MARKS))


def _named(cells: pl.DataFrame, name: object) -> pl.Series | None:
    found: Collection[str] = match_names([name], cells.columns).values() if isinstance(name, str) else ()
    return next((cells.get_column(own).alias("cell") for own in found if is_scalar(cells.get_column(own).dtype)), None)
