"""What a policy would have earned, from a log of another's actions.

The estimators are per-decision ones, so a single decision is only the shortest episode. Dudík, Langford and Li (2011),
Doubly robust policy evaluation and learning; Thomas and Brunskill (2016), Data-efficient off-policy policy evaluation.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.reinforcement.logged.episodes import Episodes
from learnloop.reinforcement.logged.value import PolicyValue

_LEAST_SHORTFALL = 0.02
_SURELY = 3  # Standard errors.


@dataclass(frozen=True)
class TargetPolicy:
    """A policy to be valued, as the estimators see it, with an entry for each row of the log."""

    chances: Floats  # That it would take the logged action.
    modelled: Floats  # What a model expects of the logged action,
    expected: Floats  # and of the policy's own choice.

    @classmethod
    def of_choices(cls, choices: Ints, actions: Ints, values: Floats) -> "TargetPolicy":
        rows = np.arange(len(actions))
        return cls((choices == actions).astype(np.float64), values[rows, actions], values[rows, choices])

    @classmethod
    def of_chances(cls, chances: Floats, actions: Ints, values: Floats) -> "TargetPolicy":
        """`chances` has each action's probability in each row, or one row for all."""
        rows, chances = np.arange(len(actions)), np.broadcast_to(chances, values.shape)
        return cls(chances[rows, actions], values[rows, actions], np.einsum("ij,ij->i", chances, values))


@dataclass(frozen=True)
class Valuation:
    """A value and its resamples, whose interval is to be stretched and then extended on either side."""

    resampled: Floats
    unseen: Floats  # What episodes that the log happens to lack might add to each resample. It only ever widens.
    estimators: dict[str, Estimate]
    effective_rows: float
    unsupported: float = 0.0
    stretch: float = 1.0
    below: float = 0.0
    above: float = 0.0

    def interval(self, bounds: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
        plain, wary = estimate(self.resampled, self.stretch), estimate(self.resampled + self.unseen, self.stretch)
        low, high = min(plain.low, wary.low) - self.below, max(plain.high, wary.high) + self.above
        return Estimate(*np.clip([plain.value, low, high], *bounds).tolist())

    def over(self, other: "Valuation") -> Estimate:
        """Return the difference. Both were resampled alike, so the luck that they share drops out."""
        gap = self.resampled - other.resampled
        return replace(
            self,
            resampled=np.where(np.abs(gap) > 1e-13 * np.abs(other.resampled), gap, 0),  # Less is only rounding.
            unseen=self.unseen - other.unseen,
            stretch=max(self.stretch, other.stretch),
            below=self.below + other.above,
            above=self.above + other.below,
        ).interval()


class LogJudge:
    def __init__(self, episodes: Episodes, rewards: Floats, propensities: Floats, units: Ints) -> None:
        self._episodes, self._rewards, self._propensities = episodes, rewards, propensities
        self._bootstrap, self._rng = Bootstrap(units, np.ones(len(units))), np.random.default_rng(0)
        self._count = self._bootstrap.total(episodes.first * 1.0)
        self._returns = episodes.returns(rewards)[episodes.first]
        self._range = float(self._returns.min()), float(self._returns.max())
        self.logging = self._logging()

    def value(self, target: TargetPolicy) -> Valuation:
        episodes, bootstrap, count = self._episodes, self._bootstrap, self._count
        weights = episodes.products(target.chances / self._propensities)

        def by_step(values: Floats) -> Floats:
            return bootstrap.histogram(episodes.steps, episodes.longest, weights * values)

        # An episode that is over goes on with its last weight, earning nothing.
        masses = by_step(1.0 - episodes.last) + by_step(episodes.last * 1.0).cumsum(axis=1)
        earned = by_step(episodes.discounts * self._rewards)
        direct = bootstrap.total(episodes.first * target.expected) / count
        # Weights that average over 1 are scaled down. Those that fall short leave the rest to the model.
        robust = direct + (by_step(self._surprises(target)) / np.maximum(masses, count[:, None])).sum(axis=1)
        resampled = {
            "inverse_propensity": earned.sum(axis=1) / count,
            "self_normalised": np.divide(earned, masses, out=np.full(masses.shape, np.nan), where=masses > 0).sum(1),
            "doubly_robust": robust,
        }
        final = weights[episodes.last]
        typical = float(final @ final / final.sum()) if final.any() else 0.0
        effective = float(final.sum() / (typical or 1))
        valuation = Valuation(
            resampled=robust,
            unseen=self._unseen(typical, target.expected[episodes.first]),
            estimators={name: estimate(values, bootstrap.stretch) for name, values in resampled.items()},
            effective_rows=effective,
            stretch=max(bootstrap.stretch, 1 + 2 / max(effective, 2)),  # Near Student's, for so few episodes.
        )
        return self._bounded(valuation, weights * episodes.last, masses[:, -1] / count)

    def scores(self, target: TargetPolicy) -> Floats:
        """Return each episode's own doubly robust estimate."""
        episodes = self._episodes
        corrections = episodes.products(target.chances / self._propensities) * self._surprises(target)
        return target.expected[episodes.first] + np.bincount(episodes.numbers, corrections)

    def reach(self, target: TargetPolicy) -> float:
        """Return the most of the policy's own episodes that the log may stand for, as a share."""
        weights = self._episodes.products(target.chances / self._propensities)[self._episodes.last]
        return min(float(weights.mean() + _SURELY * weights.std() / math.sqrt(len(weights))) + _LEAST_SHORTFALL, 1)

    def conclude(self, valuation: Valuation) -> PolicyValue:
        bounds = self._range
        if self._episodes.longest > 1:  # A policy may string rewards together as no logged episode did.
            bounds = (0 if self._rewards.min() >= 0 else -math.inf, 0 if self._rewards.max() <= 0 else math.inf)
        gain = Estimate(0.0, 0.0, 0.0) if valuation is self.logging else valuation.over(self.logging)
        details = valuation.estimators, float(valuation.effective_rows), valuation.unsupported
        return PolicyValue(valuation.interval(bounds), gain, *details)

    def _logging(self) -> Valuation:
        means = self._bootstrap.total(self._episodes.discounts * self._rewards) / self._count
        return Valuation(means, self._unseen(1.0, means[:1]), {}, self._count[0], stretch=self._bootstrap.stretch)

    def _surprises(self, target: TargetPolicy) -> Floats:
        episodes = self._episodes
        ahead = episodes.discount * episodes.following(target.expected)
        return episodes.discounts * (self._rewards + ahead - target.modelled)

    def _unseen(self, weight: float, expected: Floats) -> Floats:
        """Give resamples about half an episode more with the best return, and half with the worst (Jeffreys' prior).

        Resampling cannot invent a click. Without this, a policy whose few rows had none would seem known exactly.
        Each falls where the model least `expected` it.
        """
        halves = self._rng.gamma(0.5, size=(len(self._count), 2))
        halves[0] = 0
        surprises = np.array(self._range) - np.quantile(expected, [0.95, 0.05])
        return halves @ surprises * min(weight / self._count[0], 1)

    def _bounded(self, valuation: Valuation, weights: Floats, reach: Floats) -> Valuation:
        """If the weights clearly fall short of 1, what they miss may have any return that the log has seen.

        Manski (1990), Nonparametric bounds on treatment effects.
        """
        if (shortfall := 1 - float(reach[0])) <= max(_SURELY * reach[1:].std(), _LEAST_SHORTFALL):
            return valuation
        seen = self._bootstrap.total(weights * self._returns[self._episodes.numbers]) / self._count
        worst, best = (estimate(seen + (1 - reach) * end, valuation.stretch) for end in self._range)
        plain = valuation.interval()
        below, above = max(plain.low - worst.low, 0), max(best.high - plain.high, 0)
        return replace(valuation, unsupported=shortfall, below=below, above=above)
