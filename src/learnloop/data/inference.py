"""Deciding from its cells what kind of column something is."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from learnloop.data.amounts import extremes, summarise_sizes
from learnloop.data.categories import kind_of_words, tidy, unify
from learnloop.data.columns import Column, Kind
from learnloop.data.conforming import as_text, conform, is_scalar
from learnloop.data.dates import parse_moment, parse_time
from learnloop.data.numbers import parse_number
from learnloop.data.options import DATE_ORDERS, ReadOptions
from learnloop.data.parsing import Typed, spread
from learnloop.data.words import TRUTHS, means_missing
from learnloop.findings import Finding
from learnloop.wording import listing, shortened

_MOST_MISFITS = 0.2
_FEW_LEVELS = 10
_CODE = r"^\s*(0[0-9]+|[0-9]{19,})\s*$"  # Leading zeros, or more digits than a number keeps.
_ADDRESS = re.compile(r"((25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])\b\.?){4}")  # Such as 192.168.100.200, which is no amount.
_IN_DIGITS = re.compile(r"\d[-/.] ?\d")


def _is_moment(text: str) -> bool:
    return any(parse_moment(text, order) for order in (DATE_ORDERS if _IN_DIGITS.search(text) else DATE_ORDERS[:1]))


_FITS: dict[Kind, Callable[[str], bool]] = {
    "number": lambda text: parse_number(text) is not None,
    # Before times, since a column of times hardly ever has only cells such as 01.02.24, which may be either.
    "datetime": _is_moment,
    "time": lambda text: parse_time(text) is not None,
    "boolean": lambda text: text.strip().casefold() in TRUTHS,
}


def kind_of_cell(text: str) -> Kind | None:
    """Return the kind of value that a cell spells, "text" for mere words, or None if it is missing."""
    if means_missing(text):
        return None
    return next((kind for kind, fits in _FITS.items() if fits(text)), "text")


def infer(cells: pl.Series, blank: Column, options: ReadOptions, declared: str | None = None) -> Typed:
    """Type a column from its cells, or as `declared`. `blank` has its name, and the formats to assume in doubt."""
    if declared:
        typed = _as_declared(cells, blank, options, declared)
    elif cells.dtype in (pl.String, pl.Null):
        typed = _from_text(cells.cast(pl.String), blank, options)
    elif cells.dtype in (pl.Categorical, pl.Enum):
        typed = _as_declared(cells, blank, options, "category")
    else:
        typed = _read_as(_kind_of_dtype(cells.dtype), cells, blank, options)
    values, column = typed.values, typed.column
    if cells.dtype in (pl.Categorical, pl.Enum) and column.kind == "category":
        values = values.cast(cells.dtype)
    sizes = summarise_sizes(values) if column.kind == "number" else ()
    column = replace(column, blank_share=values.null_count() / max(len(values), 1), sizes=sizes)
    return replace(typed, column=column, values=values)


def _kind_of_dtype(dtype: pl.DataType) -> Kind:
    if not is_scalar(dtype):
        return "other"
    if dtype == pl.Boolean:
        return "boolean"
    if dtype == pl.Time:
        return "time"
    return "datetime" if dtype in (pl.Date, pl.Datetime) else "number"


def _as_declared(cells: pl.Series, blank: Column, options: ReadOptions, declared: str) -> Typed:
    if declared not in ("category", "code"):
        kind: Kind = "datetime" if declared == "date" else declared  # type: ignore[assignment]
        return _read_as(kind, cells, blank, options)
    column = replace(blank, kind="category", cased=declared == "code", verbatim=declared == "code")
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        return unify(as_text(cells), column)
    return conform(cells, column, options)


def _read_as(kind: Kind, cells: pl.Series, blank: Column, options: ReadOptions) -> Typed:
    from_text = cells.dtype == pl.String
    zone = "UTC" if from_text and kind == "datetime" else getattr(cells.dtype, "time_zone", None)
    typed = conform(cells, replace(blank, kind=kind, zone=zone), options)
    if from_text and typed.column.zone:
        return replace(typed, values=typed.values.dt.replace_time_zone("UTC"))
    if from_text and kind == "boolean":
        spellings = (cells.filter(typed.values == truth).str.strip_chars().mode().sort() for truth in (False, True))
        truths = tuple(words[0] for words in spellings if len(words))
        return replace(typed, column=replace(typed.column, truths=truths if len(truths) == 2 else ()))
    return typed


def _from_text(cells: pl.Series, blank: Column, options: ReadOptions) -> Typed:
    # A sample only nominates a kind. Whether the column is of that kind is decided by all its cells.
    sample = _telling_sample(cells, blank)
    kind = _nominate(sample)
    findings: tuple[Finding, ...] = ()
    if kind and not (kind == "number" and any(re.match(_CODE, text) for text in sample) and _are_codes(cells)):
        typed = _read_as(kind, cells, blank, options)
        if not _fits_well(typed):
            message = (
                f"{blank.name!r} was read as words, because {typed.misfits.total():,} of its cells are not "
                f"{PLURALS[kind]}: {examples(typed.misfits)}. If they mean missing, name them as missing words."
            )
            findings = (Finding("mixed", (blank.name,), message),)
        elif not (kind == "number" and _may_hide_codes(cells, typed.values) and _are_codes(cells)):
            return typed
    column = replace(blank, kind=kind_of_words(cells, sample))
    typed = unify(cells, column) if column.kind == "category" else tidy(cells, column)
    return replace(typed, findings=(*findings, *typed.findings))


def _telling_sample(cells: pl.Series, blank: Column) -> list[str]:
    """Return some cells that are not missing, however rare those are."""
    while True:
        sample = spread(cells)
        absent = set(filter(means_missing, sample))
        if blank.missing:
            absent.update(text for text in sample if blank.canonical(text) in blank.missing_keys)
        telling = [text for text in sample if text not in absent]
        if 2 * len(telling) >= len(sample) or len(sample) == cells.count():
            return telling
        cells = cells.filter(~cells.is_in(list(absent)))


def _nominate(sample: list[str]) -> Kind | None:
    counts = Counter(sample)
    if len(counts) > 1 and all(map(_ADDRESS.fullmatch, counts)):
        return None
    best, nominee = 0.0, None
    for kind, fits in _FITS.items():
        if best < 1 and (fitting := [count for text, count in counts.items() if fits(text)]):
            share = max(sum(fitting) / len(sample), len(fitting) / len(counts))
            if share >= 0.5 and share >= best:
                best, nominee = share, kind
    return nominee


def _fits_well(typed: Typed) -> bool:
    """Say whether the cells that do not fit are slips, rather than values that deserve to be kept."""
    if not (misfits := typed.misfits):
        return True
    levels, cells = typed.values.n_unique() - 1, typed.values.count() + misfits.total()
    if levels <= _FEW_LEVELS and max(misfits.values()) >= max(3, 0.01 * cells):
        return False  # Such as 0, 1, 2 and "3+".
    return misfits.total() <= _MOST_MISFITS * cells or len(misfits) <= min(3, levels / 3)


def _may_hide_codes(cells: pl.Series, values: pl.Series) -> bool:
    """A quick look for codes that are too rare to be in the sample."""
    if values.dtype.is_float():
        return max(map(abs, extremes(values))) >= 1e18
    # Plainly written, only zero and negative numbers sort before "1".
    early = (cells < "1").sum()
    return early > 0 and early > (values <= 0).sum()


def _are_codes(cells: pl.Series) -> bool:
    return bool(cells.str.contains(_CODE).any()) and not cells.str.contains(r"[0-9][.,][0-9]|^\s*-[0-9]").any()


PLURALS = {
    "number": "numbers",
    "datetime": "dates",
    "time": "times of day",
    "boolean": "true or false",
    "category": "single values",
    "text": "text",
}


def examples(cells: Counter[str]) -> str:
    """Quote the commonest cells, cut short."""
    ordered = sorted(cells, key=lambda text: (-cells[text], text))
    return listing((shortened(text, 30) for text in ordered), most=3)
