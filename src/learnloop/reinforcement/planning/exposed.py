"""The transitions of a Gymnasium environment that exposes them as `P[state][action]`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from learnloop.errors import DataError, LearnloopError
from learnloop.findings import Finding
from learnloop.reinforcement.environments.opening import name_of, wrappers
from learnloop.reinforcement.planning.mdp import Mdp, Transitions, build
from learnloop.reinforcement.planning.result import as_key
from learnloop.wording import listing

_ONLY_WATCHING = ("gymnasium.wrappers.common", "gymnasium.wrappers.rendering")  # Limits, checks and records.


def read_environment(env: Any) -> tuple[Mdp, list[Finding]]:
    world = env.unwrapped
    if not hasattr(world, "P"):
        raise LearnloopError(
            f"{name_of(env)} does not expose its transitions as `P`, so there is nothing to plan from. "
            "Give a table of them, or learn by acting with `agent`."
        )
    findings = _beyond_outcomes(env)
    mdp, rounded = read_outcomes(world.P, f"the `P` of {name_of(env)}", world.observation_space, world.action_space)
    return mdp, [*findings, *rounded]


def is_outcomes(given: object) -> bool:
    """Say whether this is laid out as `P` is. A table's columns may be dicts too, but not of lists of outcomes."""
    by_action = next(iter(given.values()), None) if isinstance(given, Mapping) else None
    listed = next(iter(by_action.values()), None) if isinstance(by_action, Mapping) else None
    return isinstance(listed, list | tuple) and all(isinstance(outcome, list | tuple) for outcome in listed)


def read_outcomes(
    table: Any, name: str, state_space: Any = None, action_space: Any = None
) -> tuple[Mdp, list[Finding]]:
    try:
        by_state = dict(_entries(table))
        outcomes = [
            (state, action, following, float(chance), float(reward), bool(terminated))
            for state, by_action in by_state.items()
            for action, listed in _entries(by_action)
            for chance, following, reward, terminated in listed
        ]
        state, action, following, *numbers = zip(*outcomes, strict=True)
        states = _in_order([*by_state, *following], state_space)
        actions = _in_order(action, action_space)
        indices = (
            np.array([places[each] for each in column])
            for column, places in ((state, states), (action, actions), (following, states))
        )
        rows = Transitions(*indices, *map(np.array, numbers))
    except (TypeError, ValueError, KeyError) as error:
        raise DataError(
            f"Cannot read {name} ({type(error).__name__}: {error}). P[state][action] must list "
            "(probability, next_state, reward, terminated), with states and actions that are in their spaces."
        ) from error
    return build(tuple(states), tuple(actions), rows)


def _beyond_outcomes(env: Any) -> list[Finding]:
    """Refuse a wrapper that surely does what `P` does not show, and name whatever else may."""
    import gymnasium

    doubtful = ["fickle_passenger"] * bool(getattr(env.unwrapped, "fickle_passenger", False))  # An option of Taxi.
    for wrapper in wrappers(env):
        kind, inner = type(wrapper), wrapper.env
        if issubclass(kind, gymnasium.ObservationWrapper | gymnasium.ActionWrapper | gymnasium.RewardWrapper) or (
            (wrapper.observation_space, wrapper.action_space) != (inner.observation_space, inner.action_space)
        ):
            raise LearnloopError(
                f"The wrapper {kind.__name__} changes the environment, so its `P` no longer describes it. "
                "Plan for `env.unwrapped`, or learn by acting with `agent`."
            )
        if kind.step is not gymnasium.Wrapper.step and kind.step.__module__ not in _ONLY_WATCHING:
            doubtful.append(kind.__name__)
    message = (
        f"The plan follows `P`, which does not show what {listing(doubtful)} does to a step. "
        "If that changes rewards or moves, learn by acting with `agent`."
    )
    return [Finding("unchecked_steps", (), message)] * bool(doubtful)


def _entries(table: Any) -> Any:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _in_order(seen: Sequence[Any], space: Any) -> dict[Any, int]:
    """Number every member of a Discrete space. Otherwise number those that were seen, sorted if they can be."""
    discrete = hasattr(space, "n") and not space.shape
    members = list(range(int(space.start), int(space.start + space.n)) if discrete else dict.fromkeys(seen))
    with suppress(TypeError):
        members = sorted(members)
    return {as_key(member): index for index, member in enumerate(members)}
