"""What every preparation step is, and the checks on its settings."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeAlias

from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    from learnloop.steps.sheet import Sheet

Columns: TypeAlias = str | Sequence[str]


class Step:
    """A recipe. Each kind is a `@frozen` class, so a model can keep the steps that it was learned with."""

    def fit(self, sheet: "Sheet") -> None:
        """Learn from the sheet's rows, and change its columns."""
        raise NotImplementedError

    def check(self) -> None:
        """Refuse settings that make no sense."""

    def __post_init__(self) -> None:
        # Tuples compare equal after loading, and cannot be changed behind the model's back.
        for name, value in vars(self).items():
            if isinstance(value, Iterable) and not isinstance(value, str):
                self.require(not isinstance(value, set | frozenset) or name == "columns", name, "a list, in order")
                value = tuple(sorted(value, key=str) if isinstance(value, set | frozenset) else value)
            if name == "columns":
                value = tuple(map(str, value if isinstance(value, tuple) else () if value is None else [value]))
            object.__setattr__(self, name, value)
        self.check()

    def require(self, holds: object, setting: str, wanted: str) -> None:
        if not holds:
            raise LearnloopError(f"{type(self).__name__} has {setting}={getattr(self, setting)!r}. Make it {wanted}.")

    def __str__(self) -> str:
        """Write the call that makes this step, without the settings left at their defaults."""
        words = []
        for place, field in enumerate(fields(self)):  # type: ignore[arg-type]
            if (value := getattr(self, field.name)) != field.default:
                value = value[0] if field.name == "columns" and len(value) == 1 else value
                written = repr(list(value) if isinstance(value, tuple) else value)
                words.append(f"{field.name}={written}" if place else written)
        return f"{type(self).__name__}({', '.join(words)})"


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def is_count(value: Any, least: int = 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
