"""Text with one basket a line, as a column of lists."""

import codecs
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from learnloop.data.arff import is_arff
from learnloop.data.content import Content
from learnloop.data.decoding import decode
from learnloop.data.delimited import Dialect, split_rows
from learnloop.data.files import text_table
from learnloop.data.label_lists import split_lists
from learnloop.data.options import SEPARATOR_NAMES, ReadOptions
from learnloop.data.records import is_json
from learnloop.data.table import Origin
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.unsupervised.baskets.forms import SAMPLE_ROWS, FirstRows, Form, Lines, are_by_order
from learnloop.wording import listing

BASKET = "basket"

_MARKS = "\t;|,"  # In a tie the rarer mark parts the items, and the commoner is within their names.
_HEAD_CHARACTERS = 200_000


def read_text(
    content: Content, encoding: str, options: ReadOptions, expected: Collection[str], *, form: Form | None, spaces: bool
) -> tuple[pl.DataFrame, Origin]:
    """Return one column of lists if the text has a basket on each line, and otherwise its table.

    `spaces` says whether those may part the items, as they may unless the items are known to have some in their names.
    """
    content = content[3:] if content[:3] == codecs.BOM_UTF8 else content
    if form not in (None, "lines") or is_arff(content) or (options.header or 0) > 1:
        return text_table(content, encoding, options, expected)
    text = decode(content, encoding).removesuffix("\x1a")
    if "\r" in text:
        text = re.sub(r"\r+\n?", "\n", text)
    if text[:100].lstrip().startswith(("[", "{")) and (written := _written_lists(text)) is not None:
        return pl.DataFrame({BASKET: pl.Series(written, dtype=pl.Object)}), Origin()
    if is_json(content):
        return text_table(content, encoding, options, expected)

    separator = options.separator_mark
    if hint := re.match(r'(?i)"?sep=(.)"?[,;\t]*\n', text):
        text, separator = text[hint.end() :], separator or hint[1]
    text = re.sub(r"\A(\s*(#[ #]|//|```).*\n)+", "", text).rstrip().removesuffix("\n```")
    head = [line for line in text[:_HEAD_CHARACTERS].split("\n")[:SAMPLE_ROWS] if line.strip()]
    if _are_single_cells(head):
        text, head = text.replace('"', ""), [line.replace('"', "") for line in head]
    separator, findings = (separator, []) if separator else _separator(head)
    separator = "," if separator == " " and not (spaces or options.separator) else separator
    sample = FirstRows.of(_split(text, separator, SAMPLE_ROWS).to_list())
    lines = sample.lines(forced=form == "lines", header=None if options.header is None else bool(options.header))
    if lines is None:
        try:
            return text_table(content, encoding, options, expected)
        except DataError as error:
            raise DataError(f"{error} If each line is a basket, set the form to 'lines'.") from None
    frame, origin = as_baskets(_split(text, separator), lines)
    return frame, replace(origin, untyped=True, separator=separator, findings=(*findings, *origin.findings))


def as_baskets(rows: pl.Series, lines: Lines) -> tuple[pl.DataFrame, Origin]:
    """Return lists of cells as a column of baskets, without blank rows, a title, the header and the baskets' ids."""
    findings = []
    filled = np.ones(len(rows), dtype=bool)
    for at in (rows.list.first().str.strip_chars().fill_null("") == "").arg_true():
        filled[at] = any(cell and cell.strip() for cell in rows[at])
    gaps, rows = np.diff(filled.nonzero()[0]) - 1, rows.filter(filled)
    if len(gaps) > 2 and gaps[0] and not gaps[1:].any() and (rows[0] != "").sum() == 1:
        findings.append(Finding("title", (), f"Set aside the title {rows[0][0][:50]!r}, above a blank line."))
        rows = rows[1:]
    elif gaps.any():
        findings.append(Finding("blank_rows", (), f"Set aside blank lines, which are not baskets: {gaps.sum():,}."))
    if lines.header and len(rows):
        names, rows = rows[0].drop_nulls(), rows[1:]
        message = f"Took the first line for a header, not a basket: {listing(names, 3)}. If wrong, set the header to 0."
        findings.append(Finding("header", (), message))
    if lines.labelled:
        message = f"Took each line's first cell, such as {rows[0][0]!r}, for the basket's id rather than an item."
        findings.append(Finding("basket_ids", (), message))
        rows = rows.list.slice(1)
    if lines.doubtful and len(rows) > 1:
        message = (
            "Read one basket a line, although the lines could be a table's rows. "
            "If they are, set the form to 'table', 'orders' or 'flags'."
        )
        findings.append(Finding("basket_form", (), message))
    return pl.DataFrame({BASKET: rows}), Origin(findings=tuple(findings))


def split_cells(cells: pl.Series, separator: str | None = None) -> pl.Series:
    """Return cells such as "bread, milk" or "['bread', 'milk']" as lists."""
    head = cells.drop_nulls()[:SAMPLE_ROWS].to_list()
    if head and all(re.fullmatch(r"(?s)\s*\[.*\]\s*", cell) for cell in head):
        return pl.Series(split_lists(cells, ","), dtype=pl.Object)
    separator = separator or _separator(head)[0]
    if separator == " " and not all(re.fullmatch(r"(\S*\d\S*|\s)*", cell) for cell in head):
        separator = ","  # In a table's cell, "whole milk" is one item.
    return cells.str.strip_chars("{} ").str.split(separator)


def _written_lists(text: str) -> list[Any] | None:
    """Return the lists of a JSON array of arrays or object of baskets, or of a text with one list on each line."""
    try:
        written = json.loads(text)
        lists = list(written.values()) if isinstance(written, dict) else written
        are_baskets = all(isinstance(each, list) for each in lists) and (lists is written or are_by_order(written))
        return lists if are_baskets else None
    except (ValueError, RecursionError):
        if not text.lstrip().startswith("["):
            return None
        lines = [line.strip().removesuffix(",") for line in text.split("\n") if line.strip()]
    if all(line.startswith("[") and line.endswith("]") for line in lines):
        return split_lists(pl.Series(BASKET, lines), ",")
    return None


def _are_single_cells(lines: Sequence[str]) -> bool:
    """Say whether a spreadsheet held each line in one cell, and so put quotes around all its items together."""
    whole = all(re.fullmatch(r'"[^"]*"|[^",;\t|]*', line.strip()) for line in lines)
    return whole and any(re.match(r'\s*".*[,;|]', line) for line in lines)


def _separator(lines: Sequence[str]) -> tuple[str, list[Finding]]:
    """Return the mark that parts the items, and a finding if another was possible."""
    bare = [re.sub(r'"[^"]*"', '"', line).strip(" ") for line in lines]
    counts = {mark: count for mark in _MARKS if (count := sum(mark in line for line in bare))}
    spaced = sum(" " in line for line in bare)
    mark = max(counts, key=counts.__getitem__, default=" ")
    if mark == "," and len(counts) > 1 and not any(re.search(r"[^\W\d],\w|,$", line) for line in bare):
        mark = max(counts.keys() - {","}, key=counts.__getitem__)  # As in "milk 1,5%;rolls, white".
    if counts.get(mark, 0) < spaced / 20:
        mark = " "
    if counts.keys() <= {mark}:
        return mark, []
    name = next(name for name, each in SEPARATOR_NAMES.items() if each == mark)
    message = (
        f"Took {name}s to part the items, and {listing(sorted(counts.keys() - {mark}))} to be within their names. "
        "If wrong, set the separator."
    )
    return mark, [Finding("separator", (), message)]


def _split(text: str, separator: str, most: int | None = None) -> pl.Series:
    edge, head = re.escape(separator), text[:_HEAD_CHARACTERS]
    single = "'" in head and '"' not in head and re.search(rf"(?m)(^|{edge}) ?'[^'\n]*'({edge}|$)", head)
    if single or '"' in (head if most else text):
        dialect = Dialect(separator, "'" if single else '"', "\\" if '\\"' in text else None)
        return pl.Series(BASKET, list(islice(split_rows(text, dialect), most)), dtype=pl.List(pl.String))
    lines = pl.Series(BASKET, text.split("\n", most or -1)[:most], dtype=pl.String)
    return (lines.str.strip_chars(" ") if separator == " " else lines).str.split(separator)
