"""Rows that `label` chose for being hard. They teach a model, and never score it."""

import numpy as np

from learnloop.arrays import Bools
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.findings import Finding

CHOSEN = "learnloop_chosen"  # The column that marks them.


def drawn_at_random(table: Table, fewest: int) -> tuple[Bools | None, list[Finding]]:
    """Return the rows that are a fair sample, if `label` chose the others for being hard."""
    chosen = chosen_rows(table)
    if not (count := int(chosen.sum())):
        return None, []
    if (fair := len(table) - count) < fewest:
        message = (
            f"All but {fair} of the labelled rows were chosen for being hard, so the score is of hard rows and says "
            "little about new ones. Label more, with some drawn at random."
        )
        return None, [Finding("chosen_rows", (CHOSEN,), message)]
    message = f"The {count:,} rows chosen for labelling teach the model, and only the other {fair:,} score it."
    return ~chosen, [Finding("chosen_rows", (CHOSEN,), message)]


def chosen_rows(table: Table) -> Bools:
    if CHOSEN not in table.columns or not table.values[CHOSEN].count():
        return np.zeros(len(table), dtype=bool)
    if table.columns[CHOSEN].kind not in ("boolean", "number"):
        raise DataError(f"{CHOSEN!r} must be true for rows that `label` chose, and otherwise false or blank. Mend it.")
    return table.values[CHOSEN].cast(bool).fill_null(False).to_numpy()
