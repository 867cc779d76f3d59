"""Weights for named families: the best setting of each, and no blending where there is only one family."""

from collections.abc import Sequence

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.models import SVM, NaiveBayes
from learnloop.models.objectives import LogLoss, Objective
from learnloop.models.settings import innermost
from learnloop.supervised.recipe import Candidate
from learnloop.supervised.training.blend import Blend, fit_blend
from learnloop.supervised.training.problem import Problem


def are_named(candidates: Sequence[Candidate]) -> bool:
    return bool(candidates) and all(candidate.encoding.plain for candidate in candidates)


def stands_alone(candidates: Sequence[Candidate], objective: Objective) -> bool:
    """Say whether these are settings of one family whose own answers are shipped, so that its view tells the truth."""
    one_family = len({candidate.model.family for candidate in candidates}) == 1
    return are_named(candidates) and one_family and not _needs_scaling(candidates[0], objective)


def _needs_scaling(candidate: Candidate, objective: Objective) -> bool:
    # Margins are not log-odds, and naive Bayes counts the same evidence once for each column that repeats it.
    return isinstance(objective, LogLoss) and isinstance(innermost(candidate.model), SVM | NaiveBayes)


def own_scores(candidate: Candidate, scores: Floats, rows: Ints, problem: Problem) -> Floats:
    """Return a candidate's scores for these rows as it would give them alone."""
    if not _needs_scaling(candidate, problem.objective):
        return scores
    return fit_blend(scores[None], problem.labels[rows], problem.say(rows), problem.objective).scores(scores[None])


def choose_settings(candidates: Sequence[Candidate], members: Floats, rows: Ints, problem: Problem) -> Blend:
    """Do `fit_blend`'s work for named families. `members` has the shape (candidate, row, score column)."""

    def loss(index: int) -> float:
        return problem.stopping_loss(own_scores(candidates[index], members[index], rows, problem), rows)

    families: dict[str, list[int]] = {}
    for index, candidate in enumerate(candidates):
        families.setdefault(candidate.model.family, []).append(index)
    best = np.zeros(len(candidates), dtype=bool)
    best[[min(settings, key=loss) if len(settings) > 1 else settings[0] for settings in families.values()]] = True
    blend = Blend(np.ones(1), np.zeros(problem.objective.width))
    if not stands_alone(candidates, problem.objective):
        blend = fit_blend(members[best], problem.labels[rows], problem.say(rows), problem.objective)
    return blend.among(best)
