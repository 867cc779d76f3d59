from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from learnloop.cli import printing
from learnloop.cli.finishing import write_report
from learnloop.cli.options import ReportFile, RowsFile
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError


@with_read_options
def show(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file saved by any job.")],
    data: Annotated[
        list[Path] | None, Argument(metavar="[DATA...]", help="Rows whose nearest neighbours or hidden units to write.")
    ] = None,
    layer: Annotated[int | None, Option(help="A network's hidden layer, from 1. [default: the last]")] = None,
    output: RowsFile = None,
    report: ReportFile = None,
    as_json: printing.AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Print a saved result again. Of a readable model, print its rules, formula, layers or boundary."""
    from learnloop.data.destination import check_output
    from learnloop.data.reading import as_table
    from learnloop.data.writing import write_beside
    from learnloop.loading import load

    check_output(output, [model, *(data or ())], rows=True)
    check_output(report, [model, output, *(data or ())])
    loaded = load(model)
    if data is None and (output or layer is not None):
        raise LearnloopError("--output and --layer apply to rows. Name a DATA file after the model.")
    write_report(loaded, report)
    if not getattr(loaded, "views", None):
        if data is not None:
            raise LearnloopError(f"{model} has no neighbours or hidden units. Learn one with --models neighbours.")
        printing.show_json(loaded.summary()) if as_json else printing.show(loaded)
        return
    if data is not None and as_json:
        raise LearnloopError("--json applies to the model alone. For rows as JSON, write them with -o FILE.jsonl.")
    if as_json:
        printing.show_json([{"kind": type(view).__name__} | _without_graph(vars(view)) for view in loaded.views])
        return
    if data is None:
        printing.show("\n\n".join(map(str, loaded.views)))
        return
    from learnloop.supervised.readable.inner_workings import workings

    table = as_table(data, like=loaded.columns, options=reading)
    for finding in table.findings:
        printing.note(finding)
    write_beside(*workings(loaded, table, layer), output)


def _without_graph(fields: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if name != "graph"}
