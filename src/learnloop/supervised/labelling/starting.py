"""Starting a labelling session, or resuming one from its file of answers."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from learnloop.arguments import as_list, check_seed, check_share
from learnloop.data.columns import Column
from learnloop.data.identifiers import surely_names_rows
from learnloop.data.names import match_names
from learnloop.data.numbers import parse_number
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.features.pretrained.attaching import Pretrained, with_pretrained
from learnloop.features.usable import named_columns, usable_columns
from learnloop.findings import Finding
from learnloop.supervised.chosen import CHOSEN
from learnloop.supervised.labelling.answer_file import AnswerFile
from learnloop.supervised.labelling.answering import Answering
from learnloop.supervised.labelling.asking import Asking
from learnloop.supervised.labelling.marks import marked_columns
from learnloop.supervised.labelling.session import Labelling


def label(
    data: Data,
    target: str,
    *,
    answers: str | os.PathLike[str] | None = None,
    classes: Iterable[Any] = (),
    task: str | None = None,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    pretrained: Pretrained = None,
    random_share: float = 0.2,
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> Labelling:
    """Start or resume labelling the rows in which `target` is blank. The data is never changed.

    Args:
        data: Anything that `read` takes.
        target: The column to fill in. It need not exist yet.
        answers: A file that gets every answer at once, and from which a later call resumes.
        classes: The labels to offer from the start. An answer may always bring a new one.
        task: "classification" or "regression". By default the labels decide, and with none it is classes.
        ignore: Columns that should not sway the choice of rows.
        keep: Columns that should, even if they look like identifiers.
        pretrained: True, or a model's name, to compare text and pictures by their embeddings. Those are kept
            beside `answers`, so that a later call embeds only new rows.
        random_share: The share of the rows to draw at random. Only those can score a model.
        seed: Seeds every random choice. A file of answers keeps the seed that it began with.
        reading: How the file is written, where that cannot be guessed.

    >>> session = label({"size": [1.5, 2.5, 8.5, 9.5]}, "kind")
    >>> for row in session.next(4).iter_rows(named=True):
    ...     session.answer(row["row"], "big" if row["size"] > 5 else "small")
    >>> session.table.frame["kind"].to_list()
    ['small', 'small', 'big', 'big']
    """
    check_share(random_share, "random_share")
    if not isinstance(target, str) or not target.strip():
        raise LearnloopError(f"The target is {target!r}. Give the name of one column, which may be a new one.")
    table, path = as_table(data, options=reading), None if answers is None else Path(answers).expanduser()
    if not len(table):
        raise DataError("The data has no rows to label. Give a table with a row for each example.")
    name, file = match_names([target], table.columns).get(target, target), AnswerFile.open(path)
    answering = _settled(file, table, name, task, as_list(classes), seed)
    ignored = named_columns(table, ignore, "ignore") | {name, CHOSEN}
    # Only the choice of rows sees the embedded table. Answers find their rows by the cells as they were given.
    cache = path and Path(f"{path}.embeddings")
    seen = with_pretrained(replace(table, findings=()), pretrained, ignored, cache=cache)
    inputs, unseen = _inputs(seen, ignored, named_columns(table, keep, "keep") | seen.backbones.keys())
    asking = Asking(seen, inputs, answering.given, float(random_share), file.settings["seed"])
    told = [finding for finding in (*seen.findings, *unseen) if finding.kind != "pretrained"]
    return Labelling(table, answering, file, asking, told)


def _settled(file: AnswerFile, table: Table, name: str, task: str | None, offered: list[Any], seed: int) -> Answering:
    """Settle the task, and give the file its settings: those that it began with, where none is given now."""
    earlier, decimal = file.settings, table.origin.decimal or "."
    if not match_names([name], [earlier.get("target", name)]):
        raise DataError(f"The answers in {file.path} are for {earlier['target']!r}, not {name!r}. Name another file.")
    if task == "regression":
        typed = (answer.label for answer in file.answers if isinstance(answer.label, str))
        if words := [text for text in typed if parse_number(text, decimal) is None]:
            raise DataError(f"The answers in {file.path} are classes, such as {words[0]!r}. Leave the task out.")
    if (task := task or earlier.get("task")) == "regression" and offered:
        raise LearnloopError("Classes were given for a target that is a number. Drop them, or set the task.")
    answering = Answering.of(table, name, task or ("classification" if offered else None))
    file.settings = {
        "target": name,
        "task": "regression" if answering.is_number else "classification",
        "classes": [answering.meaning(each, {}) for each in offered] or earlier.get("classes", []),
        "columns": earlier.get("columns") or marked_columns(table, (name, CHOSEN)),
        "seed": earlier.get("seed", check_seed(seed)),  # It orders the random rows, and so says which may score.
    }
    return answering


def _inputs(table: Table, ignored: set[str], keep: set[str]) -> tuple[list[Column], list[Finding]]:
    """Return the columns that guide the choice, and a finding if there are pictures that no model was asked to see."""
    usable, findings = usable_columns(table, [name for name in table.columns if name not in ignored])
    unseen = [finding for finding in findings if finding.kind == "pictures"]
    if not (usable := usable or [name for finding in unseen for name in finding.columns]):
        raise DataError("No column is left that tells the rows apart. Add columns, or ignore fewer.")
    telling = [
        name for name in usable if name in keep or not surely_names_rows(table.values[name], table.columns[name])
    ]
    return [table.columns[name] for name in telling or usable], unseen
