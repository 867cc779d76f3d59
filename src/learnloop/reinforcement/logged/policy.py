"""From a log of actions and their rewards to a better rule, and what it is worth."""

import math
import time
from collections.abc import Iterable
from typing import Any

from threadpoolctl import threadpool_limits

from learnloop.arguments import check_seconds, check_seed, check_share
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.errors import LearnloopError
from learnloop.features.usable import named_columns
from learnloop.reinforcement.logged.budget import Budget
from learnloop.reinforcement.logged.choices import as_log
from learnloop.reinforcement.logged.context import find_context
from learnloop.reinforcement.logged.given import chances_of, columns_of, named_policies, uniform
from learnloop.reinforcement.logged.log import Roles, read_log
from learnloop.reinforcement.logged.result import LoggedPolicy


def policy(
    data: Data,
    action: str = "action",
    reward: str = "reward",
    propensity: str | None = None,
    *,
    episode: str | None = None,
    step: str | None = None,
    ended: str | None = None,
    discount: float = 1.0,
    compare: Any = None,
    group: str | None = None,
    blank_reward: float | None = None,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    seconds: float | None = None,
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> LoggedPolicy:
    """Learn which action to take in each row, and estimate what that would earn. The other columns are the context.

    Args:
        data: The log, with a row for each decision: a path, a frame, any other data, or a served bandit's journal.
        action: The column of the action that was taken.
        reward: The column of what it earned: a number, where more is better, or yes and no.
        propensity: The column of the probability with which that action was taken. By default one named "propensity".
            With none, they are estimated from the context.
        episode: The column that names each row's sequence, if actions bear on later rewards.
        step: The column that orders an episode's rows. By default the log's own order does.
        ended: A column that is true where an episode really ended. One that stops elsewhere was cut off, and its last
            state keeps its future value. By default all ended.
        discount: What a reward is worth for each step that it is delayed.
        compare: Further policies to judge: one, a list, or a dict by name. Each is an action, a column of actions, a
            dict of probabilities, a function from a row to an action or such a dict, or a policy from another log.
        group: The column that names the customer behind several rows. By default it is looked for.
        blank_reward: What a blank reward means. By default it is not known yet, and its row is set aside.
        ignore: Columns to leave out, such as any that were recorded after the action.
        keep: Columns to use even if they look like identifiers or leaks.
        seconds: The most time to take, by cutting fits short. By default there is no limit.
        seed: Seeds every random choice.
        reading: How the files are written, where that cannot be guessed.
    """
    budget = Budget(math.inf if seconds is None else check_seconds(seconds), time.monotonic())
    seed, discount = check_seed(seed), check_share(discount, "discount")
    if discount != 1 and episode is None:
        raise LearnloopError("A discount applies to sequences. Name the episode column too, or leave it out.")
    table = as_table(as_log(data), options=reading)
    roles = Roles(action, reward, propensity, episode, step, ended, group).found_in(table)
    ignored, kept = named_columns(table, ignore, "ignore"), named_columns(table, keep, "keep")
    checked = read_log(table, roles, discount, blank_reward)
    policies = named_policies(compare, checked)
    given = {"uniform": uniform(checked)} | {name: chances_of(name, own, checked) for name, own in policies.items()}
    context = find_context(checked, ignored | (columns_of(policies, table) - kept), kept)

    # Imported here, so that mistakes are reported sooner.
    from learnloop.reinforcement.logged.fitting import fit_policy

    with threadpool_limits(1, "blas"):  # Folds are fitted side by side.
        return fit_policy(checked, context, given, seed, budget)
