from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from learnloop.cli.printing import note


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file saved by `learn`.")],
    data: Annotated[Path, Argument(metavar="DATA", help="The rows to predict.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Write here, not to standard output.")] = None,
    reasons: Annotated[int | None, Option(metavar="N", help="Add each row's N strongest reasons.")] = None,
) -> None:
    """Write the rows back with a prediction for each."""
    from learnloop.data.reading import as_table
    from learnloop.data.writing import write_beside
    from learnloop.evaluation.explain import explain
    from learnloop.loading import load

    loaded = load(model)
    table = as_table(data, like=loaded.columns)
    for finding in table.findings:
        note(finding)
    ours = loaded.predictions(table)
    if reasons is not None:
        ours = ours.hstack(explain(loaded, loaded.summaries, table, reasons, loaded.evaluation.positive))
    write_beside(table, ours, output)
