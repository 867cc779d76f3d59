"""From files of any length to files of predictions, for every kind of result."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast, runtime_checkable

import polars as pl

from learnloop.data.destination import check_output
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.partitions import Partition, partitions
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.data.writing import write_batches
from learnloop.decisions.costs_file import CostsSource
from learnloop.decisions.goal import NO_GOAL, Goal
from learnloop.decisions.rule import decide_batches
from learnloop.errors import LearnloopError
from learnloop.findings import Finding, warn
from learnloop.progress import progress
from learnloop.supervised.result import Doubter, SupervisedResult
from learnloop.uncertainty.belief import Wanted
from learnloop.uncertainty.distribution import generator
from learnloop.workers import AnyExecutor, workers_of

Tell: TypeAlias = Callable[[str], None]
Scored: TypeAlias = Iterator[tuple[Table, pl.DataFrame]]


@runtime_checkable
class Batched(Protocol):
    """A result that answers its input a batch at a time, as any `RowResult` does. A batch has `findings`."""

    def batches(self, data: Data, reading: ReadOptions) -> Iterator[Any]: ...

    def predictions(self, batch: Any, /) -> pl.DataFrame: ...

    def shown(self, batch: Any, /) -> Table: ...


@runtime_checkable
class Explainer(Protocol):
    def explanations(self, table: Table, reasons: int, /) -> pl.DataFrame: ...


@runtime_checkable
class Projecting(Protocol):
    """A result that answers for rows of its own making, such as periods to come, from any number of files."""

    def scored(
        self, data: Sequence[Data], reading: ReadOptions, wanted: Wanted, costs: CostsSource | None
    ) -> tuple[Table, pl.DataFrame]: ...


def predict_files(
    model: Any,
    data: Data,
    output: str | os.PathLike[str],
    *,
    costs: CostsSource | None = None,
    reasons: int | None = None,
    executor: AnyExecutor = None,
    reading: ReadOptions = GUESS,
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
    Scoring(model, Goal(costs), reasons=reasons, reading=reading).write(data, Path(output), notes.append, executor)
    warn(Finding("scoring", (), message) for message in notes)


@dataclass(frozen=True)
class Scoring:
    """A result, and which columns to give for each row."""

    model: object
    goal: Goal = NO_GOAL
    wanted: Wanted = Wanted()  # noqa: RUF009
    reasons: int | None = None
    reading: ReadOptions = GUESS

    def __post_init__(self) -> None:
        model, goal, wanted = self.model, self.goal, self.wanted
        if not isinstance(model, Batched | Projecting):
            use = getattr(model, "use", "Name a file made by `learnloop learn`.")
            raise LearnloopError(f"This kind of model does not predict the rows of a table. {use}")
        asked = {
            "--uncertainty": (wanted.uncertainty, Doubter),
            "--reasons": (self.reasons is not None, Explainer),
            "--costs": (goal.costs is not None, SupervisedResult | Projecting),
            "--threshold, --precision, --recall, --top or --positive": (replace(goal, costs=None), SupervisedResult),
            "--coverage, --quantile, --density or --samples": (wanted, SupervisedResult | Projecting),
        }
        for option, (given, able) in asked.items():
            if given and not isinstance(model, able):
                raise LearnloopError(f"This kind of model takes no {option}. Leave that out.")

    def write(self, data: Data, output: Path | None, tell: Tell, executor: AnyExecutor = None) -> None:
        """Write to a file, a folder, or with None to standard output. Each remark is told once."""
        given = data if isinstance(data, list | tuple) else [data]
        model, tell = self.model, _once(tell)
        parts = partitions(given[0]) if len(given) == 1 and isinstance(model, Batched) else []
        if parts and output is not None and str(output) != "-" and (not output.suffix or output.is_dir()):
            self._write_partitions(parts, output.expanduser(), tell, executor)
        elif executor is not None:
            raise LearnloopError(
                "A cluster scores the rows of a folder of Parquet files into another folder. "
                "Name two folders, or leave out --scheduler."
            )
        else:
            check_output(output, [own for own in given if isinstance(own, str | os.PathLike)], rows=True)
            if parts and output is not None and _would_join(output, parts[0].folder):
                raise LearnloopError(f"Cannot write {output}: it would join the rows being scored. Name one elsewhere.")
            label = model.target.column if isinstance(model, SupervisedResult) else None
            write_batches(self.scored(data, tell), output, label)

    def scored(self, data: Data, tell: Tell) -> Scored:
        """Yield each batch of the user's rows with our columns for it."""
        model = self.model
        for batch, ours in self._answered(data, tell):
            for finding in batch.findings:
                tell(finding.message)
            if self.reasons is not None and isinstance(model, Explainer):
                why = model.explanations(batch, self.reasons)
                ours = ours.hstack([cells for cells in why.get_columns() if cells.name not in ours.columns])
            yield model.shown(batch) if isinstance(model, Batched) else batch, ours

    def _answered(self, data: Data, tell: Tell) -> Scored:
        model = self.model
        if isinstance(model, SupervisedResult) and (self.goal or self.wanted):
            return self._believed(model, data, tell)
        if isinstance(model, Batched):
            return ((batch, model.predictions(batch)) for batch in self._batches(model, data))
        assert isinstance(model, Projecting)
        files = data if isinstance(data, list | tuple) else [data]
        return iter([model.scored(files, self.reading, self.wanted, self.goal.costs)])

    def _batches(self, model: Batched, data: Data) -> Iterator[Any]:
        if isinstance(data, list) and not data:
            raise LearnloopError("Name the DATA to predict after the model, or - for standard input.")
        return model.batches(data, self.reading)

    def _believed(self, model: SupervisedResult, data: Data, tell: Tell) -> Scored:
        # One stream of random numbers, or every batch would get the same samples.
        wanted = replace(self.wanted, seed=generator(self.wanted.seed))
        rule = self.goal.rule(model) if self.goal else None
        batches: Callable[[], Iterable[Table]] = partial(self._batches, model, data)
        if rule and rule.limited and not model.rereads:  # Limits go over the rows twice.
            batches = partial(iter, list(batches()))
        for table, belief, decided in decide_batches(rule, batches, model.belief):
            ours, findings = model.wanted_columns(table, belief, wanted)
            for remark in (*findings, *decided.notes):
                tell(str(remark))
            yield table, ours.hstack(decided.columns.get_columns())
        for finding in rule.tariff.unmatched(model.summaries) if rule else ():
            tell(finding.message)

    def _write_partitions(self, parts: list[Partition], output: Path, tell: Tell, executor: AnyExecutor) -> None:
        model = self.model
        if isinstance(model, SupervisedResult) and self.goal and self.goal.rule(model).limited:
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


def _once(tell: Tell) -> Tell:
    told: set[str] = set()

    def once(remark: str) -> None:
        if remark not in told:
            told.add(remark)
            tell(remark)

    return once
