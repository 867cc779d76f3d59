"""Dates and times as people write them."""

import re
from datetime import date, datetime, time, timedelta, timezone
from functools import lru_cache

# English, German, French, Spanish, Italian, Portuguese and Dutch. Any start of three letters or more will do.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4, "pst": -8, "pdt": -7}

_CLOCK = r"(\d{1,2})(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?|\.(\d\d)\.(\d\d)|(?= ?[ap]))(?: ?([ap])\.?m\.?)?"
_ZONE = rf"(?P<zone>{'|'.join(_ZONE_HOURS)})? ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
_TIME = re.compile(_CLOCK)
_MOMENT = re.compile(rf"(?P<day>.+?)(?:(?:t|,? (?:at )?)(?P<clock>{_CLOCK}) ?{_ZONE})?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/年년] ?(\d\d|\d(?=[月월]))(?:[月월](?: ?(\d\d?)[日일])?)?")
_NAMED = re.compile(r"(?:(\d{1,4})(?:st|nd|rd|th|er)?[-/. ]*)?([^\W\d]{3,})[-/., ]*(?:(\d\d?)[a-z]{0,2}[-/, ]+)?(\d+)")
_REGULAR = re.compile(
    r"(?:(?P<year_first>\d{4})|\d\d?)(?P<mark>[-/.])\d\d?(?P=mark)(?(year_first)\d\d?|\d{4})"
    r"(?:(?P<gap>[T ])\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?(?P<half> [AP]M)?(?P<zone>Z|[-+]\d\d:\d\d)?)?"
)
_LONGEST = 64
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def parse_moment(text: str, order: str) -> date | None:
    """Return the date or datetime that a cell spells. `order` is for all-digit dates that start with no full year.

    >>> [str(parse_moment(text, "dmy")) for text in ("04/07/2024", "July 4th, 2024 2:30 PM", "2024-07-04T12:00Z")]
    ['2024-07-04', '2024-07-04 14:30:00', '2024-07-04 12:00:00+00:00']
    """
    text = text.strip()
    if not 6 <= len(text) <= _LONGEST:
        return None
    if text[4] == "-" and text[7:8] == "-" and text[10:11] in "T ":
        try:
            return datetime.fromisoformat(text) if len(text) > 10 else date.fromisoformat(text)
        except ValueError:
            pass  # It may still be a spelling that ISO 8601 does not allow.
    if not (match := _MOMENT.fullmatch(" ".join(text.lower().split()))):
        return None
    day = _parse_day(match["day"], order)
    if day is None or not match["clock"]:
        return day
    if (clock := parse_time(match["clock"])) is None:
        return None
    if not (match["zone"] or match["sign"]):
        return datetime.combine(day, clock)
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    offset = timedelta(hours=_ZONE_HOURS.get(match["zone"], 0)) + (-offset if match["sign"] == "-" else offset)
    return datetime.combine(day, clock, timezone(offset)) if abs(offset) < timedelta(days=1) else None


def parse_day_number(text: str) -> date | None:
    """Return the date that a bare number means in a column known to hold dates.

    >>> [str(parse_day_number(text)) for text in ("20240704", "45477", "2024")]
    ['2024-07-04', '2024-07-04', '2024-01-01']
    """
    if match := re.fullmatch(r"([12]\d{3})(?:(\d\d)(\d\d))?(?:\.0)?", text := text.strip()):
        return _day(match[1], match[2] or 1, match[3] or 1)
    if not re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):
        return None
    moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86400))
    return moment if moment.time() != time() else moment.date()


def parse_time(text: str) -> time | None:
    """Return the time of day that a cell spells.

    >>> [str(parse_time(text)) for text in ("18.00.00", "12:05 am", "25:00")]
    ['18:00:00', '00:05:00', 'None']
    """
    if not (match := _TIME.fullmatch(" ".join(text.lower().split()))):
        return None
    hours, minutes, seconds, fraction, dotted_minutes, dotted_seconds, half = match.groups("")
    if half and int(hours) > 12:
        return None
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    minute, second = int(minutes or dotted_minutes or 0), int(seconds or dotted_seconds or 0)
    return (
        time(hour, minute, second, int(fraction.ljust(6, "0")[:6])) if hour < 24 and max(minute, second) < 60 else None
    )


def strptime_format(text: str, order: str) -> str | None:
    """Return the format of a cell, if it is one of the regular ones that polars parses as `parse_moment` does.

    >>> strptime_format("28/01/2023 9:30", "dmy")
    '%d/%m/%Y %H:%M'
    """
    if not (match := _REGULAR.fullmatch(text)) or (order == "ymd" and not match["year_first"]):
        return None
    parts = "Ymd" if match["year_first"] else order.replace("y", "Y")
    spelled = match["mark"].join(f"%{part}" for part in parts)
    if match["gap"]:
        spelled += match["gap"] + ("%I:%M" if match["half"] else "%H:%M") + ":%S" * bool(match["seconds"])
        spelled += "%.f" * bool(match["fraction"]) + " %p" * bool(match["half"])
    return spelled + {None: "", "Z": "Z"}.get(match["zone"], "%:z")


@lru_cache(maxsize=1 << 14)
def _parse_day(text: str, order: str) -> date | None:
    text = _WEEKDAY.sub("", text)
    if match := _NUMERIC.fullmatch(text):
        first, mark, second, third = match.groups()
        if len(first) == 4:
            return _day(first, second, third)
        if mark == "." and len(third) < 4 and len(text) < 8:
            return None  # A version, such as 1.2.10.
        parts = dict(zip(order, (first, second, third), strict=True))
        return _day(parts["y"], parts["m"], parts["d"])
    if match := _YEAR_FIRST.fullmatch(text):
        return _day(match[1], match[2], match[3] or 1)
    if match := re.fullmatch(r"(\d\d)/(\d{4})", text):
        return _day(match[2], match[1], 1)
    if not (match := _NAMED.fullmatch(re.sub(" (de|of) ", " ", text))) or match[2] not in _MONTHS:
        return None
    before, month, after, last = match[1], _MONTHS[match[2]], match[3], match[4]
    if before and after:
        return None
    if before and len(before) == 4:
        return _day(before, month, last)
    return _day(last, month, before or after or 1) if before or after or len(last) == 4 else None


def _day(year: str, month: str | int, day: str | int) -> date | None:
    # The century is fixed, as in POSIX, so that a file reads the same in any year.
    full = int(year) + (2000 if int(year) < 69 else 1900) * (len(year) == 2)
    try:
        return date(full, int(month), int(day)) if full >= 1000 and len(year) in (2, 4) else None
    except ValueError:
        return None
