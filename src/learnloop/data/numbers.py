"""Numbers as people write them."""

import re
from functools import lru_cache

CURRENCY = (
    r"(?:US|[ACRS]|AU|CA|NZ|HK)?\$|[€£¥₹₩₽₺₪฿₫₴₦]|zł|Kč|kr\.?|Rs\.?"
    r"|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|MXN"
)
TWO_WAY = r"(?:^|[^0-9.,])[1-9][0-9]{0,2}[.,][0-9]{3}(?:$|[^0-9.,eE])"  # 1,234 or 1.234: a thousand, or about one.

_LONGEST = 400  # A float written out in full has some 310 digits.
_TO_ASCII = str.maketrans("\xa0\u202f\u2009−–’", "   --'") | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{CURRENCY})? *(?P<inner_sign>[-+]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?:[eE](?P<exponent>[-+]?[0-9]{1,4}))?"
    rf" ?(?P<scale>%|[kKmMB]|bn)? ?(?P<after>{CURRENCY})?(?P<last_sign>-?)"
)
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,' ])(?:[0-9]{3}\1)*[0-9]{3}|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")
_BRACKETED = re.compile(rf"((?:{CURRENCY})? *)\((.+)\)( ?(?:%|{CURRENCY})?)")
_POWERS = {None: 0, "%": -2, "k": 3, "K": 3, "m": 6, "M": 6, "B": 9, "bn": 9}


@lru_cache(maxsize=1024)  # Typing a column asks about the same sample several times.
def parse_number(text: str, decimal: str = ".") -> int | float | None:
    """Return the number that a cell spells. `decimal` only settles cells that can be read in two ways.

    >>> [parse_number(text) for text in ("$1,024", "1.234,50 €", "13%", "(45)", "56.7M", "28,7", "12 B")]
    [1024, 1234.5, 0.13, -45, 56700000.0, 28.7, None]
    >>> parse_number("1,234", decimal="."), parse_number("1,234", decimal=",")
    (1234, 1.234)
    """
    text = (text if text.isascii() else text.translate(_TO_ASCII)).strip()
    if len(text) > _LONGEST:
        return None
    if ")" in text:
        text = "-" + "".join(bracketed.groups()) if (bracketed := _BRACKETED.fullmatch(text)) else ""
    if not (match := _AMOUNT.fullmatch(text)):
        return float(text) if re.fullmatch(r"(?ai)[-+]?inf(inity)?", text) else None
    sign, before, inner_sign, digits, exponent, scale, after, last_sign = match.groups()
    sign += inner_sign + last_sign
    if len(sign) > 1 or not (parts := _split(digits, decimal) or _split(digits, "," if decimal == "." else ".")):
        return None
    whole, fraction = parts
    if not (before or after) and (scale == "m" or (scale == "B" and fraction is None)):
        return None  # Metres, or a seat.
    power = int(exponent or 0) + _POWERS[scale]
    if fraction is None and exponent is None and power >= 0 and len(whole) + power < 19:
        return int(sign + whole) * 10**power
    return float(f"{sign}{whole}.{fraction or 0}e{power}")


def _split(digits: str, decimal: str) -> tuple[str, str | None] | None:
    """Return the digits before and after the decimal mark, if the other marks group thousands properly."""
    whole, mark, fraction = digits.partition(decimal)
    if fraction and not fraction.isdigit():
        return None
    if whole and not whole.isdigit():
        if not _GROUPED.fullmatch(whole):
            return None
        whole = re.sub(r"\D", "", whole)
    return whole, fraction if mark else None


def decimal_shown(text: str) -> str | None:
    """Return the decimal mark that a number's spelling proves, if it proves one.

    >>> [decimal_shown(text) for text in ("28,7", "1,234,567", "1,234", "12")]
    [',', '.', None, None]
    """
    if ("." not in text and "," not in text) or not (match := _AMOUNT.search(text.translate(_TO_ASCII))):
        return None
    marks = [mark for mark in ".," if _split(match["digits"], mark)]
    return marks[0] if len(marks) == 1 else None


def spell_float(value: float) -> str:
    """Return a float as text that reads the same under either decimal mark."""
    text = repr(value)
    return text + "0" if re.search(TWO_WAY, text) else text
