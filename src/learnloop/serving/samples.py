"""Made-up values that a model would take, for the schema, the page's form and a first trial."""

from datetime import datetime, time
from typing import Any

from learnloop.data.plain import from_numbers
from learnloop.data.summaries import ColumnSummary
from learnloop.serving.served import Interface, Row

_MOST_LEVELS = 50


def sample_row(interface: Interface) -> Row:
    """Return a typical row, with None where the model keeps nothing to go by."""
    known = {summary.column.name: sample_cells(summary) for summary in interface.summaries}
    row = {column.name: next(iter(known.get(column.name, ())), None) for column in interface.columns}
    return row | dict.fromkeys(interface.further, 1)


def sample_cells(summary: ColumnSummary) -> list[Any]:
    """Return a measured column's median, a category's commonest levels, or a text of its commonest words."""
    if middle := len(summary.quantiles) // 2:
        cell = from_numbers(summary.quantiles[[middle]], summary.column)[0]
        if isinstance(cell, datetime | time):
            return [cell.isoformat().removesuffix("T00:00:00")]
        if isinstance(cell, float):
            return [int(cell) if cell.is_integer() else float(f"{cell:.7g}")]
        return [cell]
    levels = list(summary.levels)
    return [" ".join(levels[:5])] if summary.column.kind == "text" else levels[:_MOST_LEVELS]
