"""Deciding without costs: by a threshold, a wanted precision or recall, or the top rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Floats
from learnloop.data.table import Table
from learnloop.data.target import Target
from learnloop.decisions.limits import Limit
from learnloop.decisions.rule import Decided
from learnloop.decisions.tariff import Tariff
from learnloop.errors import LearnloopError, check_share
from learnloop.estimate import Estimate, figure
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.evaluation.held_out import HeldOut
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
        def percent(share: Estimate) -> str:
            return f"{share.value:.1%} (95% interval {share.low:.1%} to {share.high:.1%})"

        statement = (
            f"Choosing {self.positive!r} at a probability of {figure(self.threshold)} or more flags "
            f"{self.flagged.value:.1%} of {self.rows:,} held-out rows"
        )
        if self.flagged.value:
            statement += f", with precision {percent(self.precision)} and recall {percent(self.recall)}"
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
        flagged = self._flagged(weighed[:, 0])
        actions = pl.Series("action", self.target.classes)[np.where(flagged, self.positive, weighed[:, 1]).astype(int)]
        if not isinstance(self.cut, Limit):
            return Decided(actions.to_frame(), (str(self.promise),))
        notes = [str(replace(self, cut=float(weighed[flagged, 0].min())).promise)] if flagged.any() else []
        return Decided(actions.to_frame(), tuple(notes))

    @cached_property
    def promise(self) -> Delivery:
        return self.delivery(self.held_out)

    def delivery(self, judged: HeldOut, findings: tuple[Finding, ...] = ()) -> Delivery:
        chances, actual = judged.expected[:, self.positive], judged.labels == self.positive
        flagged, bootstrap = self._flagged(chances), Bootstrap(judged.units, judged.weights)

        def rate(hits: Bools, trials: Bools) -> Estimate:
            resampled = bootstrap.share(bootstrap.total(1.0 * hits), bootstrap.total(1.0 * trials))
            return estimate(resampled if trials.any() else resampled * np.nan, bootstrap.stretch, (0, 1))

        return Delivery(
            positive=self.target.classes[self.positive],
            threshold=float(chances[flagged].min(initial=1)) if isinstance(self.cut, Limit) else self.cut,
            precision=rate(flagged & actual, flagged),
            recall=rate(flagged & actual, actual),
            flagged=rate(flagged, np.ones_like(flagged)),
            rows=len(chances),
            findings=findings,
        )

    def _flagged(self, chances: Floats) -> Bools:
        if not isinstance(self.cut, Limit):
            return chances >= self.cut
        flagged = np.zeros(len(chances), dtype=bool)
        flagged[np.argsort(-chances, kind="stable")[: self.cut.rows(len(chances))]] = True
        return flagged


def threshold_for(goal: str, wanted: Any, held_out: HeldOut, positive: int) -> float:
    """Return the threshold itself, the lowest that reaches a "precision", or the highest that reaches a "recall"."""
    wanted = check_share(wanted, goal)
    if goal == "threshold":
        return wanted
    descending, rank, rows = np.unique(-held_out.expected[:, positive], return_inverse=True, return_counts=True)
    hits = np.bincount(rank, held_out.weights * (held_out.labels == positive)).cumsum()
    if not hits[-1]:
        raise LearnloopError(f"No held-out row is of that class, so no {goal} can be promised. Give a threshold.")
    if goal == "recall":
        return float(-descending[np.argmax(hits / hits[-1] >= float(wanted) - 1e-12)])
    precision = np.where(rows.cumsum() >= _FEWEST_FLAGGED, hits / np.bincount(rank, held_out.weights).cumsum(), 0)
    if not len(enough := np.flatnonzero(precision >= float(wanted) - 1e-12)):
        raise LearnloopError(
            f"No threshold reaches a precision of {float(wanted):.1%} on {_FEWEST_FLAGGED} or more held-out rows. "
            f"The best is {np.floor(precision.max() * 1000) / 1000:.1%}: ask for that or less, or add telling columns."
        )
    return float(-descending[enough[-1]])
