from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from learnloop.cli.deciding import OneTarget, with_goal, with_wanted
from learnloop.cli.options import SchedulerAddress
from learnloop.cli.printing import note
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions

if TYPE_CHECKING:
    from learnloop.decisions.goal import Goal
    from learnloop.uncertainty.belief import Wanted


@with_read_options
@with_goal
@with_wanted
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file saved by `learn` or another job.")],
    data: Annotated[
        list[Path] | None,
        Argument(metavar="DATA...", help="The rows. A forecaster takes newer history, future rows, or nothing."),
    ] = None,
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .csv, .xlsx, .parquet, .jsonl or folder.")
    ] = None,
    goal: "Goal",
    wanted: "Wanted",
    reasons: Annotated[int | None, Option(metavar="N", help="Add each row's N strongest reasons.")] = None,
    target: OneTarget = None,
    scheduler: SchedulerAddress = None,
    reading: ReadOptions = GUESS,
) -> None:
    """Write the rows back with a prediction for each and, given costs or a threshold, an action."""
    from learnloop.data.destination import check_output
    from learnloop.loading import load
    from learnloop.scoring import Scoring
    from learnloop.supervised.narrowing import narrowed
    from learnloop.workers import connected

    data = data or []
    if not (data and data[0].is_dir()):  # A folder may be scored into a folder.
        check_output(output, [model, *data, goal.costs_path], rows=True)
    loaded = narrowed(load(model), target, needs_one=bool(goal or wanted))
    scoring = Scoring(loaded, goal, wanted, reasons, reading)
    with connected(scheduler) as client:
        scoring.write(data, output, note, client)
