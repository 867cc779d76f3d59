"""From backtest errors to distributions: smoothing's own spread, corrected by step, times the errors that were seen."""

from dataclasses import dataclass, replace

import numpy as np

from learnloop.arguments import check_share
from learnloop.arrays import Floats, Ints
from learnloop.frozen import frozen
from learnloop.uncertainty.distribution import Distribution
from learnloop.uncertainty.errors import COVERAGE, Errors

# Before there are errors to go by, a logistic curve stands in for them, with the weight of a few observations.
_PRESUMED = 0.6 * np.log(np.arange(1, 200) / np.arange(199, 0, -1))
_PRESUMED_EVIDENCE = 15.0
_LARGEST_ERROR = 25.0
_MOST_ERRORS = 20_000


@dataclass(frozen=True)
class Outlook(Distribution):
    """Distributions of forecasts. Each series has its own floor, and a large one misses no more than a small."""

    floors: Floats

    def interval(self, coverage: float = COVERAGE) -> tuple[Floats, Floats]:
        tail = (1 - check_share(coverage, "coverage", strictly=True)) / 2
        lower, upper = self.outcomes(np.array([[tail, 1 - tail]])).T
        if coverage < COVERAGE:
            return lower, upper
        return np.minimum(lower, self.predicted), np.maximum(upper, self.predicted)

    def outcomes(self, levels: Floats) -> Floats:
        return np.maximum(super().outcomes(levels), self.floors[:, None])


@frozen
class ForecastCalibration:
    errors: Errors
    growth: float  # Errors outgrow the spread as this power of the step.
    whole: bool = False

    @classmethod
    def fit(
        cls, predicted: Floats, spread: Floats, steps: Ints, actual: Floats, evidence: Floats
    ) -> "ForecastCalibration":
        """`evidence` says how much of an independent observation each forecast is."""
        errors = (actual - predicted) / spread
        # A series that had never varied has no spread, and its errors say nothing of other series'.
        kept = np.flatnonzero(spread > 1e-5 * np.maximum(np.abs(predicted), 0.1 * (predicted == 0)))
        if len(kept) > _MOST_ERRORS:
            kept = np.random.default_rng(0).choice(kept, _MOST_ERRORS, replace=False)
        errors, steps, evidence = errors[kept].clip(-_LARGEST_ERROR, _LARGEST_ERROR), steps[kept], evidence[kept]
        growth = _growth(np.abs(errors), np.log(steps), evidence)
        errors = np.append(errors / steps**growth, _PRESUMED / (np.mean(steps**growth) if len(kept) else 1))
        places = np.append(predicted[kept], np.resize(predicted[kept][:: len(kept) // 199 + 1], len(_PRESUMED)))
        weights = np.append(evidence, np.full(len(_PRESUMED), _PRESUMED_EVIDENCE / len(_PRESUMED)))
        # Ranks stand in for the predictions, whose size could round the errors away.
        ranks = np.sort(places).searchsorted(places).astype(float)
        fitted = Errors.fit(ranks, np.ones(len(errors)), ranks + errors, weights)
        edges = np.sort(places)[fitted.edges.astype(int)]
        return cls(replace(fitted, edges=edges, floor=-np.inf, whole=False), growth)

    def outlook(self, predicted: Floats, spread: Floats, steps: Ints, floors: Floats) -> Outlook:
        errors = replace(self.errors, floor=float(floors.min(initial=0)), whole=self.whole)
        return Outlook(predicted, spread * steps**self.growth, errors, floors)


def _growth(sizes: Floats, log_steps: Floats, evidence: Floats) -> float:
    """Regress the errors' relative size on the log of the step, with a pull towards no correction."""
    if not sizes.any():
        return 0.0
    sizes = np.minimum(sizes, np.quantile(sizes, 0.98)) + 1e-12
    centred = log_steps - np.average(log_steps, weights=evidence)
    relative = sizes / np.average(sizes, weights=evidence)
    slope = evidence @ (centred * relative) / (evidence @ centred**2 + _PRESUMED_EVIDENCE)
    return float(np.clip(slope, -0.5, 0.5))
