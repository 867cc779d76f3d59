"""A model of the logging policy. It says where each action is supported, and supplies missing propensities."""

from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Floats
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.models.objectives import LogLoss
from learnloop.reinforcement.logged import candidates
from learnloop.reinforcement.logged.blended import Blended, Response
from learnloop.reinforcement.logged.caution import Caution
from learnloop.reinforcement.logged.crossfit import Design
from learnloop.reinforcement.logged.log import Log
from learnloop.reinforcement.logged.propensities import SURE
from learnloop.reinforcement.logged.scorer import ActionScorer
from learnloop.wording import listing

FEWEST_TRIES = 10
_LEAST_CHANCE = 0.05  # For support, where chances are estimated. Among many actions, a quarter of an even share.
_MOST_MISSES = 0.03  # Of a rule that counts as deterministic.


@dataclass(frozen=True)
class Behaviour:
    scorer: ActionScorer
    chances: Floats  # Of each action in each row, out of fold.
    propensities: Floats  # As logged, or else as estimated.
    least_chances: Floats
    deterministic: bool

    def caution(self, log: Log, noise: float) -> Caution:
        """`noise` is the standard deviation of the rewards about their model."""
        counts = log.counts
        penalties = np.where(counts >= FEWEST_TRIES, noise / np.sqrt(np.maximum(counts, 1)), np.inf)
        return Caution(penalties, self.least_chances)


def model_behaviour(design: Design) -> tuple[Behaviour, list[Finding]]:
    log, actions = design.log, len(design.log.names)
    findings = _rare_actions(log)
    response, known = Response(log.actions, LogLoss(actions), of_actions=True), ~np.isnan(log.propensities)
    if design.featurizer.columns and not _ignores_context(log):
        models = design.cross_fit(candidates.for_actions(design), response, share=0.25)
        chances = design.out_of_fold(models)
    else:
        models = [Blended(response, (), response.objective.prior(log.actions, np.ones(len(log))))]
        chances = np.broadcast_to(design.scorer(models).scores(log.table.take(slice(1))), (len(log), actions))

    least = np.full(actions, min(_LEAST_CHANCE, 0.25 / actions))
    # An estimate near 0 is more likely wrong than right, and its row would outweigh all the others.
    propensities = np.where(known, log.propensities, np.maximum(log.taken(chances), least[0] / 5))
    if known.mean() > 0.9:
        deterministic = bool(np.mean(propensities > SURE) > 1 - _MOST_MISSES)
        least = np.array([_least_chance(propensities[log.actions == action]) for action in range(actions)])
    else:
        misses, blind_misses = np.mean(chances.argmax(axis=1) != log.actions), 1 - log.counts.max() / len(log)
        deterministic = bool(misses < min(_MOST_MISSES, 0.1 * blind_misses))
    if deterministic:
        least = np.ones(actions)
        findings.append(_deterministic(log))
    return Behaviour(design.scorer(models), chances, propensities, least, deterministic), findings


def _least_chance(logged: Floats) -> float:
    """Return a chance well below the low ones that an action was logged with. A model's estimate under it means none.

    Rows with a low propensity are few by their nature, so they are weighted.
    """
    return float(np.quantile(logged, 0.1, weights=1 / logged, method="inverted_cdf")) / 3 if len(logged) else 1.0


def _ignores_context(log: Log) -> bool:
    """Say whether each action has one propensity and these sum to 1, as in a plain trial."""
    means = np.bincount(log.actions, log.propensities) / np.maximum(np.bincount(log.actions), 1)
    return bool(np.allclose(log.propensities, means[log.actions], rtol=0.02) and abs(means.sum() - 1) < 0.02)


def _rare_actions(log: Log) -> list[Finding]:
    rare = [name for name, count in zip(log.names, log.counts, strict=True) if count < FEWEST_TRIES]
    if len(rare) == len(log.names):
        raise DataError(
            f"No action in {log.roles.action!r} was taken {FEWEST_TRIES} times, which is the least that can be judged. "
            "Check that it is the right column, merge like actions, or log more."
        )
    message = f"The policy never takes {listing(rare)}: under {FEWEST_TRIES} rows are too few to judge an action by."
    return [Finding("unsupported", (log.roles.action,), message)] * bool(rare)


def _deterministic(log: Log) -> Finding:
    return Finding(
        "cannot_tell",
        (log.roles.action,),
        "The logging policy left next to nothing to chance, so the log cannot tell what another action would have "
        "earned, and the learned policy only copies it. Choose a few percent of actions at random, and log their "
        "propensities. Or if a column was filled in after the action and gives it away, name it in ignore.",
    )
