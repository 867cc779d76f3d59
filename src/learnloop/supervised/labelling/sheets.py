"""Rows to label in a spreadsheet. Each carries a ticket, so the sheet may be sorted, cut or saved in any format."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from learnloop.data.names import match_names
from learnloop.data.reading import read_cells
from learnloop.data.table import Table
from learnloop.data.writing import write_beside
from learnloop.errors import DataError
from learnloop.supervised.labelling.journal import Answer
from learnloop.supervised.preparation import CHOSEN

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


def read(path: Path, target: str) -> list[Answer]:
    """Return the rows whose label was filled in, with the label as it was typed."""
    cells, _ = read_cells(path, expected=[target, TICKET])
    if len(names := match_names([target, TICKET], cells.columns)) < 2:
        raise DataError(
            f"{path} lacks the column {target if TICKET in names else TICKET!r}, so it is not a sheet that `label` "
            "wrote for this target. Name another file, or put the column back."
        )
    filled = []
    for text, label in zip(cells.get_column(names[TICKET]), cells.get_column(names[target]), strict=True):
        if label is None or label != label or not str(label).strip():
            continue
        if not (parts := _TICKET.fullmatch(str(text).strip())):
            raise DataError(
                f"In {path}, the row labelled {label!r} has {text!r} as its {TICKET}. Restore or delete it."
            )
        filled.append(Answer(int(parts[2]) - 1, parts[3], label, parts[1] == "r"))
    return filled
