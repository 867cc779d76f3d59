"""From a raw table to the rows that do not belong in it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from learnloop.arguments import check_seed
from learnloop.arrays import Floats
from learnloop.data.columns import Column
from learnloop.data.identifiers import words_of
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data, as_table
from learnloop.data.summaries import spread_rows
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.features.pretrained.attaching import Pretrained, with_pretrained
from learnloop.features.usable import named_columns
from learnloop.findings import Finding
from learnloop.unsupervised.anomalies.fitting import MOST_REFERENCES, cross_fitted_views, fit_detector
from learnloop.unsupervised.anomalies.measuring import measure, read_labels
from learnloop.unsupervised.anomalies.rarity import Rarity
from learnloop.unsupervised.anomalies.result import Outliers, checked_rate
from learnloop.unsupervised.anomalies.scoring import OutlierScorer, points_and_surprises
from learnloop.unsupervised.fitting_space import fit_space
from learnloop.unsupervised.glimpse import MOST_DOTS, Dots, Glimpse, beside
from learnloop.unsupervised.inputs import is_folder_label
from learnloop.unsupervised.metric import RowMetric
from learnloop.wording import listing

FEWEST_ROWS = 10

_RATES = (0.01, 0.02, 0.05, 0.1, 0.2)
_WATCHED = ("number", "boolean", "category")  # The kinds of constant column in which a change is odd.
_CALENDAR = {"year", "yr", "quarter", "month", "week", "day"}  # These change for every later row.
_MOST_COUNTED_ROWS = 40_000
_MOST_HELD_OUT = 30_000
_LEAST_SPREADS = np.array([0.02, 0.1, 0.1])  # Of each view. Among identical rows there would be none.
_MOST_BLAMED = 500
_MOST_LISTED = 20


def outliers(
    data: Data,
    *,
    normal: bool = False,
    false_alarm_rate: float | None = None,
    target: str | None = None,
    positive: object = None,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    scale: str = "auto",
    pretrained: Pretrained = None,
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> Outliers:
    """Score each row by how unlike the others it is, and flag the oddest.

    Args:
        data: Any table that `learn` takes.
        normal: Whether the rows are known to be normal. Otherwise some of them are presumed to be outliers.
        false_alarm_rate: The share of normal rows that may be flagged: 0.01, or more if there are under 200 rows.
        target: A column that marks some rows as outliers (1) or normal (0). It only measures the result.
        positive: The label of an outlier, if that is not plain.
        ignore: Columns to leave out.
        keep: Columns to use even if they are dates or look like identifiers.
        scale: "each" standardises every number; "together" keeps numbers that share a unit in proportion.
        pretrained: True, or a model's name, to compare text and pictures by their embeddings.
        seed: Seeds every random choice.
        reading: How a file is written, where that should not be guessed.
    """
    if not isinstance(normal, bool | np.bool_):
        raise LearnloopError(
            "normal is True or False. Give the normal rows as the data with normal=True, and then predict the others."
        )
    seed, table = check_seed(seed), as_table(data, options=reading)
    if len(table) < FEWEST_ROWS:
        raise DataError(
            f"It takes at least {FEWEST_ROWS} rows to say which are odd, and there are {len(table)}. Add rows."
        )
    if target is None and positive is not None:
        raise LearnloopError(
            "positive says which label marks an outlier, but no column of labels is named. Name one as the target."
        )
    if false_alarm_rate is None:
        # The oddest training row ranks behind its own held-out score, so the rate must allow for two.
        false_alarm_rate = next(rate for rate in _RATES if rate * (len(table) + 1) >= 2)
    checked_rate(false_alarm_rate, len(table))
    ignored = named_columns(table, ignore, "ignore")
    if target is not None:
        ignored.add(target := table.find(target, "target"))
        known, odd = read_labels(table, target, positive)
        if normal and odd.any():
            raise DataError(
                f"The rows are said to be normal, but {target!r} marks {odd.sum():,} as outliers. "
                "Leave out normal, or learn without those rows and then measure with `evaluate`."
            )
    table = with_pretrained(table, pretrained, ignored)
    metric, constants, findings = _inputs(table, ignored, named_columns(table, keep, "keep"), scale)

    rarity = Rarity.fit(metric.space, table.take(spread_rows(len(table), _MOST_COUNTED_ROWS)), constants)
    with threadpool_limits(1):  # The matrices are small, and whole batches run side by side instead.
        scorer, row_scores, held_out = _scored(metric, rarity, table, bool(normal), np.random.default_rng(seed))
    held = len(scorer.detector.references)
    message = (
        f"A row is scored by its distance from ordinary ones, so a saved file holds {held:,} "
        "training rows, scaled. Share it only as you would share those."
    )
    findings = (*findings, Finding("holds_rows", (), message))
    rate = checked_rate(false_alarm_rate, len(held_out))
    result = Outliers(bool(normal), rate, row_scores, held_out, {}, {}, findings, scorer)
    if target is not None:
        result = replace(result, scores=measure(row_scores[known], result.flags[known], odd[known]))
    return _with_oddest(result, table)


def _inputs(
    table: Table, ignored: set[str], kept: set[str], scale: str
) -> tuple[RowMetric, tuple[Column, ...], tuple[Finding, ...]]:
    """Return the distance between rows, the columns that never vary, and findings."""
    offered = [column for name, column in table.columns.items() if name not in ignored]
    dates = [own.name for own in offered if own.kind == "datetime" and own.name not in kept]
    dates = dates if len(dates) < len(offered) else []
    constants = [own.name for own in offered if _should_not_vary(table, own)]
    constants = constants if len(dates) + len(constants) < len(offered) else []
    metric = RowMetric.fit(fit_space(table, ignore=[*ignored, *dates, *constants], keep=kept, scale=scale), table)
    notes = (
        ("dates", dates, "Left out {}: every later row would be odd for its date. To use it, name it in keep."),
        ("constant", constants, "{} never varied, so any other value makes a row odd. If it should not, ignore it."),
    )
    findings = [Finding(kind, tuple(names), text.format(listing(names))) for kind, names, text in notes if names]
    return metric, tuple(table.columns[name] for name in constants), (*metric.space.findings, *findings)


def _should_not_vary(table: Table, column: Column) -> bool:
    if (
        column.kind not in _WATCHED
        or _CALENDAR.intersection(words_of(column.name))
        or is_folder_label(table, column.name)
    ):
        return False
    cells = table.values[column.name]
    return cells[:50].n_unique() == 1 and cells.n_unique() == 1 and bool(column.canonical(cells[0]))


def _scored(
    metric: RowMetric, rarity: Rarity, table: Table, normal: bool, rng: np.random.Generator
) -> tuple[OutlierScorer, Floats, Floats]:
    """Return the scorer, its score of each row, and the sorted scores of rows by a detector that had not seen them."""
    order, enough_to_spare = rng.permutation(len(table)), len(table) >= 3 * MOST_REFERENCES
    points = points_and_surprises(metric, rarity, table.take(order[:MOST_REFERENCES] if enough_to_spare else order))[0]
    scorer = OutlierScorer(metric, rarity, fit_detector(points, normal, rng), np.zeros(3), np.ones(3))
    views = scorer.views(table)
    unseen = (
        views[order[MOST_REFERENCES:][:_MOST_HELD_OUT]] if enough_to_spare else cross_fitted_views(points, normal, rng)
    )
    low, middles, high = np.quantile(unseen, [0.25, 0.5, 0.75], axis=0)
    scorer = replace(scorer, middles=middles, spreads=np.maximum((high - low) / 1.349, _LEAST_SPREADS))
    row_scores, held_out = scorer.blend(views), np.sort(scorer.blend(unseen))
    # Many identical rows share one score, which must not pass the threshold because two detectors differ slightly.
    return scorer, row_scores, held_out if enough_to_spare else np.maximum(held_out, np.sort(row_scores))


def _with_oddest(result: Outliers, table: Table) -> Outliers:
    scorer, flags = result.scorer, result.flags
    oddest = np.argsort(-result.row_scores, kind="stable")[: min(flags.sum(), _MOST_BLAMED)]
    blame = Counter(own[0].column for own in scorer.oddities(table.take(oddest), 1) if own)
    listed = oddest[:_MOST_LISTED]
    verdicts = result.verdicts(table.take(listed), result.row_scores[listed])
    rows = beside(pl.DataFrame({"row": listed + 1}).hstack(verdicts.select("score", "reasons")), table, listed)
    dotted = np.union1d(spread_rows(len(table), MOST_DOTS), oddest[:100])
    dots = Dots.of(scorer.metric, scorer.points(table.take(dotted))[:, :-1], flags[dotted].astype(np.int64))
    shares = {name: count / len(oddest) for name, count in blame.most_common()}
    return replace(result, blame=shares, glimpse=Glimpse(rows, dots))
