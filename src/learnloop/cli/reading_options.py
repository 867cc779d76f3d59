"""The arguments that every command which reads a table shares."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from learnloop.cli.grouping import option_group
from learnloop.data.options import TYPES, ReadOptions
from learnloop.errors import DataError

DataFiles = Annotated[
    list[Path],
    Argument(
        metavar="DATA...",
        help="A table: CSV, Excel, ODS, Parquet, JSON or ARFF. Several with the same columns, or - for standard input.",
    ),
]


def _read_options(
    *,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text's encoding, such as windows-1252.")] = None,
    separator: Annotated[str | None, Option(metavar="CHAR", help="What parts the cells: ';', tab, space...")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: '.' or ','.")] = None,
    date_order: Annotated[str | None, Option(metavar="ORDER", help="dmy, mdy or ymd.")] = None,
    header: Annotated[int | None, Option(metavar="ROW", help="The row of names, from 1; 0 for none.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or number.")] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="[COL=]WORD", help="A word or number that means missing. Repeatable.")
    ] = None,
    types: Annotated[
        list[str] | None, Option("--type", metavar="COL=TYPE", help=f"{', '.join(TYPES)}. Repeatable.")
    ] = None,
) -> ReadOptions:
    declared = {}
    for given in types or ():
        name, _, kind = given.rpartition("=")
        if not name:
            raise DataError(f"--type {given} names no column. Write it as COL=TYPE, such as --type zip=code.")
        declared[name] = kind
    parts = (word.rpartition("=") for word in missing or ())
    words = [(name, word) if name else equals + word for name, equals, word in parts]
    return ReadOptions(encoding, separator, decimal, date_order, header, sheet, tuple(words), declared)


with_read_options = option_group("reading", _read_options)
