"""Scores of predictions, each for the actual rows and for every resample of them, from sums over batches of rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.evaluation.bootstrap import Bootstrap, Sums
from learnloop.evaluation.curves import (
    Curves,
    reliability,
    reliability_edges,
    reliability_sums,
    stated_chances,
    sweep,
    thinned,
)
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.ranking import Bins, resampled_areas

MOST_RANKED_CLASSES = 50  # Each class costs a sort of all the rows.
MOST_CURVE_POINTS = 2000  # Shared among the classes.
MOST_DRAWN_CLASSES = 6

_FEWEST_CURVE_POINTS = 300
_MOST_FINE_BINS = 1 << 20  # For all classes and periods together.
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Said:
    """What a model or a baseline says of some rows. `ranked` is what puts them in order."""

    expected: Floats
    answers: Ints
    ranked: Floats


class NumberTally:
    def __init__(self, sample: HeldOut) -> None:
        self._centre, self._sums = sample.labels[0], Sums()

    def add(self, batch: HeldOut, said: Said, bootstrap: Bootstrap) -> None:
        self._sums.add(number_sums(said.expected, batch.labels, self._centre, bootstrap.total))

    def scores(self) -> dict[str, Floats]:
        return number_scores(self._sums)


class ClassTally:
    """Its bins are set on a sample. Rates and areas are of the `positive` class, or else means over those that occur.

    Each period of `by_period` has its own fit and its own level, so only its own rows can be said to be put in order.
    """

    def __init__(
        self, sample: HeldOut, said: Said, bootstrap: Bootstrap, positive: int | None, *, by_period: bool, sampled: bool
    ) -> None:
        self._classes, self._positive = said.expected.shape[1], positive
        self._share, self._sums = bootstrap.share, Sums()
        self._periods = np.unique(sample.folds).tolist() if by_period and sample.folds is not None else [None]
        ranked = list(range(self._classes)) if positive is None else [positive]
        if self._classes > MOST_RANKED_CLASSES:  # Only for their curves.
            ranked = sorted(np.argsort(-sample.prior, stable=True)[:MOST_DRAWN_CLASSES].tolist())
        sizes = max(32, 256 // len(ranked)), _MOST_FINE_BINS // (len(ranked) * len(self._periods))
        self._bins = {k: Bins.fit(said.ranked[:, k], sample.labels == k, *sizes, sampled) for k in ranked}
        self._edges = reliability_edges(stated_chances(said.expected, sample.labels, positive)[0])

    def add(self, batch: HeldOut, said: Said, bootstrap: Bootstrap) -> None:
        labels, weights, classes = batch.labels, batch.weights, self._classes
        chances, happened = stated_chances(said.expected, labels, self._positive)
        self._sums.add(_probability_sums(said.expected, labels, chances, happened, bootstrap))
        self._sums.add(
            {
                "hits": bootstrap.histogram(labels, classes + 1, said.answers == labels),
                "actual": bootstrap.histogram(labels, classes + 1),
                "answered": bootstrap.histogram(said.answers, classes + 1),
                "confusion": np.bincount(labels * classes + said.answers, weights, (classes + 1) * classes),
                "reliability": reliability_sums(self._edges, chances, happened, weights),
            }
        )
        for period in self._periods:
            among = np.ones(len(labels), bool) if period is None else batch.folds == period
            for k, bins in self._bins.items():
                scores, positive = said.ranked[:, k], labels == k
                fine = bins.counts(scores[among], positive[among], weights[among])
                coarse = bins.resampled_counts(scores, positive, among, bootstrap)
                self._sums.add({("fine", k, period): fine, ("coarse", k, period): coarse})

    def scores(self) -> dict[str, Floats]:
        sums = self._sums
        return {
            "log_loss": sums["surprise"] / sums["weight"],
            "brier": sums["brier"] / sums["weight"],
            "calibration_error": np.abs(sums["excess"]).sum(axis=1) / sums["weight"],
            **self._order_scores(),
            **self._answer_scores(),
        }

    def confusion(self) -> Floats:
        """Return a row per true class and a column per answer. Classes that training lacked share a further row."""
        matrix = self._sums["confusion"].reshape(-1, self._classes)
        return matrix if matrix[-1].any() else matrix[:-1]

    def curves(self) -> Curves:
        most = max(MOST_CURVE_POINTS // len(self._bins), _FEWEST_CURVE_POINTS)
        counts = {k: np.sum([self._sums["fine", k, period] for period in self._periods], axis=0) for k in self._bins}
        sweeps = {k: sweep(self._bins[k].fine, own) for k, own in counts.items() if own.any(axis=1).all()}
        return Curves({k: thinned(own, most) for k, own in sweeps.items()}, reliability(self._sums["reliability"]))

    def _order_scores(self) -> dict[str, Floats]:
        if self._classes > MOST_RANKED_CLASSES:
            return {}
        parts = [(k, period) for k in self._bins for period in self._periods]
        each = [resampled_areas(self._sums["fine", *part], self._sums["coarse", *part]) for part in parts]
        return {name: _mean_of_known(np.column_stack([areas[name] for areas in each])) for name in each[0]}

    def _answer_scores(self) -> dict[str, Floats]:
        hits, actual, answered = (self._sums[name] for name in ("hits", "actual", "answered"))
        total, occurring = actual.sum(axis=1, keepdims=True), np.flatnonzero(actual[0]).tolist()
        judged = occurring if self._positive is None else [self._positive]

        def rate(part: Floats, whole: Floats, needs: Floats, among: list[int] = judged) -> Floats:
            return _mean_of_known(np.where(needs[:, among] > 0, self._share(part[:, among], whole[:, among]), np.nan))

        accuracy = self._share(hits.sum(axis=1), total[:, 0])
        false_positive_rate = rate(answered - hits, total - actual, total - actual)
        return {
            "accuracy": accuracy,
            "error_rate": 1 - accuracy,
            "balanced_accuracy": rate(hits, actual, actual, occurring),
            "precision": rate(hits, answered, actual + answered),
            "recall": rate(hits, actual, actual),
            "f1": rate(hits, (actual + answered) / 2, actual + answered),
            "specificity": 1 - false_positive_rate,
            "false_positive_rate": false_positive_rate,
        }


def given_to_truth(probabilities: Floats, labels: Ints) -> Floats:
    """A label beyond the last class is one that training lacked, and was given no chance."""
    rows, classes = probabilities.shape
    return np.where(labels < classes, probabilities[np.arange(rows), np.minimum(labels, classes - 1)], 0)


def surprise(chances: Floats) -> Floats:
    return -np.log(np.maximum(chances, 1e-15))


def _probability_sums(
    probabilities: Floats, labels: Ints, chances: Floats, happened: Bools, bootstrap: Bootstrap
) -> dict[str, Floats]:
    given = given_to_truth(probabilities, labels)
    squared = np.einsum("ij,ij->i", probabilities, probabilities) - 2 * given + 1
    bins = np.minimum(chances * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int64)
    return {
        "weight": bootstrap.total(1.0),
        "surprise": bootstrap.total(surprise(given)),
        "brier": bootstrap.total(squared / 2 if probabilities.shape[1] == 2 else squared),
        "excess": bootstrap.histogram(bins, _CALIBRATION_BINS, chances - happened),
    }


def number_sums(
    predicted: Floats, labels: Floats, centre: float, total: Callable[[Floats | float], Floats]
) -> dict[str, Floats]:
    """`total` is as `Bootstrap.total`. `centre` is any one label, and keeps the variance of large ones exact."""
    errors, centred = predicted[:, 0] - labels, labels - centre
    return {
        "weight": total(1.0),
        "squared_error": total(errors**2),
        "error": total(np.abs(errors)),
        "label": total(centred),
        "squared_label": total(centred**2),
    }


def number_scores(sums: Mapping[str, Floats]) -> dict[str, Floats]:
    means = {name: own / sums["weight"] for name, own in sums.items()}
    variance = means["squared_label"] - means["label"] ** 2
    return {
        "rmse": np.sqrt(means["squared_error"]),
        "mae": means["error"],
        "r2": 1 - means["squared_error"] / np.where(variance > 1e-12 * means["squared_label"][0], variance, np.nan),
    }


def _mean_of_known(by_class: Floats) -> Floats:
    known = np.isfinite(by_class).sum(axis=1)
    return np.nansum(by_class, axis=1) / np.where(known > 0, known, np.nan)
