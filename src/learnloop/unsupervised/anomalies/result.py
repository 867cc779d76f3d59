"""What `outliers` returns."""

import numbers
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from learnloop.arguments import check_whole
from learnloop.arrays import Bools, Floats
from learnloop.data.columns import Column
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.estimate import Estimate, figure, percent, score_table
from learnloop.findings import Finding, noticed, warn
from learnloop.frozen import frozen
from learnloop.report.sections import Report
from learnloop.unsupervised.anomalies.detector import VIEWS
from learnloop.unsupervised.anomalies.measuring import measure, read_labels
from learnloop.unsupervised.anomalies.scoring import OutlierScorer
from learnloop.unsupervised.glimpse import Glimpse, GlimpsedResult

REASONS = 3

_MOST_PRINTED = 5


@frozen
class Outliers(GlimpsedResult):
    """Scores rows by how unlike the ordinary ones they are. It holds up to 2,048 ordinary rows, scaled."""

    normal: bool  # Whether the rows were all known to be normal.
    false_alarm_rate: float
    row_scores: Floats  # Of the rows that it learned from, in order.
    held_out: Floats  # The scores of unseen rows, in rising order. A p-value is a rank among these.
    scores: dict[str, Estimate]  # From labels, if there were any.
    blame: dict[str, float]  # The share of the oddest rows in which each column is the strongest reason.
    findings: tuple[Finding, ...]
    scorer: OutlierScorer
    glimpse: Glimpse | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.scorer.columns

    @property
    def rows(self) -> int:
        return len(self.row_scores)

    @property
    def threshold(self) -> float:
        """A row is flagged if its score is above this."""
        allowed = int(self.false_alarm_rate * (len(self.held_out) + 1) + 1e-9)
        return float(self.held_out[-allowed])

    @property
    def flags(self) -> Bools:
        """Whether each of the rows that it learned from is flagged."""
        return self.row_scores > self.threshold

    def at(self, false_alarm_rate: float) -> Self:
        """Return this with another threshold. Scores from labels that depend on the threshold are dropped."""
        rate = checked_rate(false_alarm_rate, len(self.held_out))
        kept = {name: score for name, score in self.scores.items() if name in ("auc", "average_precision")}
        return replace(self, false_alarm_rate=rate, scores=kept, glimpse=None)

    def p_values(self, scores: Floats) -> Floats:
        """Return the share of unseen rows that score as high: a conformal p-value (Bates et al., 2023)."""
        return (1 + len(self.held_out) - self.held_out.searchsorted(scores)) / (1 + len(self.held_out))

    def predictions(self, table: Table) -> pl.DataFrame:
        """Return each row's `score`, its `p_value`, whether it is an `outlier` and, if so, the `reasons`."""
        return self.verdicts(table, self.scorer.blend(self.scorer.views(table)))

    def verdicts(self, table: Table, scores: Floats) -> pl.DataFrame:
        flagged = scores > self.threshold
        reasons: list[str | None] = [None] * len(table)
        if len(rows := np.flatnonzero(flagged)):
            for row, own in zip(rows, self.scorer.oddities(table.take(rows), REASONS), strict=True):
                reasons[row] = "; ".join(oddity.text for oddity in own)
        columns = {"score": scores, "p_value": self.p_values(scores), "outlier": flagged}
        return pl.DataFrame(columns | {"reasons": pl.Series(reasons, dtype=pl.String)})

    def explain(self, data: Data, reasons: int = REASONS, *, reading: ReadOptions = GUESS) -> pl.DataFrame:
        """Return for every row the three parts of its score, and its strongest reasons with their shares."""
        warn((table := self._read(data, reading)).findings)
        return self.explanations(table, reasons)

    def explanations(self, table: Table, reasons: int) -> pl.DataFrame:
        most = min(check_whole(reasons, "reasons", 1), len(self.columns))
        parts = (self.scorer.views(table) - self.scorer.middles) / self.scorer.spreads
        columns, oddities = dict(zip(VIEWS, map(pl.Series, parts.T), strict=True)), self.scorer.oddities(table, most)
        for place in range(most):
            found = [own[place] if place < len(own) else None for own in oddities]
            columns[f"reason_{place + 1}"] = pl.Series([own and own.text for own in found], dtype=pl.String)
            columns[f"share_{place + 1}"] = pl.Series([own and own.share for own in found], dtype=pl.Float64)
        return pl.DataFrame(columns)

    def evaluate(
        self, data: Data, target: str, positive: object = None, *, reading: ReadOptions = GUESS
    ) -> dict[str, Estimate]:
        """Measure the scores and flags on those rows that have a label in the column `target`."""
        afresh = as_table(data, options=reading)
        known, odd = read_labels(afresh, afresh.find(target, "target"), positive)
        warn((table := self._read(afresh)).findings)
        scores = self.scorer.blend(self.scorer.views(table.take(known)))
        return measure(scores, scores > self.threshold, odd[known])

    def headline(self) -> str:
        flagged, rate = int(self.flags.sum()), percent(self.false_alarm_rate)
        if self.normal:
            return f"Learned from {self.rows:,} normal rows. It will flag about {rate} of new ones like them."
        return f"Flagged {flagged:,} of {self.rows:,} rows, at a false-alarm rate of at most {rate}."

    def summary(self) -> dict[str, Any]:
        about = {"rows": self.rows, "flagged": int(self.flags.sum()), "false_alarm_rate": self.false_alarm_rate}
        oddest = [dict(zip(("row", "score", "reasons"), own, strict=True)) for own in self.oddest()]
        return about | {"threshold": self.threshold, "scores": self.scores, "oddest": oddest, "findings": self.findings}

    def oddest(self) -> list[tuple[int, float, str]]:
        """Return the number (from 1), score and reasons of the oddest flagged rows. A loaded result has none."""
        return [row[:3] for row in self.glimpse.rows.rows()] if self.glimpse else []

    def page(self) -> Report:
        from learnloop.unsupervised.anomalies.report import outliers_report

        return outliers_report(self)

    def __repr__(self) -> str:
        return f"<Outliers: {self.headline()}>"

    def __str__(self) -> str:
        lines = [self.headline(), *(score_table(self.scores) if self.scores else [])]
        if oddest := self.oddest()[:_MOST_PRINTED]:
            lines += ["", f"The oddest, where a score above {figure(self.threshold)} is flagged:"]
            lines += [f"- Row {row:,}, score {figure(score)}: {reasons}" for row, score, reasons in oddest]
        return "\n".join([*lines, *noticed(self.findings)])


def checked_rate(rate: object, held_out: int) -> float:
    if not isinstance(rate, numbers.Real) or not 0 < float(rate) <= 0.5:
        raise LearnloopError(f"The false-alarm rate is {rate!r}. Give a share above 0 and up to 0.5: 0.01 for 1%.")
    if float(rate) * (held_out + 1) < 1 - 1e-9:
        raise LearnloopError(
            f"A false-alarm rate of {float(rate):g} cannot be set from {held_out:,} held-out rows. "
            f"Ask for {1.01 / (held_out + 1):.3g} or more."
        )
    return float(rate)
