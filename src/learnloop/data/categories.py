"""A column of words as categories or free text."""

import re
from collections import Counter
from dataclasses import replace

import polars as pl

from learnloop.data.columns import Column, Kind
from learnloop.data.limits import check_cell_length
from learnloop.data.parsing import Typed, spread
from learnloop.data.words import MARKS
from learnloop.findings import Finding
from learnloop.wording import listing

_MOST_MERGED_LEVELS = 50_000  # Beyond this a column names its rows, and has no commonest spelling to speak of.
_FEWEST_CASED_LETTERS = 10
_SCRAMBLED = r"^\S*[a-z][0-9]*[A-Z]\S*$"
_RESPELLED = r"[^ -~]|  |\.0?$"  # Where `Column.canonical` may change more than the case.


def kind_of_words(cells: pl.Series, sample: list[str]) -> Kind:
    """Say whether cells are prose, whose words matter, or names of categories."""
    distinct = set(sample)
    words = sum(len(text.split()) for text in distinct) / max(len(distinct), 1)
    repetitive = cells.count() > 100 * len(sample) and len(distinct) < 0.9 * len(sample)
    if words < 2 or (words < 5 and repetitive):
        return "category"
    levels = cells.n_unique() - cells.has_nulls()
    return "text" if levels > max(20, 0.3 * cells.count()) or (words >= 5 and levels > 100) else "category"


def tidy(cells: pl.Series, column: Column) -> Typed:
    """Return the cells without their padding, and with nulls for the words that mean missing."""
    check_cell_length(column.name, cells.str.len_bytes().max() or 0)  # type: ignore[arg-type]
    cells = cells.str.strip_chars()
    blank = cells.is_in([""] if column.verbatim else list(MARKS))
    blanked = Counter(cells.filter(blank).to_list())
    if column.missing:
        blank |= cells.is_in([text for text in cells.unique() if column.canonical(text) in column.missing_keys])
    return Typed(column, cells.set(blank, None) if blank.any() else cells, blanked=blanked)


def unify(cells: pl.Series, column: Column) -> Typed:
    """Tidy a category's cells, and give each level its commonest spelling."""
    sample = spread(cells)
    nearly_distinct = len(cells) > _MOST_MERGED_LEVELS and len(set(sample)) == len(sample)
    levels = cells if nearly_distinct else cells.unique().drop_nulls()
    if len(levels) > _MOST_MERGED_LEVELS and (levels := levels.unique().drop_nulls()).len() > _MOST_MERGED_LEVELS:
        return tidy(cells, replace(column, cased=column.cased or _mostly_scrambled(levels), digits=_digits(levels)))

    tidied = tidy(levels, column)
    untidy = levels.ne_missing(tidied.values)
    kept = tidied.values.drop_nulls().unique() if untidy.any() else levels
    column = replace(column, digits=_digits(kept))
    groups = _groups(alike := _alike(kept, column), column)
    if _mostly_scrambled(kept) or _case_tells_apart(groups):
        groups = _groups(alike, column := replace(column, cased=True))
    if not groups and not untidy.any():
        return Typed(column, cells)

    concerned = untidy | tidied.values.is_in(alike)
    spellings = dict(zip(levels.filter(concerned), tidied.values.filter(concerned), strict=True))
    counts: Counter[str | None] = Counter()
    blanked: Counter[str] = Counter()
    for given, count in cells.filter(cells.is_in(list(spellings))).value_counts().iter_rows():
        counts[spellings[given]] += count
        if given.strip() in tidied.blanked:
            blanked[given.strip()] += count
    commonest = {text: max(group, key=counts.__getitem__) for group in groups for text in group}
    changed = {given: commonest.get(text, text) for given, text in spellings.items()}
    changed = {given: text for given, text in changed.items() if given != text}
    values = cells.replace(list(changed), pl.Series(list(changed.values()), dtype=pl.String))
    if not groups:
        return Typed(column, values, blanked=blanked)
    message = (
        f"In {column.name!r}, spellings that differ only in case, spacing or punctuation were taken as one, such as "
        f"{listing(groups[0])}. To keep them apart, set its type to 'code'."
    )
    return Typed(column, values, blanked=blanked, findings=(Finding("spellings", (column.name,), message),))


def _alike(spellings: pl.Series, column: Column) -> list[str]:
    """Return those that may be one level with another. Of many thousands, few need a closer look than their case."""
    keys = spellings.str.to_lowercase()
    if len(odd := spellings.str.contains(_RESPELLED + "|^[0-9]+$" * bool(column.digits)).arg_true()):
        keys.scatter(odd, list(map(replace(column, cased=False).canonical, spellings.gather(odd).to_list())))
    return spellings.filter(keys.is_duplicated()).to_list() if keys.n_unique() < len(keys) else []


def _groups(spellings: list[str], column: Column) -> list[list[str]]:
    """Return the spellings of each level that has several."""
    groups: dict[str, list[str]] = {}
    for text in sorted(spellings):
        groups.setdefault(column.canonical(text), []).append(text)
    return [group for group in groups.values() if len(group) > 1]


def _mostly_scrambled(spellings: pl.Series) -> bool:
    """Say whether these look like keys drawn from both cases and the digits."""
    if len(spellings) <= 20:
        return False
    keys = spellings.str.contains(_SCRAMBLED) & spellings.str.contains("[0-9]")
    return keys.sum() > len(spellings) / 2


def _case_tells_apart(groups: list[list[str]]) -> bool:
    """Say whether spellings differ in ways that careless typing does not explain.

    >>> [_case_tells_apart([group]) for group in (["aB3", "Ab3"], ["McRae", "MCRAE", "Mcrae"], ["m", "M"])]
    [True, False, False]
    """
    for group in groups:
        mixed = [text for text in group if not (text.islower() or text.isupper()) and " " not in text]
        odd = [text for text in mixed if not text.istitle() and text != text.capitalize()]
        if len(odd) > 1 or (odd and len(mixed) > 1 and (len(odd[0]) <= 3 or re.search(r"\d", odd[0]))):
            return True
    return sum(len(group[0]) == 1 for group in groups) >= _FEWEST_CASED_LETTERS


def _digits(levels: pl.Series) -> int:
    """Return the length that the all-digit codes share, if some of them owe it to leading zeros."""
    if not levels.str.starts_with("0").any():
        return 0
    lengths = levels.filter(levels.str.contains(r"^[0-9]+$")).str.len_bytes().unique()
    return lengths[0] if len(lengths) == 1 else 0
