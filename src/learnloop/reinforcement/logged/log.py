"""From the user's table to the rows that a policy can be learned from."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from learnloop.arrays import Bools, Floats, Ints
from learnloop.data.identifiers import DISTINCT
from learnloop.data.names import match_names
from learnloop.data.runs import places
from learnloop.data.splits import levels_of, moments_of
from learnloop.data.table import Table
from learnloop.data.target import Target, find_target
from learnloop.errors import DataError, LearnloopError
from learnloop.findings import Finding
from learnloop.reinforcement.logged.episodes import Episodes
from learnloop.reinforcement.logged.propensities import read_propensities
from learnloop.reinforcement.logged.rewards import numbers_in, rewards_of

MOST_ACTIONS = 200
MOST_STEPS = 10_000
FEWEST_EPISODES = 20
_MOST_CELLS = 100_000_000  # Rows times actions.


@dataclass(frozen=True)
class Roles:
    """The columns that are not context: the arguments of `policy` of the same names."""

    action: str
    reward: str
    propensity: str | None = None
    episode: str | None = None
    step: str | None = None
    ended: str | None = None
    group: str | None = None

    def found_in(self, table: Table) -> "Roles":
        """Return these as the table spells them. A column named propensity needs no introduction."""
        given = {role.name: name for role in fields(self) if (name := getattr(self, role.name)) is not None}
        for role in ("step", "ended"):
            if role in given and self.episode is None:
                raise LearnloopError(f"{role!r} applies to sequences. Name the episode column too, or leave it out.")
        found = {role: table.find(name, f"{role} column") for role, name in given.items()}
        for role, name in found.items():
            if table.columns[name].kind == "other":
                raise DataError(f"The {role} column {name!r} holds lists or objects. Name a plain column.")
            first = next(other for other in found if found[other] == name)
            if first != role and (first, role) != ("episode", "group"):
                raise LearnloopError(f"{name!r} cannot be both the {first} and the {role}. Name another column.")
        spare = [name for name in table.columns if name not in found.values()]
        return Roles(**match_names(["propensity"], spare) | found)

    @property
    def names(self) -> set[str]:
        return {name for role in fields(self) if (name := getattr(self, role.name)) is not None}


@dataclass(frozen=True)
class Log:
    """The usable rows, with each episode's together and in order."""

    table: Table
    roles: Roles
    target: Target  # Its classes are the actions.
    actions: Ints
    rewards: Floats
    propensities: Floats  # NaN where not known.
    episodes: Episodes
    cut_off: Bools  # The last rows of episodes that went on unrecorded.
    findings: tuple[Finding, ...]

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def names(self) -> tuple[Any, ...]:
        return self.target.classes

    @cached_property
    def places(self) -> dict[str, int]:
        """Each action's index, by its canonical spelling."""
        return {self.target.column.canonical(name): place for place, name in enumerate(self.names)}

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.actions, minlength=len(self.names))

    def taken(self, by_action: Floats) -> Floats:
        """Pick out each row's entry for the action that was taken."""
        return by_action[np.arange(len(self)), self.actions]


def read_log(table: Table, roles: Roles, discount: float, blank_reward: float | None) -> Log:
    target = _actions(table, roles.action)
    actions = target.encode(table.values[roles.action])
    rewards = rewards_of(table, roles.reward, blank_reward).copy()
    rows, repeats = _without_repeats(table)
    episodes: Ints = np.arange(len(table))
    if roles.episode is not None:
        episodes = levels_of(table.values[roles.episode], table.columns[roles.episode])
        rows = _in_order(table, roles, episodes, rows)
    ended = _ended(table, roles.ended)

    # A last row with no action only records how its episode ended, and what that earned.
    follows = np.append(False, np.diff(episodes[rows]) == 0)
    closing = np.flatnonzero(follows & ~np.roll(follows, -1) & np.isnan(actions[rows]))
    rewards[rows[closing - 1]] += discount * np.nan_to_num(rewards[rows[closing]])
    ended[rows[closing - 1]] |= ended[rows[closing]]
    rows = np.delete(rows, closing)

    propensities, notes = read_propensities(table, roles.propensity, actions, rows[~np.isnan(actions[rows])])
    rows, blanks = _complete(roles, rows, episodes, actions, rewards)
    steps = places(episodes[rows])
    _check_enough(roles, steps, rewards[rows], blanks)
    sequence = Episodes(steps, discount)
    return Log(
        table=table if np.array_equal(rows, np.arange(len(table))) else table.take(rows),
        roles=roles,
        target=target,
        actions=actions[rows].astype(np.int64),
        rewards=rewards[rows],
        propensities=propensities[rows],
        episodes=sequence,
        cut_off=sequence.last & ~ended[rows],
        findings=(*table.findings, *repeats, *blanks, *notes),
    )


def _actions(table: Table, name: str) -> Target:
    levels = levels_of(table.values[name], table.columns[name])
    if (count := len(np.unique(levels[levels > 0]))) < 2:
        raise DataError(
            f"{name!r} holds {'only one action' if count else 'no actions'}, so there is nothing to choose between. "
            "Give a log in which at least two were tried. If a blank means doing nothing, fill it with a word."
        )
    if count > MOST_ACTIONS or count * len(table) > _MOST_CELLS:
        raise DataError(
            f"{name!r} has {count:,} different actions in {len(table):,} rows. The limits are {MOST_ACTIONS} actions, "
            f"and {_MOST_CELLS:,} rows times actions. Merge like actions, round an amount to a few, or take a sample."
        )
    return find_target(table, name, "classification")[0]


def _without_repeats(table: Table) -> tuple[Ints, list[Finding]]:
    """Drop rows that were logged twice. Equal rows are only that if some column tells all other rows apart."""
    scalars = [cells for name, cells in table.values.items() if table.columns[name].kind != "other"]
    frame = pl.DataFrame({str(index): cells for index, cells in enumerate(scalars)})
    first = frame.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    kept = int(first.sum())
    if not FEWEST_EPISODES <= kept < len(table):
        return np.arange(len(table)), []
    # Where even the finest column often agrees between different rows, as many whole rows may agree by chance.
    finest = max(cells.n_unique() for cells in scalars)
    if finest < DISTINCT * kept or len(table) - kept <= kept - finest:
        return np.arange(len(table)), []
    message = f"Set aside {len(table) - kept:,} rows that repeat an earlier one in every column, as if logged twice."
    return np.flatnonzero(first.to_numpy()), [Finding("duplicates", (), message)]


def _in_order(table: Table, roles: Roles, episodes: Ints, rows: Ints) -> Ints:
    steps: Ints = np.arange(1, len(table) + 1)
    if roles.step is not None:
        steps = moments_of(table.values[roles.step], table.columns[roles.step])
    for name, levels in ((roles.episode, episodes), (roles.step, steps)):
        if not levels.all():
            raise DataError(f"{name!r} is blank in row {levels.argmin() + 1:,}. Fill it in, or drop that episode.")
    rows = rows[np.lexsort((steps[rows], episodes[rows]))]
    if len(twins := np.flatnonzero((np.diff(episodes[rows]) == 0) & (np.diff(steps[rows]) == 0))):
        first, second = rows[twins[0] : twins[0] + 2] + 1
        raise DataError(
            f"Rows {first:,} and {second:,} have the same {roles.episode!r} and {roles.step!r}, so their order is not "
            "known. Drop one, or sort the log and leave out step."
        )
    return rows


def _ended(table: Table, name: str | None) -> Bools:
    if name is None:
        return np.ones(len(table), bool)
    return (
        np.nan_to_num(numbers_in(table, name, "ended", "Give yes where an episode really ended, and no elsewhere."))
        != 0
    )


def _complete(roles: Roles, rows: Ints, episodes: Ints, actions: Floats, rewards: Floats) -> tuple[Ints, list[Finding]]:
    """Drop each episode that lacks an action or a reward."""
    findings = []
    for kind, name, values, cure in (
        ("blank_actions", roles.action, actions, "If that means doing nothing, fill it with a word."),
        ("blank_rewards", roles.reward, rewards, "If that means 0, set blank_reward to 0, or the values are too high."),
    ):
        if len(spoiled := np.unique(episodes[rows[np.isnan(values[rows])]])):
            what = "rows" if roles.episode is None else "episodes"
            findings.append(Finding(kind, (name,), f"Set aside {len(spoiled):,} {what} with a blank {name!r}. {cure}"))
            rows = rows[~np.isin(episodes[rows], spoiled)]
    return rows, findings


def _check_enough(roles: Roles, steps: Ints, rewards: Floats, blanks: list[Finding]) -> None:
    why = "".join(f" {finding}" for finding in blanks)
    if (count := np.count_nonzero(steps == 0)) < FEWEST_EPISODES:
        what = "rows" if roles.episode is None else "episodes"
        raise DataError(f"The log has {count} usable {what}, and needs {FEWEST_EPISODES}.{why or ' Log more.'}")
    if steps.max() >= MOST_STEPS:
        raise DataError(f"An episode has {steps.max() + 1:,} steps, and the limit is {MOST_STEPS:,}. Cut it up.")
    if not np.ptp(rewards) and not (steps.any() and rewards[0]):  # Steps that all cost the same still add up.
        raise DataError(
            f"{roles.reward!r} is {rewards[0]:g} in every row, so no action is better than another."
            + (why or " Log until some rewards differ.")
        )
