"""One boosted model of all series and steps, fitted on what was known at a cut-off."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Floats, Ints, row_blocks
from learnloop.cores import cores
from learnloop.forecasting.design import ForecastDesign, ForecastRecipe
from learnloop.forecasting.gappy import ratio
from learnloop.forecasting.lags import lag_window, lags
from learnloop.forecasting.panel import SeriesPanel
from learnloop.models.boosting import Boosting
from learnloop.models.family import Examples, Matrix
from learnloop.models.graph import Graph
from learnloop.models.lowering import Builder
from learnloop.models.objectives import AbsoluteLoss, SquaredLoss
from learnloop.models.watch import Watch

_FEWEST_ROWS = 100
_LARGEST_LABEL = 10.0  # In a series' own variation. One that wakes from near silence would dwarf the rest.


@dataclass(frozen=True)
class Lessons:
    """Forecasts to learn from, in the order in which their outcomes became known."""

    features: Floats
    labels: Floats
    known_at: Ints
    steps: int  # How many share an origin, or an outcome. They say much the same, so leaves must be that much larger.


def lessons(design: ForecastDesign, panel: SeriesPanel, recipe: ForecastRecipe) -> Lessons:
    """Draw origins, and steps spread over the horizon from each. The draw depends on no value."""
    rng, horizon = np.random.default_rng(recipe.seed), design.horizon
    counts = np.maximum(panel.last - panel.first + 1 - design.fewest_periods, 0)
    # Reading a long window costs more than a row of boosting does, so then more steps share each.
    fewest_steps = min(horizon, max(2, lag_window(design) // 100))
    drawn = np.sort(rng.choice(counts.sum(), min(counts.sum(), recipe.rows // fewest_steps), replace=False))
    series = np.cumsum(counts).searchsorted(drawn, side="right")
    origins = panel.last[series] + drawn - np.cumsum(counts)[series]
    each = min(horizon, 8 if fewest_steps < 8 else fewest_steps, recipe.rows // max(len(drawn), 1))
    steps = (rng.integers(horizon, size=(len(drawn), 1)) + np.arange(each) * horizon // each) % horizon + 1
    if not len(drawn):
        return Lessons(np.empty((0, 0)), np.empty(0), drawn, each)
    features, labels = [], []
    for batch in row_blocks(len(drawn), 500_000 // lag_window(design)):
        given = lags(design, panel, series[batch], origins[batch], steps[batch])
        outcomes = panel.at(series[batch], origins[batch, None] + steps[batch])
        features.append(given.features.reshape(given.base.size, -1))
        labels.append(ratio(outcomes - given.base, given.scale).ravel())
    label, known_at = np.concatenate(labels), (origins[:, None] + steps).ravel()
    order = np.argsort(known_at, kind="stable")
    order = order[~np.isnan(label[order])]
    return Lessons(
        np.concatenate(features)[order], label[order].clip(-_LARGEST_LABEL, _LARGEST_LABEL), known_at[order], each
    )


def fit_boosting(
    design: ForecastDesign, given: Lessons, cutoffs: Sequence[int], recipe: ForecastRecipe, deadline: float
) -> tuple[list[Graph | None], tuple[int, ...]]:
    """Return a model for each cut-off, or None where there was too little to learn from, and the rounds each had."""
    workers = min(cores(), len(cutoffs))

    def fit(index: int) -> tuple[Graph | None, int]:
        rows, now = int(given.known_at.searchsorted(cutoffs[index], side="right")), time.monotonic()
        if rows < _FEWEST_ROWS or not recipe.rounds[index] or now >= deadline:
            return None, 0
        waves = math.ceil((len(cutoffs) - index) / workers)
        watch = Watch(deadline=now + (deadline - now) / waves, script=(recipe.rounds[index],))
        objective = SquaredLoss() if design.sparse else AbsoluteLoss()
        examples = Examples(Matrix(given.features[:rows]), given.labels[:rows], np.ones(rows), objective)
        settings = Boosting(rate=0.08, leaf_rows=16 * given.steps, row_share=1.0, bins=63)
        [trees] = settings.fit(examples, Matrix(given.features[:0]), watch, recipe.seed)
        builder = Builder()
        return builder.finish(trees.lower(builder.input("lags"))), sum(watch.steps)

    with ThreadPoolExecutor(workers) as pool:
        graphs, rounds = zip(*pool.map(fit, range(len(cutoffs))), strict=True)
    return list(graphs), rounds
