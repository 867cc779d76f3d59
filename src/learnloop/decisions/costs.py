"""Deciding by least expected cost: an action for each row of classes, or a quantity for each row of numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.decisions.formula import Formula
from learnloop.decisions.limits import Limit
from learnloop.decisions.rule import Decided
from learnloop.decisions.tariff import Tariff
from learnloop.decisions.transport import allocate, shadow_prices
from learnloop.errors import LearnloopError
from learnloop.estimate import figure
from learnloop.uncertainty.belief import Belief
from learnloop.uncertainty.distribution import Distribution


@dataclass(frozen=True)
class Costs:
    """`cells` has, for each action, its cost under each of the target's classes."""

    target: Target
    cells: Mapping[Any, tuple[Formula, ...]]
    limits: Mapping[Any, Limit]
    tariff: Tariff

    @property
    def actions(self) -> list[Any]:
        return list(self.cells)

    @property
    def limited(self) -> bool:
        return bool(self.limits)

    def expected(self, probabilities: Floats, columns: dict[str, pl.Series], rows: Ints) -> Floats:
        """Return each row's expected cost of each action. `rows` has their positions in the user's table."""
        expected = np.zeros((len(self.cells), len(probabilities)))
        for total, cells in zip(expected, self.cells.values(), strict=True):
            if all(cell is cells[0] for cell in cells):  # Exactly that cost, however the probabilities are rounded.
                total += cells[0].values(columns, rows)
                continue
            for cell, chance in zip(cells, probabilities.T, strict=True):
                total += chance * cell.values(columns, rows)
        return expected.T

    def capacities(self, rows: int) -> Ints:
        capacities = np.array([self.limits[name].rows(rows) if name in self.limits else rows for name in self.cells])
        if capacities.sum() < rows:
            each = ", ".join(f"{name} {most:,}" for name, most in zip(self.cells, capacities, strict=True))
            raise LearnloopError(
                f"The limits leave room for {capacities.sum():,} of the {rows:,} rows ({each}), and every row needs "
                "an action. Raise a limit, or leave one action without any."
            )
        return capacities

    def weigh(self, belief: Belief, table: Table, start: int = 0) -> Floats:
        assert not isinstance(belief, Distribution)
        return self.expected(belief, self.tariff.columns(table), start + np.arange(len(table)))

    def choose(self, weighed: Floats) -> Decided:
        capacities = self.capacities(len(weighed))
        chosen = allocate(weighed, capacities)
        prices = shadow_prices(weighed, chosen) if self.limits else np.zeros(len(capacities))
        return Decided(
            pl.DataFrame(
                {
                    "action": pl.Series(self.actions, strict=False)[chosen],
                    "expected_cost": weighed[np.arange(len(chosen)), chosen],
                }
            ),
            tuple(
                f"{name!r} is at its limit of {most:,} in {len(chosen):,} rows. One more would save {figure(price)}."
                for name, most, price in zip(self.cells, capacities, prices, strict=True)
                if price > 0 and name in self.limits
            ),
        )


@dataclass(frozen=True)
class Order:
    """The newsvendor's rule: order the quantile at which one more unit is as likely to cost as to save."""

    too_many: Formula
    too_few: Formula
    tariff: Tariff
    limited: bool = False

    def unit_costs(self, columns: dict[str, pl.Series], rows: Ints) -> tuple[Floats, Floats]:
        """Return each row's cost of a unit too many, and of a unit too few."""
        over, under = (formula.values(columns, rows) for formula in (self.too_many, self.too_few))
        for formula, values in ((self.too_many, over), (self.too_few, under)):
            if len(bad := np.flatnonzero(values < 0)):
                where = f" in row {rows[bad[0]] + 1:,}" if formula.columns else ""
                raise LearnloopError(
                    f"{formula.place} is {values[bad[0]]:g}{where}, so no quantity is best. "
                    "Give the loss on each such unit, as a number that is not negative."
                )
        return over, under

    def weigh(self, belief: Belief, table: Table, start: int = 0) -> Floats:
        assert isinstance(belief, Distribution)
        over, under = self.unit_costs(self.tariff.columns(table), start + np.arange(len(table)))
        quantities = order_quantities(belief, over, under)
        above, below = belief.misses(quantities)
        return np.column_stack([quantities, over * above + under * below])

    def choose(self, weighed: Floats) -> Decided:
        return Decided(pl.DataFrame({"action": weighed[:, 0], "expected_cost": weighed[:, 1]}))


def critical_fractiles(too_many: Floats, too_few: Floats) -> Floats:
    """Return the chance of having enough that costs least.

    >>> critical_fractiles(np.array([1.0, 0.0]), np.array([3.0, 0.0]))
    array([0.75, 0.5 ])
    """
    return np.divide(too_few, too_many + too_few, out=np.full(len(too_few), 0.5), where=too_many + too_few > 0)


def order_quantities(demand: Distribution, too_many: Floats, too_few: Floats) -> Floats:
    """Return the quantities of least expected cost, in whole units if every past outcome was whole."""
    quantities = demand.outcomes(critical_fractiles(too_many, too_few)[:, None])[:, 0]
    return quantities.round() + 0.0 if demand.errors.whole else quantities
