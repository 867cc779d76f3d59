"""Conservative fitted Q-iteration: what each action is worth if the policy acts well from then on.

Ernst, Geurts and Wehenkel (2005), Tree-based batch mode reinforcement learning. The best next action is sought only
among those that the log supports there, as in Fujimoto and others (2019), Benchmarking batch deep reinforcement
learning algorithms, since a model's errors are largest where it has no rows and a maximum would seek them out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.cores import in_parallel
from learnloop.data.splits import Fold, Layout
from learnloop.reinforcement.logged import candidates
from learnloop.reinforcement.logged.blended import Blended, Response
from learnloop.reinforcement.logged.budget import deadlines
from learnloop.reinforcement.logged.caution import Caution
from learnloop.reinforcement.logged.crossfit import Design

_MOST_ITERATIONS = 10
_TRACE = 0.7
_TUNING_SHARE = 0.15


@dataclass(frozen=True)
class Iteration:
    design: Design
    caution: Caution
    chances: Floats

    def run(self, start: list[Blended]) -> list[Blended]:
        """Improve each fold's model of the logging policy's returns, on that fold's training episodes alone."""
        seconds = self.design.budget.for_each(len(start), share=0.7)
        return in_parallel(lambda fold: self._improve(fold, start[fold], seconds), range(len(start)))

    def _improve(self, fold: int, model: Blended, seconds: float) -> Blended:
        design, log = self.design, self.design.log
        train, sample = design.folds[fold].train, design.samples[fold].train
        rows = sample[~log.cut_off[sample]]  # What followed the last step of a cut episode is not known.
        if len(np.unique(design.units[rows])) < 2:
            return model
        inner = Layout(design.units[rows], np.zeros(len(rows), np.int64)).holdout(_TUNING_SHARE, design.seed)
        table, values = log.table.take(train), np.zeros(self.chances.shape)
        # Each iteration settles one more step back from the end, if episodes have ends.
        iterations = _MOST_ITERATIONS if log.cut_off.any() else min(log.episodes.longest, _MOST_ITERATIONS)
        split, clock = Fold(rows[inner.train], rows[inner.held_out]), deadlines(seconds, iterations)
        for _ in range(iterations):
            values[train] = design.scorer([model]).scores(table)
            model = self._regress(self._targets(values), rows, split, clock)
        return model

    def _targets(self, values: Floats) -> Floats:
        """Watkins's Q(λ): where the log went on as the policy would, its rewards stand in for part of the model."""
        log, episodes = self.design.log, self.design.log.episodes
        chosen = self.caution.choose(values, self.chances)
        best = values[np.arange(len(log)), chosen]
        traces = episodes.following(_TRACE * ((chosen == log.actions) & ~log.cut_off))
        return episodes.returns(log.rewards + episodes.discount * (1 - traces) * episodes.following(best), traces)

    def _regress(self, targets: Floats, rows: Ints, split: Fold, clock: Iterator[float]) -> Blended:
        """Trees, because they never predict beyond their targets, which keeps the iteration from diverging."""
        design, known = self.design, np.full(len(targets), targets[rows[0]])
        known[rows] = targets[rows]
        response = Response.of_rewards(known)
        [fit] = design.fit([candidates.trees(design)], response, split, clock)
        return Blended(response, fit.members(1.0, int(np.argmin(fit.losses))), np.zeros(len(design.log.names)))
