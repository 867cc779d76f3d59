"""What the user says about a file, in place of a guess. The command line imports this, so it stays light."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from learnloop.arguments import as_list
from learnloop.errors import DataError
from learnloop.wording import suggestion

DATE_ORDERS = ("dmy", "mdy", "ymd")
TYPES = ("number", "boolean", "date", "time", "category", "code", "text")
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}

# Words or numbers for every column, (column, word) pairs, or words by column.
Missing: TypeAlias = str | float | Iterable[str | float | tuple[str, str | float]] | Mapping[str, Any]


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `learnloop.read`, checked. None leaves a choice to be guessed."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: int | None = None
    sheet: str | int | None = None
    missing: Missing = ()
    types: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, TypeError, UnicodeError):
                raise DataError(f"There is no encoding {self.encoding!r}. Try 'utf-8' or 'windows-1252'.") from None
        mark = self.separator_mark
        if mark is not None and (not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n'):
            raise DataError(f"The separator is {self.separator!r}. Give one character, such as ';', or 'tab'.")
        if self.decimal not in (None, ".", ","):
            raise DataError(f"The decimal mark is {self.decimal!r}. Give '.' or ','.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise DataError(f"The date order is {self.date_order!r}. Give 'dmy' (day first), 'mdy' or 'ymd'.")
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise DataError(f"The header is {self.header!r}. Give its row's number, counting from 1, or 0 for none.")
        if not isinstance(self.types, Mapping):
            raise DataError(f"The types are {self.types!r}. Give a type by column, such as {{'zip': 'code'}}.")
        for name, kind in self.types.items():
            if kind not in TYPES:
                raise DataError(f"There is no type {kind!r} for {name!r}. {suggestion(str(kind), TYPES)}")

    @property
    def separator_mark(self) -> str | None:
        return None if self.separator is None else (SEPARATOR_NAMES | {r"\t": "\t"}).get(self.separator, self.separator)

    @property
    def missing_words(self) -> list[tuple[str | None, str]]:
        """Each word that means missing, after its column or None for all.

        >>> ReadOptions(missing={"glucose": 0}).missing_words, ReadOptions(missing=[-200]).missing_words
        ([('glucose', '0')], [(None, '-200')])
        """
        if isinstance(self.missing, Mapping):
            return [(str(name), str(word)) for name, words in self.missing.items() for word in as_list(words)]
        pairs = (item if isinstance(item, tuple) else (None, item) for item in as_list(self.missing))
        return [(name, str(word)) for name, word in pairs]


def check_reading(reading: object) -> None:
    if not isinstance(reading, ReadOptions):
        raise DataError(f"reading is {reading!r}. Leave it out, or give one such as ll.ReadOptions(separator=';').")


GUESS = ReadOptions()
