"""A table's column as the axis of a plot."""

from learnloop.data.columns import Column
from learnloop.report.sections import Axis


def axis_of(column: Column) -> Axis:
    """Return an axis for a column's values, as `to_numbers` gives them."""
    label = f"{column.name} (hour of the day)" if column.kind == "time" else column.name
    return Axis(label, "date" if column.kind == "datetime" else "linear")
