"""A request's rows and labels, checked. Where a file's bad cell would be a finding, a caller's is refused."""

from collections.abc import Collection, Sequence
from typing import Any

from learnloop.data.columns import Column
from learnloop.data.inference import PLURALS
from learnloop.data.limits import MOST_CELL_BYTES
from learnloop.data.names import match_names
from learnloop.data.reading import as_table
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.errors import DataError
from learnloop.journal.refusal import Refusal
from learnloop.serving.served import Row
from learnloop.wording import did_you_mean, listing, suggestion

_FAULTS = ("misfits", "infinite")


def respelled(row: Row, names: Collection[str]) -> Row:
    """Return a row under the model's own spelling of its names, with None for NaN.

    >>> respelled({"Monthly_Fee": float("nan"), "note": "hi"}, ["monthly fee"])
    {'monthly fee': None, 'note': 'hi'}
    """
    ours = {own: name for name, own in match_names(names, row).items()}
    return {ours.get(name, name): cell if cell == cell else None for name, cell in row.items()}


def read_rows(rows: Sequence[Row], columns: Sequence[Column], further: Sequence[str] = ()) -> Table:
    """Type `columns`, and keep the `further` ones as cells. Refuse the first row with one absent or unreadable."""
    names = [*(column.name for column in columns), *further]
    check_cells(rows, names)
    table = as_table([{name: row[name] for name in names} for row in rows], like=columns)
    for finding in table.findings:
        if finding.kind in _FAULTS:
            raise _misfit(rows, table, table.columns[finding.columns[0]])
    return table


def read_recorded(rows: Sequence[Row], columns: Sequence[Column]) -> Table:
    """Type rows from the journal, which an earlier model with other columns may have taken."""
    return as_table({column.name: [row.get(column.name) for row in rows] for column in columns}, like=columns)


def check_given(rows: Sequence[Row], columns: Sequence[Column]) -> None:
    """Check whichever cells are given. A learner would take "abc" among numbers for a category, and say nothing."""
    if given := [column for column in columns if column.kind != "other" and any(column.name in row for row in rows)]:
        read_rows([{column.name: row.get(column.name) for column in given} for row in rows], given)


def check_cells(rows: Sequence[Row], names: Sequence[str]) -> None:
    for place, row in enumerate(rows):
        for name in names:
            if name not in row:
                raise _absent(place, row, names)
            if isinstance(cell := row[name], list | dict):
                raise bad_cell(place, name, "holds a list or an object. Give one value, or null")
            if isinstance(cell, str) and 4 * len(cell) > MOST_CELL_BYTES and len(cell.encode()) > MOST_CELL_BYTES:
                raise bad_cell(place, name, f"is longer than the limit of {MOST_CELL_BYTES:,} bytes. Shorten it")


def bad_cell(place: int, name: str, fault: str) -> Refusal:
    return Refusal(f"In row {place + 1:,}, {name!r} {fault}.", ("rows", place, name))


def free_label(given: Any) -> Any:
    """Return a label that has no classes to be checked against."""
    if not isinstance(given, str | int | float) or given != given or not str(given).strip():
        raise DataError(f"{given!r:.60} is not a label. Give one value, or leave this row out for now.")
    return given


def checked_label(given: Any, target: Target, new_classes: bool) -> Any:
    """Return a label as a number, or as one of the target's classes in its own type and spelling."""
    name = target.name
    values = as_table([{name: free_label(given)}], like=[target.column]).values[name]
    code = target.encode(values)[0]
    if not target.classes:
        if code != code:
            raise DataError(f"{name!r} is a number, and {given!r:.60} is not one. Mend that label.")
        return float(code)
    if code < len(target.classes):
        return target.classes[int(code)]
    if code == code and new_classes:
        return values[0]
    hint = suggestion(str(given), map(str, target.classes))
    otherwise = ' For a class that really is new, add "new_classes": true.' * bool(code == code)
    raise DataError(f"{given!r:.60} is not a class of {name!r}. {hint}{otherwise}")


def _absent(place: int, row: Row, names: Sequence[str]) -> Refusal:
    absent = [name for name in names if name not in row]
    hint = did_you_mean(absent[0], [name for name in row if name not in names])
    cure = f"{hint} Give every column, with null for a blank.".lstrip()
    return Refusal(f"Row {place + 1:,} lacks {listing(absent)}. {cure}", ("rows", place, absent[0]))


def _misfit(rows: Sequence[Row], table: Table, column: Column) -> Refusal:
    name = column.name
    suspects = {str(rows[place][name]): place for place in table.values[name].is_null().arg_true().reverse()}

    def unreadable(place: int) -> bool:
        return any(own.kind in _FAULTS for own in as_table([{name: rows[place][name]}], like=[column]).findings)

    places = sorted(place for place in suspects.values() if rows[place][name] is not None)
    place = next(filter(unreadable, places), places[0])  # A cell may be readable alone and at odds with the others.
    fault = f"is {rows[place][name]!r:.60}, but the column holds {PLURALS[column.kind]}. Give one of those, or null"
    return bad_cell(place, name, fault)
