"""Column names: making them distinct, and finding the one that the user means."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.wording import listing, suggestion


def loose(name: str) -> str:
    """Return what is left of a name when case, spacing and underscores are disregarded."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name).casefold()).strip()


def match_names(wanted: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """Return the name that each wanted one plainly means, leaving out those that mean none or several."""
    found = {name: name if name in names else None for name in wanted}
    if None in found.values():
        alike: dict[str, list[str]] = {}
        for name in names:
            if name not in found:
                alike.setdefault(loose(name), []).append(name)
        for name in [name for name, own in found.items() if own is None]:
            if len(candidates := alike.pop(loose(name), [])) == 1:
                found[name] = candidates[0]
    return {name: own for name, own in found.items() if own is not None}


def find_name(name: object, names: Collection[str], role: str = "column") -> str:
    """Return the data's own spelling of a name that the user gave."""
    wanted = str(name)
    if not (found := match_names([wanted], names)):
        raise DataError(f"The data has no {role} {wanted!r}. {suggestion(wanted, names)}")
    return found[wanted]


def series_name(name: str) -> str:
    """Return a name that a Series can bear. Polars takes * and ^a$ for patterns, even in a Series' own methods."""
    return f"'{name}'" if name == "*" or name.startswith("^") else name


def is_placeholder(name: str) -> bool:
    """Say whether `distinct_names` gives this name to a column that has none."""
    return re.fullmatch(r"column_\d+", name) is not None


def distinct_names(header: Sequence[str]) -> tuple[list[str], list[Finding]]:
    """Name blank columns by their position, and number the repeats of a name.

    >>> distinct_names(["a", "a", "", "a_2"])[0]
    ['a', 'a_3', 'column_3', 'a_2']
    """
    taken = set(header)
    copies: dict[str, int] = {}
    names, renamed = [], []
    for position, given in enumerate(header, start=1):
        name = stem = given or f"column_{position}"
        if stem in copies or (not given and stem in taken):
            while name in taken:
                copies[stem] = copies.get(stem, 1) + 1
                name = f"{stem}_{copies[stem]}"
            renamed += [name] if given else []
        copies.setdefault(stem, 1)
        taken.add(name)
        names.append(name)
    message = f"The header repeats a name, so later columns of that name are called {listing(renamed)}."
    return names, [Finding("repeated_names", tuple(renamed), message)] if renamed else []


def unused_name(name: str, taken: Collection[str]) -> str:
    """Return the name for a column of ours beside the user's, which keep theirs."""
    return unused_name(f"{name}_learnloop", taken) if name in taken else name
