"""A table of who chose what, as each user's history in order of time."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.ids import Identifiers, number_ids
from learnloop.data.names import find_name
from learnloop.data.options import ReadOptions
from learnloop.data.plain import to_numbers
from learnloop.data.reading import Data, read_cells
from learnloop.data.runs import runs
from learnloop.data.table import Origin, Table
from learnloop.data.tabulating import type_afresh
from learnloop.errors import DataError, listing
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.recommending.sparse import SparseRows


@frozen
class InteractionColumns:
    user: str
    item: str
    rating: str | None = None
    time: str | None = None


@dataclass(frozen=True)
class Interactions:
    """`histories` has a row for each user: each item once, oldest first, with a weight that is 0 for a dislike."""

    users: Identifiers
    items: Identifiers
    histories: SparseRows
    names: InteractionColumns
    findings: tuple[Finding, ...]


def read_interactions(
    data: Data, names: InteractionColumns, options: ReadOptions, rng: np.random.Generator
) -> Interactions:
    roles = {role: name for role, name in vars(names).items() if name is not None}
    cells, origin = read_cells(data, options, [str(name) for name in roles.values()])
    roles = {role: find_name(name, cells.columns, f"{role} column") for role, name in roles.items()}
    if len(set(roles.values())) < len(roles):
        raise DataError(f"One column is named twice among {listing(roles.values())}. Name a different one for each.")
    names = InteractionColumns(**roles)
    (users, user), (items, item) = (read_ids(cells, origin, name) for name in (names.user, names.item))
    if not (known := (user >= 0) & (item >= 0)).any():
        raise DataError(
            f"No row has both {names.user!r} and {names.item!r}. Give a row for each item that a user chose."
        )
    measured, findings = _measure(cells, origin, names)
    del cells  # The text of ten million rows takes more memory than learning from them.

    if blank := np.count_nonzero(~known):
        message = f"Set aside the rows with no user or no item: {blank:,} of {len(known):,}."
        findings.append(Finding("blank_ids", (names.user, names.item), message))
    order = known.nonzero()[0]
    if names.time:
        order = order[np.argsort(np.nan_to_num(measured.pop(names.time)[order], nan=-np.inf), kind="stable")]
    latest, repeats = _latest(user[order].astype(np.int64) * len(items) + item[order])
    if merged := len(order) - len(latest):
        rule = "The latest rating counts." if names.rating else "They add to its weight."
        message = f"Merged the rows that repeat a user's item: {merged:,} of {len(order):,}. {rule}"
        findings.append(Finding("repeats", (names.user, names.item), message))
    rows = order[latest]
    if names.rating:
        weights, reading = _weigh(measured[names.rating][rows], names.rating)
        findings.append(reading)
    else:
        weights = 1 + np.log(repeats)
    if not names.time:
        latest = rng.permutation(len(latest))
        message = "With no time column, a random fifth of each user's items was held out. That flatters the scores."
        findings.append(Finding("no_time", (), message))
    ordered = np.argsort(user[rows].astype(np.int64) * len(order) + latest)
    rows = rows[ordered]
    histories = SparseRows.of(user[rows], item[rows], weights[ordered], (len(users), len(items)))
    return Interactions(users, items, histories, names, tuple(findings))


def read_ids(cells: pl.DataFrame, origin: Origin, name: str) -> tuple[Identifiers, Ints]:
    options = _about(origin, cells.columns, [name]).options
    coded = options.types.get(name) in ("code", "text")
    missing = [word for _, word in options.missing_words]
    return number_ids(cells.to_series(cells.columns.index(name)), untyped=origin.untyped and not coded, missing=missing)


def typed(cells: pl.DataFrame, origin: Origin, names: list[str]) -> Table:
    """Type only some columns."""
    chosen = pl.DataFrame({name: cells.to_series(cells.columns.index(name)) for name in names})
    return type_afresh(chosen, _about(origin, cells.columns, names))


def _about(origin: Origin, columns: list[str], names: list[str]) -> Origin:
    """Return the origin without what it says of other columns."""
    options = origin.options
    types = origin.types | {find_name(name, columns): kind for name, kind in options.types.items()}  # type: ignore[operator]
    words = [(name and find_name(name, columns), word) for name, word in options.missing_words]
    missing = [(name, word) if name else word for name, word in words if name in (None, *names)]
    own = {name: kind for name, kind in types.items() if name in names}
    return replace(origin, types={}, options=replace(options, types=own, missing=missing))


def _measure(cells: pl.DataFrame, origin: Origin, names: InteractionColumns) -> tuple[dict[str, Floats], list[Finding]]:
    if not (wanted := [name for name in (names.rating, names.time) if name]):
        return {}, list(origin.findings)
    table = typed(cells, origin, wanted)
    measured, findings = {}, list(table.findings)
    for name, column in table.columns.items():
        is_time = name == names.time
        if not table.values[name].count():
            raise DataError(f"{name!r} is blank in every row. Fill it in, or leave it out.")
        if column.kind not in (("number", "datetime", "time") if is_time else ("number", "boolean")):
            raise DataError(
                f"{name!r} holds {listing(table.values[name].drop_nulls().unique(maintain_order=True)[:3])}, which "
                f"cannot be {'times' if is_time else 'ratings'}. Give {'dates or ' * is_time}numbers, or leave it out."
            )
        measured[name] = to_numbers(table.values[name], column)
        if blank := np.count_nonzero(np.isnan(measured[name])):
            taken = "the oldest" if is_time else "liked, like a typical item"
            message = f"{name!r} is blank in {blank:,} of {len(table):,} rows. Those were taken as {taken}."
            findings.append(Finding("blank_times" if is_time else "blank_ratings", (name,), message))
    return measured, findings


def _latest(keys: Ints) -> tuple[Ints, Ints]:
    """Return the last place of each distinct key, and how often it occurs."""
    order = np.argsort(keys, kind="stable")
    starts, repeats = runs(keys[order])
    return order[starts + repeats - 1], repeats


def _weigh(ratings: Floats, name: str) -> tuple[Floats, Finding]:
    """Return how much each rating says for its item, and a finding that tells how the ratings were understood.

    >>> _weigh(np.array([1.0, 2, 3, 5]), "stars")[0].tolist()
    [0.0, 0.0, 0.5, 1.0]
    """
    given = ratings[~np.isnan(ratings)]
    if not len(given) or given.min() == given.max():
        message = f"{name!r} does not vary, so every row counts as a like."
        return np.ones(len(ratings)), Finding("ratings", (name,), message)
    # A scale starts at 1 or below, even if the table holds only its top marks.
    low, high = min(given.min(), 1), given.max()
    middle = (low + high) / 2
    skewed = np.mean(given >= middle) < 0.15 or np.mean(given == low) > 0.5
    if high > 0 and skewed and len(np.unique(given[:100_000])) > 2 + (low < 0):
        weights = np.log2(1 + np.maximum(ratings, 0) / np.median(given[given > 0]))
        message = f"Took {name!r} for amounts, such as plays: any above 0 is a like, and a larger one counts for more."
    else:
        liked = ratings > 0 if low < 0 < high else ratings >= middle
        weights = np.where(liked, (ratings - low) / (high - low), 0)
        message = (
            f"Took {name!r} for ratings from {low:g} to {high:g}: {ratings[liked].min():g} or more is a like. "
            "Items rated lower count only as seen."
        )
    return np.where(np.isnan(ratings), np.median(weights[weights > 0]), weights), Finding("ratings", (name,), message)
