"""Words that stand for a missing value, or for true and false."""

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!")

# Missing in a column of any kind, in exactly this spelling. "NA" is Namibia, "None" a garage and "Nan" a province.
MARKS = frozenset(("", "?", "n/a", "N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS))

_WORDS = {mark.casefold() for mark in MARKS} | {
    *("na", "n.a.", "n.a", "n/d", "nd", "n.d.", "k.a.", "nat", "none", "nil", "missing", "unknown", "undefined"),
    *("(null)", "(blank)", "not available", "not applicable", "no data", "0000-00-00", "0000-00-00 00:00:00"),
}

TRUTHS = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "falsch", "faux", "falso"), False),
}
_ANSWERS = {
    **TRUTHS,
    **dict.fromkeys(("yes", "y", "t", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "f", "0", "0.0"), False),
}


def means_missing(text: str) -> bool:
    """Say whether a cell among numbers, dates or booleans is a way of leaving it blank.

    >>> [means_missing(text) for text in (" ", "***", "NA", "$ -", "pending")]
    [True, True, True, True, False]
    """
    return not text.strip(" \t\r\n\xa0-–—.*?_$€£") or text.strip().casefold() in _WORDS


def parse_boolean(text: str) -> bool | None:
    """Return what a cell says in a column that is known to be boolean."""
    return _ANSWERS.get(text.strip().casefold())
