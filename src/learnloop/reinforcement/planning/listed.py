"""The transitions in a table that has a row for each outcome."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.conforming import as_text, is_scalar
from learnloop.data.distinct import places_in
from learnloop.data.names import loose
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.data.words import parse_boolean
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.reinforcement.planning.mdp import Mdp, Transitions, build
from learnloop.reinforcement.planning.result import as_key
from learnloop.wording import listing, suggestion

_NAMES = {
    "state": ("state", "from", "from state", "current state", "s"),
    "action": ("action", "a"),
    "next_state": ("next state", "nextstate", "next", "to", "to state", "new state", "s'"),
    "reward": ("reward", "r", "cost"),
    "probability": ("probability", "prob", "chance", "p"),
    "terminated": ("terminated", "terminal", "done"),
}
_OPTIONAL = ("probability", "terminated")


def read_transitions(data: Data, table: Table, given: Mapping[str, str]) -> tuple[Mdp, list[Finding]]:
    """`table` is `data` as it was read. `given` names the columns that do not have their usual names."""
    names = _find_columns(table, given)
    if not len(table):
        raise DataError("The table has no rows. Give a row for each outcome of each action in each state.")
    ended = _flags(table, names["terminated"]) if "terminated" in names else np.zeros(len(table), bool)
    states, (state, following) = _labels(table, [names["state"], names["next_state"]])
    actions, (action,) = _labels(table, [names["action"]])
    states = _with_own_numbers(states, data, [names["state"], names["next_state"]])
    actions = _with_own_numbers(actions, data, [names["action"]])
    for role, blank in (("state", state < 0), ("action", action < 0), ("next_state", (following < 0) & ~ended)):
        _refuse(table, names[role], blank, "is empty", f"Give the {role.replace('_', ' ')} in every row")
    observed = "probability" not in names
    chance = np.ones(len(table)) if observed else _numbers(table, names["probability"])
    costs = "reward" not in given and loose(names["reward"]) == "cost"
    rewards = _numbers(table, names["reward"]) * (-1 if costs else 1)
    mdp, findings = build(states, actions, Transitions(state, action, following, chance, rewards, ended), observed)
    if costs:
        message = f"Took the reward to be minus {names['reward']!r}, so the plan costs least, and values are negated."
        findings.append(Finding("costs", (names["reward"],), message))

    # What the reader says of labels, which are taken as typed, and of fractions, which it left blank, does not apply.
    reread = {names[role] for role in ("state", "action", "next_state")}
    reread |= {name for name in names.values() if table.values[name].has_nulls()}
    findings += [finding for finding in table.findings if not reread.intersection(finding.columns)]
    if unused := tuple(name for name in table.columns if name not in names.values()):
        message = f"Did not use {listing(unused)}. If that is a probability or marks termination, name it as such."
        findings += [Finding("unused_columns", unused, message)] if len(names) < len(_NAMES) else []
    if observed and len(table) > np.count_nonzero(mdp.action >= 0):
        message = (
            "There is no probability column, so each row was taken as one observed step. "
            "The values are exact only for the shares seen in these rows."
        )
        findings.append(Finding("observed_shares", (), message))
    if dead_ends := np.setdiff1d(following[~ended], state).tolist():
        message = (
            f"No row starts from {listing(states[index] for index in dead_ends)}, so episodes were taken to end there. "
            "If they do not, check the spelling."
        )
        findings.append(Finding("no_actions", (names["next_state"],), message))
    return mdp, [*findings, *_lookalikes(states, names["state"]), *_lookalikes(actions, names["action"])]


def _find_columns(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    for role in given:
        if role not in _NAMES:
            raise DataError(f"A table of transitions has no part {role!r}. {suggestion(str(role), _NAMES)}")
    names = {role: table.find(name) for role, name in given.items()}
    free = {loose(name.replace("-", " ")): name for name in table.columns if name not in names.values()}
    for role, usual in _NAMES.items():
        if role not in names and (found := [free[name] for name in usual if name in free]):
            names[role] = found[0]
        if role not in names and role not in _OPTIONAL:
            raise DataError(
                f"The table has no column {role!r}, only {listing(table.columns, most=8)}. Rename one, "
                f"or say which it is: columns={{{role!r}: NAME}}, or --column {role}=NAME."
            )
    return names


def _labels(table: Table, names: list[str]) -> tuple[tuple[Any, ...], list[Ints]]:
    """Return the distinct labels of some columns together, and each cell's index among them, or -1 if it is empty.

    Cells are taken as given, since an action may well be called "none". Numbers are put in order, and other labels
    stay in the order in which they first appear.
    """
    columns = [table.cells[name] for name in names]
    if all(is_scalar(cells.dtype) for cells in columns):
        if len({cells.dtype for cells in columns}) > 1 and not all(cells.dtype.is_numeric() for cells in columns):
            columns = [as_text(cells) for cells in columns]
        cells = pl.concat([each.rename("label").to_frame() for each in columns], how="vertical_relaxed").to_series()
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
            if any(each.dtype.is_integer() for each in columns) and (cells % 1 == 0).all():
                cells = cells.cast(pl.Int64)  # A blank among whole numbers is enough for pandas to make them floats.
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            cells = cells.cast(pl.String)
            cells = _as_meant(cells.str.strip_chars()) if table.origin.untyped else cells.replace("", None)
        levels = cells.drop_nulls().unique(maintain_order=True)
        levels = levels.sort() if levels.dtype.is_numeric() else levels
        return tuple(levels), np.split(places_in(levels, cells), len(names))
    given = [as_key(cell) for each in columns for cell in each.to_list()]
    try:
        labels = tuple(label for label in dict.fromkeys(given) if label is not None)
    except TypeError:
        raise DataError(f"{listing(names)} must hold words, numbers or tuples of them.") from None
    places = {label: index for index, label in enumerate(labels)} | {None: -1}
    return labels, np.split(np.array([places[label] for label in given]), len(names))


def _with_own_numbers(labels: tuple[Any, ...], data: Data, names: list[str]) -> tuple[Any, ...]:
    """Give back the numbers that became text by sharing a column with words, such as 0 and 1 beside "stop"."""
    if not any(isinstance(label, str) and label[-1:].isdigit() for label in labels):
        return labels
    cells: Iterable[Any] = ()
    if isinstance(data, list | tuple):
        cells = (row.get(name) for row in data if isinstance(row, Mapping) for name in names)
    elif isinstance(data, Mapping) or hasattr(data, "dtypes"):
        cells = (cell for name in names if name in data for cell in data[name])
    numbers = {str(cell): as_key(cell) for cell in cells if isinstance(cell, Real)}
    return tuple(numbers.get(label, label) for label in labels)


def _lookalikes(labels: tuple[Any, ...], name: str) -> list[Finding]:
    """Name the first labels that other jobs would take for spellings of one category."""
    column, first = Column(name, "category"), dict[str, str]()
    for label in labels:
        if isinstance(label, str) and (other := first.setdefault(column.canonical(label), label)) != label:
            message = f"{other!r} and {label!r} were kept apart. If they mean the same, spell them alike."
            return [Finding("lookalike_labels", (name,), message)]
    return []


def _as_meant(texts: pl.Series) -> pl.Series:
    """Return a file's text as numbers if that loses nothing, as it would of 007 or of 1.10 beside 1.1."""
    texts = texts.replace("", None)
    for dtype, pattern in (
        (pl.Int64, r"^(0|-?[1-9]\d{0,17})$"),
        (pl.Float64, r"^-?(0|[1-9]\d{0,9})(\.0|\.\d*[1-9])?$"),
    ):
        if texts.str.contains(pattern).all():
            return texts.cast(dtype)
    return texts


def _numbers(table: Table, name: str) -> Floats:
    """Read a column of numbers. Tables written by hand have fractions too, such as 1/3."""
    values, read = table.values[name], table.columns[name].kind == "number"
    if values.has_nulls() or not (read or values.dtype == pl.Boolean):
        parts = _texts(table.cells[name]).str.splitn("/", 2).struct.unnest()
        above, below = (part.str.strip_chars() for part in parts.get_columns())
        fractions = above.cast(pl.Float64, strict=False) / below.fill_null("1").cast(pl.Float64, strict=False)
        values = values.cast(pl.Float64).fill_null(fractions) if read else fractions
    _refuse(table, name, values.is_null().to_numpy(), "is not a number", "Give one in every row, even if it is 0")
    return values.cast(pl.Float64).to_numpy()


def _flags(table: Table, name: str) -> Bools:
    """Read a column of yes and no, in which an empty cell is no."""
    texts = _texts(table.cells[name]).fill_null("").str.strip_chars()
    meanings = {text: parse_boolean(text) if text else False for text in texts.unique()}
    flags = texts.replace_strict(meanings, return_dtype=pl.Boolean)
    _refuse(table, name, flags.is_null().to_numpy(), "is neither true nor false", "Write true or false")
    return flags.to_numpy()


def _texts(cells: pl.Series) -> pl.Series:
    return as_text(cells) if is_scalar(cells.dtype) else pl.Series([str(cell) for cell in cells.to_list()])


def _refuse(table: Table, name: str, bad: Bools, fault: str, cure: str) -> None:
    if bad.any():
        raise DataError(
            f"{name!r} {fault} in {bad.sum():,} of {len(table):,} rows, first in row {bad.argmax() + 1:,}. {cure}."
        )
