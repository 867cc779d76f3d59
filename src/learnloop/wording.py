"""Counts, lists, long texts and hints, as results and messages write them."""

from collections.abc import Iterable
from difflib import get_close_matches


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun.

    >>> counted(1, "row"), counted(1200, "row"), counted(0, "leaf", "leaves")
    ('1 row', '1,200 rows', '0 leaves')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def shortened(text: str, most: int) -> str:
    """Return a text on one line, in at most so many characters.

    >>> shortened("two\\nlines", 20), shortened("Llanfairpwll", 6)
    ('two lines', 'Llanf…')
    """
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 1]}…"


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or "" if none is near."""
    by_case = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(wrong.casefold(), by_case, n=1)
    return f"Did you mean {by_case[near[0]]!r}?" if near else ""


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or else lists them.

    >>> suggestion("chrun", ["tenure", "Churn"])
    "Did you mean 'Churn'?"
    >>> suggestion("x", ["a", "b"])
    "Choose from 'a', 'b'."
    """
    choices = list(dict.fromkeys(choices))
    return did_you_mean(wrong, choices) or f"Choose from {listing(choices, most=12)}."


def listing(values: Iterable[object], most: int = 5) -> str:
    """Quote the first few values and count the rest.

    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    quoted = [repr(value) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
