"""What every way of deciding has in common, and deciding a table that comes in batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.table import Table
from learnloop.decisions.tariff import Tariff
from learnloop.uncertainty.belief import Belief


@dataclass(frozen=True)
class Decided:
    """`columns` has `action` and, under costs, `expected_cost`. `notes` say what a person should know of them."""

    columns: pl.DataFrame
    notes: tuple[str, ...] = ()


class Rule(Protocol):
    @property
    def limited(self) -> bool:
        """Whether one row's action depends on the other rows of the call."""

    @property
    def tariff(self) -> Tariff:
        """What it reads from the rows."""

    def weigh(self, belief: Belief, table: Table, start: int = 0) -> Floats:
        """Return the few numbers for each row that `choose` needs. `start` counts the rows before this table's."""

    def choose(self, weighed: Floats) -> Decided: ...


def decide_batches(
    rule: Rule | None, batches: Callable[[], Iterable[Table]], believe: Callable[[Table], Belief]
) -> Iterator[tuple[Table, Belief, Decided]]:
    """Decide the batches as one call. Under limits they are read twice, and only their weighing is kept between."""
    start, weighed, only = 0, [], []
    for table in batches():
        belief = believe(table)
        if rule is None:
            yield table, belief, Decided(pl.DataFrame())
            continue
        own, start = rule.weigh(belief, table, start), start + len(table)
        if rule.limited:
            weighed.append(own)
            only = [(table, belief)] if len(weighed) == 1 else []
        else:
            yield table, belief, rule.choose(own)
    if rule and weighed:
        decided, start = rule.choose(np.concatenate(weighed)), 0
        for table, belief in only or ((table, believe(table)) for table in batches()):
            yield table, belief, Decided(decided.columns.slice(start, len(table)), decided.notes)
            start += len(table)
