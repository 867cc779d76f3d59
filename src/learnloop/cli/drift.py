from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from learnloop.cli.deciding import OneTarget
from learnloop.cli.options import ReportFile
from learnloop.cli.printing import AsJson, note, show, show_json
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError


@with_read_options
def drift(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file saved by `learn`.")],
    data: DataFiles,
    check: Annotated[bool, Option("--check", help="Exit with status 1 on an alarm, for a scheduled job.")] = False,
    target: OneTarget = None,
    report: ReportFile = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Say which columns have moved since learning, how far, and whether it matters. No labels are needed."""
    from learnloop.data.destination import check_output
    from learnloop.loading import load
    from learnloop.supervised.narrowing import narrowed

    check_output(report, [model, *data])
    loaded = narrowed(load(model), target, needs_one=False)
    if not hasattr(loaded, "drift"):
        raise LearnloopError(f"{model} keeps no summary to measure drift from. Name a file made by `learnloop learn`.")
    found = loaded.drift(data, reading=reading)
    (show_json if as_json else show)(found)
    if report:
        found.report(report)
        note(f"Wrote {report}.")
    if check and found.alarm:
        raise typer.Exit(1)
