"""The kinds of column, and what a model remembers about each of its own."""

import re
import unicodedata
from functools import cached_property
from typing import Any, Literal

from learnloop.data.numbers import parse_number
from learnloop.frozen import frozen

Kind = Literal["number", "boolean", "datetime", "time", "category", "text", "other"]

_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--", "\u200b\ufeff")
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


@frozen
class Column:
    """A column's name and kind, with what is needed to read later cells in the same way.

    Once typed, a number is any numeric dtype, a boolean Boolean, a datetime Date or Datetime, a time Time, and text
    String. A category is any scalar dtype, to be compared through `canonical`. Nothing can learn from "other".
    """

    name: str
    kind: Kind
    decimal: str = "."  # Settles numbers that read in two ways, such as 1,234.
    date_order: str | None = None  # None if no training cell depended on it.
    zone: str | None = None  # Moments that name a zone are moved to this one. With None they keep their own clock.
    cased: bool = False  # Whether letter case tells categories apart.
    verbatim: bool = False  # Whether even "?" and "n/a" are categories.
    digits: int = 0  # The length of codes whose leading zeros a spreadsheet may have dropped.
    truths: tuple[str, ...] = ()  # How false and true were spelled.
    missing: tuple[str, ...] = ()  # The user's own words for a missing value.
    pictures: bool = False  # Whether the cells are paths of pictures, which a pretrained model reads.
    embedded: bool = False  # Whether a pretrained model reads the text, which makes each made-up cell costly.
    blank_share: float = 0.0
    sizes: tuple[float, ...] = ()  # Of the numbers other than 0, roughly: least, 10%, median, 90% and greatest.

    def canonical(self, value: Any) -> str:
        """Return the one spelling that all ways of writing this category share; "" if it is missing.

        >>> {Column("size", "category").canonical(value) for value in (3, 3.0, "3", " 3", "3.0")}
        {'3'}
        """
        if self.kind == "number" and isinstance(value, str):
            value = value if (number := parse_number(value, self.decimal)) is None else number
        if value is None or value != value:
            return ""
        text = " ".join(str(int(value) if isinstance(value, float) and value.is_integer() else value).split())
        if not text.isascii():
            text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
        if text.endswith(".") and not self.verbatim:
            text = text[:-1] or text
        if text.endswith(".0") and not self.verbatim and _WHOLE_FLOAT.fullmatch(text):
            text = text[:-2]
        if self.digits and text.isdigit():
            return text.zfill(self.digits)
        return text if self.cased else text.casefold()

    @cached_property
    def missing_keys(self) -> frozenset[str]:
        """The canonical spellings of `missing`."""
        return frozenset(self.canonical(word) for word in self.missing)

    @cached_property
    def missing_numbers(self) -> list[float]:
        numbers = (parse_number(word, self.decimal) for word in self.missing)
        return [float(number) for number in numbers if number is not None]
