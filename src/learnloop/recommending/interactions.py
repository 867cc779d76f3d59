"""A table of who chose what, as each user's history in order of time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.identifiers import words_of
from learnloop.data.ids import Identifiers, number_ids
from learnloop.data.names import find_name
from learnloop.data.options import ReadOptions
from learnloop.data.plain import to_numbers
from learnloop.data.reading import Data, read_cells
from learnloop.data.runs import runs
from learnloop.data.table import Origin
from learnloop.data.tabulating import about_only, type_only
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.recommending.sparse import SparseRows
from learnloop.wording import listing

_MARKS = {"rating", "ratings", "star", "stars", "score", "grade"}
_AMOUNTS = {"quantity", "qty", "units", "amount", "count", "plays", "playcount", "clicks", "views", "visits", "hours"}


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
        order = order[np.argsort(np.nan_to_num(measured[names.time][order], nan=-np.inf), kind="stable")]
    by_pair = np.argsort(keys := user[order].astype(np.int64) * len(items) + item[order], kind="stable")
    starts, repeats = runs(keys[by_pair])
    latest = by_pair[starts + repeats - 1]
    rows, amounts = order[latest], names.rating and _are_amounts(measured[names.rating][order], names.rating)
    if merged := len(order) - len(latest):
        rule = "The latest rating counts." if names.rating and not amounts else "They add to its weight."
        message = f"Merged the rows that repeat a user's item: {merged:,} of {len(order):,}. {rule}"
        findings.append(Finding("repeats", (names.user, names.item), message))
    if names.rating:
        given = measured[names.rating]
        weights, reading = _weigh_amounts(given[order[by_pair]], starts) if amounts else _weigh_ratings(given[rows])
        findings.append(Finding("ratings", (names.rating,), f"Took {names.rating!r} for {reading}"))
    else:
        weights = 1 + np.log(repeats)
    del keys, by_pair
    if not names.time:
        latest = rng.permutation(len(latest))
        message = "With no time column, a random fifth of each user's items was held out. That flatters the scores."
        findings.append(Finding("no_time", (), message))
    ordered = np.argsort(user[rows].astype(np.int64) * len(order) + latest)
    rows = rows[ordered]
    if names.time:
        findings += _ties(user[rows], measured[names.time][rows], names.time)
    histories = SparseRows.of(user[rows], item[rows], weights[ordered], (len(users), len(items)))
    return Interactions(users, items, histories, names, tuple(findings))


def read_ids(cells: pl.DataFrame, origin: Origin, name: str) -> tuple[Identifiers, Ints]:
    options = about_only(origin, cells.columns, [name]).options
    coded = options.types.get(name) in ("code", "text")
    missing = [word for _, word in options.missing_words]
    return number_ids(cells.to_series(cells.columns.index(name)), untyped=origin.untyped and not coded, missing=missing)


def _measure(cells: pl.DataFrame, origin: Origin, names: InteractionColumns) -> tuple[dict[str, Floats], list[Finding]]:
    if not (wanted := [name for name in (names.rating, names.time) if name]):
        return {}, list(origin.findings)
    table = type_only(cells, origin, wanted)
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


def _ties(users: Ints, times: Floats, name: str) -> list[Finding]:
    """Return a finding if the times seldom say which of a user's items came first."""
    tied = (times[1:] == times[:-1])[users[1:] == users[:-1]]
    if tied.sum() <= len(tied) / 2:
        return []
    message = (
        f"{tied.mean():.0%} of the items have the same {name!r} as the user's item before, so the order of the rows "
        "settled which are the latest. Items chosen together may be on both sides of the split, which flatters scores."
    )
    return [Finding("tied_times", (name,), message)]


def _are_amounts(values: Floats, name: str) -> bool:
    """Say whether these count something, rather than mark it on a scale. The name settles what the values cannot.

    >>> [_are_amounts(np.array([1.0, 1, 1, 2, 3]), name) for name in ("OrderQty", "stars", "y")]
    [True, False, True]
    """
    given, words = values[~np.isnan(values)], set(words_of(name))
    if not len(given) or (high := given.max()) <= 0 or (words & _MARKS and high <= 10):
        return False
    low = min(given.min(), 1)
    skewed = np.mean(given >= (low + high) / 2) < 0.15 or np.mean(given == low) > 0.5
    return bool(words & _AMOUNTS or (skewed and len(np.unique(given[:100_000])) > 2 + (low < 0)))


def _weigh_amounts(amounts: Floats, starts: Ints) -> tuple[Floats, str]:
    """Return a weight for the total of each run, in which a return cancels a purchase, and what was done."""
    typical = float(np.median(amounts[amounts > 0]))
    totals = np.add.reduceat(np.nan_to_num(amounts, nan=typical), starts)
    reading = "amounts, such as plays: any total above 0 is a like, and a larger one counts for more."
    return np.log2(1 + np.maximum(totals, 0) / typical), reading


def _weigh_ratings(ratings: Floats) -> tuple[Floats, str]:
    """Return how much each rating says for its item, and how the ratings were understood.

    >>> _weigh_ratings(np.array([1.0, 2, 3, 5]))[0].tolist()
    [0.0, 0.0, 0.5, 1.0]
    """
    given = ratings[~np.isnan(ratings)]
    if not len(given) or given.min() == given.max():
        return np.ones(len(ratings)), "likes, since it does not vary."
    # A scale starts at 1 or below, even if the table holds only its top marks.
    low, high = min(given.min(), 1), given.max()
    liked = ratings > 0 if 0 < high <= -2 * low else ratings >= (low + high) / 2
    weights = np.where(liked, (ratings - low) / (high - low), 0)
    reading = (
        f"ratings from {low:g} to {high:g}: {ratings[liked].min():g} or more is a like. "
        "Items rated lower count only as seen."
    )
    return np.where(np.isnan(ratings), np.median(weights[weights > 0]), weights), reading
