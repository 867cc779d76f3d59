from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from learnloop.cli.deciding import with_goal
from learnloop.cli.mail import Ham, Spam
from learnloop.cli.options import ReportFile
from learnloop.cli.printing import AsJson, note, show, show_json
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    from learnloop.decisions.goal import Goal


@with_read_options
@with_goal
def evaluate(
    model: Annotated[Path, Argument(metavar="MODEL", help="Saved by `learn`, `stream`, `mail learn` or `outliers`.")],
    data: Annotated[
        list[Path] | None,
        Argument(metavar="[DATA...]", help="Labelled rows that it has not learned from. [default: those it held out]"),
    ] = None,
    ham: Ham = None,
    spam: Spam = None,
    goal: "Goal | None" = None,
    target: Annotated[
        str | None, Option(metavar="COL", help="One of a model's several targets, or for outliers, the true answers.")
    ] = None,
    report: ReportFile = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Judge a saved model on labelled rows and, given costs or a threshold, what its decisions are worth."""
    from learnloop.data.destination import check_output
    from learnloop.decisions.goal import NO_GOAL
    from learnloop.judging import judge_files, with_mail
    from learnloop.loading import load

    goal = goal or NO_GOAL
    check_output(report, [model, *(data or ()), *(ham or ()), *(spam or ()), goal.costs_path])
    loaded = load(model)
    judged = judge_files(loaded, with_mail(loaded, data or None, ham, spam, reading), goal, target, reading)
    if report and not judged.page:
        raise LearnloopError(f"An evaluation of {model} has no report. Leave out --report.")
    show_json(judged.summary) if as_json else show(judged.text)
    if report and judged.page:
        from learnloop.report.page import write_page

        write_page(judged.page(), report)
        note(f"Wrote {report}.")
