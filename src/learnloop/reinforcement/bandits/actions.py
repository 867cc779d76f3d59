"""The actions that a bandit chooses among."""

import numbers
from collections.abc import Iterable
from typing import Any

import polars as pl

from learnloop.data.columns import Column
from learnloop.data.memory import plain
from learnloop.data.plain import spell
from learnloop.errors import DataError, LearnloopError
from learnloop.wording import suggestion

MOST_ACTIONS = 1000

_SPELLING = Column("action", "category", verbatim=True)


class Actions:
    """They come back as they were given, and are recognised whatever their case or spacing: 3, 3.0 and "3" are one."""

    def __init__(self, given: Iterable[Any] | int) -> None:
        if isinstance(given, numbers.Integral):
            given = range(min(int(given), MOST_ACTIONS + 1))
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise LearnloopError(f"The actions are {given!r}. Give a list, such as ['email', 'call'], or a count.")
        names = [plain(name) for name in (sorted(given, key=str) if isinstance(given, set | frozenset) else given)]
        if not 2 <= len(names) <= MOST_ACTIONS:
            raise LearnloopError(f"A bandit chooses among 2 to {MOST_ACTIONS:,} actions. Give that many.")
        self._places: dict[str, int] = {}
        for place, name in enumerate(names):
            if not isinstance(name, str | int | float) or not _SPELLING.canonical(name):
                raise LearnloopError(f"An action is {name!r:.60}. Name each with a word or a number.")
            if self._places.setdefault(_SPELLING.canonical(name), place) != place:
                raise LearnloopError(f"The action {name!r} is given twice, whatever the case. Name each once.")
        kinds = set(map(type, names))  # A column of actions has one type.
        self.names = tuple(names if len(kinds) == 1 else map(float if kinds == {int, float} else spell, names))
        self._as_given = {(type(name), name): place for place, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def find(self, action: Any) -> int | None:
        if isinstance(action, str | int) and (place := self._as_given.get((type(action), action))) is not None:
            return place
        return self._places.get(_SPELLING.canonical(plain(action)))

    def place(self, action: Any) -> int:
        if (place := self.find(action)) is None:
            raise DataError(f"The bandit has no action {action!r:.60}. {suggestion(str(action), map(str, self.names))}")
        return place

    def places(self, among: Iterable[Any] | None) -> list[int]:
        """Return the places of the actions that are on offer, in order."""
        if among is None:
            return list(range(len(self)))
        if isinstance(among, str) or not isinstance(among, Iterable) or not (found := set(map(self.place, among))):
            raise LearnloopError(f"The actions on offer are {among!r:.60}. Give a list of one or more.")
        return sorted(found)

    def series(self) -> pl.Series:
        return pl.Series("action", self.names)
