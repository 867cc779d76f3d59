"""The columns and rules that a user names."""

from collections.abc import Iterable
from dataclasses import dataclass

from learnloop.arguments import as_list
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.wording import suggestion

Named = str | Iterable[str] | None


@dataclass(frozen=True)
class SeriesRequest:
    """The arguments of `forecast` of the same names."""

    target: str
    time: Named = None
    series: Named = None
    known: Named = None
    ignore: Named = None
    frequency: str | None = None
    repeats: str | None = None
    gaps: str | None = None

    def __post_init__(self) -> None:
        for name, given, choices in (
            ("repeats", self.repeats, ("sum", "mean")),
            ("gaps", self.gaps, ("zero", "unknown")),
        ):
            if given is not None and given not in choices:
                raise LearnloopError(f"There is no rule {given!r} for {name}. {suggestion(str(given), choices)}")


def with_index(data: Data) -> Data:
    """The reader drops a pandas index, which for a series is usually its time."""
    if not hasattr(data, "reset_index"):
        return data
    levels = [data.index.get_level_values(level) for level in range(data.index.nlevels)]
    wanted = any(level.name is not None or hasattr(level, "year") for level in levels)
    return data.reset_index() if wanted and not set(data.index.names) & set(getattr(data, "columns", ())) else data


def find_names(table: Table, given: Named, role: str) -> list[str]:
    return list(dict.fromkeys(table.find(name, role) for name in as_list(given)))
