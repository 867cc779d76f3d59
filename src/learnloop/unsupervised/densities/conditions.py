"""What a user says of a column, such as a value or a range, as an event of the model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from learnloop.arrays import Bools
from learnloop.data.names import find_name
from learnloop.data.plain import to_numbers
from learnloop.data.reading import as_table
from learnloop.errors import LearnloopError
from learnloop.unsupervised.densities.events import Event, Events
from learnloop.unsupervised.densities.variables import UNKNOWN, MeasuredVariable, NamedVariable, Variable
from learnloop.wording import suggestion

# By column: a value, a range `(low, high)` that includes both ends and may have None for one, or several categories.
Conditions: TypeAlias = Mapping[str, Any]


def place_of(name: object, variables: Sequence[Variable]) -> int:
    names = [variable.column.name for variable in variables]
    return names.index(find_name(name, names, "column of the density"))


def as_events(conditions: Conditions | None, variables: Sequence[Variable], *, given: bool) -> dict[int, Event]:
    """One value is taken exactly when it is `given`. Otherwise it stands for all that would be rounded to it."""
    if not isinstance(conditions, Mapping | None):
        raise LearnloopError(
            f"The condition is {conditions!r}. Give a dict, such as {{'age': (20, 30), 'plan': 'basic'}}."
        )
    events = {}
    for name, wanted in (conditions or {}).items():
        variable = variables[at := place_of(name, variables)]
        several = isinstance(wanted, list | tuple | set | frozenset | np.ndarray)
        if isinstance(variable, NamedVariable):
            events[at] = Event(_named(variable, list(wanted) if several else [wanted]))
        elif not several:
            value = _number(variable, wanted)
            events[at] = at_value(variable, value) if given else between(variable, value, value)
        elif len(wanted) == 2 and not isinstance(wanted, set | frozenset):
            low, high = (
                far if end in (None, far) else _number(variable, end)
                for end, far in zip(wanted, (-math.inf, math.inf), strict=True)
            )
            if low > high:
                raise LearnloopError(
                    f"The range of {name!r} runs from {wanted[0]} down to {wanted[1]}. Give its low end first."
                )
            events[at] = between(variable, low, high)
        else:
            raise LearnloopError(f"The condition on {name!r} is {wanted!r}. Give one value, or a range as (low, high).")
    return events


def both(events: Events, given: Events, variables: Sequence[Variable]) -> dict[int, Event]:
    joined = dict(given)
    for at, event in events.items():
        other = given.get(at, event)
        if other.exact:
            raise LearnloopError(f"The value of {variables[at].column.name!r} is given. Ask about another column.")
        joined[at] = Event(event.codes & other.codes, max(event.low, other.low), min(event.high, other.high))
    return joined


def between(variable: MeasuredVariable, low: float, high: float) -> Event:
    """Return the event that the value, as it would be recorded, is from `low` to `high`."""
    if step := variable.step:
        low = variable.anchor + step * (np.ceil((low - variable.anchor) / step - 1e-6) - 0.5)
        high = variable.anchor + step * (np.floor((high - variable.anchor) / step + 1e-6) + 0.5)
    atoms = (low <= variable.atoms) & (variable.atoms <= high)
    if variable.warp is None:
        return Event(atoms)
    first, last = variable.warp.forward(variable.on_line(np.array([low, high]))).tolist()
    return Event(np.append(atoms, True)[: variable.code_count], first, last)


def at_value(variable: MeasuredVariable, value: float) -> Event:
    (number,), (code,), (factor,) = variable.encode_numbers(np.array([value]))
    event = Event(np.arange(variable.code_count) == code)
    if factor == -math.inf:
        return replace(event, low=math.inf)
    return event if math.isnan(number) else replace(event, low=number, high=number, exact=True)


def read_value(variable: Variable, value: Any) -> pl.Series:
    """Read one value as a cell of the column would be read."""
    name = variable.column.name
    return as_table([{name: value}], like=[variable.column]).values[name]


def _number(variable: MeasuredVariable, value: Any) -> float:
    column = variable.column
    if math.isnan(number := float(to_numbers(read_value(variable, value), column)[0])):
        raise LearnloopError(f"{value!r} is no value of {column.name!r}. Give a {column.kind}, or a range of them.")
    return number


def _named(variable: NamedVariable, values: Sequence[Any]) -> Bools:
    codes = [int(variable.encode(read_value(variable, value))[1][0]) for value in values]
    for value, code in zip(values, codes, strict=True):
        if code in (UNKNOWN, len(variable.levels)):
            hint = suggestion(str(value), variable.levels.names)
            raise LearnloopError(f"Too few rows, or none, have {value!r} for {variable.column.name!r}. {hint}")
    return np.isin(np.arange(variable.code_count), codes)
