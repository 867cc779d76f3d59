"""Every row that was served, what was answered, and what turned out to be true."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple, Self

from learnloop.journal.database import Database, JournalError
from learnloop.journal.refusal import Refusal
from learnloop.wording import listing

_FIELDS = "id, time, version, inputs, answer, label, label_time, label_number"
_BATCH_ROWS = 2000
_MOST_SEARCHED = 50_000

as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


def journal_path(model: str | os.PathLike[str]) -> Path:
    """Return where a model's journal is by default: churn.model has churn.model.journal."""
    return Path(f"{Path(model).expanduser()}.journal")


class Entry(NamedTuple):
    """`answer` has the prediction's columns, with any `action` and `propensity`. No label is ever None."""

    id: str
    time: float
    version: str
    inputs: dict[str, Any]
    answer: dict[str, Any]
    label: Any = None
    label_time: float | None = None
    label_number: int | None = None


class Tally(NamedTuple):
    predictions: int
    labels: int


class Journal:
    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path = Path(path).expanduser()
        self._database = Database(self.path, create=create)
        self.identity: str = self._select("SELECT identity FROM journal")[0][0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @property
    def target(self) -> str | None:
        """What the labels are labels of."""
        return self._select("SELECT target FROM journal")[0][0]

    def dedicate(self, target: str) -> None:
        """Record what the labels will be of. Mixing those of two targets would spoil both."""
        if (known := self.target) == target:
            return
        if known is not None and self.tally().predictions:
            raise JournalError(
                f"The journal {self.path} holds predictions of {known!r}, and this model predicts {target!r}. "
                "Serve it under another name, or with --journal FILE."
            )
        with self._database.writing() as connection:
            connection.execute("UPDATE journal SET target = ?", [target])

    def record(self, entries: Sequence[Entry]) -> list[Entry]:
        """Add all the entries or none. A repeat of an id and its row is a retry: it gets the first entry back."""
        recorded = list(entries)
        with self._database.writing() as connection:
            for place, entry in enumerate(entries):
                texts = (as_json(entry.inputs), as_json(entry.answer))
                added = connection.execute(
                    "INSERT INTO predictions (id, time, version, inputs, answer, action, propensity) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                    (*entry[:3], *texts, _plain(entry.answer.get("action")), entry.answer.get("propensity")),
                )
                if not added.rowcount:
                    found = connection.execute(f"SELECT {_FIELDS} FROM predictions WHERE id = ?", [entry.id])
                    [recorded[place]] = _entries(found.fetchall())
                    if recorded[place].inputs != entry.inputs:
                        raise Refusal(
                            f"Row {place + 1:,} has the id {entry.id!r}, which a different row already has. "
                            'Give each prediction its own in "ids", where null asks for a new one.',
                            ("rows", place),
                            HTTPStatus.CONFLICT,
                        )
        return recorded

    def label(self, labels: Mapping[str, Any]) -> dict[str, int]:
        """Set all the labels, by id, or none. Return how many were `new`, `corrected` and `repeated`."""
        counts, unknown, now = dict.fromkeys(("new", "corrected", "repeated"), 0), [], time.time()
        with self._database.writing(synced=True) as connection:
            first = number = connection.execute("SELECT labels FROM journal").fetchone()[0]
            for name, label in labels.items():
                found = connection.execute("SELECT number, label FROM predictions WHERE id = ?", [name]).fetchone()
                if found is None:
                    unknown.append(name)
                elif found[1] == (text := as_json(_merged(found[1], label))):
                    counts["repeated"] += 1
                else:
                    counts["new" if found[1] is None else "corrected"] += 1
                    connection.execute(
                        "UPDATE predictions SET label = ?, label_time = ?, label_number = ? WHERE number = ?",
                        (text, now, number := number + 1, found[0]),
                    )
            if unknown:
                raise Refusal(
                    f"No prediction has the id {listing(unknown)}, so none of these labels was stored. "
                    "Use the ids that /predict returned, and leave out rows that have been pruned.",
                    status=HTTPStatus.NOT_FOUND,
                )
            if number > first:
                connection.execute("UPDATE journal SET labels = ?", [number])
        return counts

    def prune(self, *, before: float | None = None, ids: Iterable[str] = ()) -> int:
        """Erase the rows predicted before a time, and those with these ids. Return how many there were."""
        erased, last = 0, 0
        with self._database.writing(synced=True) as connection:
            erased += connection.executemany("DELETE FROM predictions WHERE id = ?", ([id] for id in ids)).rowcount
        old = f"SELECT number FROM predictions WHERE number > ? AND time < ? ORDER BY number LIMIT {_BATCH_ROWS}"
        while before is not None and (numbers := self._select(old, last, before)):
            started = time.monotonic()
            with self._database.writing() as connection:
                erased += connection.executemany("DELETE FROM predictions WHERE number = ?", numbers).rowcount
            last = numbers[-1][0]
            time.sleep(time.monotonic() - started)  # SQLite has no queue for its lock, so leave a server room.
        self._database.scrub()
        return erased

    def unknown(self, ids: Iterable[str]) -> list[str]:
        return [id for id in ids if not self._select("SELECT 1 FROM predictions WHERE id = ?", id)]

    def batches(self, *, labelled: bool = False) -> Iterator[list[Entry]]:
        """Yield the entries that there are now, in the order that they were predicted."""
        last, end = 0, self.serials().predictions
        query = f"SELECT {_FIELDS}, number FROM predictions WHERE number > ? AND number <= ? AND {_has(labelled)}"
        while rows := self._select(f"{query} ORDER BY number LIMIT {_BATCH_ROWS}", last, end):
            last = rows[-1][-1]
            yield _entries(rows)

    def latest(self, count: int, *, labelled: bool = False) -> list[Entry]:
        """Return the last entries, oldest first."""
        query = f"SELECT {_FIELDS} FROM predictions WHERE {_has(labelled)} ORDER BY number DESC LIMIT ?"
        return _entries(self._select(query, count, long=True))[::-1]

    def waiting(self, count: int, action: str | int | None = None) -> list[Entry]:
        """Return entries with no label: the oldest that got an action, as a queue would, or else the newest of all."""
        query = f"SELECT {_FIELDS} FROM predictions WHERE label IS NULL AND {{}} LIMIT ?"
        if action is not None:
            return _entries(self._select(query.format("action = ? ORDER BY number"), action, count))
        start = self.serials().predictions - _MOST_SEARCHED
        return _entries(self._select(query.format("number > ? ORDER BY number DESC"), start, count))

    def labelled_since(self, label_number: int) -> Iterator[Entry]:
        """Yield the entries that were labelled or corrected after that one, in the order that this happened."""
        query = f"SELECT {_FIELDS} FROM predictions WHERE label_number > ? ORDER BY label_number LIMIT {_BATCH_ROWS}"
        while rows := self._select(query, label_number):
            label_number = rows[-1][-1]
            yield from _entries(rows)

    def serials(self) -> Tally:
        """Return how many rows and labels were ever recorded, corrections and pruned ones included."""
        query = "SELECT coalesce((SELECT seq FROM sqlite_sequence), 0), labels FROM journal"
        return Tally(*self._select(query)[0])

    def tally(self) -> Tally:
        return Tally(*map(int, self._select("SELECT total(predictions), total(labels) FROM tallies")[0]))

    def by_action(self) -> dict[str | int, Tally]:
        query = "SELECT action, sum(predictions), sum(labels) FROM tallies WHERE action != '' GROUP BY action"
        return {action: Tally(*counts) for action, *counts in self._select(query)}

    def by_hour(self, since: float) -> dict[int, Tally]:
        """Return a tally for each hour that has rows, under the time at which it starts."""
        query = "SELECT hour, sum(predictions), sum(labels) FROM tallies WHERE hour >= ? GROUP BY hour"
        return {hour * 3600: Tally(*counts) for hour, *counts in self._select(query, since // 3600)}

    def _select(self, query: str, *values: object, long: bool = False) -> list[Any]:
        with self._database.reading(long=long) as connection:
            return connection.execute(query, values).fetchall()


def _has(labelled: bool) -> str:
    return "label IS NOT NULL" if labelled else "TRUE"


def _merged(earlier: str | None, label: Any) -> Any:
    """Several targets' outcomes may come at different times, so an object replaces only those that it names."""
    known = json.loads(earlier) if earlier and isinstance(label, dict) else None
    return known | label if isinstance(known, dict) else label


def _plain(action: object) -> object:
    return action if action is None or isinstance(action, str | int | float) else str(action)


def _entries(rows: Sequence[Any]) -> list[Entry]:
    # One call parses them in half the time of a call for each.
    parsed = json.loads(f"[{','.join(f'[{row[3]},{row[4]},{row[5] or as_json(None)}]' for row in rows)}]")
    return [Entry(*row[:3], *values, *row[6:8]) for row, values in zip(rows, parsed, strict=True)]
