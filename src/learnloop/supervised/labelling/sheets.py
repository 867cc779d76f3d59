"""Rows to label in a spreadsheet. Each carries a ticket, so the sheet may be sorted, cut or saved in any format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from learnloop.data.names import match_names
from learnloop.data.reading import read_cells
from learnloop.data.table import Table
from learnloop.data.writing import write_beside
from learnloop.errors import DataError, LearnloopError
from learnloop.supervised.chosen import CHOSEN
from learnloop.supervised.labelling.answer_file import Answer
from learnloop.supervised.labelling.answering import Answering
from learnloop.supervised.labelling.marks import Key, spelled, spelled_column
from learnloop.wording import listing

TICKET = "learnloop_row"
_TICKET = re.compile(r"([rc])([0-9]{1,12})-([0-9a-f]{12})")  # A letter first, or a spreadsheet might see a date.


def ticket(answer: Answer) -> str:
    return f"{'r' if answer.random else 'c'}{answer.row + 1}-{answer.mark}"


def write(table: Table, target: str, asked: Sequence[Answer], path: Path) -> None:
    rows = table.take(np.array([answer.row for answer in asked], dtype=np.int64))
    cells = {own.name: own for own in rows.cells.get_columns() if own.name not in (target, CHOSEN, TICKET)}
    ours = {target: [None] * len(asked), TICKET: [ticket(answer) for answer in asked]}
    write_beside(replace(rows, cells=pl.DataFrame(cells)), pl.DataFrame(ours, dict.fromkeys(ours, pl.String)), path)


def is_sheet(path: Path) -> bool:
    try:
        return TICKET in read_cells(path)[0].columns
    except DataError:
        return False


@dataclass(frozen=True)
class Sheet:
    """`asked` has an entry for each row of `cells`, with the label as it was typed, or None."""

    path: Path
    asked: list[Answer]
    cells: pl.DataFrame
    decimal: str

    @classmethod
    def read(cls, path: Path, target: str) -> "Sheet":
        cells, origin = read_cells(path, expected=[target, TICKET])
        if len(names := match_names([target, TICKET], cells.columns)) < 2:
            raise DataError(
                f"{path} lacks the column {target if TICKET in names else TICKET!r}, so it is not a sheet that `label` "
                "wrote for this target. Name another file, or put the column back."
            )
        asked = {}
        for place, (text, label) in enumerate(zip(cells[names[TICKET]], cells[names[target]], strict=True)):
            label = None if label is None or label != label or not str(label).strip() else label
            if parts := _TICKET.fullmatch(str(text).strip()):
                asked[place] = Answer(int(parts[2]) - 1, parts[3], label, parts[1] == "r")
            elif label is not None:
                raise DataError(
                    f"In {path}, the row labelled {label!r} has {text!r} as its {TICKET}. Restore or delete it."
                )
        shown = cells[np.array(list(asked), dtype=np.int64)].drop(names.values())
        return cls(path, list(asked.values()), shown, origin.decimal or ".")

    def labels(
        self, table: Table, places: Mapping[Key, int], answering: Answering, classes: Mapping[str, Any]
    ) -> tuple[dict[int, Any], set[int]]:
        """Return the label that each answered row of the table was given, and which rows were drawn at random."""
        filled, classes = self._filled(table, places), dict(classes)
        labels: dict[int, Any] = {}
        for row, answer in filled:
            try:
                meant = answering.meaning(answer.label, classes)
            except LearnloopError as error:
                raise DataError(f"In {self.path}, at {ticket(answer)}: {error}") from error
            classes.setdefault(answering.column.canonical(meant), meant)
            if labels.setdefault(row, meant) != meant:
                raise DataError(f"In {self.path}, {ticket(answer)} is both {labels[row]!r} and {meant!r}. Delete one.")
        return labels, {row for row, answer in filled if answer.random}

    def _filled(self, table: Table, places: Mapping[Key, int]) -> list[tuple[int, Answer]]:
        """Return each answer with its row in the table, unless any of them might be about another row."""
        filled = [answer for answer in self.asked if answer.label is not None]
        if gone := [ticket(answer) for answer in filled if answer.key not in places]:
            raise DataError(
                f"In {self.path}, the rows with {listing(gone)} are not in the data as they were. "
                "Delete them from the sheet, or give the data that it was written from."
            )
        if astray := self._astray(table, places):
            raise DataError(
                f"In {self.path}, {listing(astray)} in {TICKET} stand beside the cells of other rows, as happens when "
                "only some columns are sorted. Undo that, and sort the whole sheet."
            )
        return [(places[answer.key], answer) for answer in filled]

    def _astray(self, table: Table, places: Mapping[Key, int]) -> list[str]:
        """Return the answered tickets whose cells are more like another ticket's row. None need match exactly."""
        present = [place for place, answer in enumerate(self.asked) if answer.key in places]
        asked, rows = [self.asked[place] for place in present], [places[self.asked[place].key] for place in present]
        alike = np.zeros((len(rows), len(rows)), dtype=np.int32)
        for name, own in match_names(table.columns, self.cells.columns).items():
            shown = [spelled(cell, self.decimal) for cell in self.cells[own][np.array(present, dtype=np.int64)]]
            codes = np.array([hash(cell) for cell in (*shown, *spelled_column(table, name, rows))])
            alike += codes[: len(rows), None] == codes[len(rows) :]
        worse = alike.diagonal() < alike.max(axis=1, initial=0)
        # One such row may be a corrected cell. A sort or a shift moves at least two.
        astray = [answer for answer, moved in zip(asked, worse, strict=True) if moved] if worse.sum() > 1 else []
        return [ticket(answer) for answer in astray if answer.label is not None]
