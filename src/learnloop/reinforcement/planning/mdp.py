"""A Markov decision process as sparse arrays, whose size grows with the transitions that can happen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from learnloop.arrays import Bools, Floats, Ints
from learnloop.errors import DataError
from learnloop.findings import Finding

_ROUNDED = 0.0201  # Such as 0.33 three times, or 0.17 six times.


class Transitions(NamedTuple):
    """One entry for each outcome. States and actions are indices."""

    state: Ints
    action: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    terminated: Bools


@dataclass(frozen=True)
class Mdp:
    """Each action that a state allows is a *pair*, and pairs are sorted by state.

    A state that allows none has one pair, with the action -1, that earns nothing and ends the episode.
    """

    states: tuple[Any, ...]
    actions: tuple[Any, ...]
    state: Ints
    action: Ints
    reward: Floats  # Expected.
    onward: sparse.csr_array  # From pairs to states. Outcomes that terminate are left out, so nothing follows them.
    may_end: Bools

    @cached_property
    def first_pairs(self) -> Ints:
        return np.searchsorted(self.state, np.arange(len(self.states)))

    def backup(self, values: Floats, discount: float) -> Floats:
        """Return each pair's value, given those of the states that follow."""
        return self.reward + discount * (self.onward @ values)

    def best(self, by_pair: Floats) -> Floats:
        """Return each state's greatest value."""
        return np.maximum.reduceat(by_pair, self.first_pairs)

    def greedy(self, by_pair: Floats) -> Ints:
        """Return each state's first pair of greatest value."""
        tops = np.flatnonzero(by_pair == self.best(by_pair)[self.state])
        return tops[np.searchsorted(tops, self.first_pairs)]


def build(
    states: tuple[Any, ...], actions: tuple[Any, ...], rows: Transitions, weighted: bool = False
) -> tuple[Mdp, list[Finding]]:
    """Check the transitions and gather them by pair. If `weighted`, their probabilities are only proportional."""

    def named(state: int, action: int) -> str:
        return f"the action {actions[action]!r} in the state {states[state]!r}"

    if (bad := ~(np.isfinite(rows.reward) & np.isfinite(rows.probability) & (rows.probability >= 0))).any():
        at = bad.argmax()
        raise DataError(
            f"An outcome of {named(rows.state[at], rows.action[at])} has the probability {rows.probability[at]:g} and "
            f"the reward {rows.reward[at]:g}. Give finite numbers, and no probability below 0."
        )
    idle = np.flatnonzero(np.bincount(rows.state, minlength=len(states)) == 0)
    keys = np.concatenate([rows.state * (len(actions) + 1) + rows.action + 1, idle * (len(actions) + 1)])
    pairs, pair = np.unique(keys, return_inverse=True)
    pair = pair[: len(rows.state)]
    state, action = pairs // (len(actions) + 1), pairs % (len(actions) + 1) - 1

    totals = np.bincount(pair, rows.probability, len(pairs))
    off = np.where(action < 0, 0, totals == 0 if weighted else np.abs(totals - 1))
    worst = f"those of {named(state[off.argmax()], action[off.argmax()])} add up to {totals[off.argmax()]:.6g}"
    if off.max() > _ROUNDED:
        raise DataError(
            f"The probabilities of an action's outcomes must add up to 1, but {worst}. "
            "List every outcome once, with those that end the episode marked as terminated."
        )
    message = f"Probabilities that look rounded were scaled to add up to 1: {worst}."
    findings = [Finding("rounded_probabilities", (), message)] if off.max() > 1e-6 else []

    chance = rows.probability / totals[pair]
    on = ~rows.terminated & (chance > 0)
    onward = sparse.csr_array((chance[on], (pair[on], rows.next_state[on])), shape=(len(pairs), len(states)))
    reward = np.bincount(pair, chance * rows.reward, len(pairs)).astype(float)
    may_end = (action < 0) | (np.bincount(pair, chance * rows.terminated, len(pairs)) > 0)
    return Mdp(states, actions, state, action, reward, onward, may_end), findings
