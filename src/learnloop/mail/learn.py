"""`spam_filter`: from good mail and spam to a filter that has been judged on senders that it never saw."""

from collections.abc import Sequence

import numpy as np

from learnloop.arrays import Ints
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.splits import ByGroup, Fold, Layout, Split
from learnloop.data.summaries import summarise_inputs
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.evaluation.evaluate import Terms, blank_labels, judge
from learnloop.evaluation.held_out import HeldOut
from learnloop.findings import Finding
from learnloop.mail.model import SpamFilter, chances
from learnloop.mail.reading import COLUMNS, SENDER, TARGET, Messages, TextColumns, read_labelled

_FOLDS = 5
_FEWEST = 5  # Of each class: one for each fold.
_ENOUGH = 100


def spam_filter(
    data: Messages = None,
    *,
    ham: Messages = None,
    spam: Messages = None,
    text: str | None = None,
    target: str | None = None,
    reading: ReadOptions = GUESS,
) -> SpamFilter:
    """Learn to tell spam from good mail. The same mail always gives the same filter.

    Args:
        data: A table of texts, each labelled ham or spam.
        ham: Good mail: the path of an mbox, a Maildir or a folder of messages; a message as bytes or an `email`
            Message; a list of those; or a table of texts.
        spam: The same, of spam.
        text: A table's column of texts. By default "text", "body" or "message", or else its only text.
        target: The column of labels in `data`. By default "label", "class" or "spam", or else that of ham and spam.
        reading: How to read a table's file.
    """
    from learnloop.mail.fitting import fit_weights

    names = TextColumns(text, target)
    table = read_labelled(data, ham, spam, names, reading, exactly=True)
    labels, findings = TARGET.encode(table.values[TARGET.name]), list(table.findings)
    rows = np.flatnonzero(~np.isnan(labels))
    if len(rows) < len(table):
        findings.append(blank_labels(TARGET, len(table) - len(rows), len(table)))
    table, classes = table.take(rows), labels[rows].astype(np.int64)
    counts = np.bincount(classes, minlength=2)
    held = f"There {'is' if counts[0] == 1 else 'are'} {counts[0]:,} ham and {counts[1]:,} spam"
    if counts.min() < _FEWEST:
        raise DataError(f"{held}. Give at least {_FEWEST} of each, and if you can, some hundreds.")
    if counts.min() < _ENOUGH:
        findings.append(Finding("few_messages", (), f"{held}. With some hundreds of each, it will be much surer."))

    contents = [f"{subject} {body}".strip() for subject, body in table.cells.select("subject", "body").rows()]
    findings += _contradictions(contents, classes)
    split, units, folds = _hold_out(table, contents, classes)
    weights, log_odds = fit_weights(table, classes == 1, folds)
    prior, fold_of = counts / counts.sum(), np.zeros(len(rows), dtype=np.int64)
    for number, fold in enumerate(folds):
        fold_of[fold.held_out] = number
    baseline = np.tile(prior, (len(rows), 1))
    held_out = HeldOut(chances(log_odds), baseline, classes, np.ones(len(rows)), units, rows, folds=fold_of)
    terms = Terms(split, SENDER if split == ByGroup(SENDER.name) else None, positive=1)
    evaluation = judge(held_out, TARGET, "log_loss", terms=terms, cross_validated=True)
    return SpamFilter(weights, names, prior, evaluation, tuple(findings), held_out, summarise_inputs(table, COLUMNS))


def _contradictions(contents: Sequence[str], classes: Ints) -> list[Finding]:
    good, bad = ({text for text, own in zip(contents, classes, strict=True) if own == label} for label in (0, 1))
    if not (both := sorted(good & bad - {""})):
        return []
    message = f"Among both the ham and the spam: {len(both):,} of the texts, such as {both[0][:40]!r}. Remove one copy."
    return [Finding("contradictions", (), message)]


def _hold_out(table: Table, contents: Sequence[str], classes: Ints) -> tuple[Split, Ints, list[Fold]]:
    """Keep each sender's mail together, since strangers are what a filter must judge; with too few, just the copies."""
    senders = table.cells.get_column(SENDER.name).to_list()
    ways: list[tuple[Split, list[Sequence[str]]]] = [(ByGroup(), [contents]), ("random", [[""] * len(classes)])]
    for split, keys in [(ByGroup(SENDER.name), [senders, contents])] * any(senders) + ways:
        units = _linked(keys)
        folds = Layout(units, classes).folds(_FOLDS, _FOLDS, seed=0)
        kept = np.min([np.bincount(classes[fold.train], minlength=2) for fold in folds], axis=0)
        if (kept >= 0.3 * np.bincount(classes)).all():
            return split, units, folds
    raise AssertionError("Random folds keep most of each class.")


def _linked(keys: Sequence[Sequence[str]]) -> Ints:
    """Number the groups of rows that are joined by sharing any key. An empty key joins nothing.

    >>> _linked([["a", "a", "b", "", ""], ["x", "y", "y", "", ""]]).tolist()
    [0, 0, 0, 1, 2]
    """
    from scipy.sparse import coo_array, csgraph

    rows, firsts = len(keys[0]), []
    for column in keys:
        first: dict[str, int] = {}
        firsts += [first.setdefault(key, row) if key else row for row, key in enumerate(column)]
    links = coo_array((np.ones(len(firsts)), (np.tile(np.arange(rows), len(keys)), firsts)), shape=(rows, rows))
    return csgraph.connected_components(links, directed=False)[1]
