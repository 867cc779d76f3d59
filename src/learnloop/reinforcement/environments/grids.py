"""States laid out as a map, so that a report can draw a policy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import LearnloopError
from learnloop.estimate import figure
from learnloop.frozen import frozen
from learnloop.reinforcement.environments.spaces import GymSpace
from learnloop.report.sections import Axis, HeatMap

_LONGEST_SIDE = 32
_MOST_MAPS = 4


@frozen
class StateGrid:
    """`states` has the index of each cell's state. `marks` names the cells in which no action is ever taken."""

    states: Ints
    symbols: tuple[str, ...] = ()  # For each action, where it is known what they do.
    marks: tuple[tuple[int, str], ...] = ()
    title: str = "The policy"
    corner: tuple[int, int] = (0, 0)  # The numbers of the first row and column.

    def picture(self, values: Floats, choices: Ints | None, actions: Sequence[Any] = ()) -> HeatMap:
        """Draw each state's value, and its choice among `actions` if there are choices. NaN leaves a cell blank."""
        marks, symbols = dict(self.marks), self.symbols or [f"{action}:" for action in actions]
        shown = np.where(np.isin(self.states, list(marks)), np.nan, values[self.states])
        drawn = np.isfinite(shown) | np.isin(self.states, list(marks))
        rows, columns = (np.flatnonzero(drawn.any(axis=axis)) for axis in (1, 0))
        shown = shown[np.ix_(rows, columns)]

        def text(state: int) -> str:
            if state in marks or np.isnan(values[state]):
                return marks.get(state, "")
            symbol = "" if choices is None or choices[state] < 0 else symbols[choices[state]]
            return f"{symbol} {figure(round(values[state], 3))}".strip()

        return HeatMap(
            self.title,
            Axis(ticks=[str(row) for row in rows + self.corner[0]]),
            Axis(ticks=[str(column) for column in columns + self.corner[1]]),
            shown,
            caption="Each state's value." if choices is None else "Each state's action, and then its value.",
            texts=[[text(state) for state in row] for row in self.states[np.ix_(rows, columns)].tolist()],
        )


def given_grid(shape: Any, states: int | None) -> tuple[StateGrid, ...]:
    """Lay the states out along the rows of a `shape` that the user gave."""
    sides = isinstance(shape, tuple | list) and all(
        isinstance(side, int) and 0 < side <= _LONGEST_SIDE for side in shape
    )
    if not sides or len(shape) != 2 or shape[0] * shape[1] != states:
        raise LearnloopError(
            f"The grid is {shape!r}, and there are {states or 'uncountably many'} states. "
            f"Give rows and columns, each at most {_LONGEST_SIDE}, that multiply to the number of states."
        )
    return (StateGrid(np.arange(shape[0] * shape[1]).reshape(shape)),)


def find_grids(env: Any, states: GymSpace) -> tuple[StateGrid, ...]:
    """Return the maps of Gymnasium's grid worlds, or of any space of two or three small whole numbers."""
    from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

    world = env.unwrapped
    if env.observation_space is world.observation_space and env.action_space is world.action_space:
        if isinstance(world, FrozenLakeEnv) and max((lake := np.asarray(world.desc)).shape) <= _LONGEST_SIDE:
            names = {b"H": "hole", b"G": "goal"}
            marks = tuple((state, names[cell]) for state, cell in enumerate(lake.flat) if cell in names)
            return (StateGrid(np.arange(lake.size).reshape(lake.shape), tuple("←↓→↑"), marks),)
        if isinstance(world, CliffWalkingEnv):
            marks = (*((state, "cliff") for state in range(37, 47)), (47, "goal"))
            return (StateGrid(np.arange(48).reshape(4, 12), tuple("↑→↓←"), marks),)
        if isinstance(world, TaxiEnv):
            trips, symbols = np.arange(500).reshape(5, 5, 5, 4), (*"↓↑→←", "pick up", "drop off")
            return (
                StateGrid(trips[..., 0, 3], symbols, title="Fetching a passenger from red, who is bound for blue"),
                StateGrid(trips[..., 4, 3], symbols, title="Carrying a passenger to blue"),
            )
    if states.size is None or len(states.ranges) not in (2, 3):
        return ()
    (top, rows), (left, columns), (first, maps) = [*states.ranges, (0, 1)][:3]
    if max(rows, columns) > _LONGEST_SIDE or maps > _MOST_MAPS:
        return ()
    layers = np.arange(states.size).reshape(rows, columns, maps)
    title = "By a state's first number (down) and second (across)"
    return tuple(
        StateGrid(layers[..., at], title=title + f", with {first + at} as its third" * (maps > 1), corner=(top, left))
        for at in range(maps)
    )
