from typing import Annotated

from typer import Option

from learnloop.cli.finishing import write_report
from learnloop.cli.options import Ignore, Keep, ReportFile, Seed
from learnloop.cli.printing import AsJson, show, show_json
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions


@with_read_options
def inspect(
    data: DataFiles,
    target: Annotated[str | None, Option(metavar="COL", help="The column to predict. Checks for leaks.")] = None,
    report: ReportFile = None,
    task: Annotated[str | None, Option(help="classification or regression. [default: by the target's values]")] = None,
    ignore: Ignore = None,
    keep: Keep = None,
    split: Annotated[str, Option(help="How to choose the training rows, as for `learn`.")] = "auto",
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Summarise a table and check it for mistakes, without learning."""
    from learnloop.data.destination import check_output
    from learnloop.supervised.inspect import inspect

    check_output(report, data)
    found = inspect(
        data, target, task=task, split=split, ignore=ignore or (), keep=keep or (), seed=seed, reading=reading
    )
    (show_json if as_json else show)(found)
    write_report(found, report)
