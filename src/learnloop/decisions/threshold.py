"""Deciding without costs: by a threshold, a wanted precision or recall, or the top rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from learnloop.arguments import check_share
from learnloop.arrays import Bools, Floats
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.decisions.limits import Limit
from learnloop.decisions.rule import Decided
from learnloop.decisions.tariff import Tariff
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate, figure, percent
from learnloop.evaluation.bootstrap import Bootstrap, Sums, estimate
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.ranking import alarms_and_hits, tally
from learnloop.findings import Finding
from learnloop.uncertainty.belief import Belief
from learnloop.uncertainty.distribution import Distribution

_FEWEST_FLAGGED = 10  # A precision that fewer rows show is luck.


@dataclass(frozen=True)
class Delivery:
    """What flagging the rows whose probability of `positive` is at least `threshold` gave on held-out rows."""

    positive: Any
    threshold: float
    precision: Estimate
    recall: Estimate
    flagged: Estimate
    rows: int
    findings: tuple[Finding, ...] = ()

    def __str__(self) -> str:
        def spanned(share: Estimate) -> str:
            return f"{percent(share.value)} (95% interval {share.span(percent)})"

        statement = (
            f"Choosing {self.positive!r} at a probability of {figure(self.threshold)} or more flags "
            f"{percent(self.flagged.value)} of {self.rows:,} held-out rows"
        )
        if self.flagged.value:
            statement += f", with precision {spanned(self.precision)} and recall {spanned(self.recall)}"
        return "\n".join([f"{statement}.", *(f"- {finding}" for finding in self.findings)])


@dataclass(frozen=True)
class Flagging:
    """Flagged rows get the `positive` class as their action, and the others the likeliest of the other classes."""

    target: Target
    positive: int
    cut: float | Limit  # A threshold, or how many of the likeliest rows to flag.
    held_out: HeldOut

    @property
    def limited(self) -> bool:
        return isinstance(self.cut, Limit)

    @property
    def tariff(self) -> Tariff:
        return Tariff((), self.target)

    def weigh(self, belief: Belief, table: Table, start: int = 0) -> Floats:
        assert not isinstance(belief, Distribution)
        others = belief.copy()
        others[:, self.positive] = -1
        return np.column_stack([belief[:, self.positive], others.argmax(axis=1)])

    def choose(self, weighed: Floats) -> Decided:
        flagged = self.flagged(weighed[:, 0])
        actions = pl.Series("action", self.target.classes)[np.where(flagged, self.positive, weighed[:, 1]).astype(int)]
        if not isinstance(self.cut, Limit):
            return Decided(actions.to_frame(), (str(self.promise),))
        notes = [str(replace(self, cut=float(weighed[flagged, 0].min())).promise)] if flagged.any() else []
        return Decided(actions.to_frame(), tuple(notes))

    @cached_property
    def promise(self) -> Delivery:
        ledger = FlagLedger(self, self.held_out)
        ledger.add(self.held_out)
        return ledger.result()

    def flagged(self, chances: Floats) -> Bools:
        if not isinstance(self.cut, Limit):
            return chances >= self.cut
        flagged = np.zeros(len(chances), dtype=bool)
        flagged[np.argsort(-chances, kind="stable")[: self.cut.rows(len(chances))]] = True
        return flagged


class FlagLedger:
    """Adds up a `Delivery` a batch at a time. The top rows are those of one batch, so they must come as one."""

    def __init__(self, rule: Flagging, sample: HeldOut) -> None:
        self._rule, self._bootstrap = rule, Bootstrap(sample.units, sample.weights)
        self._sums, self._rows, self._lowest = Sums(), 0, 1.0

    def add(self, judged: HeldOut) -> None:
        chances, actual = judged.expected[:, self._rule.positive], judged.labels == self._rule.positive
        flagged, bootstrap = self._rule.flagged(chances), self._bootstrap.over(judged.units, judged.weights)
        kinds = {"all": np.ones_like(flagged), "flagged": flagged, "actual": actual, "hits": flagged & actual}
        self._sums.add({name: bootstrap.total(1.0 * rows) for name, rows in kinds.items()})
        self._rows, self._lowest = self._rows + len(judged), float(chances[flagged].min(initial=self._lowest))

    def result(self) -> Delivery:
        rule, sums, bootstrap = self._rule, self._sums, self._bootstrap

        def rate(hits: str, trials: str) -> Estimate:
            resampled = bootstrap.share(sums[hits], sums[trials])
            return estimate(resampled if sums[trials][0] else resampled * np.nan, bootstrap.stretch, (0, 1))

        return Delivery(
            positive=rule.target.classes[rule.positive],
            threshold=self._lowest if isinstance(rule.cut, Limit) else rule.cut,
            precision=rate("hits", "flagged"),
            recall=rate("hits", "actual"),
            flagged=rate("flagged", "all"),
            rows=self._rows,
        )


def threshold_for(goal: str, wanted: Any, held_out: HeldOut, positive: int) -> float:
    """Return the threshold itself, the lowest that reaches a "precision", or the highest that reaches a "recall"."""
    wanted = check_share(wanted, goal)
    if goal == "threshold":
        return wanted
    chances, actual = held_out.expected[:, positive], held_out.labels == positive
    edges, rows = np.unique(chances, return_counts=True)
    descending, (alarms, hits) = edges[::-1], alarms_and_hits(tally(edges, chances, actual, held_out.weights))
    if not hits[-1]:
        raise LearnloopError(f"No held-out row is of that class, so no {goal} can be promised. Give a threshold.")
    if goal == "recall":
        return float(descending[np.argmax(hits / hits[-1] >= wanted - 1e-12)])
    precision = np.where(rows[::-1].cumsum() >= _FEWEST_FLAGGED, hits / (hits + alarms), 0)
    if not len(enough := np.flatnonzero(precision >= wanted - 1e-12)):
        raise LearnloopError(
            f"No threshold reaches a precision of {wanted:.1%} on {_FEWEST_FLAGGED} or more held-out rows. "
            f"The best is {np.floor(precision.max() * 1000) / 1000:.1%}: ask for that or less, or add telling columns."
        )
    return float(descending[enough[-1]])
