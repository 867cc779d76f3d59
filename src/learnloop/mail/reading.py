"""Mail, or a table of texts, as the `Table` that evaluating, explaining and deciding work on."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from email.message import Message
from itertools import chain, islice
from typing import Any, TypeAlias

import polars as pl

from learnloop.arrays import Ints
from learnloop.data.columns import Column
from learnloop.data.conforming import as_text
from learnloop.data.distinct import distinct
from learnloop.data.files import named_as_table
from learnloop.data.names import find_name, match_names
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import as_table
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.mail.mailboxes import Source, read_mailbox
from learnloop.mail.parsing import Mail, parse, tidied
from learnloop.wording import listing

# A mailbox's path, a message as bytes or an `email` Message, a list of those, or any table of texts.
Messages: TypeAlias = Any

COLUMNS = tuple(
    Column(name, "text", verbatim=True) for name in ("from", "subject", "headers", "body", "markup", "relays")
)
TARGET = Target(Column("label", "category"), ("ham", "spam"))
SENDER = Column("sender", "category", blank_share=1.0)
BATCH_MESSAGES = 1024

_FIELDS = ["source", *("from" if name == "author" else name for name in Mail._fields)]
_SHOWN = ("source", "date", "from", "subject", "message_id")
_TEXT_NAMES = ("text", "body", "message", "content", "sms")
_LABEL_NAMES = ("label", "class", "spam", "is_spam", "category")
_LABELS = dict.fromkeys(("ham", "not spam", "good", "no", "false", "0"), "ham")
_LABELS |= dict.fromkeys(("spam", "junk", "yes", "true", "1"), "spam")


@frozen
class TextColumns:
    """Where a table has its texts and its labels, if the user has said."""

    text: str | None = None
    label: str | None = None


@dataclass(frozen=True, repr=False)
class _Texts(Table):
    given: Table | None = None  # The user's own table, whole.


def read_mail(data: Messages, names: TextColumns, options: ReadOptions = GUESS) -> Table:
    """Return a row for each message, with the values of `COLUMNS`."""
    if isinstance(data, Table) and tuple(data.columns.values()) == COLUMNS:
        return data
    return _stacked(list(mail_batches(data, names, options)), COLUMNS)


def mail_batches(data: Messages, names: TextColumns, options: ReadOptions = GUESS) -> Iterator[Table]:
    """Yield the rows of `read_mail` in one or more batches."""
    given = _listed(data)
    if not all(map(_is_mail, given)):
        if any(map(_is_mail, given)):
            raise DataError("The data mixes tables with mail, or with other files. Give one kind at a time.")
        yield _from_texts(as_table(data, options=options), names)
        return
    findings: list[Finding] = []
    sources = chain.from_iterable(_sources(own, number, findings) for number, own in enumerate(given, 1))
    while True:
        rows = [(_printable(name), *parse(raw)) for name, raw in islice(sources, BATCH_MESSAGES)]
        yield _typed(pl.DataFrame(rows, dict.fromkeys(_FIELDS, pl.String), orient="row"), COLUMNS, findings)
        if len(rows) < BATCH_MESSAGES:
            return


def shown(batch: Table) -> Table:
    """Return what to write beside a batch's predictions: the user's own columns, or what identifies each message."""
    return batch.given if isinstance(batch, _Texts) and batch.given is not None else Table({}, {}, batch.cells[_SHOWN])


def read_labelled(
    data: Messages,
    ham: Messages,
    spam: Messages,
    names: TextColumns,
    options: ReadOptions = GUESS,
    exactly: bool = False,
) -> Table:
    """Return the rows of a labelled table, then those of `ham` and of `spam`, with a `label` for each.

    With `exactly`, a table must have the columns in `names`. Otherwise the usual names will do.
    """
    columns, parts = (*COLUMNS, TARGET.column), []
    if isinstance(data, Table) and tuple(data.columns.values()) == columns:
        parts.append(data)
    elif data is not None:
        if any(map(_is_mail, _listed(data))):
            raise DataError("A mailbox does not say which messages are spam. Name each as ham or spam: --ham, --spam.")
        table = as_table(data, options=options)
        for name in filter(None, (names.text, names.label) if exactly else ()):
            find_name(name, table.cells.columns)
        texts = _from_texts(table, names)
        parts.append(replace(texts, cells=texts.cells.with_columns(label=_labels(table, names))))
    for label, messages in zip(TARGET.classes, (ham, spam), strict=True):
        given = [] if messages is None else _listed(messages)
        for own in given if all(isinstance(own, str | os.PathLike) for own in given) else [messages]:
            table = read_mail(own, names, options)
            if exactly and names.text and not _is_mail(_listed(own)[0]):
                find_name(names.text, table.cells.columns)
            parts.append(replace(table, cells=table.cells.with_columns(label=pl.lit(label))))
    if not parts:
        raise DataError("There is no mail. Name good mail as ham and junk as spam, or give a labelled table of texts.")
    return _stacked(parts, columns)


def _listed(data: Messages) -> Sequence[Any]:
    return data if isinstance(data, list | tuple) else [data]


def _is_mail(data: object) -> bool:
    if isinstance(data, str | os.PathLike):
        return not named_as_table(data)
    return isinstance(data, bytes | Message)


def _sources(data: Any, number: int, findings: list[Finding]) -> Iterable[Source]:
    return [(str(number), bytes(data))] if isinstance(data, bytes | Message) else read_mailbox(data, findings)


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()  # A file's name need not be Unicode.


def _typed(cells: pl.DataFrame, columns: Sequence[Column], findings: Sequence[Finding]) -> Table:
    named = {column.name: column for column in columns}
    return Table({name: cells.get_column(name) for name in named}, named, cells, tuple(dict.fromkeys(findings)))


def _stacked(parts: Sequence[Table], columns: Sequence[Column]) -> Table:
    cells = pl.concat([part.cells for part in parts], how="diagonal_relaxed")
    return replace(_typed(cells, columns, [own for part in parts for own in part.findings]), origin=parts[0].origin)


def _from_texts(table: Table, names: TextColumns) -> Table:
    """Take the body from the column of texts, and use any subject and author. Costs may read the other columns."""
    texts = [name for name, column in table.columns.items() if column.kind == "text" or len(table.columns) == 1]
    usual = [*_TEXT_NAMES, *texts * (len(texts) == 1)]
    own = match_names(("from", "subject"), table.cells.columns)
    own["body"] = _column(table, names.text, usual, "holds the messages", "--text")
    ours = {column.name: [""] * len(table) for column in COLUMNS}
    ours |= {name: [tidied(cell or "") for cell in as_text(table.cells.get_column(own[name]))] for name in own}
    ours[SENDER.name] = [author.lower() for author in ours["from"]]
    cells = pl.DataFrame(table.cells.to_dict() | {name: pl.Series(own, dtype=pl.String) for name, own in ours.items()})
    typed = _typed(cells, COLUMNS, table.origin.findings)
    return _Texts(typed.values, typed.columns, cells, typed.findings, table.origin, given=table)


def _labels(table: Table, names: TextColumns) -> pl.Series:
    categories = (name for name, column in table.columns.items() if column.kind == "category")
    plain = [name for name in categories if {*_spellings(table, name)[0]} - {""} == {*TARGET.classes}]
    name = _column(table, names.label, [*_LABEL_NAMES, *plain * (len(plain) == 1)], "says what is spam", "--target")
    labels, codes = _spellings(table, name)
    if odd := sorted(set(labels) - {"", *_LABELS}):
        raise DataError(f"{name!r} holds {listing(odd)}. Label each row ham or spam, 0 or 1, or no or yes.")
    return pl.Series([_LABELS.get(label) for label in labels], dtype=pl.String)[codes]


def _spellings(table: Table, name: str) -> tuple[list[str], Ints]:
    levels, codes = distinct(table.cells.get_column(name).alias("cell"))
    return list(map(TARGET.column.canonical, levels)), codes


def _column(table: Table, named: str | None, usual: Sequence[str], role: str, option: str) -> str:
    for name in [named, *usual] if named else usual:
        if found := match_names([name], table.cells.columns):
            return found[name]
    raise DataError(
        f"Cannot tell which of {listing(table.cells.columns)} {role}. "
        f"Call that column {named or usual[0]!r}, or name it when learning, with {option}."
    )
