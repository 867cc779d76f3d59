"""Deep Q-learning with replay, a target network and double Q.

Mnih et al. (2015), Human-level Control through Deep Reinforcement Learning; van Hasselt, Guez and Silver (2016), Deep
Reinforcement Learning with Double Q-learning. States and rewards are scaled, so one set of settings suits many tasks.
"""

from typing import Any

import numpy as np

from learnloop.arrays import Floats
from learnloop.models.layers import AdamW, Tape, as_layers, backward, forward, initialise, parameter_count
from learnloop.reinforcement.agents.experience import Transition
from learnloop.reinforcement.agents.replay import Batch, Replay
from learnloop.reinforcement.agents.settings import AgentSettings
from learnloop.reinforcement.agents.value_network import InputScaling, ValueNetwork
from learnloop.reinforcement.environments.spaces import GymSpace

_HIDDEN = (64, 64)
_RATE = 2e-3
_BATCH = 128
_REACH = 4  # Steps of real reward in each target, which carry news back faster than one does.
_ROUND_STEPS, _ROUND_UPDATES = 64, 12  # A round's targets are computed together, which is much cheaper.
_FOLLOWING = 0.3  # How far the target network moves towards the learner after each round.
_ADVANTAGE = 0.3
_RESCALING_STEPS = 16 * _ROUND_STEPS
_MOST_KEPT, _MOST_KEPT_NUMBERS = 200_000, 25_000_000
_LONGEST_HOLD, _MEAN_HOLD = 24, 3
_CANDIDATES = 8


def duel(outputs: Floats) -> Floats:
    """Shrink the differences between actions, so that what they share is learned from any of them.

    This is the duelling head of Wang et al. (2016) as a fixed linear map. It is symmetric, so it maps gradients too.

    >>> duel(np.array([[0.0, 10.0]])).tolist()
    [[3.5, 6.5]]
    """
    actions = outputs.shape[-1]
    return _ADVANTAGE * outputs + outputs @ np.full((actions, 1), (1 - _ADVANTAGE) / actions, outputs.dtype)


def double_q_targets(batch: Batch, by_learner: Floats, by_target: Floats) -> Floats:
    """One network picks the later action and the other values it, since a maximum of noisy values is too high."""
    return batch.rewards + batch.weights * by_target[np.arange(len(by_target)), by_learner.argmax(axis=1)]


class DeepQ:
    """Learns for `steps` steps, leaving networks from the second half in `candidates`."""

    def __init__(
        self, states: GymSpace, actions: int, settings: AgentSettings, steps: int, rng: np.random.Generator
    ) -> None:
        self._states, self._actions, self._settings, self._steps, self._rng = states, actions, settings, steps, rng
        self._sizes = (states.width, *_HIDDEN, actions)
        self._parameters, self._target, self._gradient = np.zeros((3, parameter_count(self._sizes)), np.float32)
        self._layers, self._target_layers, self._gradient_layers = (
            as_layers(flat, self._sizes) for flat in (self._parameters, self._target, self._gradient)
        )
        initialise(self._layers, rng)
        self._target[:] = self._parameters
        self._optimiser = AdamW(self._parameters, beta2=0.999)

        width = states.entries
        self._replay = Replay(min(steps, _MOST_KEPT, _MOST_KEPT_NUMBERS // width), width)
        self._scaling, self._unit = InputScaling(np.zeros(width), np.ones(width)), 1.0
        self._warm_up = max(min(_RESCALING_STEPS, steps // 10), 1)
        self._held, self._hold, self._rewarded = 0, 0, False
        self._due = {steps - at * steps // (2 * _CANDIDATES) for at in range(_CANDIDATES)}
        self.candidates: dict[int, ValueNetwork] = {}

    def observe(self, observation: Any) -> Floats:
        return self._states.numbers(observation)

    def choose(self, state: Floats, progress: float) -> int:
        """Hold each random action for a while, since jitter gets nowhere in a world with inertia.

        Dabney, Ostrovski and Barreto (2021), Temporally-Extended Epsilon-Greedy Exploration.
        """
        if not self._hold:
            # Until a reward is found all actions tie, and always taking the first would never find one.
            informed = self._rewarded and self._replay.added >= self._warm_up
            epsilon = self._settings.epsilon_at(progress) if informed else 1.0
            # The chance of starting a hold that leaves about `epsilon` of all steps random.
            if self._rng.random() >= epsilon / (epsilon + _MEAN_HOLD * (1 - epsilon)):
                return int(forward(self._layers, self._scaling.features(self._states, state)).argmax())
            self._held, self._hold = int(self._rng.integers(self._actions)), min(self._rng.zipf(2), _LONGEST_HOLD)
        self._hold -= 1
        return self._held

    def learn(self, transition: Transition) -> None:
        self._replay.add(transition)
        self._rewarded |= transition.reward != 0
        if transition.terminated or transition.truncated:
            self._hold = 0
        taken = self._replay.added
        if taken == self._warm_up or not taken % _RESCALING_STEPS:
            self._rescale()
        if taken >= self._warm_up and not taken % _ROUND_STEPS:
            self._train((self._settings.rate or _RATE) * (1 - 0.9 * taken / self._steps))
        if taken in self._due:
            self.candidates[taken] = self._snapshot()

    def _train(self, rate: float) -> None:
        batch = self._replay.sample(_BATCH * _ROUND_UPDATES, _REACH, self._settings.discount, self._rng)
        inputs, later = (self._scaling.features(self._states, each) for each in (batch.states, batch.later_states))
        later_values = self._unit * duel(forward(self._target_layers, later))
        targets = double_q_targets(batch, forward(self._layers, later), later_values) / self._unit
        chosen = duel((batch.actions[:, None] == np.arange(self._actions)).astype(np.float32))
        rounds = (each.reshape(_ROUND_UPDATES, _BATCH, -1) for each in (inputs, chosen, targets.astype(np.float32)))
        for rows, mix, wanted in zip(*rounds, strict=True):
            values = np.einsum("ij,ij->i", forward(self._layers, rows, tape := Tape([], [])), mix)
            slope = (values[:, None] - wanted).clip(-1, 1)  # Of the Huber loss.
            backward(self._layers, tape, mix * slope / _BATCH, self._gradient_layers)
            self._optimiser.step(self._gradient, rate)
        self._target += _FOLLOWING * (self._parameters - self._target)

    def _rescale(self) -> None:
        states, rewards = self._replay.overview(10_000)
        constant = np.ptp(states, axis=0) == 0
        self._scaling = InputScaling(states.mean(axis=0), np.where(constant, 1, states.std(axis=0)))
        if unit := float(max(10 * np.sqrt(np.mean(rewards**2)), np.abs(rewards).max())):
            for array in (*self._layers[-1], *self._target_layers[-1]):
                array *= self._unit / unit  # So that the values learned so far stay as they are.
            self._unit = unit

    def _snapshot(self) -> ValueNetwork:
        """Copy the target network, which as an average acts more steadily than the learner."""
        parameters = self._target.copy()
        for array in as_layers(parameters, self._sizes)[-1]:
            array[:] = duel(array)
        return ValueNetwork(parameters, self._sizes, self._scaling, self._unit)
