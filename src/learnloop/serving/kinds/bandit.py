"""Serving a bandit: each row gets an action, whose propensity is journalled, and feedback gives its reward."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from learnloop.reinforcement.bandits.learner import Bandit, reward_of
from learnloop.serving.following import Follower
from learnloop.serving.rows import check_given
from learnloop.serving.served import Answers, Interface, Row


class ServedBandit:
    def __init__(self, bandit: Bandit) -> None:
        self._bandit = bandit
        self.follower = Follower(bandit, lambda row: bandit.learn_one(row.inputs, row.answer["action"], row.label))
        # The bandit's own draws follow from its file, so every worker and every restart would repeat them.
        self._rng = np.random.default_rng()

    @property
    def interface(self) -> Interface:
        with self.follower.lock:
            return Interface("reward", self._bandit.columns, required=False)

    def answer(self, rows: Sequence[Row]) -> Answers:
        with self.follower.lock:
            check_given(rows, self._bandit.columns)
            return Answers([self._choose(row) for row in rows])

    def label(self, given: Any, new_classes: bool) -> float:
        return reward_of(given)

    def _choose(self, row: Row) -> Row:
        chances = self._bandit.chances(row)
        action = list(chances)[self._rng.choice(len(chances), p=list(chances.values()))]
        return {"action": action, "propensity": chances[action]}
