"""Checks of what users pass to public functions. Each returns the value in a plain type."""

import math
import os
import re
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

from learnloop.errors import LearnloopError
from learnloop.wording import suggestion

Name = TypeVar("Name", bound=str)


def check_whole(value: object, name: str, least: int = 0, most: int | None = None) -> int:
    """Return an argument that must be a whole number, and refuse any other."""
    number = int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None
    if number is None or number < least or (most is not None and number > most):
        span = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise LearnloopError(f"{name} is {value!r}. Give a whole number {span}.")
    return number


def check_seconds(seconds: object) -> float:
    if not isinstance(seconds, Real) or not 0 < float(seconds) < math.inf:
        raise LearnloopError(f"The time allowed is {seconds!r}. Set seconds to a positive number, such as 30.")
    return float(seconds)


def check_seed(seed: object) -> int:
    return check_whole(seed, "seed", most=2**32 - 1)


def check_share(value: object, name: str, *, strictly: bool = False) -> float:
    """Return an argument that must be from 0 to 1, or `strictly` between them."""
    share = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < share < 1 if strictly else 0 <= share <= 1):
        span = "between 0 and 1" if strictly else "from 0 to 1"
        raise LearnloopError(f"{name} is {value!r}. Give a number {span}, such as 0.8 for 80%.")
    return share


def check_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise LearnloopError(f"A file's name is needed, and this is a {type(path).__name__}. Give a path.")
    return Path(path).expanduser()


def check_method(given: object, methods: Collection[Name]) -> Name:
    """Return the method that is meant, however books and other libraries write its name.

    >>> [check_method(name, ["q-learning", "td"]) for name in ("Q-learning", "q_learning", "TD(0)")]
    ['q-learning', 'q-learning', 'td']
    """
    letters = re.sub(r"[\W_0]", "", str(given).casefold())
    for method in methods:
        if re.sub(r"[\W_0]", "", method) == letters:
            return method
    raise LearnloopError(f"There is no method {given!r}. {suggestion(str(given), methods)}")


def is_list(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | bytes)


def as_list(given: Any) -> list[Any]:
    """Return an argument that may be one thing, several, or None.

    >>> as_list("age"), as_list(("age", "town")), as_list(None)
    (['age'], ['age', 'town'], [])
    """
    return list(given) if is_list(given) else [] if given is None else [given]
