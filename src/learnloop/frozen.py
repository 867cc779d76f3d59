"""The decorator for every value that a model file may hold."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")

# The only classes that loading a file can construct. A class's name and fields are part of the file format.
STORABLE: dict[str, type] = {}


@dataclass_transform(frozen_default=True)
def frozen(cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass that the archive can save and load."""
    if STORABLE.setdefault(cls.__name__, cls).__module__ != cls.__module__:
        raise TypeError(f"Two storable classes are named {cls.__name__}.")
    return dataclass(frozen=True)(cls)
