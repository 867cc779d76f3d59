"""Checks of the numbers that planning, agents and games are given."""

from numbers import Integral, Real

from learnloop.errors import LearnloopError


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (isinstance(value, Integral) and whole and least <= int(value) and (most is None or int(value) <= most)):
        span = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise LearnloopError(f"{name} is {value!r}. Give a whole number {span}.")


def check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise LearnloopError(f"{name} is {value!r}. Give a number from 0 to 1.")
