"""Weights for the candidates, from their out-of-fold scores."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from learnloop.arrays import Array, Floats
from learnloop.models.objectives import Objective

_CAUTION = 10.0  # The pull towards equal weights, in rows' worth of loss. It matters only on small tables.
_SMALLEST_SHARE = 0.04
_MOST_SCORES = 150_000


@dataclass(frozen=True)
class Blend:
    """Scores are `bias` plus the weighted sum of the members' scores.

    Weights need not sum to 1, so they also correct over- and underconfidence, and fall towards 0 on noise.
    """

    weights: Floats
    bias: Floats

    def scores(self, members: Floats) -> Floats:
        return np.tensordot(self.weights, members, 1) + self.bias


def fit_blend(members: Floats, labels: Array, weights: Floats, objective: Objective) -> Blend:
    """`members` has the shape (member, row, score column). Members that would get little weight get none."""
    prior = objective.prior(labels, weights)
    if not len(members):
        return Blend(np.zeros(0), prior)
    rows = slice(None, None, 1 + members[0].size // _MOST_SCORES)
    labels, weights = labels[rows], weights[rows]
    gains = (members[:, rows] - prior.astype(np.float32)).reshape(len(members), -1)
    unit = min(weights @ objective.loss(gain.reshape(len(labels), -1) + prior, labels) for gain in gains) + 1e-9

    def solve(kept: Array, start: Floats) -> Floats:
        chosen = gains[kept]

        def loss(point: Floats) -> tuple[float, Floats]:
            scores = (point[:-1].astype(np.float32) @ chosen).reshape(len(labels), -1) + (prior + point[-1])
            slopes = objective.gradient(scores, labels) * weights[:, None]
            uneven = point[:-1] - point[:-1].mean()
            caution, excess = _CAUTION / len(labels), point[:-1].sum() - 1
            value = weights @ objective.loss(scores, labels) / unit + caution * (uneven @ uneven + 0.2 * excess**2)
            by_member = chosen @ slopes.ravel().astype(np.float32) / unit + 2 * caution * (uneven + 0.2 * excess)
            return value, np.append(by_member, slopes.sum() / unit)

        bounds = [(0, None)] * len(chosen) + [(None, None)]
        options = {"ftol": 1e-6, "maxiter": 40}
        return minimize(loss, np.append(start, 0), jac=True, method="L-BFGS-B", bounds=bounds, options=options).x

    point = solve(np.ones(len(members), dtype=bool), np.full(len(members), 1 / len(members)))
    blend = point[:-1].copy()
    kept = blend >= min(_SMALLEST_SHARE * blend.sum(), blend.max())
    if blend[~kept].any():
        point = solve(kept, blend[kept])
        blend[kept], blend[~kept] = point[:-1], 0
    return Blend(blend, prior * (1 - blend.sum()) + point[-1])
