"""Logistic regression on a sparse matrix of tokens, with probabilities that held-out senders bear out."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from learnloop.arrays import Bools, Floats
from learnloop.cores import cores
from learnloop.data.splits import Fold
from learnloop.features.text import Tokens
from learnloop.mail.weights import MOST_COUNTED, TokenWeights
from learnloop.models.lbfgs import descend

_PENALTY = 0.01


def fit_weights(pieces: Iterable[Tokens], spam: Bools, folds: Sequence[Fold]) -> tuple[TokenWeights, Floats]:
    """Return weights learned from all the messages, and the log odds that each was given while held out."""
    matrix = sparse.vstack([tokens.matrix() for tokens in pieces], format="csr")
    counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
    used = np.flatnonzero(counts)
    matrix = matrix[:, used]
    with ThreadPoolExecutor(min(cores(), 4)) as pool:
        trains = [np.arange(len(spam)), *(fold.train for fold in folds)]
        whole, *parts = pool.map(lambda rows: _fit(matrix[rows], spam[rows]), trains)

    scores, held_out = np.zeros(len(spam)), np.zeros(len(spam))
    for fold, point in zip(folds, parts, strict=True):
        scores[fold.held_out] = matrix[fold.held_out] @ point[:-1] + point[-1]
    for fold in folds:
        slope, shift = _calibration(scores[fold.train], spam[fold.train])
        held_out[fold.held_out] = slope * scores[fold.held_out] + shift
    slope, shift = _calibration(scores, spam)
    weights = np.zeros(len(counts), dtype=np.float32)
    weights[used] = slope * whole[:-1]
    capped = np.minimum(counts, MOST_COUNTED).astype(np.uint8)
    return TokenWeights(weights, float(slope * whole[-1] + shift), capped), held_out


def _fit(matrix: Any, spam: Bools) -> Floats:
    return _logistic(matrix, spam.astype(np.float32), np.full(matrix.shape[1], _PENALTY, dtype=np.float32))


def _calibration(scores: Floats, spam: Bools) -> tuple[float, float]:
    """Return a slope and a shift. The softened labels keep them finite when no held-out message was mistaken.

    Platt (1999), Probabilistic outputs for support vector machines.
    """
    softened = np.where(spam, (spam.sum() + 1) / (spam.sum() + 2), 1 / ((~spam).sum() + 2))
    slope, shift = _logistic(scores[:, None], softened, np.full(1, 1e-3))
    return (float(slope), float(shift)) if slope > 0 else (1.0, 0.0)  # Bad luck must not turn the filter around.


def _logistic(matrix: Any, targets: Floats, penalties: Floats) -> Floats:
    """Return the weights of least penalised log loss, and last the bias."""

    def loss(point: Floats) -> tuple[float, Floats]:
        scores, pull = matrix @ point[:-1] + point[-1], penalties * point[:-1]
        errors = expit(scores) - targets
        value = np.sum(np.logaddexp(0, scores) - targets * scores, dtype=np.float64) + pull @ point[:-1] / 2
        return float(value), np.append(matrix.T @ errors + pull, errors.sum())

    start = np.zeros(len(penalties) + 1, dtype=penalties.dtype)
    curvature = np.append(penalties, penalties.dtype.type(1))
    return deque(chain([start], descend(loss, start, curvature, 1e-4)), maxlen=1).pop()
