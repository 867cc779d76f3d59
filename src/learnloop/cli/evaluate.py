from pathlib import Path
from typing import Annotated

from typer import Argument

from learnloop.cli.printing import AsJson, show, show_json


def evaluate(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file saved by `learn`.")],
    data: Annotated[Path, Argument(metavar="DATA", help="Labelled rows that the model has not learned from.")],
    as_json: AsJson = False,
) -> None:
    """Judge a saved model on labelled rows."""
    from learnloop.loading import load

    (show_json if as_json else show)(load(model).evaluate(data))
