"""`agent`: learning to act by trial and error."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from threadpoolctl import threadpool_limits

from learnloop.arguments import check_method, check_seed, check_share, check_whole
from learnloop.arrays import Array
from learnloop.errors import LearnloopError
from learnloop.findings import Finding
from learnloop.reinforcement.agents.dqn import DeepQ
from learnloop.reinforcement.agents.experience import ReturnCurve, practise
from learnloop.reinforcement.agents.result import Agent, GreedyPolicy, PolicyValues, Practice
from learnloop.reinforcement.agents.selection import select
from learnloop.reinforcement.agents.settings import AgentSettings
from learnloop.reinforcement.agents.tabular import DynaQ, MonteCarlo, QLearning, Sarsa, TemporalDifference
from learnloop.reinforcement.environments.episodes import Simulator, judge
from learnloop.reinforcement.environments.grids import find_grids, given_grid
from learnloop.reinforcement.environments.opening import Environment, name_of, opened
from learnloop.reinforcement.environments.spaces import GymSpace, space_of
from learnloop.result import Result

_TABULAR: dict[str, Any] = {"monte-carlo": MonteCarlo, "sarsa": Sarsa, "q-learning": QLearning, "dyna-q": DynaQ}
METHODS = (*_TABULAR, "dqn", "td")
_SETTINGS = {
    "dqn": AgentSettings(discount=0.995, epsilon=0.05),
    # It learns nothing until an episode is over, so a greedy policy that goes round in circles stays in them.
    "monte-carlo": AgentSettings(discount=0.99, epsilon=0.1, exploring=0.6),
}

_MOST_CELLS, _MOST_ACTIONS, _MOST_INPUTS = 5_000_000, 1000, 5000
_SMALL_TABLE = 50_000  # Beyond this the default steps could not try each action in each state more than a few times.
_SELECTION_SHARE = 0.15
_BASELINE_EPISODES = 30


GivenPolicy: TypeAlias = Callable[[Any], Any] | Result | Mapping[Any, Any] | Sequence[Any] | Array


class _Options(TypedDict, total=False):
    steps: int | None
    seed: int
    discount: float | None
    epsilon: float | None
    rate: float | None
    episodes: int
    episode_steps: int | None
    grid: tuple[int, int] | None


@overload
def agent(env: Environment, method: str = ..., *, policy: None = None, **options: Unpack[_Options]) -> Agent: ...
@overload
def agent(env: Environment, method: str = ..., *, policy: GivenPolicy, **options: Unpack[_Options]) -> PolicyValues: ...
def agent(
    env: Environment,
    method: str = "auto",
    *,
    steps: int | None = None,
    seed: int = 0,
    discount: float | None = None,
    epsilon: float | None = None,
    rate: float | None = None,
    policy: GivenPolicy | None = None,
    episodes: int = 100,
    episode_steps: int | None = None,
    grid: tuple[int, int] | None = None,
) -> Agent | PolicyValues:
    """Learn to act in an environment, or, given a `policy`, learn what each state is worth under it.

    Args:
        env: A Gymnasium environment with countable actions, or its name.
        method: "monte-carlo", "sarsa", "q-learning", "dyna-q", "dqn", or "td" with a `policy`. By default it is
            Q-learning where the states are few, and DQN elsewhere.
        steps: All that learning may take: by default 100,000 for DQN and 300,000 for the others. Judging is extra.
        seed: Seeds the environment, the exploration and the network.
        discount: What a reward is worth for each step that it lies ahead: by default 0.995 for DQN and otherwise 0.99.
        epsilon: The share of random actions once early exploration is over: 0.05 for DQN and otherwise 0.1.
        rate: A constant step size for a table, or DQN's first learning rate. By default both fall as learning goes on.
        policy: A function from state to action, anything with `act`, actions by state, or "random".
        episodes: How many fresh episodes judge the result.
        episode_steps: Cuts episodes off. By default only an environment with no time limit is cut off, at 1,000.
        grid: Rows and columns, if the states are the cells of a map that the report should draw.
    """
    check_seed(seed)
    check_whole(episodes, "episodes", least=2)
    with opened(env) as made, threadpool_limits(1):  # The matrices are too small for threads to pay.
        states, actions = space_of(made.observation_space), space_of(made.action_space)
        method = _method(method, states, actions, policy is not None)
        deep = method == "dqn"
        if steps is None:
            steps = 100_000 if deep else 300_000
        steps = check_whole(int(steps) if isinstance(steps, float) and steps % 1 == 0 else steps, "steps", least=1)
        settings = _settings(method, discount, epsilon, rate)
        grids = find_grids(made, states) if grid is None else given_grid(grid, states.size)
        # Each has its own stream, so that no episode of judging repeats one of learning.
        world, acting, judging = np.random.default_rng(seed).spawn(3)
        learning, fresh = Simulator(made, world, episode_steps), Simulator(made, judging, episode_steps)

        def record(curve: ReturnCurve) -> Practice:
            return Practice(name_of(made), method, settings.discount, steps, curve, grids, episode_steps)

        at_random = _as_function("random", states, actions, acting)
        if method == "td":
            act = _as_function(policy, states, actions, acting)
            learner = TemporalDifference(states, lambda state: _index_of(act(state), actions), settings)
            practice = record(practise(learning, learner, actions.member, steps))
            score = judge(fresh, act, episodes)
            return PolicyValues(states, learner.values(), learner.visits(), practice, score, score.findings)
        if deep:
            greedy, practice = _deep(learning, states, actions, settings, steps, acting, record)
        else:
            table = _TABULAR[method](states, actions.size, settings, random.Random(int(acting.integers(2**63))))
            practice = record(practise(learning, table, actions.member, steps))
            greedy = GreedyPolicy(states, actions, table.table())
        score, baseline = judge(fresh, greedy.act, episodes), judge(fresh, at_random, min(episodes, _BASELINE_EPISODES))
        learned = Agent(greedy, practice, score, baseline, score.findings)
        return replace(learned, findings=(*_shortfalls(learned, made), *score.findings))


def _deep(
    simulator: Simulator,
    states: GymSpace,
    actions: GymSpace,
    settings: AgentSettings,
    steps: int,
    rng: np.random.Generator,
    record: Callable[[ReturnCurve], Practice],
) -> tuple[GreedyPolicy, Practice]:
    training = steps - int(_SELECTION_SHARE * steps)
    learner = DeepQ(states, actions.size or 0, settings, training, rng)
    practice = record(practise(simulator, learner, actions.member, training))
    latest_first = sorted(learner.candidates, reverse=True)
    policies = [GreedyPolicy(states, actions, learner.candidates[step]) for step in latest_first]
    best, taken = select(simulator, [each.act for each in policies], steps - training)
    return policies[best], replace(
        practice, steps=training + taken, selection_steps=taken, kept_from=latest_first[best]
    )


def _method(method: str, states: GymSpace, actions: GymSpace, has_policy: bool) -> str:
    method = check_method(method, ("auto", *METHODS))
    if actions.size is None or actions.parts[0].path or actions.size > _MOST_ACTIONS:
        raise LearnloopError(
            f"These methods choose among at most {_MOST_ACTIONS:,} actions, and this environment's are continuous, "
            "nested or more. Wrap it to take Discrete actions, as gymnasium.wrappers.DiscretizeAction does."
        )
    cells = states.size * actions.size if states.size else np.inf
    if method == "auto":
        small = cells <= _SMALL_TABLE or (cells <= _MOST_CELLS and states.width > _MOST_INPUTS)
        method = "td" if has_policy else "q-learning" if small else "dqn"
    if has_policy != (method == "td"):
        raise LearnloopError(
            f"{method} learns a policy of its own. Leave out the policy, or evaluate it with the method 'td'."
            if has_policy
            else "td evaluates a given policy. Give one as the policy, or 'random'."
        )
    if method != "dqn" and cells > _MOST_CELLS:
        raise LearnloopError(
            f"{method} keeps a table of at most {_MOST_CELLS:,} values, and this environment's states are continuous "
            f"or too many. {'Wrap it' if has_policy else 'Use the method dqn, or wrap it'} to give fewer states, as "
            "gymnasium.wrappers.DiscretizeObservation does."
        )
    if method == "dqn" and states.width > _MOST_INPUTS:
        raise LearnloopError(
            f"The network would need {states.width:,} inputs, one for each value of a discrete state, and the limit is "
            f"{_MOST_INPUTS:,}. Use q-learning, or describe the states by a Box of measurements."
        )
    return method


def _settings(method: str, discount: float | None, epsilon: float | None, rate: float | None) -> AgentSettings:
    given = {"discount": discount, "epsilon": epsilon, "rate": rate}
    checked = {name: check_share(value, name) for name, value in given.items() if value is not None}
    if rate == 0:
        raise LearnloopError("At a rate of 0 nothing is learned. Give a number above 0, such as 0.1.")
    usual = _SETTINGS.get(method, AgentSettings(discount=0.99, epsilon=0.1))
    return replace(usual, **checked)


def _as_function(policy: Any, states: GymSpace, actions: GymSpace, rng: np.random.Generator) -> Callable[[Any], Any]:
    if isinstance(policy, str) and policy == "random":
        return lambda _: actions.member(int(rng.integers(actions.size or 0)))
    if callable(function := getattr(policy, "act", policy)):
        return function
    if isinstance(policy, list | tuple | np.ndarray) and len(policy) == states.size:
        return lambda state: policy[states.index(state)]
    if not isinstance(policy, Mapping):
        raise LearnloopError(
            f"The policy is {policy!r:.60}. Give a function from state to action, a plan or an agent, "
            f"a dict by state, a list of {states.size:,} actions in state order, or 'random'."
        )

    def looked_up(state: Any) -> Any:
        key = tuple(state.tolist()) if isinstance(state, np.ndarray) else state
        try:
            return policy[key]
        except (KeyError, TypeError):
            raise LearnloopError(f"The policy has no action for the state {key!r}. Add one.") from None

    return looked_up


def _index_of(action: Any, actions: GymSpace) -> int:
    try:
        return actions.index(action)
    except LearnloopError as error:
        raise LearnloopError(f"The policy chose an action that is not legal: {error}") from None


def _shortfalls(learned: Agent, env: Any) -> list[Finding]:
    if not learned.beats_baseline:
        message = "The agent is not clearly better than acting at random. Give it more steps, or try another method."
        return [Finding("no_better_than_baseline", (), message)]
    if env.spec and (goal := env.spec.reward_threshold) is not None and learned.mean_return.high < goal:
        message = f"The mean return is below {goal:g}, which this environment counts as solved. More steps may help."
        return [Finding("not_solved", (), message)]
    return []
