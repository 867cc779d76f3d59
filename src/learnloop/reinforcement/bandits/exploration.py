"""From beliefs about the actions to the chance of taking each.

An action is drawn from these chances and from nothing else, so the propensity that goes with it is exact.
"""

import math

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.models.compiled import compiled

# Each method, with the share of its choices that are made at random unless the user says otherwise.
METHODS = {"thompson": 0.02, "ucb": 0.02, "epsilon-greedy": 0.1}

_REACH = 4.5  # In standard errors: beyond it a belief has no weight to speak of.
_STEP = 0.25


def chances(method: str, epsilon: float, means: Floats, errors: Floats, rewards: int) -> Floats:
    """Return each action's probability in each row, given its expected reward and the standard error of that.

    >>> chances("epsilon-greedy", 0.1, np.array([[1.0, 2.0]]), np.ones((1, 2)), 100).round(2)
    array([[0.05, 0.95]])
    >>> chances("thompson", 0, np.array([[1.0, 2.0]]), np.ones((1, 2)), 100).round(2)
    array([[0.24, 0.76]])
    """
    optimism = math.sqrt(2 * math.log(rewards + 1)) if method == "ucb" else 0.0
    shares = np.zeros(means.shape)
    _fill_chances(method == "thompson", optimism, epsilon, means, errors, np.empty((2, means.shape[1])), shares)
    return shares


def draw(chances: Floats, rng: np.random.Generator) -> Ints:
    """Return an action for each row. Each uses up exactly one of the generator's numbers."""
    drawn = np.empty(len(chances), np.int64)
    _draw(chances, rng.random(len(chances)), drawn)
    return drawn


@compiled
def _draw(chances: Floats, uniforms: Floats, drawn: Ints) -> None:
    for row in range(len(chances)):
        left = uniforms[row]
        for action in range(chances.shape[1]):
            if left >= 0 and chances[row, action] > 0:  # So that rounding cannot end on one that has no chance.
                drawn[row], left = action, left - chances[row, action]


@compiled
def _fill_chances(
    sampling: bool, optimism: float, epsilon: float, means: Floats, errors: Floats, logs: Floats, shares: Floats
) -> None:
    actions = means.shape[1]
    for row in range(len(means)):
        mean, error, share = means[row], errors[row], shares[row]
        highest, doubtful, total = -math.inf, True, 0.0
        for action in range(actions):
            highest, doubtful = max(highest, mean[action] + optimism * error[action]), doubtful and error[action] > 0
        if sampling and doubtful:
            _chances_of_being_best(mean, error, logs, share)
        else:
            for action in range(actions):
                share[action] = mean[action] + optimism * error[action] == highest
        for action in range(actions):
            total += share[action]
        for action in range(actions):
            share[action] = (1 - epsilon) / total * share[action] + epsilon / actions


@compiled
def _chances_of_being_best(mean: Floats, error: Floats, logs: Floats, shares: Floats) -> None:
    """Add to `shares` how often each action would win if a value were sampled from every normal belief.

    The highest sample is below x with probability G, the product of the beliefs' distribution functions F. As x climbs,
    each rise of G is shared among the actions as their log F rise. The step suits the narrowest belief still in play.
    """
    actions, before, after = len(mean), logs[0], logs[1]
    leader = 0
    for action in range(actions):
        before[action] = -math.inf
        if mean[action] - _REACH * error[action] > mean[leader] - _REACH * error[leader]:
            leader = action
    x, below = -_REACH * error[leader], 0.0  # From the leader's mean, lest a step be lost beside a large reward.
    while True:
        step, total, rise = math.inf, 0.0, 0.0
        for action in range(actions):
            z = (x - (mean[action] - mean[leader])) / error[action]
            after[action] = math.log(0.5 * math.erfc(-z / math.sqrt(2))) if z < _REACH else 0.0
            step = min(step, _STEP * error[action]) if z < _REACH else step
            total += after[action]
            rise += after[action] - before[action]
        for action in range(actions):
            if 0 < rise < math.inf:
                shares[action] += (math.exp(total) - below) * (after[action] - before[action]) / rise
            before[action] = after[action]
        if step == math.inf:
            break
        x, below = x + step, math.exp(total)
