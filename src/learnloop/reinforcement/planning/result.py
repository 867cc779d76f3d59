"""What `plan` returns."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.errors import LearnloopError
from learnloop.estimate import aligned, figure
from learnloop.findings import Finding, noticed
from learnloop.frozen import frozen
from learnloop.reinforcement.environments.episodes import EpisodeScore, evaluate
from learnloop.reinforcement.environments.grids import StateGrid
from learnloop.reinforcement.environments.opening import Environment, opened
from learnloop.report.sections import Report
from learnloop.result import Result
from learnloop.wording import listing

if TYPE_CHECKING:
    import polars as pl

_MOST_PRINTED = 12


def as_key(label: Any) -> Any:
    """Return a state or action in a form that can be looked up.

    >>> as_key(np.array([1, 2])), as_key([0, [1]]), as_key(np.int64(3))
    ((1, 2), (0, (1,)), 3)
    """
    label = label.tolist() if isinstance(label, np.ndarray | np.generic) else label
    return tuple(map(as_key, label)) if isinstance(label, list | tuple) else label


@frozen
class Plan(Result):
    """The best action in each state, and the discounted return to expect from there. It holds every state's name."""

    name: str
    discount: float
    states: tuple[Any, ...]
    actions: tuple[Any, ...]
    values: Floats  # In the order of `states`.
    choices: Ints  # Indices into `actions`; -1 where a state allows none.
    margins: Floats  # What the next best action would lose; NaN where there is none.
    method: str
    changes: Floats  # The most that each iteration moved any value.
    error_bound: float | None  # None with a discount of 1.
    grids: tuple[StateGrid, ...]
    findings: tuple[Finding, ...]

    def act(self, state: Any) -> Any:
        """Return the best action, as the table or the environment has it."""
        if (choice := self.choices[self._index(state)]) < 0:
            raise LearnloopError(f"The state {state!r} allows no action: episodes end there. Start another.")
        return self.actions[choice]

    def value(self, state: Any) -> float:
        return float(self.values[self._index(state)])

    @property
    def policy(self) -> "pl.DataFrame":
        """A row for each state: `state`, `action`, `value` and `margin`."""
        import polars as pl

        columns = {"state": self.states, "action": self._chosen(), "value": self.values, "margin": self.margins}
        return pl.DataFrame({name: _series(cells) for name, cells in columns.items()})

    def evaluate(
        self, env: Environment, *, episodes: int = 100, seed: int = 0, episode_steps: int | None = None
    ) -> EpisodeScore:
        """Follow the plan in an environment, and return the undiscounted returns."""
        with opened(env) as made:
            if strange := [action for action in self.actions if action not in made.action_space]:
                raise LearnloopError(
                    f"This environment has no action {listing(strange)}. Give the one that the plan was made for."
                )
            return evaluate(made, self.act, episodes, seed, episode_steps)

    def page(self) -> Report:
        from learnloop.reinforcement.planning.report import plan_page

        return plan_page(self)

    def summary(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "discount": self.discount,
            "iterations": len(self.changes),
            "error_bound": self.error_bound,
            "states": self.states,
            "actions": self._chosen(),
            "values": self.values,
            "findings": self.findings,
        }

    def rows(self, most: int) -> list[tuple[str, str, str]]:
        """Return the first states, with their actions and values, as text."""
        listed = zip(self.states[:most], self._chosen(), self.values, strict=False)
        return [(str(state), "–" if action is None else str(action), figure(value)) for state, action, value in listed]

    def __str__(self) -> str:
        rows = [("state", "action", "value"), *self.rows(_MOST_PRINTED)]
        lines = [
            f"A plan for the {len(self.states):,} states of {self.name}, at a discount of {self.discount:g}, "
            f"by {self.method} in {len(self.changes):,} iterations.",
            *aligned(rows),
            *([f"  and {more:,} more"] if (more := len(self.states) - _MOST_PRINTED) > 0 else []),
        ]
        return "\n".join([*lines, *noticed(self.findings)])

    def __repr__(self) -> str:
        return f"<Plan for the {len(self.states):,} states of {self.name}, at a discount of {self.discount:g}>"

    def _chosen(self) -> list[Any]:
        return [None if choice < 0 else self.actions[choice] for choice in self.choices.tolist()]

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {state: index for index, state in enumerate(self.states)}

    def _index(self, state: Any) -> int:
        try:
            # A column of numbers and words is read as text, so 3 must find "3".
            return self._places[key if (key := as_key(state)) in self._places else str(key)]
        except (KeyError, TypeError):
            raise LearnloopError(f"The plan has no state {state!r:.80}. Give one of {listing(self.states)}.") from None


def _series(cells: Any) -> "pl.Series":
    import polars as pl

    if isinstance(cells, np.ndarray):
        return pl.Series(cells).fill_nan(None)
    kinds = {type(cell) for cell in cells if cell is not None}
    return pl.Series(cells, dtype=pl.Object if len(kinds) > 1 or tuple in kinds else None)
