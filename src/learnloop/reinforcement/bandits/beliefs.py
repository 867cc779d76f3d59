"""What each action is expected to earn in a context, and how sure that is.

Each action has the online learner's hashed Kalman filters, blended by how well they have lately predicted. Their
variances are in units of the noise, so their means are linear in the rewards, and no scale of reward needs a setting.

A filter starts from 0, and an action should start from the mean reward, which keeps moving. So a twin of each filter
learns the constant 1: what it still lacks of 1 is the share that the mean reward supplies.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.models.compiled import compiled
from learnloop.models.online import hashed_linear
from learnloop.models.online.hashed_linear import MODELS
from learnloop.models.online.hashing import COLUMN_SLOTS, MOMENTS, featurize, observe_cells
from learnloop.streaming.inputs import Cells
from learnloop.streaming.kernel import shift_trust

# As `hashed_linear.PACES`: for faint effects, as with clicks; for moderate and for strong ones; for ones that drift.
_PACES = np.array([[0.003, 1e-9], [0.05, 1e-7], [1.0, 1e-5], [1.0, 1e-3]], dtype=np.float32)
_INTERCEPT = 3.0  # Actions are presumed to differ more on the whole than in any one feature.
# Doubt is that of a plain mean, with a little of the filters'. All of theirs would explore far too long, since it grows
# with the columns, and varied contexts do much of the exploring by themselves.
_OF_MEAN, _OF_FILTERS = 0.6, 0.03
_UNTRIED = 0.25  # The rewards that an action is credited with before its first.
_MOST_SURPRISE = 30.0

_GAUGES = np.dtype(
    [
        ("columns", "i8"),
        ("rewards", "i8"),
        ("origin", "f8"),  # The first reward. Taking it from the rest keeps their digits in float32.
        ("mean", "f8"),  # From the origin.
        ("errors", "f8"),  # The sum of the squares, of all actions.
    ]
)
_ARM = np.dtype([("chosen", "i8"), ("rewards", "i8"), ("total", "f8"), ("errors", "f8")])


class Beliefs(NamedTuple):
    """The arrays that learning changes. Their names and shapes are part of the file format."""

    gauges: Array
    arms: Array  # A record for each action.
    columns: Array
    weights: Floats
    paces: Floats
    trust: Floats

    @classmethod
    def new(cls, actions: int, bits: int) -> "Beliefs":
        arrays = np.zeros(1, _GAUGES), np.zeros(actions, _ARM), np.zeros(COLUMN_SLOTS, MOMENTS)
        return cls(*arrays, hashed_linear.new_weights(bits), _PACES.copy(), np.full(MODELS, 1 / MODELS))

    def expect(self, cells: Cells) -> tuple[Floats, Floats]:
        """Return each action's expected reward in each row, and the standard error of that."""
        shape = len(cells[0]) - 1, len(self.arms)
        means, errors = np.empty(shape), np.empty(shape)
        _expect(self[:], cells, self._scratch(cells), means, errors)
        return means, errors

    def learn(self, cells: Cells, actions: Ints, rewards: Floats) -> None:
        """Learn from the rows in order, passing over those whose reward is NaN."""
        _learn(self[:], cells, self._scratch(cells), actions, rewards)

    def _scratch(self, cells: Cells) -> tuple[Array, ...]:
        longest = len(cells[1]) if len(cells[0]) == 2 else int(np.diff(cells[0]).max(initial=0))
        return _room(1 << longest.bit_length(), len(self.arms))


@lru_cache(maxsize=16)
def _room(cells: int, actions: int) -> tuple[Array, ...]:
    """Return arrays to work in. Bandits can share them: a kernel keeps nothing there, and never yields to a thread."""
    room = 2 * cells + 1  # At most two features for a cell, and the intercept.
    features = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
    return *features, np.empty((2, MODELS, 2 * actions)), np.empty((2, MODELS))


@compiled
def _features(columns: Array, cells: Any, row: int, scratch: Any) -> int:
    starts, keys, values = cells
    hashes, places, sizes, _, _ = scratch
    count = featurize(columns, keys, values, starts[row], starts[row + 1], hashes, places, sizes)
    sizes[0] = _INTERCEPT
    return count


@compiled
def _view(beliefs: Beliefs, scratch: Any, count: int, action: int) -> tuple[float, float]:
    """Fill in each filter's expected reward, from the origin. Return their blend, and its variance over the noise's."""
    hashes, _, sizes, outputs, by_model = scratch
    scores, doubts, views = outputs[0], outputs[1], by_model[0]
    for output in (2 * action, 2 * action + 1):
        hashed_linear.score(beliefs.weights, beliefs.paces, hashes, sizes, count, output, scores, doubts)
    blend = doubt = 0.0
    for model in range(MODELS):
        views[model] = scores[model, 2 * action] + (1 - scores[model, 2 * action + 1]) * beliefs.gauges[0]["mean"]
        blend += beliefs.trust[model] * views[model]
        doubt += beliefs.trust[model] * doubts[model, 2 * action]
    return blend, doubt


@compiled
def _expect(arrays: Any, cells: Any, scratch: Any, means: Floats, errors: Floats) -> None:
    beliefs = Beliefs(*arrays)
    gauges = beliefs.gauges[0]
    pooled = gauges["errors"] / max(gauges["rewards"], 1)
    for row in range(len(means)):
        count = _features(beliefs.columns, cells, row, scratch)
        for action in range(len(beliefs.arms)):
            arm = beliefs.arms[action]
            blend, doubt = _view(beliefs, scratch, count, action)
            # An action that has never paid looks free of noise, and a lottery is noisier than the rest.
            noise = max(pooled, arm["errors"] / max(arm["rewards"], 1))
            doubt = _OF_MEAN / (arm["rewards"] + _UNTRIED) + _OF_FILTERS * doubt
            means[row, action], errors[row, action] = gauges["origin"] + blend, math.sqrt(noise * doubt)


@compiled
def _learn(arrays: Any, cells: Any, scratch: Any, actions: Ints, rewards: Floats) -> None:
    beliefs = Beliefs(*arrays)
    gauges = beliefs.gauges[0]
    starts, keys, values = cells
    hashes, _, sizes, outputs, by_model = scratch
    for row in range(len(rewards)):
        if math.isnan(rewards[row]):
            continue
        if not gauges["rewards"]:
            gauges["origin"] = rewards[row]
        action, reward = actions[row], rewards[row] - gauges["origin"]
        count = _features(beliefs.columns, cells, row, scratch)
        blend, _ = _view(beliefs, scratch, count, action)
        for output, wanted in ((2 * action, reward), (2 * action + 1, 1.0)):
            for model in range(MODELS):
                step = (wanted - outputs[0, model, output], 1.0, 1.0, outputs[1, model, output])
                hashed_linear.update(beliefs.weights, beliefs.paces, hashes, sizes, count, output, model, step)

        arm = beliefs.arms[action]
        arm["rewards"] += 1
        arm["total"] += rewards[row]
        arm["errors"] += (reward - blend) ** 2
        gauges["rewards"] += 1
        gauges["mean"] += (reward - gauges["mean"]) / gauges["rewards"]
        gauges["errors"] += (reward - blend) ** 2
        gauges["columns"] = observe_cells(
            beliefs.columns, gauges["columns"], keys, values, starts[row], starts[row + 1]
        )
        if gauges["errors"]:
            _likelihoods(by_model[0], reward, blend, gauges["errors"] / gauges["rewards"], by_model[1])
            shift_trust(beliefs.trust, by_model[1], 0)


@compiled
def _likelihoods(views: Floats, reward: float, blend: float, noise: float, likelihoods: Floats) -> None:
    """Normal ones, beside the blend's. A heavier tail would favour the filter that expects no click at all."""
    for model in range(MODELS):
        surprise = ((reward - views[model]) ** 2 - (reward - blend) ** 2) / (2 * noise)
        likelihoods[model] = math.exp(-min(max(surprise, -_MOST_SURPRISE), _MOST_SURPRISE))
