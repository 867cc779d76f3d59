"""Association rules: which items bring which."""

from collections.abc import Sequence

import numpy as np

from learnloop.arguments import check_share
from learnloop.data.ids import Identifiers
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.reading import Data
from learnloop.findings import Finding
from learnloop.unsupervised.baskets.deriving import derive, significant
from learnloop.unsupervised.baskets.forms import Form
from learnloop.unsupervised.baskets.frequent import check_limits, find_frequent, given_layout
from learnloop.unsupervised.baskets.reading import read_baskets
from learnloop.unsupervised.baskets.rule_set import AssociationRules

_CONFIDENCES = (0.25, 0.1, 0.05, 0.0)
_ENOUGH_RULES = 10
_CHOSEN_LENGTH = 4  # In dense data, the longer itemsets of the commonest items would crowd out all the rarer items.


def rules(
    data: Data,
    support: float | None = None,
    confidence: float | None = None,
    *,
    max_length: int | None = None,
    prune: bool = True,
    form: Form | None = None,
    order: str | Sequence[str] = (),
    item: str | None = None,
    ignore: str | Sequence[str] = (),
    reading: ReadOptions = GUESS,
) -> AssociationRules:
    """Find the rules that hold among baskets. The arguments not listed here are those of `itemsets`.

    Args:
        support: The least share of the baskets that must hold all of a rule's items. By default one is chosen.
        confidence: The least share of the baskets with the antecedent that must hold the consequent. By default it is
            0.25, or lower if that would leave few rules.
        max_length: The most items in a rule, its consequent included. By default 4, or no limit if a support is given.
        prune: Whether to leave out a rule that would do as well without one item of its antecedent.

    >>> found = rules([["tea", "jam"], ["tea"], ["tea", "jam"], ["egg"]], support=0.5, confidence=0.9)
    >>> found.table["antecedent", "consequent", "support", "confidence"].rows()
    [(['jam'], ['tea'], 0.5, 1.0)]
    """
    check_limits(support, max_length, shortest=2)
    if confidence is not None:
        check_share(confidence, "confidence")
    baskets = read_baskets(data, given_layout(form, order, item, ignore), reading)
    mined, support, findings = find_frequent(baskets, support, max_length or (None if support else _CHOSEN_LENGTH))
    for least in _CONFIDENCES if confidence is None else (float(confidence),):
        found, pruned = derive(mined, least, prune=prune)
        if len(found) >= _ENOUGH_RULES:
            break
    if len(mined) and not len(found):
        cure = "Lower the confidence" if len(mined.levels) > 1 else "No two items are together that often. Lower it"
        findings.append(Finding("no_rules", (), f"There is no rule with a support of {support:g}. {cure}."))

    totals = np.bincount(baskets.items)
    counts, distinct = totals[mined.items], int(np.count_nonzero(totals))
    base_rates = counts[found.consequents] / baskets.size
    sure = significant(found, base_rates, distinct)
    ranked = np.lexsort((-found.counts, -found.least_confidence / base_rates, ~sure))
    return AssociationRules(
        items=Identifiers(tuple(baskets.names.labels[code] for code in mined.items)),
        item_counts=counts,
        rules=found.take(ranked),
        significant=sure[ranked],
        baskets=baskets.size,
        basket_sizes=np.bincount(np.bincount(baskets.rows, minlength=baskets.size)),
        distinct_items=distinct,
        itemsets=tuple(len(level.counts) for level in mined.levels),
        support=support,
        confidence=least,
        pruned=pruned,
        layout=baskets.layout,
        findings=(*baskets.findings, *findings),
    )
