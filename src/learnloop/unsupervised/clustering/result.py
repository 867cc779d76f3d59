"""What `cluster` returns."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from learnloop.arguments import check_whole
from learnloop.arrays import Floats, Ints
from learnloop.data.batches import read_batches
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.data.summaries import spread_rows
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate, percent, score_table
from learnloop.findings import Finding, noticed, warn
from learnloop.frozen import frozen
from learnloop.report.sections import Report
from learnloop.unsupervised.clustering.assigning import NOISE, Assigner, MixtureGroups, Prototypes
from learnloop.unsupervised.clustering.profiles import GroupTally, GroupTrait, column_traits
from learnloop.unsupervised.glimpse import MOST_DOTS, Dots, Glimpse, GlimpsedResult, beside, shown
from learnloop.unsupervised.metric import RowMetric

METHOD_NAMES = {
    "kmeans": "k-means",
    "mixture": "a Gaussian mixture",
    "valleys": "the valleys between them",
    "hierarchical": "Ward's hierarchical clustering",
    "density": "density (HDBSCAN)",
}
TYPICAL_ROWS = 3

_TRAITS = 4
_MOST_PRINTED = 12


@dataclass(frozen=True)
class Group:
    number: int
    rows: int
    share: float
    stability: float  # From 0 to 1. Under 0.6, other rows like these would not give this group again.
    traits: tuple[GroupTrait, ...]  # The strongest first.

    @property
    def description(self) -> str:
        return "; ".join(trait.text for trait in self.traits) or "near the average in every column"


@frozen
class Clustering(GlimpsedResult):
    """Groups of rows, numbered from 0 by falling size."""

    method: str
    natural_count: int  # How many groups are parted by valleys, whatever number was asked for. 1 means none.
    scores: dict[str, Estimate]
    findings: tuple[Finding, ...]
    labels: Ints  # The group of each row that was clustered, or of each row of the latest update.
    metric: RowMetric
    assigner: Assigner
    middles: Floats  # Each group's mean point.
    tally: GroupTally
    stabilities: Floats
    words: tuple[tuple[GroupTrait, ...], ...]
    glimpse: Glimpse | None = None

    @property
    def count(self) -> int:
        return len(self.middles)

    @property
    def has_groups(self) -> bool:
        """Whether the rows fall into groups of themselves. Any rows can be cut into segments."""
        return self.natural_count > 1

    @property
    def rows(self) -> int:
        return int(self.tally.rows.sum())

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.metric.space.columns

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        groups = []
        for number, rows in enumerate(self.tally.rows[:-1].tolist()):
            traits = [*column_traits(self.metric.space, self.tally, number), *self.words[number]]
            strongest = tuple(sorted(traits, key=lambda trait: -trait.strength)[:_TRAITS])
            groups.append(Group(number, rows, rows / self.rows, float(self.stabilities[number]), strongest))
        return tuple(groups)

    @property
    def table(self) -> pl.DataFrame:
        """A row for each group: its number, rows, share, stability and description."""
        rows = [(own.number, own.rows, own.share, own.stability, own.description) for own in self.groups]
        return pl.DataFrame(rows, ["group", "rows", "share", "stability", "description"], orient="row").fill_nan(None)

    @property
    def centres(self) -> pl.DataFrame:
        """A row for each group, in the user's columns: the mean of each number, and the commonest of each category."""
        return self.metric.space.restore(self.tally.means)

    def predictions(self, table: Table) -> pl.DataFrame:
        """Return each row's `group`, its `distance` from that group's middle and, from a mixture, its `probability`."""
        points = self.metric.points(table)
        labels = self.assigner.assign(points)
        columns = {"group": labels, "distance": self._distances(points, labels)}
        if isinstance(self.assigner, MixtureGroups):
            columns["probability"] = self.assigner.probabilities(points).max(axis=1)
        return pl.DataFrame(columns, nan_to_null=True)

    def typical_rows(
        self, data: Data = None, count: int = TYPICAL_ROWS, *, reading: ReadOptions = GUESS
    ) -> pl.DataFrame:
        """Return the `count` rows of `data` nearest the middle of each group, or else three of the clustered rows."""
        count = check_whole(count, "count", 1)
        if data is not None:
            warn((table := self._read(data, reading)).findings)
            points = self.metric.points(table)
            return self._typical(table, points, self.assigner.assign(points), count)
        if self.glimpse is None or count != TYPICAL_ROWS:
            raise LearnloopError(
                f"A clustering remembers {TYPICAL_ROWS} typical rows of each group, and none once it is saved. "
                "Give the rows to choose from, as in typical_rows(data)."
            )
        return self.glimpse.rows

    def update(self, data: Data, *, reading: ReadOptions = GUESS) -> Self:
        """Return k-means continued on more rows, which a large file gives in batches. Groups keep their numbers."""
        if self.method != "kmeans":
            raise LearnloopError(
                f"Only k-means can continue on new rows, and these groups are by {METHOD_NAMES[self.method]}. "
                "Cluster again, with method set to 'kmeans'."
            )
        result, labels = self, []
        for batch in read_batches(data, self.columns, reading):
            warn(batch.findings)
            labels.append((result := result.continued(batch)).labels)
        return replace(result, labels=np.concatenate(labels))

    def continued(self, table: Table) -> Self:
        """Do `update`'s work on one table that was read like `columns`."""
        assert isinstance(self.assigner, Prototypes)
        matrix = self.metric.space.transform(table)
        points = self.metric.of_matrix(matrix)
        shuffled = points[np.random.default_rng(0).permutation(len(points))]
        assigner = self.assigner.moved(shuffled, self.tally.rows[:-1])
        labels = assigner.assign(points)
        tally = self.tally.plus(GroupTally.of(matrix, labels, self.count))
        return replace(self, assigner=assigner, middles=assigner.points, tally=tally, labels=labels)

    def glimpsing(self, table: Table, points: Floats) -> Self:
        """Return this with a glimpse of the rows that `labels` are of."""
        dotted = spread_rows(len(points), MOST_DOTS)
        dots = Dots.of(self.metric, points[dotted], self.labels[dotted])
        return replace(self, glimpse=Glimpse(self._typical(table, points, self.labels, TYPICAL_ROWS), dots))

    def _distances(self, points: Floats, labels: Ints) -> Floats:
        offsets = points - self.middles.astype(np.float32)[labels]
        return np.where(labels == NOISE, np.nan, np.sqrt(np.einsum("ij,ij->i", offsets, offsets, dtype=np.float64)))

    def _typical(self, table: Table, points: Floats, labels: Ints, count: int) -> pl.DataFrame:
        order = np.argsort(self._distances(points, labels), kind="stable")
        ordered = labels[order]
        rows = np.concatenate([order[ordered == group][:count] for group in range(self.count)])
        return beside(pl.DataFrame({"group": labels[rows]}), table, rows)

    def headline(self) -> str:
        if self.count == 1:
            return f"{self.rows:,} rows, in one group." if self.has_groups else f"No groups in {self.rows:,} rows."
        kind = "groups" if self.has_groups else "segments"
        text = f"{self.count} {kind} in {self.rows:,} rows, by {METHOD_NAMES[self.method]}."
        return text + (f" {percent(loose / self.rows)} of rows are in none." if (loose := self.tally.rows[-1]) else "")

    def summary(self) -> dict[str, Any]:
        about = {"method": self.method, "rows": self.rows, "count": self.count, "has_groups": self.has_groups}
        return about | {"scores": self.scores, "groups": self.groups, "findings": self.findings}

    def page(self) -> Report:
        from learnloop.unsupervised.clustering.report import clustering_report

        return clustering_report(self)

    def __repr__(self) -> str:
        return f"<Clustering: {self.headline()}>"

    def __str__(self) -> str:
        lines = [self.headline(), *(score_table(self.scores, heading="groups") if self.scores else [])]
        for group in self.groups[: _MOST_PRINTED * (self.count > 1)]:
            steady = "" if math.isnan(group.stability) else f", stability {group.stability:.2f}"
            lines += ["", f"Group {group.number}: {group.rows:,} rows ({percent(group.share)}){steady}"]
            lines += [f"- {text}" for text in [trait.text for trait in group.traits] or [group.description]]
            lines += [f"- a typical row: {row}" for row in self._typical_in_words(group)[:1]]
        if self.count > _MOST_PRINTED:
            lines += ["", f"The other {self.count - _MOST_PRINTED} are in the report, and in `table`."]
        return "\n".join([*lines, *noticed(self.findings)])

    def _typical_in_words(self, group: Group) -> list[str]:
        if self.glimpse is None:
            return []
        rows = self.glimpse.rows.filter(self.glimpse.rows.to_series() == group.number).iter_rows(named=True)
        names = list(dict.fromkeys([*(trait.column for trait in group.traits), *(own.name for own in self.columns)]))
        return [", ".join(f"{name} = {shown(row[name]) or 'blank'}" for name in names[:_TRAITS]) for row in rows]
