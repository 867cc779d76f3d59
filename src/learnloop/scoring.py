"""From files of any length to files of predictions, for every kind of result."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import as_completed
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

import polars as pl

from learnloop.data.batches import read_batches
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.partitions import Partition, partitions
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.data.writing import check_output, write_batches
from learnloop.decisions.costs_file import CostsSource
from learnloop.decisions.goal import Goal
from learnloop.decisions.rule import decide_batches
from learnloop.errors import LearnloopError
from learnloop.findings import Finding, warn
from learnloop.progress import progress
from learnloop.result import RowResult
from learnloop.uncertainty.belief import Wanted, belief_columns, beyond_evidence
from learnloop.uncertainty.distribution import generator
from learnloop.workers import AnyExecutor, workers_of

Tell: TypeAlias = Callable[[str], None]
Scored: TypeAlias = Iterator[tuple[Table, pl.DataFrame]]


def predict_files(
    model: Any,
    data: Data,
    output: str | os.PathLike[str],
    *,
    costs: CostsSource | None = None,
    reasons: int | None = None,
    executor: AnyExecutor = None,
) -> None:
    """Write the rows back with `predict`'s columns, a batch at a time, so that they need not fit in memory.

    Args:
        model: Any result that has `predict` for the rows of a table.
        data: Files, or a folder of Parquet files.
        output: A .csv, .parquet, .xlsx or .jsonl file. For a folder, it may be a new folder: one file for each.
        costs: Adds `decide`'s columns.
        reasons: Adds so many of `explain`'s.
        executor: Scores the files of a folder side by side. A Dask cluster's workers must see both folders.
    """
    if isinstance(model, str | os.PathLike):
        raise LearnloopError(f"Give the model itself, as in ll.predict_files(ll.load({str(model)!r}), ...).")
    if not isinstance(output, str | os.PathLike):
        raise LearnloopError(f"The output is {output!r}. Name a file or a folder, or use model.predict for a frame.")
    notes: list[str] = []
    Scoring(model, Goal(costs), reasons=reasons).write(data, Path(output), notes.append, executor)
    warn(Finding("scoring", (), message) for message in notes)


@dataclass(frozen=True)
class Scoring:
    """A result, and which columns to give for each row."""

    model: Any
    goal: Goal = Goal()  # noqa: RUF009
    wanted: Wanted = Wanted()  # noqa: RUF009
    uncertainty: bool = False
    reasons: int | None = None
    reading: ReadOptions = GUESS

    def __post_init__(self) -> None:
        model, believes = self.model, hasattr(self.model, "belief")
        if not believes and not isinstance(model, RowResult):
            use = getattr(model, "use", "Name a file made by `learnloop learn`.")
            raise LearnloopError(f"This kind of model does not predict the rows of a table. {use}")
        lacking = {
            "costs, thresholds, coverage, quantiles or samples": not believes and self.needs_belief,
            "--uncertainty": self.uncertainty and not hasattr(model, "doubt"),
            "--reasons": self.reasons is not None and not hasattr(model, "explanations"),
        }
        if options := [option for option, lacks in lacking.items() if lacks]:
            raise LearnloopError(f"This kind of model takes no {options[0]}. Leave that out.")

    @property
    def needs_belief(self) -> bool:
        return bool(self.goal) or self.wanted != Wanted(seed=self.wanted.seed)

    def write(self, data: Data, output: Path | None, tell: Tell, executor: AnyExecutor = None) -> None:
        """Write to a file, a folder, or with None to standard output. Each remark is told once."""
        given = data if isinstance(data, list | tuple) else [data]
        tell, parts = _once(tell), partitions(given[0]) if len(given) == 1 else []
        if parts and output is not None and str(output) != "-" and (not output.suffix or output.is_dir()):
            self._write_partitions(parts, output.expanduser(), tell, executor)
        elif executor is not None:
            raise LearnloopError("A cluster scores a folder of Parquet files into another folder. Name two folders.")
        else:
            check_output(output, [own for own in given if isinstance(own, str | os.PathLike)], rows=True)
            if parts and output is not None and _would_join(output, parts[0].folder):
                raise LearnloopError(f"Cannot write {output}: it would join the rows being scored. Name one elsewhere.")
            label = self.model.target.column if hasattr(self.model, "belief") else None
            write_batches(self.scored(data, tell), output, label)

    def scored(self, data: Data, tell: Tell) -> Scored:
        """Yield each batch of the user's rows with our columns for it."""
        model = self.model
        batches = partial(getattr(model, "batches", partial(_table_batches, model)), data, self.reading)
        if self.goal and hasattr(model, "batches"):  # Limits go over the rows twice, and a mailbox may grow meanwhile.
            batches = partial(iter, list(batches()))
        plain = ((table, model.predictions(table)) for table in batches()) if not hasattr(model, "belief") else None
        for table, ours in plain or self._believed(batches, tell):
            for finding in table.findings:
                tell(finding.message)
            if self.reasons is not None:
                why = model.explanations(table, self.reasons)
                ours = ours.hstack([cells for cells in why.get_columns() if cells.name not in ours.columns])
            yield model.shown(table) if hasattr(model, "shown") else table, ours

    def _believed(self, batches: Callable[[], Iterable[Table]], tell: Tell) -> Scored:
        model, wanted = self.model, self.wanted
        if wanted.samples:  # One stream of random numbers, or every batch would get the same.
            wanted = replace(wanted, seed=generator(wanted.seed))
        rule = self.goal.rule(model.target, model.held_out) if self.goal else None
        for table, belief, decided in decide_batches(rule, batches, model.belief):
            ours = belief_columns(model, belief, wanted)
            if self.uncertainty:
                from learnloop.supervised.doubt import uncertainty_columns

                ours = ours.hstack(uncertainty_columns(model, table))
            for remark in (*beyond_evidence(belief, wanted), *decided.notes):
                tell(str(remark))
            yield table, ours.hstack(decided.columns.get_columns())
        for finding in rule.tariff.unmatched(model.summaries) if rule else ():
            tell(finding.message)

    def _write_partitions(self, parts: list[Partition], output: Path, tell: Tell, executor: AnyExecutor) -> None:
        if self.goal and self.goal.rule(self.model.target, self.model.held_out).limited:
            raise LearnloopError("Limits hold over all the rows at once, so write one file, such as -o all.parquet.")
        output, source = output.resolve(), parts[0].folder.resolve()
        if output.is_relative_to(source) or source.is_relative_to(output):
            raise LearnloopError(f"Cannot write {output}: it overlaps the folder being scored. Name one beside it.")
        if stale := {own.name for own in partitions(output)} - set(map(_scored_name, parts)):
            raise LearnloopError(f"{output} already has other files, such as {min(stale)}. Name a new folder.")
        with workers_of(executor) as workers, progress() as say, ExitStack() as stack:
            shared = workers.share(self)
            tasks = [
                workers.submit(_write_partition, shared, replace(part, folder=source), output, number)
                for number, part in enumerate(parts)
            ]
            stack.callback(lambda: [task.cancel() for task in tasks])
            for done, task in enumerate(as_completed(tasks), 1):
                for remark in task.result():
                    tell(remark)
                say(f"{done:,} of {len(parts):,} files scored")


def _write_partition(scoring: Scoring, part: Partition, output: Path, number: int) -> list[str]:
    """It is safe to repeat, as a cluster does when a worker dies: each file is replaced whole."""
    path, remarks = output / _scored_name(part), list[str]()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LearnloopError(f"Cannot write {path}: {error.strerror}. Name a folder of your own.") from error
    seed = cast(int, scoring.wanted.seed)
    replace(scoring, wanted=replace(scoring.wanted, seed=(seed + number) % 2**32)).write(part, path, remarks.append)
    return remarks


def _would_join(file: Path, folder: Path) -> bool:
    return file.suffix.lower() == ".parquet" and file.expanduser().resolve().is_relative_to(folder.resolve())


def _scored_name(part: Partition) -> Path:
    """The suffix is added, not changed, or a.pq and a.parquet would be written to one file."""
    return part.name if part.name.suffix == ".parquet" else Path(f"{part.name}.parquet")


def _table_batches(model: Any, data: Data, reading: ReadOptions) -> Iterator[Table]:
    return read_batches(data, model.columns, reading)


def _once(tell: Tell) -> Tell:
    told: set[str] = set()

    def once(remark: str) -> None:
        if remark not in told:
            told.add(remark)
            tell(remark)

    return once
