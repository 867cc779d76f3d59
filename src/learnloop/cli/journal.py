"""Exporting and pruning what `serve` has recorded. Both are safe while it runs."""

import re
import time
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from learnloop.cli.options import RowsFile
from learnloop.cli.printing import note
from learnloop.errors import LearnloopError
from learnloop.wording import counted, listing

if TYPE_CHECKING:
    from learnloop.journal.journal import Journal

app = typer.Typer(help="Export or prune the rows that `serve` has recorded.", no_args_is_help=True)

Source = Annotated[Path, Argument(metavar="MODEL", help="A model that has been served, or the journal itself.")]

_SECONDS = {"s": 1, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}
_AGE = re.compile(r"(\d+(?:\.\d+)?) *(s|seconds?|h|hours?|d|days?|w|weeks?|y|years?)")


@app.command()
def export(
    source: Source,
    output: RowsFile = None,
    labelled: Annotated[
        bool, Option("--labelled", help="Only rows with a label, and only their inputs and target, to learn from.")
    ] = False,
) -> None:
    """Write each row as it was sent, then its id, time, model version, prediction, action and label."""
    import polars as pl

    from learnloop.data.destination import check_output
    from learnloop.data.writing import write_beside
    from learnloop.journal.records import examples, records

    with _opened(source) as journal:
        check_output(output, [source, journal.path], rows=True)
        inputs, served = examples(journal) if labelled else records(journal)
    if served.is_empty():
        note(f"{journal.path} has no {'labelled ' * labelled}rows yet.")
    ours = pl.DataFrame() if labelled and inputs.width else served
    if "id" in inputs.columns and not labelled and inputs["id"].cast(pl.String).equals(served["id"]):
        ours = served.drop("id")
    write_beside(inputs, ours, output)
    if output:
        note(f"Wrote {served.height:,} rows to {output}.")


@app.command()
def prune(
    source: Source,
    older_than: Annotated[str | None, Option(metavar="AGE", help="Such as 12h, 90d, 6w or 2y.")] = None,
    ids: Annotated[list[str] | None, Option("--id", metavar="ID", help="Erase this row. Repeatable.")] = None,
) -> None:
    """Erase old rows, or particular ones, with their labels. This cannot be undone."""
    if older_than is None and not ids:
        raise LearnloopError("Say which rows to erase, with --older-than 90d or --id ID.")
    before = None if older_than is None else time.time() - _seconds(older_than)
    with _opened(source) as journal:
        if unknown := journal.unknown(ids or ()):
            raise LearnloopError(f"No row has the id {listing(unknown)}, so nothing was erased. Check the ids.")
        erased = journal.prune(before=before, ids=ids or ())
        note(f"Erased {counted(erased, 'row')}, which leaves {journal.tally().predictions:,}.")


def _opened(source: Path) -> "Journal":
    from learnloop.journal.journal import Journal, journal_path

    if (beside := journal_path(source)).exists():
        return Journal(beside)
    if zipfile.is_zipfile(source.expanduser()):
        raise LearnloopError(f"There is no journal {beside}. Serve the model first, or name the journal itself.")
    return Journal(source)


def _seconds(age: str) -> float:
    if not (match := _AGE.fullmatch(age.strip().lower())):
        raise LearnloopError(f"The age is {age!r}. Give a number and its unit, such as 12h, 90d, 6w or 2y.")
    return float(match[1]) * _SECONDS[match[2][0]]
