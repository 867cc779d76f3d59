"""What `bandit` returns: a policy that changes with each reward."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from learnloop.archive.file import write_archive
from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.distinct import distinct
from learnloop.data.memory import plain
from learnloop.data.numbers import parse_number
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.data.words import parse_boolean
from learnloop.errors import DataError
from learnloop.findings import Finding, warn
from learnloop.reinforcement.bandits import exploration
from learnloop.reinforcement.bandits.actions import Actions
from learnloop.reinforcement.bandits.beliefs import Beliefs
from learnloop.reinforcement.bandits.checkpoint import BanditCheckpoint
from learnloop.reinforcement.bandits.summary import Arm, describe, page
from learnloop.reinforcement.logged.rewards import LARGEST_REWARD, rewards_of
from learnloop.report.sections import Report
from learnloop.result import RowResult
from learnloop.streaming.inputs import Cells, Header, Inputs
from learnloop.wording import listing

Row = Mapping[str, Any] | None

_STREAM = int.from_bytes(b"bandit")


class Choice(NamedTuple):
    """An action, and the probability with which it was chosen."""

    action: Any
    propensity: float


class Bandit(RowResult):
    """Choosing moves its random numbers on, and learning changes its beliefs. Do either from one thread at a time.

    A row is the context of a choice, and may be None. Its `action`, `propensity` and `reward` are never context.
    """

    findings = ()

    def __init__(self, saved: BanditCheckpoint) -> None:
        self.method, self.epsilon, self.ignore, self.seed = saved.method, saved.epsilon, saved.ignore, saved.seed
        self.followed = saved.followed
        self._actions, self._beliefs = Actions(saved.actions), Beliefs(**saved.beliefs)
        self._inputs = Inputs("reward", ("action", "propensity", *saved.ignore), saved.columns)
        # A simulation may well use the same seed, and its rewards must not be tied to these draws.
        self._rng = np.random.Generator(np.random.PCG64([saved.seed, _STREAM]).advance(self.chosen))

    def choose(self, row: Row = None, among: Iterable[Any] | None = None) -> Choice:
        """Draw an action, exploring as the method says. `among` names those on offer this time, if not all are."""
        offered = self._actions.places(among)
        chances = self._chances(self._cells(row), offered)
        drawn = exploration.draw(chances, self._rng)[0]
        self._beliefs.arms["chosen"][offered[drawn]] += 1
        return Choice(self.actions[offered[drawn]], chances.item(drawn))

    def choose_all(
        self, data: Data, among: Iterable[Any] | None = None, *, reading: ReadOptions = GUESS
    ) -> pl.DataFrame:
        """Return the `action` and `propensity` that `choose` would give for each row in turn."""
        offered, table = self._actions.places(among), self._read(data, reading)
        warn(table.findings)
        drawn = [self._draw(cells, offered) for cells in self._inputs.hash_frame(table.cells)]
        places, propensities = map(np.concatenate, zip((np.empty(0, np.int64), np.empty(0)), *drawn, strict=True))
        return pl.DataFrame({"action": self._actions.series()[places], "propensity": propensities})

    def chances(self, row: Row = None, among: Iterable[Any] | None = None) -> dict[Any, float]:
        """Return the probability that `choose` would now give each action."""
        offered = self._actions.places(among)
        chances = self._chances(self._cells(row), offered)[0].tolist()
        return {self.actions[place]: chance for place, chance in zip(offered, chances, strict=True)}

    def act(self, row: Row = None) -> Any:
        """Return the action that is expected to earn most, with no exploring."""
        return self.predict_one(row)["action"]

    def predictions(self, table: Table) -> pl.DataFrame:
        """Return `act`'s `action` for each row, and its `expected_reward`."""
        parts = (self._beliefs.expect(cells)[0] for cells in self._inputs.hash_frame(table.cells))
        means = np.concatenate([np.empty((0, len(self._actions))), *parts])
        return pl.DataFrame({"action": self._actions.series()[means.argmax(1)], "expected_reward": means.max(1)})

    def predict_one(self, row: Row = None) -> dict[str, Any]:
        means = self._beliefs.expect(self._cells(row))[0][0]
        return {"action": self.actions[means.argmax()], "expected_reward": float(means.max())}

    def learn_one(self, row: Row, action: Any, reward: Any) -> None:
        """Learn what an action earned, however long ago it was chosen. Rewards of 0 must be given too."""
        place, earned = self._actions.place(action.action if isinstance(action, Choice) else action), reward_of(reward)
        self._beliefs.learn(self._cells(row), np.array([place]), np.array([earned]))
        if row is not None:
            self._inputs.meet_row(row, self._header(row))

    def learn(
        self,
        data: Data,
        *,
        action: str = "action",
        reward: str = "reward",
        blank_reward: float | None = None,
        reading: ReadOptions = GUESS,
    ) -> None:
        """Do `learn_one` for each row of a log, whoever chose its actions. A blank reward teaches nothing."""
        table = as_table(data, options=reading)
        action, reward = table.find(action, "action column"), table.find(reward, "reward column")
        rewards = rewards_of(table, reward, blank_reward)
        places, strangers = self._logged_places(table, action)
        findings = [*table.findings, *strangers]
        if blank := int(np.isnan(rewards).sum()):
            message = f"{blank:,} rows have no {reward!r}, and taught nothing. If that means 0, set blank_reward to 0."
            findings.append(Finding("blank_rewards", (reward,), message))
        warn(findings)

        rewards = np.where(places < 0, np.nan, rewards)
        context = pl.DataFrame([cells for cells in table.cells.get_columns() if cells.name not in (action, reward)])
        self._inputs.meet_table(table, self._inputs.header(context.columns))
        first = 0
        for cells in self._inputs.hash_frame(context) if context.width else [_no_context(len(table))]:
            rows = slice(first, first := first + len(cells[0]) - 1)
            self._beliefs.learn(cells, places[rows], rewards[rows])

    def add_action(self, action: Any) -> None:
        """Offer one more action, which starts as an untried one."""
        self._actions, arms = Actions([*self.actions, action]), self._beliefs.arms
        self._beliefs = self._beliefs._replace(arms=np.append(arms, np.zeros(1, arms.dtype)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, atomically, from which `learnloop.load` carries on exactly where this stands."""
        write_archive(self.checkpoint(), path)

    def checkpoint(self) -> BanditCheckpoint:
        """Return what `save` writes. It shares the bandit's arrays, so copy it before learning more."""
        settings = (self.actions, self.method, self.epsilon, self.ignore, self.seed)
        return BanditCheckpoint(*settings, self.columns, self._beliefs._asdict(), self.followed)

    @property
    def actions(self) -> tuple[Any, ...]:
        return self._actions.names

    @property
    def columns(self) -> tuple[Column, ...]:
        """The context that it has learned from."""
        return self._inputs.columns

    @property
    def chosen(self) -> int:
        return int(self._beliefs.arms["chosen"].sum())

    @property
    def learned(self) -> int:
        return int(self._beliefs.gauges["rewards"][0])

    @property
    def arms(self) -> tuple[Arm, ...]:
        """How each action has fared."""
        return tuple(
            Arm(name, chosen, rewards, total / rewards if rewards else None)
            for name, (chosen, rewards, total, _) in zip(self.actions, self._beliefs.arms.tolist(), strict=True)
        )

    def summary(self) -> dict[str, Any]:
        names = ("method", "epsilon", "chosen", "learned", "arms", "findings")
        return {name: getattr(self, name) for name in names} | {"context": [column.name for column in self.columns]}

    def page(self) -> Report:
        return page(self)

    def __repr__(self) -> str:
        return f"<Bandit of {len(self.actions):,} actions: {self.method}, {self.learned:,} rewards learned>"

    def __str__(self) -> str:
        return describe(self)

    def _header(self, row: Mapping[str, Any]) -> Header:
        if type(row) is not dict and not isinstance(row, Mapping):
            raise DataError(f"The row is a {type(row).__name__}. Give a dict from names to cells, or None.")
        return self._inputs.header(row)

    def _cells(self, row: Row) -> Cells:
        return _no_context(1) if row is None else self._inputs.hash_row(row, self._header(row))

    def _read(self, data: Data, reading: ReadOptions = GUESS) -> Table:
        table = as_table(data, (), reading)
        return replace(table, findings=(*table.findings, *self._inputs.absent(table)))

    def _chances(self, cells: Cells, offered: list[int]) -> Floats:
        means, errors = self._beliefs.expect(cells)
        if len(offered) < len(self._actions):
            means, errors = means.take(offered, axis=1), errors.take(offered, axis=1)
        return exploration.chances(self.method, self.epsilon, means, errors, self.learned)

    def _draw(self, cells: Cells, offered: list[int]) -> tuple[Ints, Floats]:
        chances = self._chances(cells, offered)
        drawn = exploration.draw(chances, self._rng)
        places = np.array(offered)[drawn]
        self._beliefs.arms["chosen"] += np.bincount(places, minlength=len(self._actions))
        return places, chances[np.arange(len(drawn)), drawn]

    def _logged_places(self, table: Table, name: str) -> tuple[Ints, list[Finding]]:
        """Return each row's action, or -1 where it is not one of the bandit's."""
        levels, codes = distinct(table.cells.get_column(name).alias("cell"))
        typed = table.values[name].gather(np.unique(codes, return_index=True)[1])  # Such as 1.0 or "Yes", as read.
        found = (
            (self._actions.find(level), self._actions.find(read)) for level, read in zip(levels, typed, strict=True)
        )
        known = np.array([next((place for place in pair if place is not None), -1) for pair in found], np.int64)
        strangers = listing(level for level, place in zip(levels, known, strict=True) if place < 0)
        if len(known) and known.max() < 0:
            raise DataError(
                f"{name!r} holds {strangers}, and the bandit's actions are {listing(self.actions)}. "
                "Check that it is the right column."
            )
        message = f"{np.count_nonzero(known[codes] < 0):,} rows taught nothing: the bandit has no action {strangers}."
        return known[codes], [Finding("unknown_actions", (name,), message)] * bool(strangers)


def reward_of(cell: Any) -> float:
    """Return one reward as a number, with yes as 1."""
    reward = cell if type(cell) is float else plain(cell)
    if isinstance(reward, str):
        reward = parse_boolean(reward) if (number := parse_number(reward)) is None else number
    if not isinstance(reward, int | float) or not abs(reward) <= LARGEST_REWARD:
        raise DataError(f"The reward is {cell!r:.60}. Give a number, where more is better, or true or false.")
    return float(reward)


def _no_context(rows: int) -> Cells:
    return np.zeros(rows + 1, np.int64), np.empty(0, np.int64), np.empty(0)
