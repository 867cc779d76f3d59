"""Counts and long texts, as results and messages write them."""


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
