from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from learnloop.cli.finishing import check_outputs, finish, model_path
from learnloop.cli.options import Ignore, ModelFile, ReportFile, RowsFile
from learnloop.cli.printing import AsJson, note
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions

BasketFiles = Annotated[
    list[Path], Argument(metavar="DATA...", help="A basket on each line, or a table. - for standard input.")
]
Support = Annotated[float | None, Option(metavar="SHARE", help="The least share of baskets. [default: chosen]")]
MaxLength = Annotated[int | None, Option(metavar="N", help="The most items together.")]
Form = Annotated[str | None, Option("--form", metavar="FORM", help="lines, orders, flags or table. [default: guessed]")]
Order = Annotated[list[str] | None, Option(metavar="COL", help="Says which basket a row belongs to. Repeatable.")]
Item = Annotated[str | None, Option(metavar="COL", help="Holds a row's item, or its list of items.")]


@with_read_options
def rules(
    data: BasketFiles,
    support: Support = None,
    confidence: Annotated[float | None, Option(metavar="SHARE", help="The least confidence. [default: chosen]")] = None,
    max_length: MaxLength = None,
    prune: Annotated[bool, Option(help="Leave out rules that add nothing to a simpler one.")] = True,
    form: Form = None,
    order: Order = None,
    item: Item = None,
    ignore: Ignore = None,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="Also write every rule: .csv, .xlsx, .parquet...")
    ] = None,
    output: ModelFile = None,
    report: ReportFile = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Find which items go together, as rules that suggest items for a new basket."""
    from learnloop.data.destination import check_output
    from learnloop.data.writing import write_frame
    from learnloop.unsupervised.baskets.rules import rules as find

    output = output or model_path(data, "rules")
    check_outputs(data, output, report)
    check_output(table, [*data, output, report], rows=True)
    layout: dict[str, Any] = {"form": form, "order": order or (), "item": item, "ignore": ignore or ()}
    found = find(data, support, confidence, max_length=max_length, prune=prune, reading=reading, **layout)
    finish(found, output, report, as_json, ("predict", "{model}", "NEW-BASKETS.csv", "-o", "suggested.csv"))
    if table:
        write_frame(found.table, table)
        note(f"Wrote {table}.")


@with_read_options
def itemsets(
    data: BasketFiles,
    support: Support = None,
    max_length: MaxLength = None,
    form: Form = None,
    order: Order = None,
    item: Item = None,
    ignore: Ignore = None,
    output: RowsFile = None,
    reading: ReadOptions = GUESS,
) -> None:
    """Write every set of items that enough baskets hold."""
    from learnloop.data.destination import check_output
    from learnloop.data.writing import write_frame
    from learnloop.unsupervised.baskets.frequent import itemsets as find

    check_output(output, data, rows=True)
    layout: dict[str, Any] = {"form": form, "order": order or (), "item": item, "ignore": ignore or ()}
    write_frame(find(data, support, max_length=max_length, reading=reading, **layout), output)
