"""What a few labels say of the scores and flags."""

import numpy as np

from learnloop.arrays import Bools, Floats
from learnloop.data.plain import blanks
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.evaluation.ranking import resampled_ranking_scores
from learnloop.wording import listing, suggestion

_ODD = {"1", "true", "yes", "y", "outlier", "anomaly", "abnormal", "fraud", "bad"}
_NORMAL = {"0", "false", "no", "n", "inlier", "normal", "ok", "good"}


def read_labels(table: Table, name: str, positive: object = None) -> tuple[Bools, Bools]:
    """Return which rows have a label, and which are labelled as outliers."""
    column, cells = table.columns[name], table.values[name]
    if column.kind == "other" or not (known := ~blanks(cells, column)).any():
        raise DataError(f"{name!r} holds no labels. Mark some rows 1 for an outlier or 0 for normal, or leave it out.")
    given = cells.to_list()
    spellings = {cell: column.canonical(cell).casefold() for cell in set(cells.filter(known).to_list())}
    words = sorted(set(spellings.values()))
    if positive is not None:
        wanted = column.canonical(positive).casefold()
        if column.kind == "boolean":
            wanted = {
                word.casefold(): truth for word, truth in zip(column.truths, ("false", "true"), strict=False)
            }.get(wanted, wanted)
            wanted = "true" if wanted in _ODD else "false" if wanted in _NORMAL else wanted
        if (odd := {wanted}).isdisjoint(words):
            raise DataError(f"No row of {name!r} is labelled {positive!r}. {suggestion(str(positive), words)}")
    elif not set(words) <= _ODD | _NORMAL:
        raise DataError(f"Cannot tell which of {listing(words)} in {name!r} marks an outlier. Name it in positive.")
    else:
        odd = _ODD
    return known, np.array([spellings.get(cell) in odd for cell in given], dtype=bool)


def measure(scores: Floats, flagged: Bools, odd: Bools) -> dict[str, Estimate]:
    """Return those scores that the labelled rows allow. With only known outliers, that is `recall` alone."""
    weights = np.ones(len(scores))
    bootstrap, resampled = Bootstrap(np.arange(len(scores)), weights), {}
    if odd.any() and not odd.all():
        resampled = resampled_ranking_scores(scores, odd, weights, weights > 0, bootstrap, 200)
    shares = {"recall": (odd & flagged, odd), "false_alarm_rate": (~odd & flagged, ~odd)}
    if resampled:
        shares["precision"] = odd & flagged, flagged
    for name, (hits, trials) in shares.items():
        if trials.any():
            resampled[name] = bootstrap.share(bootstrap.total(weights * hits), bootstrap.total(weights * trials))
    return {name: estimate(values, bootstrap.stretch, (0, 1)) for name, values in resampled.items()}
