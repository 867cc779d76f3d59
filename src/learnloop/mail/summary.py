"""A spam filter in a few lines of plain text."""

import numpy as np

from learnloop.decisions.costs import Costs
from learnloop.decisions.costs_file import read_costs
from learnloop.estimate import aligned
from learnloop.evaluation.scorecard import scorecard
from learnloop.findings import noticed
from learnloop.mail.model import DEFAULT_COSTS, SpamFilter
from learnloop.wording import counted


def summarise(model: SpamFilter) -> str:
    lines = [origin(model), "", scorecard(model.evaluation), "", "Where those would have gone:", *_destinations(model)]
    return "\n".join([*lines, *noticed((*model.findings, *model.evaluation.findings))])


def origin(model: SpamFilter) -> str:
    ham, spam = np.bincount(model.held_out.labels)
    later = len(model.weights.corrections)
    since = f", and since then from {counted(later, 'correction')}" if later else ""
    return f"A spam filter, learned from {ham:,} good messages and {spam:,} spam{since}."


def _destinations(model: SpamFilter) -> list[str]:
    costs, held_out = read_costs(DEFAULT_COSTS, model.target), model.held_out
    assert isinstance(costs, Costs)
    chosen = costs.expected(held_out.expected, {}, held_out.rows).argmin(axis=1)
    rows = [["", *costs.actions]]
    for index, label in enumerate(model.target.classes):
        counts = np.bincount(chosen[held_out.labels == index], minlength=len(costs.actions))
        rows.append([label, *(f"{count:,}" for count in counts)])
    return aligned(rows)
