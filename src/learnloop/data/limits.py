"""Sizes beyond which data is refused at once, rather than exhausting time or memory."""

from learnloop.errors import DataError

MOST_COLUMNS = 20_000
MOST_CELL_BYTES = 1_000_000
MOST_UNPACKED_BYTES = 2_000_000_000
MOST_CLASSES = 1000


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise DataError(
            f"The data has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Check that each example is a row, or select the columns that matter."
        )


def check_cell_length(name: str, longest: int) -> None:
    if longest > MOST_CELL_BYTES:
        raise DataError(
            f"A cell of {name!r} holds {longest:,} bytes, and the limit is {MOST_CELL_BYTES:,}. "
            "Shorten it, or look for a quote that is never closed."
        )


def check_unpacked(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise DataError(
            f"It unpacks to more than the limit of {MOST_UNPACKED_BYTES:,} bytes. "
            "Unpack it yourself, or save it as Parquet."
        )
