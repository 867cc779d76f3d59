"""A log's rewards as numbers."""

import numbers

import numpy as np

from learnloop.arrays import Floats
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError

LARGEST_REWARD = 1e30  # Sums of such still fit in float32.


def rewards_of(table: Table, name: str, blank: float | None) -> Floats:
    """Return the column's numbers, with yes as 1. A blank is NaN, unless `blank` says what it stands for."""
    if blank is not None and not (isinstance(blank, numbers.Real) and abs(blank) <= LARGEST_REWARD):
        raise LearnloopError(f"A blank reward is said to mean {blank!r}. Set blank_reward to a number, such as 0.")
    cells = table.values[name]
    if table.columns[name].kind not in ("number", "boolean") and cells.count():
        raise DataError(
            f"The reward {name!r} holds values such as {cells.drop_nulls()[0]!r:.60}. "
            "Give a column of numbers, where more is better, or of yes and no."
        )
    rewards = cells.cast(float).to_numpy()
    if (wild := np.abs(rewards) > LARGEST_REWARD).any():
        raise DataError(
            f"The reward {name!r} is {rewards[wild][0]:g} in row {wild.argmax() + 1:,}, "
            f"and the limit is {LARGEST_REWARD:g}. Mend that row."
        )
    return rewards if blank is None else np.where(np.isnan(rewards), blank, rewards)
