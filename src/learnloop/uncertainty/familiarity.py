"""Telling rows that are unlike anything in training, from summaries that hold no row."""

from dataclasses import replace

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.features.featurizer import Featurizer, Inputs
from learnloop.frozen import frozen

COMBINATION = "(the combination of values)"

_MOST_ROWS = 6000
_MOST_JOINT_COLUMNS = 48
_MOST_CENTRES = 24
_ROWS_PER_CENTRE = 20
_RARE = 0.005  # How often a row like those of training may be flagged by each kind of test.
_NEVER_SEEN = 1.5  # The strangeness of a new category, or of a blank where there was none.


@frozen
class Clusters:
    """The centres of the training rows, in coordinates where their numbers are uncorrelated."""

    columns: Ints
    mean: Floats
    whitening: Floats
    centres: Floats
    reach: float = 1.0  # The distance from the nearest centre that hardly any fresh row exceeds.

    @classmethod
    def fit(cls, numbers: Floats, columns: Ints) -> "Clusters | None":
        numbers = numbers[:, columns].astype(np.float64)
        varies = np.flatnonzero(np.fmax.reduce(numbers[::2], axis=0) > np.fmin.reduce(numbers[::2], axis=0))
        if not len(varies) or len(numbers) < 2 * _ROWS_PER_CENTRE:
            return None
        kept = varies[:: -(-len(varies) // _MOST_JOINT_COLUMNS)]
        taught, fresh = numbers[::2, kept], numbers[1::2, kept]
        mean, spread = np.nanmean(taught, axis=0), np.nanstd(taught, axis=0)
        standard = np.nan_to_num((taught - mean) / spread)
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        whitening = axes / np.sqrt(variances + 0.02) / spread[:, None]
        points = np.nan_to_num(taught - mean) @ whitening
        centres = points[: min(len(points) // _ROWS_PER_CENTRE, _MOST_CENTRES)]
        for _ in range(5):  # Lloyd's steps. A centre with few rows would give them away, and is dropped.
            members = _squared_distances(points, centres).argmin(axis=1) == np.arange(len(centres))[:, None]
            members = members[members.sum(axis=1) >= 5]
            centres = members @ points / members.sum(axis=1, keepdims=True)
        clusters = cls(np.arange(len(kept)), mean, whitening, centres)
        reach = 1.1 * np.quantile(clusters.strangeness(fresh), 1 - _RARE, method="weibull")
        return replace(clusters, columns=columns[kept], reach=max(float(reach), 0.5))

    def strangeness(self, numbers: Floats) -> Floats:
        offsets = numbers[:, self.columns] - self.mean
        distances = _squared_distances(np.nan_to_num(offsets) @ self.whitening, self.centres).min(axis=1)
        return np.sqrt(np.maximum(distances, 0)) / self.reach


@frozen
class Familiarity:
    """A row is unfamiliar when its strangeness is above 1. Dates are not judged: new rows always have new ones."""

    middle: Floats
    reach: Floats  # How far from `middle` each number may lie.
    never_blank: Bools
    closed: Bools  # The categories in which a new level is rare.
    clusters: Clusters | None

    @classmethod
    def fit(cls, featurizer: Featurizer, inputs: Inputs) -> "Familiarity":
        dates = {column.name for column in featurizer.columns if column.kind == "datetime"}
        judged = np.array([name not in dates for name, _ in featurizer.number_sources], dtype=bool)
        by_column = np.ascontiguousarray(inputs.numbers.T)
        low, high = (extreme.reduce(by_column, axis=1).astype(np.float64) for extreme in (np.fmin, np.fmax))
        judged &= low < high  # The model cannot have learned anything from a constant.
        # Good and Turing: a new level is about as likely as a row whose level is its own.
        categories = inputs.codes.T[: len(featurizer.categories)]
        lone = [(np.bincount(codes) == 1).sum() for codes in categories]
        sample = np.random.default_rng(0).permutation(len(inputs))[:_MOST_ROWS]
        return cls(
            middle=np.nan_to_num((low + high) / 2),
            reach=np.where(judged, (high - low) * (0.6 + 10 / len(inputs)), np.inf),
            never_blank=judged & ~np.isnan(by_column).any(axis=1),
            closed=categories.any(axis=1) & (np.array(lone) <= max(_RARE * len(inputs), len(inputs) > 50)),
            clusters=Clusters.fit(inputs.numbers[sample], np.flatnonzero(judged)),
        )

    def strangeness(self, featurizer: Featurizer, inputs: Inputs) -> tuple[Floats, list[str | None]]:
        """Return how strange each row is and, for those that are unfamiliar, the column most to blame."""
        blank = np.isnan(inputs.numbers)
        by_number = np.where(blank, _NEVER_SEEN * self.never_blank, np.abs(inputs.numbers - self.middle) / self.reach)
        by_category = _NEVER_SEEN * self.closed * (inputs.codes[:, : len(self.closed)] == 0)
        single = np.column_stack([np.zeros(len(inputs)), by_number, by_category])
        names = ["", *(name for name, _ in featurizer.number_sources), *(c.name for c in featurizer.categories)]
        worst = single.max(axis=1)
        overall = np.maximum(worst, self.clusters.strangeness(inputs.numbers) if self.clusters else 0)
        return overall, [
            names[column] if alone > 1 else COMBINATION if jointly > 1 else None
            for column, alone, jointly in zip(single.argmax(axis=1).tolist(), worst, overall, strict=True)
        ]


def _squared_distances(points: Floats, centres: Floats) -> Floats:
    return (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
