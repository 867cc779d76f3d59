"""Checks of the settings that policies, bandits, planning, agents and games are given."""

import re
from collections.abc import Collection
from numbers import Real

from learnloop.errors import LearnloopError, suggestion


def check_share(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise LearnloopError(f"{name} is {value!r}. Give a number from 0 to 1.")
    return float(value)


def check_seconds(value: object) -> float:
    if not isinstance(value, Real) or not float(value) > 0:
        raise LearnloopError(f"seconds is {value!r}. Give a number above 0.")
    return float(value)


def check_method(given: object, methods: Collection[str]) -> str:
    """Return the method that is meant, however books and other libraries write its name.

    >>> [check_method(name, ["q-learning", "td"]) for name in ("Q-learning", "q_learning", "TD(0)")]
    ['q-learning', 'q-learning', 'td']
    """
    letters = re.sub(r"[\W_0]", "", str(given).casefold())
    for method in methods:
        if method.replace("-", "") == letters:
            return method
    raise LearnloopError(f"There is no method {given!r}. {suggestion(str(given), methods)}")
