"""The user's text, and which of it is learned from."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Ints
from learnloop.data.columns import Column
from learnloop.data.files import is_file, named_as_table, text_of_file
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.language.alphabet import Alphabet
from learnloop.wording import listing

FEWEST_CHARACTERS = 1_000
MOST_CHARACTERS = 5_000_000

_LONGEST_SEPARATE_SHARE = 0.05
_TEST_SHARE, _MOST_TEST = 0.1, 200_000
_CHECK_SHARE, _MOST_CHECK = 0.03, 10_000
_LONGEST_PATH = 1_000


@dataclass(frozen=True)
class Corpus:
    """Texts to learn from, to choose when to stop on, and to be scored on.

    `separate` texts each have a start and an end to learn. Otherwise they are pieces of one running text.
    """

    taught: Sequence[str]
    check: Sequence[str]
    test: Sequence[str]
    separate: bool
    column: Column
    findings: tuple[Finding, ...]

    def tokens(self, texts: Sequence[str], alphabet: Alphabet) -> Ints:
        return alphabet.encode(texts)[: None if self.separate else -1]


def tidied(text: str) -> str:
    """Give line ends and accents one spelling, so that where a text was typed does not make it surprising."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def read_corpus(data: Data, column: str | None, seed: int, options: ReadOptions = GUESS) -> Corpus:
    texts, source, findings, separate = _texts(data, column, options)
    texts = [tidied(text) for text in texts if text]
    if (characters := sum(map(len, set(texts)))) < FEWEST_CHARACTERS:
        raise DataError(
            f"There are {characters:,} characters of distinct text, and a language model needs {FEWEST_CHARACTERS:,}. "
            "Give more text, or check the paths if you meant to name files."
        )
    if characters > MOST_CHARACTERS:
        used = "a random sample of texts with" if separate else "the first"
        message = f"Of {characters:,} characters, {used} {MOST_CHARACTERS:,} were used, which is the limit."
        findings.append(Finding("sampled", (), message))
    # A few long texts cannot be dealt into the shares that are held out, so they are run together.
    if separate := separate and max(map(len, texts)) < _LONGEST_SEPARATE_SHARE * min(characters, MOST_CHARACTERS):
        # A text that was both learned and held out would flatter the score.
        distinct = list(dict.fromkeys(texts))
        if repeats := len(texts) - len(distinct):
            findings.append(Finding("duplicates", (source.name,), f"Left out {repeats:,} repeats of earlier texts."))
        taught, check, test = _deal([distinct[at] for at in np.random.default_rng(seed).permutation(len(distinct))])
    else:
        text = "\n".join(dict.fromkeys(texts))[:MOST_CHARACTERS]
        first, second = (len(text) - size for size in _held_out_sizes(len(text))[::-1])
        taught, check, test = [text[:first]], [text[first:second]], [text[second:]]
    return Corpus(taught, check, test, separate, source, tuple(findings))


def _held_out_sizes(characters: int) -> tuple[int, int]:
    """Return the length of the test text, and of it and the check text together."""
    test = min(int(_TEST_SHARE * characters), _MOST_TEST)
    return test, test + min(int(_CHECK_SHARE * characters), _MOST_CHECK)


def _deal(texts: list[str]) -> tuple[list[str], list[str], list[str]]:
    ends = np.cumsum([len(text) for text in texts])
    count = max(3, int(ends.searchsorted(MOST_CHARACTERS, side="right")))
    test, both = ends.searchsorted(_held_out_sizes(ends[count - 1])).tolist()
    test = min(max(test, 1), count - 2)
    both = min(max(both, test + 1), count - 1)
    return texts[both:count], texts[test:both], texts[:test]


def listed_texts(data: Data) -> list[str | None] | None:
    """Return the texts of a list, series or array of them. Give None for paths, and for any other data."""
    if len(getattr(data, "shape", ())) == 1:
        data = [cell if isinstance(cell, str) else None for cell in data]
    if not (isinstance(data, list | tuple) and data and all(isinstance(item, str | None) for item in data)):
        return None
    first = data[0] or ""
    misspelt_path = " " not in first and named_as_table(first)  # Or its name would be scored, with no complaint.
    return None if misspelt_path or os.path.isfile(os.path.expanduser(first)) else list(data)


def _texts(data: Data, column: str | None, options: ReadOptions) -> tuple[list[str], Column, list[Finding], bool]:
    plain = Column("text", "text", verbatim=True)
    if isinstance(data, str) and ("\n" in data or len(data) > _LONGEST_PATH):
        return [data], plain, [], False
    if (given := listed_texts(data)) is not None:
        return list(filter(None, given)), plain, [], True
    items = list(data) if isinstance(data, list | tuple) else [data] if is_file(data) else []
    if items and all(map(is_file, items)) and column is None and not named_as_table(items[0]):
        read = [text_of_file(file, options.encoding) for file in items]
        return [text for text, _ in read], plain, [finding for _, found in read for finding in found], False
    table = as_table(data, options=options)
    name = _prose_column(table) if column is None else table.find(column)
    if table.columns[name].kind not in ("text", "category"):
        raise DataError(f"{name!r} holds values of the kind {table.columns[name].kind}. Name a column of text.")
    findings = [finding for finding in table.findings if name in finding.columns or not finding.columns]
    texts = [None if cell is None else str(cell) for cell in table.values[name]]
    return list(filter(None, texts)), Column(name, "text", verbatim=True), findings, True


def _prose_column(table: Table) -> str:
    by_kind = ([name for name, own in table.columns.items() if own.kind == kind] for kind in ("text", "category"))
    names: list[str] = next(filter(None, by_kind), [])
    if len(names) != 1:
        found = f"Several columns hold text: {listing(names)}" if names else "No column of the table holds text"
        raise DataError(f"{found}. Name the column to learn from as text.")
    return names[0]
