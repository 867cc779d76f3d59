"""Weights for the candidates, from their out-of-fold scores."""

from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Array, Bools, Floats
from learnloop.models.objectives import Objective

_CAUTION = 30.0  # The pull towards even weights, in squared standard errors of the loss. It fades as rows grow.
_SMALLEST_SHARE = 0.07
_MOST_MEMBERS = 10
_MOST_SCORES = 150_000
_DOUBTED_GAIN, _TRUSTED_GAIN = 0.75, 2.0  # In standard errors. Further members always gain a little by chance.


@dataclass(frozen=True)
class Blend:
    """Scores are `bias` plus the weighted sum of the members' scores.

    Weights need not sum to 1, so they also correct over- and underconfidence, and fall towards 0 on noise.
    """

    weights: Floats
    bias: Floats

    def scores(self, members: Floats) -> Floats:
        return np.tensordot(self.weights, members, 1) + self.bias

    def among(self, kept: Bools) -> "Blend":
        """Widen a blend of the `kept` members to all of them."""
        weights = np.zeros(len(kept))
        weights[kept] = self.weights
        return Blend(weights, self.bias)

    def as_average(self) -> "Blend":
        """Keep the members' shares, and drop the correction to their level and spread."""
        if not len(self.weights):
            return self
        shares = self.weights if self.weights.any() else np.ones(len(self.weights))
        return Blend(shares / shares.sum(), np.zeros_like(self.bias))


def fit_wary_blend(members: Floats, doubted: Bools, labels: Array, weights: Floats, objective: Objective) -> Blend:
    """Do `fit_blend`, but admit the `doubted` members only as far as their gain stands out from the noise.

    With few labels, every further member is another chance for the blend to fit that noise.
    """
    full = fit_blend(members, labels, weights, objective)
    if doubted.all() or not doubted.any():
        return full
    safe, shares = fit_blend(members[~doubted], labels, weights, objective).among(~doubted), weights / weights.sum()
    gains = objective.loss(safe.scores(members), labels) - objective.loss(full.scores(members), labels)
    gain = shares @ gains
    trust = np.interp(gain / (np.linalg.norm(shares * (gains - gain)) + 1e-12), [_DOUBTED_GAIN, _TRUSTED_GAIN], [0, 1])
    return Blend(trust * full.weights + (1 - trust) * safe.weights, trust * full.bias + (1 - trust) * safe.bias)


def fit_blend(members: Floats, labels: Array, weights: Floats, objective: Objective) -> Blend:
    """`members` has the shape (member, row, score column). Members that would get little weight get none."""
    from scipy.optimize import minimize  # Slow to import, and one named family needs no blend.

    prior = objective.prior(labels, weights)
    if not len(members):
        return Blend(np.zeros(0), prior)
    rows = slice(None, None, 1 + members[0].size // _MOST_SCORES)
    labels, weights = labels[rows], weights[rows] / weights[rows].sum()
    gains = (members[:, rows] - prior.astype(np.float32)).reshape(len(members), -1)
    losses = np.array([objective.loss(scores[rows], labels) for scores in members])
    means = losses @ weights + 1e-9
    best = means.argmin()
    noise = max(float(weights**2 @ (losses[best] / means[best] - 1) ** 2), 1e-8)  # The relative error, squared.
    # Members that the rows cannot tell from the best are presumed to deserve as much weight.
    presumed = np.exp((1 - means / means[best]) / (1.5 * noise**0.5))

    def solve(kept: Bools) -> tuple[Floats, float]:
        chosen, even = gains[kept], (presumed[kept] + 1e-9) / (presumed[kept] + 1e-9).sum()

        def loss(point: Floats) -> tuple[float, Floats]:
            shares, pull = point[:-1], _CAUTION * noise
            scores = (shares.astype(np.float32) @ chosen).reshape(len(labels), -1) + (prior + point[-1])
            slopes = objective.gradient(scores, labels) * (weights / means[best])[:, None]
            uneven, excess = shares - even * shares.sum(), shares.sum() - 1
            value = weights @ objective.loss(scores, labels) / means[best] + pull * (uneven @ uneven + 0.1 * excess**2)
            by_member = chosen @ slopes.ravel().astype(np.float32) + 2 * pull * (uneven - uneven @ even + 0.1 * excess)
            return value, np.append(by_member, slopes.sum())

        bounds = [(0, None)] * len(chosen) + [(None, None)]
        options = {"ftol": 1e-6, "maxiter": 40}
        point = minimize(loss, np.append(even, 0), jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        blend = np.zeros(len(members))
        blend[kept] = point[:-1]
        return blend, point[-1]

    blend, shift = solve(np.ones(len(members), dtype=bool))
    # Slight members are pruned, weakest first, until they would take a sixth of the weight with them.
    order = np.argsort(blend, kind="stable")
    slight = order[(blend[order] < _SMALLEST_SHARE * blend.sum()) & (blend[order].cumsum() < blend.sum() / 6)]
    kept = ~np.isin(np.arange(len(members)), [*slight, *order[:-_MOST_MEMBERS]])
    if blend[~kept].any():
        blend, shift = solve(kept)
    return Blend(blend, prior * (1 - blend.sum()) + shift)
