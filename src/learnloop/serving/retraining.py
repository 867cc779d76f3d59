"""Updating a model's file from its journal, and undoing that. A running server takes up either change."""

import os
from dataclasses import replace
from pathlib import Path

import polars as pl

from learnloop.atomic import replacing
from learnloop.data.options import ReadOptions
from learnloop.data.reading import Data
from learnloop.errors import LearnloopError
from learnloop.journal.journal import Journal
from learnloop.journal.records import examples
from learnloop.loading import load
from learnloop.locking import locked
from learnloop.supervised.model import Model
from learnloop.supervised.multi_model import MultiModel
from learnloop.supervised.updates.record import Update
from learnloop.supervised.updates.rows import selective_labels
from learnloop.supervised.updates.update import update


def previous_path(model: str | os.PathLike[str]) -> Path:
    return Path(f"{Path(model).expanduser()}.previous")


def update_file(
    path: Path,
    labelled: Data,
    history: Data,
    journal: Path | None,
    reading: ReadOptions,
    *,
    forget: bool,
    seconds: float | None,
    trial: bool,
) -> Update:
    """Replace the file if a challenger wins, keeping the old one beside it. A `trial` writes nothing."""
    load(path)  # So that a wrong path is named as such, and leaves no lock file.
    with locked(path):
        before, model = path.expanduser().read_bytes(), load(path)
        if not isinstance(model, Model | MultiModel):
            raise LearnloopError(f"{path} is not a model from `learnloop learn`. {_instead(model)}")
        served: tuple[Data, Data] = (None, None)
        until, biased = model.intake.journal_time, []
        if journal is not None:
            with Journal(journal) as opened:
                (inputs, about), biased = examples(opened), selective_labels(opened.by_action())
            if len(inputs):
                times = about["label_time"].dt.epoch("us").to_numpy() / 1e6
                served, until = (_some(inputs.filter(times <= until)), _some(inputs.filter(times > until))), times.max()
        updated = update(model, labelled, history, forget=forget, seconds=seconds, reading=reading, served=served)
        assert updated.last_update is not None
        done = replace(updated.last_update, findings=(*biased, *updated.last_update.findings))
        if done.replaced and not trial:
            if path.expanduser().read_bytes() != before:
                raise LearnloopError(f"{path} was changed while the challenger learned, and is left so. Update again.")
            _write(previous_path(path), before, like=path)
            replace(updated, last_update=done, intake=replace(updated.intake, journal_time=until)).save(path)
        return done


def roll_back(path: Path) -> None:
    """Swap a model with the one that it replaced, so that doing it twice changes nothing."""
    if not (previous := previous_path(path)).is_file():
        raise LearnloopError(f"There is no {previous}, so no update has replaced this model. Nothing was changed.")
    with locked(path):
        load(previous)
        undone = path.expanduser().read_bytes() if path.expanduser().is_file() else None
        _write(path, previous.read_bytes(), like=previous)
        if undone is not None:
            _write(previous, undone, like=path)


def _write(path: Path, content: bytes, like: Path) -> None:
    with replacing(path) as file:
        os.chmod(file.name, like.expanduser().stat().st_mode)  # A private model's copy is private too.
        file.write(content)


def _some(rows: pl.DataFrame) -> Data:
    return rows if len(rows) else None


def _instead(model: object) -> str:
    return {
        "OnlineLearner": "It learns from feedback while it is served, and from a file with `learnloop stream`.",
        "Bandit": "It learns from feedback while it is served, and from a file with `learnloop bandit learn`.",
        "SpamFilter": "It learns from feedback while it is served, and from mail with `learnloop mail correct`.",
    }.get(type(model).__name__, "Learn it again from the earlier rows and the new ones.")
