"""A labelling session: the answers so far, and the rows to ask about next."""

import numbers
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from learnloop.arguments import check_whole
from learnloop.data.columns import Column
from learnloop.data.destination import check_output
from learnloop.data.names import unused_name
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.estimate import Estimate
from learnloop.findings import Finding
from learnloop.supervised.chosen import CHOSEN
from learnloop.supervised.labelling import sheets
from learnloop.supervised.labelling.answer_file import Answer, AnswerFile
from learnloop.supervised.labelling.answering import Answering
from learnloop.supervised.labelling.asking import MOST_ASKED, Asking, State
from learnloop.supervised.labelling.marks import Key, Marks
from learnloop.wording import did_you_mean


class Labelling:
    """What `label` returns. It changes with every answer. Rows are counted from 0, as in a data frame."""

    def __init__(
        self, data: Table, answering: Answering, file: AnswerFile, asking: Asking, about_asking: Sequence[Finding]
    ) -> None:
        self.data, self.target, self.is_number = data, answering.column.name, answering.is_number
        self._answering, self._file = answering, file
        self._marks = Marks(data, file.settings["columns"])
        self._places = self._marks.find((answer.key for answer in file.answers), {})
        self._asking, self._about_asking = asking, about_asking
        self._drawn: set[int] = set()
        self._findings = (*data.findings, *about_asking, *self._noticed())

    def next(self, count: int = 1) -> pl.DataFrame:
        """Return up to `count` rows to label, as `row` and then their own columns. Asking again gives the same."""
        rows = self.next_rows(count)
        shown = {own: cells[np.array(rows, dtype=np.int64)] for own, cells in self.data.values.items()}
        name = unused_name("row", shown)
        return pl.DataFrame({name: pl.Series(rows, dtype=pl.Int64)} | shown).drop(
            own for own in (self.target, CHOSEN) if own in shown
        )

    def next_rows(self, count: int = 1) -> list[int]:
        """Return the positions alone of the rows that `next` gives."""
        count = check_whole(count, "The number of rows to label", least=1, most=MOST_ASKED)
        rows, drawn = self._asking.next(self._state, count, self.is_number)
        self._drawn = self._drawn - set(rows) | drawn
        return rows

    def answer(self, row: int, label: Any) -> None:
        """Give a row its label, or a different one."""
        self._record({row: self.meaning(label)})

    def skip(self, row: int) -> None:
        """Leave a row unlabelled, and do not ask about it again."""
        self._record({row: None})

    def undo(self) -> int | None:
        """Take back the latest answer or skip, even one from an earlier session. Return its row, if there was one."""
        for answer in reversed(self._file.answers):
            if (row := self._place(answer)) is not None:
                self._file.undo(answer)
                self._drawn = self._drawn | {row} if answer.random else self._drawn - {row}
                self._changed()
                return row
        return None

    def write_sheet(self, path: str | os.PathLike[str], count: int) -> int:
        """Write the next rows to a file, to be labelled in a spreadsheet. Return how many there were."""
        check_output(path := Path(path).expanduser(), [*self.data.origin.paths, self._file.path], rows=True)
        if path.exists() and (waiting := len(self._new_in(path)[0])):
            raise LearnloopError(f"{path} has {waiting:,} answers that were not read in. Read it, or name a new file.")
        rows = self.next_rows(count)
        self._file.add()  # The marks in the sheet depend on the settings.
        tickets = [Answer(*key, None, row in self._drawn) for row, key in self._keys(rows).items()]
        sheets.write(self.data, self.target, tickets, path)
        return len(rows)

    def read_sheet(self, path: str | os.PathLike[str]) -> int:
        """Take in the labels from a sheet that `write_sheet` wrote, all or none. Return how many were new."""
        labels, drawn = self._new_in(Path(path).expanduser())
        self._drawn = self._drawn - labels.keys() | drawn
        self._record(labels)
        return len(labels)

    @property
    def table(self) -> Table:
        """The data with the answers filled in, for `learn`. A last column marks the rows that may not score a model."""
        state, rows = self._state, len(self.data)
        chosen = np.zeros(rows, dtype=bool)
        chosen[list(state.labels.keys() - state.fair)] = True
        ours = {self.target: self._answering.series(state.labels, rows), CHOSEN: pl.Series("chosen", chosen)}
        columns = {self.target: self._answering.column, CHOSEN: Column(CHOSEN, "boolean")}
        cells = pl.DataFrame({own.name: own for own in self.data.cells.get_columns()} | ours)
        findings = tuple(own for own in self.findings if own.kind != "new_target" and own not in self._about_asking)
        return Table(self.data.values | ours, self.data.columns | columns, cells, findings, self.data.origin)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(own for own in self._findings if own.kind != "new_target" or not self._file.answers)

    @property
    def classes(self) -> list[Any]:
        """The labels so far, in an order that does not change as they are added to."""
        return list(self._classes.values())

    @property
    def counts(self) -> dict[Any, int]:
        """How many rows have each class."""
        counts = Counter(self._state.labels.values())
        return {label: counts[label] for label in self.classes}

    @property
    def scores(self) -> dict[str, Estimate]:
        """The quick model's `accuracy` or `mae` on the random rows, each left out in turn. Empty if they are few."""
        return self._asking.scores(self._state, self.is_number)

    def summary(self) -> dict[str, Any]:
        state = self._state
        return {
            "target": self.target,
            "rows": len(self.data),
            "labelled": len(state.labels),
            "random": len(state.fair),
            "skipped": len(state.skipped),
            "classes": self.counts,
            "scores": self.scores,
            "findings": self.findings,
        }

    def meaning(self, answer: Any) -> Any:
        """Return the label that an answer stands for: "Spam " is the class "spam", and "1,024" a number."""
        return self._answering.meaning(answer, self._classes)

    def __str__(self) -> str:
        state = self._state
        skipped = f", and {len(state.skipped):,} skipped" * bool(state.skipped)
        lines = [f"{len(state.labels):,} of {len(self.data):,} rows have {self.target!r}{skipped}."]
        lines += [
            f"On the {len(state.fair):,} not chosen, a quick model's {name} is {score}."
            for name, score in self.scores.items()
        ]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Labelling of {self.target!r}: {len(self._state.labels):,} of {len(self.data):,} rows>"

    @cached_property
    def _first_classes(self) -> list[Any]:
        if self.is_number:
            return []
        given = Counter(self._answering.given.values())
        commonest = self._answering.distinct(label for label, _ in given.most_common())
        offered = self._file.settings["classes"]
        named = [commonest.get(self._answering.column.canonical(label), label) for label in offered]
        return [*named, *sorted(commonest.values())]

    @property
    def _classes(self) -> dict[str, Any]:
        if self.is_number:
            return {}
        answered = (answer.label for answer in self._answers().values() if answer.label is not None)
        return self._answering.distinct([*self._first_classes, *answered])

    @cached_property
    def _state(self) -> State:
        answers, classes = self._answers(), self._classes
        labels = self._answering.given | {row: each.label for row, each in answers.items() if each.label is not None}
        meanings = {label: self._answering.meaning(label, classes) for label in set(labels.values())}
        return self._asking.state(
            {row: meanings[label] for row, label in labels.items()},
            skipped=answers.keys() - labels.keys(),
            drawn={row for row, answer in answers.items() if self._is_random(answer)},
            chosen={
                self._places[each.key]
                for each in self._file.answers
                if each.key in self._places and each.label is not None and not self._is_random(each)
            },
        )

    def _changed(self) -> None:
        vars(self).pop("_state", None)

    def _is_random(self, answer: Answer) -> bool:
        return answer.random or answer.key in self._file.reached

    def _answers(self) -> dict[int, Answer]:
        """Return each row's latest answer. A label that the data has since been given wins over it."""
        placed = ((self._place(answer), answer) for answer in self._file.answers)
        return {row: answer for row, answer in placed if row is not None}

    def _place(self, answer: Answer) -> int | None:
        row = self._places.get(answer.key)
        return None if row in self._answering.given else row

    def _record(self, labels: Mapping[int, Any]) -> None:
        for row in labels:
            if not isinstance(row, numbers.Integral) or not 0 <= row < len(self.data):
                raise LearnloopError(
                    f"There is no row {row!r}. Give one from `next`, from 0 to {len(self.data) - 1:,}."
                )
            if row in self._answering.given:
                raise LearnloopError(f"Row {row} has a label in the data itself. Change it there.")
        keys = self._keys([int(row) for row in labels])
        drawn = self._drawn | {row for row, answer in self._answers().items() if answer.random}
        self._file.add(*(Answer(*key, labels[row], row in drawn) for row, key in keys.items()))
        self._places |= {key: row for row, key in keys.items()}
        self._changed()
        # Sorted data is drawn in another order. Without these hard rows, the random ones would then flatter the score.
        answers, fair = self._answers(), self._state.fair
        if reached := [each.key for row, each in answers.items() if row in fair and not self._is_random(each)]:
            self._file.reach(reached)

    def _keys(self, rows: Sequence[int]) -> dict[int, Key]:
        """A row that has moved keeps its key. With a second, its earlier answer could pass to an identical row."""
        earlier = {row: key for key, row in self._places.items()}
        return {row: earlier.get(row, (row, mark)) for row, mark in zip(rows, self._marks.of(rows), strict=True)}

    def _new_in(self, path: Path) -> tuple[dict[int, Any], set[int]]:
        """Return the labels in a sheet that differ from those known, and which of their rows were drawn at random."""
        sheet = sheets.Sheet.read(path, self.target)
        self._places = self._marks.find((answer.key for answer in sheet.asked), self._places)
        labels, drawn = sheet.labels(self.data, self._places, self._answering, self._classes)
        known, given = self._state.labels, self._answering.given
        new = {row: label for row, label in labels.items() if row not in given and known.get(row) != label}
        return new, drawn & new.keys()

    def _noticed(self) -> list[Finding]:
        findings = []
        if self.target not in self.data.columns:
            near = did_you_mean(self.target, self.data.columns)
            message = f"The data has no column {self.target!r}, so the answers will make a new one."
            findings.append(Finding("new_target", (self.target,), f"{message} {near}".rstrip()))
        if lost := len({answer.key for answer in self._file.answers} - self._places.keys()):
            if not self._places:
                raise DataError(
                    f"None of the {lost:,} rows answered in {self._file.path} is in this data. "
                    "Give the same data and reading options as before, or name a new file for the answers."
                )
            message = f"{lost:,} answered rows are no longer in the data as they were, so their answers are not used."
            findings.append(Finding("lost_answers", (), message))
        return findings
