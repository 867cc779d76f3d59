"""A log's rewards as numbers."""

import numbers

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.table import Table
from learnloop.data.words import parse_boolean
from learnloop.errors import DataError, LearnloopError

LARGEST_REWARD = 1e30  # Sums of such still fit in float32.


def rewards_of(table: Table, name: str, blank: float | None) -> Floats:
    """Return the column's numbers, with yes as 1. A blank is NaN, unless `blank` says what it stands for."""
    if blank is not None and not (isinstance(blank, numbers.Real) and abs(blank) <= LARGEST_REWARD):
        raise LearnloopError(f"A blank reward is said to mean {blank!r}. Set blank_reward to a number, such as 0.")
    rewards = numbers_in(table, name, "reward", "Give a column of numbers, where more is better, or of yes and no.")
    if (wild := np.abs(rewards) > LARGEST_REWARD).any():
        raise DataError(
            f"The reward {name!r} is {rewards[wild][0]:g} in row {wild.argmax() + 1:,}, "
            f"and the limit is {LARGEST_REWARD:g}. Mend that row."
        )
    return rewards if blank is None else np.where(np.isnan(rewards), blank, rewards)


def numbers_in(table: Table, name: str, role: str, cure: str) -> Floats:
    """Return a column of numbers or of yes and no, with NaN for a blank. Refuse any other."""
    cells, kind = table.values[name].alias("cell"), table.columns[name].kind
    if kind in ("number", "boolean") or not cells.count():
        return cells.cast(pl.Float64).to_numpy()
    strange = cells.drop_nulls()[0]
    if kind == "category":
        words = cells.cast(pl.String)
        truths = {word: parse_boolean(word) for word in words.drop_nulls().unique(maintain_order=True)}
        if (strange := next((word for word, truth in truths.items() if truth is None), None)) is None:
            return words.replace_strict(truths, default=None, return_dtype=pl.Boolean).cast(pl.Float64).to_numpy()
    raise DataError(f"The {role} column {name!r} holds values such as {strange!r:.60}. {cure}")
