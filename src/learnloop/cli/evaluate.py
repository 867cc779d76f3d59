from pathlib import Path
from typing import Annotated

from typer import Argument

from learnloop.cli.inspect import ReportFile
from learnloop.cli.printing import AsJson, note, show, show_json


def evaluate(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file saved by `learn`.")],
    data: Annotated[Path, Argument(metavar="DATA", help="Labelled rows that the model has not learned from.")],
    report: ReportFile = None,
    as_json: AsJson = False,
) -> None:
    """Judge a saved model on labelled rows."""
    from learnloop.loading import load

    loaded = load(model)
    (show_json if as_json else show)(loaded.evaluate(data))
    if report:
        loaded.report(report, data)
        note(f"Wrote {report}.")
