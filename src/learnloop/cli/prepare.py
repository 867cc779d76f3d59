from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from learnloop.cli.options import RowsFile
from learnloop.cli.printing import AsJson, show, show_json
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError

Steps = Annotated[
    list[str] | None,
    Option(
        "--step",
        metavar="STEP",
        help="A preparation step, such as 'impute(age, mean)' or 'select(10)'. Repeatable. The steps are impute, drop, "
        "drop-rows, ordinal, one-hot, min-max, z-score, bins, log, sqrt, ratio, select, principal-components and "
        "discriminants.",
    ),
]


@with_read_options
def prepare(
    data: DataFiles,
    steps: Steps = None,
    target: Annotated[str | None, Option(metavar="COL", help="A column to leave alone, and to select by.")] = None,
    fit_on: Annotated[Path | None, Option(metavar="DATA", help="Take means, edges and levels from this table.")] = None,
    output: RowsFile = None,
    reading: ReadOptions = GUESS,
) -> None:
    """Write a table as preparation steps leave it."""
    import polars as pl

    from learnloop.data.destination import check_output
    from learnloop.data.reading import read_table
    from learnloop.data.writing import write_beside
    from learnloop.steps.preview import applied

    if not steps:
        raise LearnloopError("There is nothing to do. Give at least one step, as in --step 'impute(age, mean)'.")
    check_output(output, [*data, fit_on], rows=True)
    table, teaching = read_table(data, reading), read_table(fit_on, reading) if fit_on else None
    cells = applied(table, table.cells.to_dict(), steps, target, teaching)
    write_beside(replace(table, cells=cells), pl.DataFrame(), output)


@with_read_options
def rank(
    data: DataFiles,
    target: Annotated[str | None, Option(metavar="COL", help="The column to predict. pca needs none.")] = None,
    method: Annotated[str, Option(help="correlation, information_gain, lda or pca.")] = "information_gain",
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Rank the columns, best first."""
    from learnloop.steps import rank

    ranked = rank(data, target, method, reading=reading)
    if as_json:
        show_json(ranked.to_dicts())
    else:
        lines = (f"  {score:7.4f}  {chance:7.4f}   {column}" for column, score, chance in ranked.rows())
        show("\n".join(["    score   chance   column", *lines]))
