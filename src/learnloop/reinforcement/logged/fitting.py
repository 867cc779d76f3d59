"""From a checked log to a judged policy."""

from collections.abc import Mapping

import numpy as np

from learnloop.arrays import Floats, Ints, cross_table
from learnloop.data.bands import cut
from learnloop.data.summaries import spread_rows
from learnloop.findings import Finding
from learnloop.reinforcement.logged import candidates
from learnloop.reinforcement.logged.behaviour import model_behaviour
from learnloop.reinforcement.logged.blended import Response
from learnloop.reinforcement.logged.budget import Budget
from learnloop.reinforcement.logged.context import Context
from learnloop.reinforcement.logged.crossfit import Design
from learnloop.reinforcement.logged.estimators import LogJudge, TargetPolicy
from learnloop.reinforcement.logged.iteration import Iteration
from learnloop.reinforcement.logged.judging import Shipped, best_single, judge_chosen
from learnloop.reinforcement.logged.log import Log
from learnloop.reinforcement.logged.result import LoggedPolicy, fingerprint
from learnloop.reinforcement.logged.value import ActionsByBand, LoggedAction, PolicyValue

_SAMPLE_ROWS = 3000
_MOST_PROFILES = 3
_FEWEST_EFFECTIVE_ROWS = 30
_FEWEST_REWARDS = 10  # For each action.


def fit_policy(log: Log, context: Context, given: Mapping[str, Floats], seed: int, budget: Budget) -> LoggedPolicy:
    """`given` holds the chances of each further policy to judge."""
    design, episodes = Design.of(log, context, seed, budget), log.episodes
    behaviour, notes = model_behaviour(design)
    returns = episodes.returns(log.rewards)
    share = 0.25 if episodes.longest > 1 else 0.6  # The rest of the time is for iterating, and for judging.
    models = design.cross_fit(candidates.for_rewards(design), Response.of_rewards(returns), share)
    values = own_values = design.out_of_fold(models)  # If the logging policy takes over after the action.
    caution = behaviour.caution(log, float(np.std(returns - log.taken(values))))
    if episodes.longest > 1:
        models = Iteration(design, caution, behaviour.chances).run(models)
        own_values = design.out_of_fold(models)

    scorer, rows = design.scorer(models), spread_rows(len(log), _SAMPLE_ROWS)
    sample = log.table.take(rows)
    expected = scorer.scores(sample)
    choices = caution.choose(expected, behaviour.scorer.scores(sample))
    judge = LogJudge(episodes, log.rewards, behaviour.propensities, context.units)
    out_of_fold = caution.choose(own_values, behaviour.chances)
    learned = judge_chosen(design, judge, out_of_fold, own_values, Shipped(rows, choices, expected))
    best, picks = best_single(design, judge, values)
    single = judge_chosen(design, judge, picks, values, Shipped(rows, np.full(len(rows), best), expected))

    valuations = {"learned": learned, "logging": judge.logging, "single": single}
    valuations |= {name: judge.value(TargetPolicy.of_chances(own, log.actions, values)) for name, own in given.items()}
    concluded = {name: judge.conclude(valuation) for name, valuation in valuations.items()}
    doubts = [] if behaviour.deterministic else _doubts(log, concluded["learned"])
    doubts += [_unsupported(log, name, own) for name, own in concluded.items() if own.unsupported]
    return LoggedPolicy(
        action=log.roles.action,
        reward=log.roles.reward,
        values=concluded,
        best_action=log.names[best],
        gain_over_single=learned.over(single),
        by_action=_by_action(log, choices),
        profiles=_profiles(log, context, rows, choices),
        rows=len(log),
        episodes=episodes.count if log.roles.episode else None,
        discount=episodes.discount,
        findings=(*log.findings, *context.findings, *notes, *budget.findings, *doubts),
        rewards=scorer,
        behaviour=behaviour.scorer,
        caution=caution,
        fingerprint=fingerprint(log.actions, log.rewards),
    )


def _doubts(log: Log, learned: PolicyValue) -> list[Finding]:
    """Say why the log cannot tell whether the learned policy is better, if it cannot."""
    if not learned.gain.low <= 0 <= learned.gain.high:
        return []
    what, reward = "episodes" if log.roles.episode else "rows", log.roles.reward
    unusual = len(log) - int(np.unique(log.rewards, return_counts=True)[1].max())
    if learned.unsupported:
        why = "Too little of it follows that policy. Explore more widely, or log that policy on a small share."
    elif learned.effective_rows < _FEWEST_EFFECTIVE_ROWS:
        why = f"It is worth only {learned.effective_rows:.0f} {what} of that policy's own. Log more, or explore more."
    elif 0 < unusual < _FEWEST_REWARDS * len(log.names):
        why = f"{reward!r} has only {unusual:,} rewards to share among {len(log.names)} actions. Log more."
    else:
        why = "Any gain is small beside the noise in the rewards. Four times the rows would halve the interval."
    return [Finding("cannot_tell", (reward,), f"The log cannot tell whether the learned policy is better. {why}")]


def _unsupported(log: Log, name: str, own: PolicyValue) -> Finding:
    what = "episodes" if log.roles.episode else "decisions"
    who = "the best single action" if name == "single" else f"the policy {name!r}"
    message = (
        f"The log has nothing like {own.unsupported:.0%} of the {what} of {who}. "
        "For those, its value is a model's guess, and its interval allows for any reward."
    )
    return Finding("unsupported", (), message)


def _by_action(log: Log, choices: Ints) -> tuple[LoggedAction, ...]:
    counts = log.counts
    means = np.bincount(log.actions, log.rewards, len(counts)) / np.where(counts > 0, counts, np.nan)
    shares = np.bincount(choices, minlength=len(counts)) / len(choices)
    return tuple(map(LoggedAction, log.names, counts.tolist(), means.tolist(), shares.tolist()))


def _profiles(log: Log, context: Context, rows: Ints, choices: Ints) -> tuple[ActionsByBand, ...]:
    """Return the policy's actions by the columns that tell most about them."""
    actions, found = len(log.names), []
    for column in context.columns:
        bands = cut(log.table.values[column.name][rows], column, levels=8)
        counts = cross_table(bands.codes, choices, (len(bands.names), actions))
        shares = counts / bands.totals()[:, None]
        # How often the bands' own mixes of actions part from the overall one.
        moved = bands.totals() @ np.abs(shares - counts.sum(axis=0) / len(rows)).sum(axis=1) / (2 * len(rows))
        if moved > 0.05:
            found.append((moved, ActionsByBand(column.name, bands.names, tuple(map(tuple, shares.tolist())))))
    return tuple(profile for _, profile in sorted(found, key=lambda pair: -pair[0])[:_MOST_PROFILES])
