"""What `policy` returns."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.table import Table
from learnloop.estimate import Estimate
from learnloop.findings import Finding, warn
from learnloop.frozen import frozen
from learnloop.reinforcement.logged.caution import Caution
from learnloop.reinforcement.logged.report import describe, page
from learnloop.reinforcement.logged.scorer import ActionScorer
from learnloop.reinforcement.logged.value import ActionsByBand, LoggedAction, PolicyValue
from learnloop.report.sections import Report
from learnloop.result import RowResult

OWN_POLICIES = ("learned", "logging", "single", "uniform")


@frozen
class LoggedPolicy(RowResult):
    """Which action to take in each row, and what the log says that is worth.

    `values` has the "learned" policy, the "logging" one, the best "single" action, the "uniform" policy, and then those
    that were given to compare.
    """

    action: str
    reward: str
    values: dict[str, PolicyValue]
    best_action: Any
    gain_over_single: Estimate
    by_action: tuple[LoggedAction, ...]
    profiles: tuple[ActionsByBand, ...]
    rows: int
    episodes: int | None  # None for a log of single decisions.
    discount: float
    findings: tuple[Finding, ...]
    rewards: ActionScorer
    behaviour: ActionScorer
    caution: Caution
    fingerprint: str

    @property
    def value(self) -> Estimate:
        return self.values["learned"].value

    @property
    def gain(self) -> Estimate:
        """Over the logging policy."""
        return self.values["learned"].gain

    @property
    def scores(self) -> dict[str, Estimate]:
        return {"value": self.value, "gain": self.gain}

    @property
    def beats_baseline(self) -> bool:
        """The baseline is the logging policy."""
        return self.gain.low > 0

    @property
    def beats_single(self) -> bool:
        return self.gain_over_single.low > 0

    @property
    def actions(self) -> tuple[Any, ...]:
        return tuple(logged.action for logged in self.by_action)

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.rewards.featurizer.columns

    def predictions(self, table: Table) -> pl.DataFrame:
        """Return each row's `action` and its `expected_reward`, which in a sequence includes the steps to come."""
        rewards = self.rewards.scores(table)
        choices = self.caution.choose(rewards, self.behaviour.scores(table))
        expected = rewards[np.arange(len(choices)), choices]
        return pl.DataFrame({"action": pl.Series(self.actions)[choices], "expected_reward": expected})

    def predict_one(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return super().predict_one(row or {self.action: None})  # A row needs a cell to be a row.

    def act(self, row: Mapping[str, Any]) -> Any:
        """Return the action for one row."""
        return self.predict_one(row)["action"]

    def expected_rewards(self, data: Data, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return a column `reward_<action>` for each action, blank in rows where the log does not support it."""
        table = self._read(data, reading)
        warn(table.findings)
        rewards = np.where(self.caution.open(self.behaviour.scores(table)), self.rewards.scores(table), np.nan)
        names = [f"reward_{action}" for action in self.actions]
        return pl.DataFrame(dict(zip(names, rewards.T, strict=True)), nan_to_null=True)

    def summary(self) -> dict[str, Any]:
        names = ["action", "reward", "rows", "episodes", "value", "gain", "beats_baseline", "best_action"]
        names += ["gain_over_single", "beats_single", "values", "by_action", "findings"]
        return {name: getattr(self, name) for name in names} | {"context": [column.name for column in self.columns]}

    def page(self) -> Report:
        return page(self)

    def __repr__(self) -> str:
        return f"<LoggedPolicy for {self.action!r}: {self.reward} {self.value}>"

    def __str__(self) -> str:
        return describe(self)


def fingerprint(actions: Ints, rewards: Floats) -> str:
    """Return a short name for a log."""
    return hashlib.sha256(actions.tobytes() + rewards.tobytes()).hexdigest()[:16]
