"""Finding the rules that apply to new baskets."""

import numpy as np

from learnloop.arrays import Ints
from learnloop.data.runs import places
from learnloop.unsupervised.baskets.deriving import RuleCounts

_CELLS = 1 << 22  # Baskets times rules, in one step.


def best_rules(rules: RuleCounts, groups: Ints, rows: Ints, items: Ints, top: int) -> tuple[Ints, Ints]:
    """Return pairs of a basket and a rule: for each basket, the surest rules for up to `top` items that it lacks.

    `rows` and `items` list the baskets' items, in order of basket. `groups` numbers the items so that those which rule
    each other out, being one column's values, are alike.
    """
    order = np.lexsort((-rules.counts, -rules.least_confidence))
    antecedents, wanted = rules.antecedents[order], groups[rules.consequents[order]]
    step = max(64, _CELLS // max(len(rules), len(groups), 1))
    found = [(np.empty(0, np.int64), np.empty(0, np.int64))]
    for first in range(0, int(rows.max(initial=-1)) + 1, step):
        own = slice(*rows.searchsorted([first, first + step]))
        width = int(rows[own].max(initial=first)) - first + 1
        has, filled = np.zeros((2, len(groups) + 1, width), dtype=bool)
        has[items[own], rows[own] - first] = filled[groups[items[own]], rows[own] - first] = True
        has[-1] = True  # The padding.
        possible = np.flatnonzero(np.all(np.take(has.any(axis=1), antecedents), axis=1))
        fires = ~filled[wanted[possible]]
        for column in antecedents[possible].T:
            fires &= has[column]
        rule, basket = fires.nonzero()
        _, firsts = np.unique(basket * len(groups) + wanted[possible[rule]], return_index=True)
        firsts = firsts[np.lexsort((rule[firsts], basket[firsts]))]
        firsts = firsts[places(basket[firsts]) < top]
        found.append((basket[firsts] + first, order[possible[rule[firsts]]]))
    baskets, chosen = zip(*found, strict=True)
    return np.concatenate(baskets), np.concatenate(chosen)
