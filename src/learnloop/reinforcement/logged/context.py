"""Which columns were known when the action was chosen, and which rows belong together."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Ints
from learnloop.data.columns import Column
from learnloop.data.identifiers import names_rows, words_of
from learnloop.data.splits import dense_ranks, groups_of
from learnloop.errors import DataError, LearnloopError
from learnloop.features.usable import usable_columns
from learnloop.findings import Finding
from learnloop.reinforcement.logged.log import FEWEST_EPISODES, Log
from learnloop.reinforcement.logged.propensities import follows_action
from learnloop.supervised.checks.entities import find_entity, named_as_entity
from learnloop.supervised.checks.leaks import find_leaks
from learnloop.supervised.checks.sample import Feature, Sample
from learnloop.supervised.checks.time_order import is_clock
from learnloop.wording import listing

_LATER_WORDS = {"next", "after", "afterwards", "later", "outcome", "reward"}
_EARLIER_WORDS = {"prev", "previous", "prior", "last", "past", "lag", "before"}
_CLOCK_WORDS = {"t", "ts", "time", "timestamp", "date", "datetime", "at", "on", "created", "logged", "event", "sent"}
_PROPENSITY_WORDS = {"propensity", "pscore"}
_CHANCE_WORDS = {"p", "prob", "proba", "probability", "chance"}
_ACTION_WORDS = {"action", "arm", "chosen", "logged", "logging", "of", "taken"}
_OF_JOURNALS = ("model_version", "label_time")
_MOST_TESTED_ROWS = 100_000
_LARGEST_ENTITY = 0.1  # Of the rows. Larger groups are segments, which a policy should use.


@dataclass(frozen=True)
class Context:
    """Rows of one unit are never parted, and intervals resample whole units."""

    columns: tuple[Column, ...]
    units: Ints
    findings: tuple[Finding, ...]


def find_context(log: Log, ignore: Collection[str], keep: Collection[str]) -> Context:
    table, roles = log.table, log.roles
    if barred := sorted(set(keep) & {*ignore, roles.action, roles.reward, roles.propensity, roles.ended}):
        raise LearnloopError(
            f"{listing(barred)} is ignored or is not context, so it cannot be kept. Take it from keep."
        )
    unasked = {*ignore, *roles.names} - {*keep}
    inputs, findings = usable_columns(table, [name for name in table.columns if name not in unasked])
    seen = [
        name for name in table.columns if name in inputs or (name in ignore and table.columns[name].kind != "other")
    ]
    two_valued = len(np.unique(log.rewards)) == 2
    labels = (log.rewards == log.rewards.max()).astype(np.int64) if two_valued else log.rewards
    sample = Sample.of(table, [table.columns[name] for name in seen], table.columns[roles.reward], labels)

    def leave_out(found: Finding) -> None:
        inputs[:] = [name for name in inputs if name not in found.columns]
        findings.append(found)

    group = roles.group or _entity(log, sample, seen, inputs)
    if group and not roles.group:
        message = f"Rows with the same {group!r} were kept together in judging, and count as one in the intervals."
        findings.append(Finding("groups", (group,), message))
    for name in [name for name in inputs if name not in keep]:
        if found := next(_objections(log, sample, name, group, len(inputs)), None):
            leave_out(found)
    # In a sequence the state may well settle the reward, and be all that there is.
    for leak in find_leaks(sample, inputs, keep, spare=roles.episode is not None) if np.ptp(labels) else ():
        leave_out(leak.finding) if leak.certain else findings.append(leak.finding)
    if roles.step and roles.step not in inputs and _counts_steps(log, roles.step):
        inputs.append(roles.step)  # What an action is worth depends on how many steps are left.
    return Context(tuple(table.columns[name] for name in inputs), _units(log, group), tuple(findings))


def _objections(log: Log, sample: Sample, name: str, group: str | None, tested: int) -> Iterator[Finding]:
    """Yield the reasons not to use a column, the cheapest to find first."""

    def objection(kind: str, why: str, cure: str = "To use it") -> Finding:
        return Finding(kind, (name,), f"Left out {name!r}: {why}. {cure}, name it in keep.")

    cells, column, words = log.table.values[name], log.table.columns[name], set(words_of(name))
    known = np.flatnonzero(~np.isnan(log.propensities))
    if_earlier = "If it is known before the action"
    if name == group or names_rows(cells, column):
        yield objection("identifier", "it identifies rows and says nothing about new ones")
    if name in _OF_JOURNALS:
        yield objection("identifier", "it is a journal's note about the row")
    if log.roles.propensity is None and _may_be_propensity(log, name):
        yield objection("suspect", "if it is the chance of the action taken, name it as the propensity", "If not")
    if words & _LATER_WORDS and not words & _EARLIER_WORDS:
        yield objection("leak", "by its name, it comes after the action", if_earlier)
    # Where propensities must be estimated, the time may be what the actions were chosen by.
    if len(known) > 0.9 * len(log) and is_clock(sample, sample.features[name]):
        turns = np.sign(np.diff(dense_ranks(cells)))
        if words <= _CLOCK_WORDS or min(np.mean(turns > 0), np.mean(turns < 0)) < 0.02:
            yield objection("clock", "it is the time of the row, and later rows will lie beyond its range")
    if len(rows := known[:: 1 + len(known) // _MOST_TESTED_ROWS]):
        groups = np.unique(Feature.of(cells[rows], column).bins(8), return_inverse=True)[1]
        if follows_action(groups, log.actions[rows], log.propensities[rows], tested):
            why = "it tells more of the action than the propensities allow, so it was recorded afterwards"
            yield objection("leak", why, "If not, the propensities are wrong. To use it all the same")


def _may_be_propensity(log: Log, name: str) -> bool:
    """As context it would give the action away. A `prob` or an `offer_prob` may be one, but not a `churn_prob`."""
    if log.table.columns[name].kind != "number":
        return False
    words = set(words_of(name))
    named = words & _CHANCE_WORDS and words <= {*_CHANCE_WORDS, *_ACTION_WORDS, *words_of(log.roles.action)}
    return bool(words & _PROPENSITY_WORDS or (named and log.table.values[name].is_between(0, 1).all()))


def _entity(log: Log, sample: Sample, seen: list[str], inputs: list[str]) -> str | None:
    """Return the column that names the customer behind several rows, if there is one."""
    for name in filter(named_as_entity, seen):
        sizes = np.bincount(groups_of(log.table.values[name], log.table.columns[name]))
        if FEWEST_EPISODES <= len(sizes) < log.episodes.count and sizes.max() <= _LARGEST_ENTITY * len(log):
            return name
    found = find_entity(sample, seen, inputs) if log.roles.episode is None else None
    return found.column if found and found.proven and found.is_label else None


def _units(log: Log, group: str | None) -> Ints:
    episodes = log.episodes
    if group is None:
        return episodes.numbers
    units = groups_of(log.table.values[group], log.table.columns[group])[episodes.first]
    if (count := len(np.unique(units))) < 5:
        raise DataError(f"{group!r} has only {count} groups, and judging a policy takes 5. Name a finer column.")
    return units[episodes.numbers]


def _counts_steps(log: Log, name: str) -> bool:
    """Say whether the step column counts from each episode's start, rather than telling the time."""
    return log.table.columns[name].kind == "number" and log.table.values[name].n_unique() <= 2 * log.episodes.longest
