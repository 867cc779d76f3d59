"""What `agent` returns."""

from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate, figure
from learnloop.findings import Finding, noticed
from learnloop.frozen import frozen
from learnloop.reinforcement.agents.experience import ReturnCurve
from learnloop.reinforcement.agents.value_network import ValueNetwork
from learnloop.reinforcement.environments.episodes import EpisodeScore, evaluate
from learnloop.reinforcement.environments.grids import StateGrid
from learnloop.reinforcement.environments.opening import Environment, opened
from learnloop.reinforcement.environments.spaces import GymSpace, space_of
from learnloop.report.sections import Report
from learnloop.result import Result


@frozen
class GreedyPolicy:
    """Takes the action of highest value. A table has a row for each state, with NaN for actions never tried there."""

    states: GymSpace
    actions: GymSpace
    q: Floats | ValueNetwork

    def action_values(self, state: Any) -> Floats:
        if isinstance(self.q, ValueNetwork):
            return self.q.values(self.states, self.states.numbers(state))
        return self.q[self.states.index(state)].copy()

    def act(self, state: Any) -> Any:
        return self.actions.member(int(np.fmax(self.action_values(state), -np.inf).argmax()))

    def table(self) -> Floats:
        """Return the action values of every state."""
        if not isinstance(self.q, ValueNetwork):
            return self.q
        if not self.states.size or self.states.size * self.states.width > 10_000_000:
            raise LearnloopError("There are too many states to list. Ask for one with `action_values(state)`.")
        return self.q.values(self.states, self.states.entries_at(np.arange(self.states.size)).astype(float))


@frozen
class Practice:
    """How learning went. `environment` is only a label: nothing is ever made or imported from it."""

    environment: str
    method: str
    discount: float
    steps: int
    curve: ReturnCurve
    grids: tuple[StateGrid, ...]
    episode_steps: int | None
    selection_steps: int = 0  # Those of `steps` that went on choosing a network.
    kept_from: int | None = None  # The step at which that network was copied.


@frozen
class Agent(Result):
    """A policy learned by acting, with its returns on fresh episodes beside those of acting at random."""

    policy: GreedyPolicy
    practice: Practice
    evaluation: EpisodeScore
    baseline: EpisodeScore
    findings: tuple[Finding, ...]

    @property
    def mean_return(self) -> Estimate:
        return self.evaluation.mean_return

    @property
    def scores(self) -> dict[str, Estimate]:
        return {"mean_return": self.mean_return}

    @property
    def method(self) -> str:
        return self.practice.method

    @property
    def beats_baseline(self) -> bool:
        return self.evaluation.beats(self.baseline)

    @property
    def values(self) -> Floats:
        """The estimated value of each state, in order. In a table it is NaN for states in which it never acted."""
        return np.fmax.reduce(self.policy.table(), axis=1)

    def act(self, state: Any) -> Any:
        """Return the best action for a state as the environment gives it, in the form that `env.step` takes."""
        return self.policy.act(state)

    def action_values(self, state: Any) -> Floats:
        """Return the estimated discounted return of each action, in order."""
        return self.policy.action_values(state)

    def evaluate(
        self, env: Environment, *, episodes: int = 100, seed: int = 0, episode_steps: int | None = None
    ) -> EpisodeScore:
        """Judge the agent on further episodes, perhaps of a changed environment. By default they end as in learning."""
        limit = self.practice.episode_steps if episode_steps is None else episode_steps
        with opened(env) as made:
            spaces = space_of(made.observation_space), space_of(made.action_space)
            if spaces != (self.policy.states, self.policy.actions):
                raise LearnloopError(
                    f"This environment's spaces are not those of {self.practice.environment}, in which the agent "
                    "learned. Give one with the same states and actions."
                )
            return evaluate(made, self.act, episodes, seed, limit)

    def page(self) -> Report:
        from learnloop.reinforcement.agents.report import agent_page

        return agent_page(self)

    def summary(self) -> dict[str, Any]:
        return _summary(self) | {
            "selection_steps": self.practice.selection_steps,
            "baseline": self.baseline.mean_return,
            "beats_baseline": self.beats_baseline,
        }

    def __str__(self) -> str:
        return _text(self, f"Acting at random: {self.baseline.mean_return}.")

    def __repr__(self) -> str:
        return f"<Agent by {self.practice.method} for {self.practice.environment}: mean return {self.mean_return}>"


@frozen
class PolicyValues(Result):
    """The value of each state under a given policy: 0 where episodes terminate, and NaN where they never went."""

    states: GymSpace
    values: Floats
    visits: Ints
    practice: Practice
    evaluation: EpisodeScore
    findings: tuple[Finding, ...]

    @property
    def mean_return(self) -> Estimate:
        return self.evaluation.mean_return

    @property
    def scores(self) -> dict[str, Estimate]:
        return {"mean_return": self.mean_return}

    def value(self, state: Any) -> float:
        return float(self.values[self.states.index(state)])

    def page(self) -> Report:
        from learnloop.reinforcement.agents.report import values_page

        return values_page(self)

    def summary(self) -> dict[str, Any]:
        return _summary(self) | {"values": self.values, "visits": self.visits}

    def __str__(self) -> str:
        seen = self.values[self.visits > 0]
        return _text(
            self,
            f"The policy acted in {len(seen):,} of {len(self.values):,} states, whose values run from "
            f"{figure(seen.min())} to {figure(seen.max())} at a discount of {self.practice.discount:g}.",
        )

    def __repr__(self) -> str:
        return f"<PolicyValues of {len(self.values):,} states in {self.practice.environment}>"


def _summary(result: Agent | PolicyValues) -> dict[str, Any]:
    return {
        "environment": result.practice.environment,
        "method": result.practice.method,
        "discount": result.practice.discount,
        "steps": result.practice.steps,
        "mean_return": result.mean_return,
        "episodes": len(result.evaluation.returns),
        "findings": result.findings,
    }


def _text(result: Agent | PolicyValues, detail: str) -> str:
    practice = result.practice
    heading = f"{practice.environment}, learned by {practice.method} in {practice.steps:,} steps."
    return "\n".join([heading, f"{result.evaluation}.", detail, *noticed(result.findings)])
