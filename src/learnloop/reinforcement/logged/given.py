"""Policies that the user gives, to be judged beside the learned one."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.names import match_names
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.reinforcement.logged.log import Log
from learnloop.reinforcement.logged.result import OWN_POLICIES, LoggedPolicy, fingerprint
from learnloop.wording import listing, suggestion


def named_policies(compare: Any, log: Log) -> dict[str, Any]:
    """Return the policies under their names. One that has no name goes by what it is."""
    if not isinstance(compare, Mapping):
        listed = compare if isinstance(compare, list | tuple) else [] if compare is None else [compare]
        compare = {}
        for given in (given for given in listed if not (isinstance(given, str) and given == "uniform")):
            name = given if isinstance(given, str | numbers.Real) else getattr(given, "__name__", "given")
            name = "given" if name == "<lambda>" else name
            compare[f"{name} {len(compare) + 1}" if name in (*compare, *OWN_POLICIES) else name] = given
    elif compare and all(
        log.target.column.canonical(name) in log.places and isinstance(chance, numbers.Real)
        for name, chance in compare.items()
    ):
        compare = {"given": compare}  # One policy's chances, not several policies.
    if taken := [name for name in compare if name in OWN_POLICIES]:
        raise LearnloopError(f"The policy {taken[0]!r} is always judged. Give yours another name.")
    return {str(name): given for name, given in compare.items()}


def columns_of(policies: Mapping[str, Any], table: Table) -> set[str]:
    """Return the columns that hold a given policy's actions."""
    return set(match_names([given for given in policies.values() if isinstance(given, str)], table.columns).values())


def chances_of(name: str, given: Any, log: Log) -> Floats:
    """Return each action's probability: a row for each row of the log, or one for all."""
    if isinstance(given, LoggedPolicy) and given.fingerprint == fingerprint(log.actions, log.rewards):
        raise LearnloopError(
            f"The policy {name!r} was learned from this log, which would flatter it. Give a later log."
        )
    if hasattr(given, "predict") and hasattr(given, "columns"):
        answers = given.predict(log.table.cells)
        if (column := next((own for own in ("action", "prediction") if own in answers.columns), None)) is None:
            raise LearnloopError(f"{name!r} is a result that gives no actions. Give a policy, a bandit or a model.")
        return _of_choices(name, answers[column], log)
    if callable(given):
        return np.array([_of_answer(name, given(row), log) for row in log.table.frame.iter_rows(named=True)])
    if isinstance(given, str) and (columns := match_names([given], log.table.columns)):
        return _of_choices(name, log.table.values[columns[given]], log)
    if isinstance(given, str) and given == "uniform":
        return uniform(log)
    return _of_answer(name, given, log)[None]


def uniform(log: Log) -> Floats:
    return np.full((1, len(log.names)), 1 / len(log.names))


def _of_choices(name: str, cells: pl.Series, log: Log) -> Floats:
    places = log.target.encode(cells)
    if (strange := ~(places < len(log.names))).any():
        raise _unlogged(name, cells[int(strange.argmax())], log)
    return np.eye(len(log.names))[places.astype(np.int64)]


def _of_answer(name: str, answer: Any, log: Log) -> Floats:
    """Read one action, or a dict from actions to their probabilities."""
    chances = np.zeros(len(log.names))
    for action, chance in answer.items() if isinstance(answer, Mapping) else [(answer, 1)]:
        if (place := log.places.get(log.target.column.canonical(action))) is None:
            raise _unlogged(name, action, log)
        chances[place] += chance if isinstance(chance, numbers.Real) else np.nan
    if not (chances.min() >= 0 and abs(chances.sum() - 1) < 0.01):
        raise LearnloopError(f"The policy {name!r} gives {answer!r:.80}. Give probabilities that sum to 1.")
    return chances / chances.sum()


def _unlogged(name: str, action: Any, log: Log) -> DataError:
    hint = suggestion(action, map(str, log.names)) if isinstance(action, str) else f"It has {listing(log.names)}."
    return DataError(f"The policy {name!r} takes {action!r:.60}, which the log never took and so cannot judge. {hint}")
