"""Stepping through episodes, and judging a policy by their returns."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from learnloop.arguments import check_whole
from learnloop.arrays import Floats
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate, figure
from learnloop.evaluation.bootstrap import mean_estimate, share_estimate
from learnloop.findings import Finding
from learnloop.frozen import frozen
from learnloop.reinforcement.environments.opening import wrappers

EPISODE_STEPS = 1000  # For an environment with no time limit, in which a policy could go round in circles for ever.


class Simulator:
    """An environment whose episodes all end, with seeds drawn from one generator."""

    def __init__(self, env: Any, rng: np.random.Generator, episode_steps: int | None = None) -> None:
        from gymnasium.wrappers import TimeLimit

        if episode_steps is not None:
            check_whole(episode_steps, "episode_steps", least=1)
        timed = any(isinstance(wrapper, TimeLimit) for wrapper in wrappers(env))
        self.limit = episode_steps or (math.inf if timed else EPISODE_STEPS)
        self.env, self.rng = env, rng
        self.taken = 0  # In this episode.
        self.cut_short = 0  # Episodes ended by a limit that nobody asked for.
        self._unasked = episode_steps is None
        self._seeded = False

    def reset(self, seed: int | None = None) -> Any:
        """Start an episode. Seeding is slow, so without a `seed` the environment's generator runs on."""
        if seed is None and not self._seeded:
            seed = self.new_seed()
        self._seeded, self.taken = True, 0
        started = self.env.reset(seed=seed)
        if not isinstance(started, tuple) or len(started) != 2:
            raise LearnloopError("The environment's reset must return (observation, info), as Gymnasium asks.")
        return started[0]

    def new_seed(self) -> int:
        return int(self.rng.integers(2**31))

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        """Return the next state, the reward, and whether the episode terminated or else was truncated."""
        stepped = self.env.step(action)
        try:
            state, reward, terminated, truncated, _ = stepped
            reward = float(reward)
        except (TypeError, ValueError):
            raise LearnloopError(
                "The environment's step must return (observation, reward, terminated, truncated, info), as Gymnasium "
                "asks, with one number as the reward."
            ) from None
        if not math.isfinite(reward):
            raise LearnloopError(f"The environment gave a reward of {reward}. Make every reward a finite number.")
        self.taken += 1
        if self.taken >= self.limit and not (terminated or truncated):
            truncated = True
            self.cut_short += self._unasked
        return state, reward, bool(terminated), bool(truncated and not terminated)

    def rewards(self, act: Callable[[Any], Any], seed: int | None = None) -> Iterator[float]:
        """Play one episode."""
        state, terminated, truncated = self.reset(seed), False, False
        while not (terminated or truncated):
            state, reward, terminated, truncated = self.step(act(state))
            yield reward


@frozen
class EpisodeScore:
    """The undiscounted returns of episodes that took no part in learning."""

    mean_return: Estimate
    returns: Floats
    mean_steps: float
    findings: tuple[Finding, ...] = ()

    def beats(self, other: "EpisodeScore") -> bool:
        """Say whether the 95% interval of the difference between the means lies above 0."""
        ours, theirs = self.mean_return, other.mean_return
        return ours.value - theirs.value > math.hypot(ours.value - ours.low, theirs.high - theirs.value) + 1e-12

    def __str__(self) -> str:
        count = len(self.returns)
        if not np.ptp(self.returns):
            # An interval of no width would claim too much: so few episodes can miss a rare one.
            rare = 1 - 0.05 ** (1 / count)
            return f"Return {figure(self.returns[0])} on all {count:,} fresh episodes (up to {rare:.0%} could differ)"
        return f"Mean return {self.mean_return} on {count:,} fresh episodes"

    def __repr__(self) -> str:
        return f"<{self}>"


def judge(simulator: Simulator, act: Callable[[Any], Any], count: int) -> EpisodeScore:
    returns, lengths, cut_before = np.zeros(count), np.zeros(count), simulator.cut_short
    for index in range(count):
        returns[index], lengths[index] = math.fsum(simulator.rewards(act)), simulator.taken
    findings = []
    if cut := simulator.cut_short - cut_before:
        message = (
            f"{cut:,} of {count:,} judged episodes had not ended after {simulator.limit:,} steps, and were cut off "
            "there. The policy may go round in circles; if episodes are meant to be longer, raise episode_steps."
        )
        findings.append(Finding("unfinished_episodes", (), message))
    return EpisodeScore(mean_with_interval(returns), returns, float(lengths.mean()), tuple(findings))


def mean_with_interval(values: Floats) -> Estimate:
    return share_estimate(values) if np.isin(values, (0, 1)).all() else mean_estimate(values)


def evaluate(env: Any, act: Callable[[Any], Any], count: int, seed: int, limit: int | None) -> EpisodeScore:
    """Judge a policy with the settings that the user gave."""
    check_whole(count, "episodes", least=2)
    check_whole(seed, "seed")
    return judge(Simulator(env, np.random.default_rng(seed), limit), act, count)
