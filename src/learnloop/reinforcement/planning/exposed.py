"""The transitions of a Gymnasium environment that exposes them as `P[state][action]`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from learnloop.errors import DataError, LearnloopError
from learnloop.findings import Finding
from learnloop.reinforcement.environments.opening import name_of, wrappers
from learnloop.reinforcement.planning.mdp import Mdp, Transitions, build


def read_environment(env: Any) -> tuple[Mdp, list[Finding]]:
    import gymnasium

    world = env.unwrapped
    if not hasattr(world, "P"):
        raise LearnloopError(
            f"{name_of(env)} does not expose its transitions as `P`, so there is nothing to plan from. "
            "Give a table of them, or learn by acting with `agent`."
        )
    for wrapper in wrappers(env):
        if isinstance(wrapper, gymnasium.ObservationWrapper | gymnasium.ActionWrapper | gymnasium.RewardWrapper):
            raise LearnloopError(
                f"The wrapper {type(wrapper).__name__} changes the environment, so its `P` no longer describes it. "
                "Plan for `env.unwrapped`, or learn by acting with `agent`."
            )
    try:
        by_state = dict(_entries(world.P))
        outcomes = [
            (state, action, following, float(chance), float(reward), bool(terminated))
            for state, by_action in by_state.items()
            for action, listed in _entries(by_action)
            for chance, following, reward, terminated in listed
        ]
        state, action, following, *numbers = zip(*outcomes, strict=True)
        states = _in_order({*by_state, *following}, world.observation_space)
        actions = _in_order(set(action), world.action_space)
        indices = (
            np.array([places[each] for each in column])
            for column, places in ((state, states), (action, actions), (following, states))
        )
        rows = Transitions(*indices, *map(np.array, numbers))
    except (TypeError, ValueError, KeyError) as error:
        raise DataError(
            f"The `P` of {name_of(env)} cannot be read ({type(error).__name__}: {error}). P[state][action] must list "
            "(probability, next_state, reward, terminated), with states and actions that are in their spaces."
        ) from error
    return build(tuple(states), tuple(actions), rows)


def _entries(table: Any) -> Any:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _in_order(seen: set[Any], space: Any) -> dict[Any, int]:
    """Number every member of a Discrete space, and of another kind those that were seen."""
    from gymnasium.spaces import Discrete

    members = range(int(space.start), int(space.start + space.n)) if isinstance(space, Discrete) else sorted(seen)
    return {member: index for index, member in enumerate(members)}
