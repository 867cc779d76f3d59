"""For commands whose first argument is either data to learn from, or what they saved before."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from learnloop.cli.printing import command_line
from learnloop.errors import LearnloopError

T = TypeVar("T")


def saved(path: Path, kind: type[T], learning: Mapping[str, object], *, asking: bool) -> T | None:
    """Return the result in a model file, or None if the file is data.

    `learning` has the options that need data, and `asking` says whether any other puts a question to the result.
    """
    from learnloop.archive.file import is_archive
    from learnloop.loading import load

    if not is_archive(path):
        return None
    if not isinstance(result := load(path), kind):
        raise LearnloopError(f"{path} was saved by another command. Name data, or a file that this one saved.")
    if asking and (unused := [option for option, value in learning.items() if value not in (None, [])]):
        raise LearnloopError(f"{path} is already learned, so {unused[0]} does not apply. Leave it out, or name data.")
    if not asking:
        raise LearnloopError(f"Nothing is asked of {path}. To print it or report on it: {command_line('show', path)}")
    return result
