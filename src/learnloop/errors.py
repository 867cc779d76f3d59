"""What learnloop raises. Every message names the cause and the cure."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class LearnloopError(Exception):
    """A mistake that the user can mend."""


class DataError(LearnloopError):
    """The data cannot be read, or does not suit the job."""


class ModelFileError(LearnloopError):
    """A model file cannot be opened."""


class LearnloopWarning(UserWarning):
    """A finding from a call whose result has no place to carry it."""


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Import an optional dependency in this block. If it is absent, the error gives the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        # This Python's pip finds learnloop there already, whether from a clone, a git URL or a wheel, and adds to it.
        raise LearnloopError(
            f"This needs {error.name}, which comes with learnloop's {name!r} extra. "
            f'Run: {shlex.quote(sys.executable)} -m pip install "learnloop[{name}]"'
        ) from error
