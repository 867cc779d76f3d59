"""A served bandit's journal as a log of actions, which is how it reaches `policy`."""

import os
from pathlib import Path

import polars as pl

from learnloop.data.names import match_names
from learnloop.data.reading import Data
from learnloop.errors import DataError
from learnloop.journal.journal import Journal, journal_path
from learnloop.journal.records import records

_SQLITE = b"SQLite format 3\0"


def as_log(data: Data) -> Data:
    """If the data is a journal, or a model that has one, return its rows. Other data comes back as it is."""
    source = data[0] if isinstance(data, list) and len(data) == 1 else data
    if not isinstance(source, str | os.PathLike):
        return data
    for path in (journal_path(source), Path(source).expanduser()):
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with path.open("rb") as file:
                if file.read(len(_SQLITE)) == _SQLITE:
                    return _choices(path)
    return data


def _choices(path: Path) -> pl.DataFrame:
    """Return each row as it was sent, with its `action`, `propensity` and `reward`, which is blank until it comes."""
    with Journal(path) as journal:
        inputs, served = records(journal)
    if "propensity" not in served.columns:
        raise DataError(f"The journal {path} holds no bandit's choices. Serve a bandit, and send it rows and rewards.")
    ours = served.select("action", "propensity", reward="label")
    sent = match_names(ours.columns, inputs.columns).values()
    return pl.DataFrame([*(cells for cells in inputs.get_columns() if cells.name not in sent), *ours.get_columns()])
