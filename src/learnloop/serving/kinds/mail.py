"""Serving a spam filter. A row is a whole message in `raw` or `raw_base64`, or else a `text`."""

from base64 import b64decode
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from learnloop.data.columns import Column
from learnloop.data.names import match_names
from learnloop.data.options import ReadOptions
from learnloop.data.table import Table
from learnloop.decisions.goal import Goal
from learnloop.journal.journal import Entry
from learnloop.journal.refusal import Refusal
from learnloop.mail.model import DEFAULT_COSTS, SpamFilter
from learnloop.mail.reading import COLUMNS, TextColumns, read_mail
from learnloop.serving.following import Follower
from learnloop.serving.kinds.batch import ServedModel
from learnloop.serving.rows import bad_cell, check_cells
from learnloop.serving.served import Row

_FIELDS = ("text", "subject", "from", "raw", "raw_base64")
_TEXTS = ("text", "body", "message")


class ServedFilter(ServedModel):
    """Each label is a correction. The filter is a frozen value, so answers need no lock while it is replaced."""

    model: SpamFilter

    def __init__(self, model: SpamFilter, goal: Goal, reference: Path | None, reading: ReadOptions) -> None:
        self.names = model.names
        super().__init__(model, goal or Goal(DEFAULT_COSTS), reference, reading)
        fields = tuple(Column(name, "text") for name in _FIELDS)
        self.interface = replace(self.interface, columns=fields, required=False, summaries=())
        self.followed = model.followed
        self.follower = Follower(self, self._correct, few=2)

    def checkpoint(self) -> SpamFilter:
        return replace(self.model, followed=self.followed)

    def _correct(self, entry: Entry) -> None:
        self.model = self.model.correct(self.read_recorded([entry.inputs]), entry.label)

    def read_file(self, path: Path, reading: ReadOptions) -> Table:
        return read_mail(path, self.names, reading)

    def read(self, rows: Sequence[Row]) -> Table:
        check_cells(rows, further := self.interface.further)
        table = self.read_recorded(rows)
        theirs = {name: pl.Series([row[name] for row in rows], strict=False) for name in further}
        return replace(table, cells=table.cells.with_columns(**theirs))

    def read_recorded(self, rows: Sequence[Row]) -> Table:
        messages = [self._message(place, row) for place, row in enumerate(rows)]
        whole = np.array([isinstance(message, bytes) for message in messages])
        groups = [places for places in (np.flatnonzero(whole), np.flatnonzero(~whole)) if len(places)]
        parts = [read_mail([messages[place] for place in places], TextColumns("text")).frame for places in groups]
        cells = pl.concat(parts)[np.concatenate(groups).argsort()]
        return Table(cells.to_dict(), {column.name: column for column in COLUMNS}, cells)

    def label(self, given: Any, new_classes: bool) -> Any:
        return super().label(given, new_classes=False)

    def _message(self, place: int, row: Row) -> bytes | dict[str, str]:
        def text(name: str) -> str:
            if isinstance(cell := row.get(name), list | dict):
                raise bad_cell(place, name, "holds a list or an object. Give text")
            return "" if cell is None else str(cell)

        if encoded := text("raw_base64"):
            try:
                return b64decode("".join(encoded.split()), validate=True)
            except ValueError as error:
                raise bad_cell(place, "raw_base64", "is not base64. Encode the message's bytes with it") from error
        if raw := text("raw"):
            return raw.encode()
        if not (found := match_names([*filter(None, [self.names.text]), *_TEXTS], row)):
            raise Refusal(
                f"Row {place + 1:,} has no message. Give its 'text', or the whole email as 'raw' or 'raw_base64'.",
                ("rows", place, "text"),
            )
        return {"text": text(next(iter(found.values()))), "subject": text("subject"), "from": text("from")}
