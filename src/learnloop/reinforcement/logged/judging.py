"""Judging the policies that were themselves chosen from the log.

Each fold is judged under the policy that the other folds chose. That removes the bias of choosing, and leaves two
things for the interval to allow for. The folds are not independent, since each helped to choose the others' policies.
And the policy that is shipped had all the rows, so it may be better than those that were judged.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.reinforcement.logged.behaviour import FEWEST_TRIES
from learnloop.reinforcement.logged.crossfit import Design
from learnloop.reinforcement.logged.estimators import LogJudge, TargetPolicy, Valuation

_DISAGREEMENT_ON_NOISE = 0.15  # Between a policy of two actions from the other folds, and that from them all.
_DOUBTFUL_Z, _CLEAR_Z = 3.0, 6.0


@dataclass(frozen=True)
class Shipped:
    """What the shipped policy does in a sample of rows, and what its model expects of every action there."""

    rows: Ints
    choices: Ints
    values: Floats


def judge_chosen(design: Design, judge: LogJudge, choices: Ints, values: Floats, shipped: Shipped) -> Valuation:
    """`choices` and `values` are out of fold."""
    log, judged = design.log, choices[shipped.rows]
    target = TargetPolicy.of_choices(choices, log.actions, values)
    valuation = judge.value(target)

    # Luck that two folds share is counted twice, once as each judges the other. That doubles the variance when the
    # choice rests on luck alone, which is feared if the folds disagree or the gain is slight, and otherwise fades.
    gains = valuation.resampled - judge.logging.resampled
    slight = np.interp(gains[0] / (gains[1:].std() or 1), [_DOUBTFUL_Z, _CLEAR_Z], [1, 0])
    unsettled = min(np.mean(judged != shipped.choices) / _DISAGREEMENT_ON_NOISE, 1)
    stretch = valuation.stretch * math.sqrt(1 + max(slight, unsettled))

    # No unseen row says how much better the shipped policy is, so that may raise the upper end and nothing else.
    # A mean of models is timid, since what one alone has found is diluted: it expects about half of what it gains.
    each = np.arange(len(judged))
    better = 2 * np.mean(shipped.values[each, shipped.choices] - shipped.values[each, judged])
    better *= log.episodes.discounts.sum() / log.episodes.count
    if design.budget.cut_short:
        # Unfinished models may expect next to nothing of a large gain. The rows that taught them overstate it instead.
        changed = choices.copy()
        changed[shipped.rows] = shipped.choices
        gains = judge.scores(TargetPolicy.of_choices(changed, log.actions, values)) - judge.scores(target)
        better = max(better, gains.mean() * len(log) / len(each))
    return replace(valuation, stretch=stretch, above=valuation.above + max(float(better), 0))


def best_single(design: Design, judge: LogJudge, values: Floats) -> tuple[int, Ints]:
    """Return the action that is best taken always, and for each row the one that the other folds would pick."""
    log, episodes = design.log, design.log.episodes
    fold_of = np.empty(len(log), np.int64)
    for index, fold in enumerate(design.folds):
        fold_of[fold.held_out] = index
    folds = fold_of[episodes.first]
    # A row for each fold, of the episodes outside it, and a last row of them all.
    within = np.vstack([1 - np.eye(len(design.folds)), np.ones(len(design.folds))])
    counts, lows, reaches = within @ np.bincount(folds), [], []
    for action in range(len(log.names)):
        target = TargetPolicy.of_choices(np.full(len(log), action), log.actions, values)
        scores = judge.scores(target) - values[0, 0]  # Near 0, so that squares keep their digits.
        means, squares = (within @ np.bincount(folds, powers) / counts for powers in (scores, scores**2))
        lows.append(means - np.sqrt(np.maximum(squares - means**2, 0) / counts))
        reaches.append(judge.reach(target) if log.counts[action] >= FEWEST_TRIES else -1)
    supported = np.array(reaches) == max(reaches)
    picks = np.where(supported[:, None], lows, -np.inf).argmax(axis=0)
    return int(picks[-1]), picks[fold_of]
