"""The file of answers: a line of JSON for each, only ever added to."""

import codecs
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from learnloop.errors import DataError, LearnloopError

_OPENING = b'{"learnloop_answers": 1'


@dataclass(frozen=True)
class Answer:
    """`row` is where the row was in the data, from 0, and `mark` recognises it if it has moved. No label is a skip."""

    row: int
    mark: str
    label: Any
    random: bool = False

    @property
    def key(self) -> tuple[int, str]:
        return self.row, self.mark


@dataclass
class AnswerFile:
    """`answers` has those that were not undone, oldest first. With no `path` they are kept in memory alone."""

    path: Path | None
    settings: dict[str, Any] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)
    reached: set[tuple[int, str]] = field(default_factory=set)  # Chosen rows that the random draw has since come to.
    _written: dict[str, Any] | None = None  # The settings as the file has them.

    @classmethod
    def open(cls, path: Path | None) -> "AnswerFile":
        opened = cls(path)
        if path is None or not path.exists():
            return opened
        try:
            text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        except OSError as error:
            raise DataError(f"Cannot read {path}: {error.strerror}. Name another file for the answers.") from error
        if not _OPENING.startswith(text[: len(_OPENING)]):
            raise DataError(f"{path} is not a file of answers from `label`, and was left as it is. Name another file.")
        for number, line in enumerate(text.splitlines(), start=1):
            try:
                opened._replay(json.loads(line))
            except (ValueError, TypeError, KeyError) as error:
                if line.rstrip().endswith(b"}"):  # Otherwise a crash cut it short, before its answer was accepted.
                    raise DataError(f"Line {number:,} of {path} is damaged. Mend or delete that line.") from error
        return opened

    def add(self, *answers: Answer) -> None:
        self._commit([vars(answer) for answer in answers])

    def undo(self, answer: Answer) -> None:
        self._commit([{"undo": vars(answer)}])

    def reach(self, keys: list[tuple[int, str]]) -> None:
        self._commit([{"reached": keys}])

    def _replay(self, entry: dict[str, Any]) -> None:
        if "learnloop_answers" in entry:
            self.settings = {name: entry[name] for name in ("target", "task", "classes", "columns", "seed")}
            self._written = dict(self.settings)
        elif "reached" in entry:
            self.reached |= {(row, mark) for row, mark in entry["reached"]}
        elif "undo" not in entry:
            self.answers.append(Answer(int(entry["row"]), entry["mark"], entry["label"], entry["random"]))
        elif (undone := Answer(**entry["undo"])) in self.answers:
            del self.answers[-1 - self.answers[::-1].index(undone)]

    def _commit(self, entries: list[dict[str, Any]]) -> None:
        """Put the entries on the disk, and only then into effect."""
        if self.settings != self._written:
            entries = [{"learnloop_answers": 1, **self.settings}, *entries]
        if self.path is not None:
            lines = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries).encode(errors="replace")
            try:
                with self.path.open("a+b") as file:
                    file.seek(max(file.tell() - 1, 0))
                    file.write(lines if file.read(1) in (b"", b"\n") else b"\n" + lines)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise LearnloopError(
                    f"Cannot write {self.path}: {error.strerror}. The last answer was not kept. "
                    "Choose a folder that exists, is yours and has room."
                ) from error
        for entry in entries:
            self._replay(entry)
