"""The cheapest action for each row, when some actions can take only so many rows.

This is a transport problem with very many sources and a few sinks. HiGHS solves it for groups of like rows, and its
prices show which groups to redraw, until they prove every single row's action optimal.
"""

import numpy as np

from learnloop.arrays import Floats, Ints

_TOLERANCE = 1e-9  # In units of the typical difference between a row's costs.


def allocate(costs: Floats, capacities: Ints) -> Ints:
    """Return the actions of least total cost. `costs` has a column per action; capacities sum to at least the rows.

    >>> allocate(np.array([[5.0, 1.0], [9.0, 1.0], [0.0, 1.0]]), np.array([3, 1]))
    array([0, 1, 0])
    """
    cheapest = costs.argmin(axis=1)
    if (np.bincount(cheapest, minlength=len(capacities)) <= capacities).all():
        return cheapest
    open_ = np.flatnonzero(capacities >= len(costs))
    limited = np.flatnonzero((capacities > 0) & (capacities < len(costs)))
    if not len(open_):
        return limited[_transport(costs.T[limited], capacities[limited])]
    # Of the actions without a limit, a row would only ever take its cheapest, so together they are one sink.
    fallback = open_[costs[:, open_].argmin(axis=1)]
    by_sink = np.vstack([costs.T[limited], costs[np.arange(len(costs)), fallback]])
    sinks = _transport(by_sink, np.append(capacities[limited], len(costs)))
    return np.where(sinks == len(limited), fallback, np.append(limited, 0)[sinks])


def shadow_prices(costs: Floats, actions: Ints) -> Floats:
    """Return what one more unit of each action's capacity would save, given an optimal allocation.

    These are also the lowest surcharges at which every row would choose its action with no limits.

    >>> shadow_prices(np.array([[5.0, 1.0], [9.0, 1.0], [0.0, 1.0]]), np.array([0, 1, 0]))
    array([0., 4.])
    """
    count = costs.shape[1]
    gains = np.zeros((count, count))  # The most that a row saves by moving from one action to another.
    for action in range(count):
        own = costs[actions == action]
        gains[action] = (own[:, [action]] - own).max(axis=0, initial=-np.inf)
    prices = np.zeros(count)
    for _ in range(count):  # A row that moves frees a place for another: Bellman-Ford finds the best such chain.
        prices = np.maximum(prices, (prices[:, None] + gains).max(axis=0))
    return prices


def _transport(costs: Floats, capacities: Ints) -> Ints:
    """`costs` has a row per sink, and is overwritten."""
    costs -= costs.min(axis=0)
    sample = costs[:, :: 1 + costs.shape[1] // 10_000]
    costs /= np.median(sample[sample > 0]) if sample.any() else costs.max() or 1
    rows = np.arange(costs.shape[1])
    groups: Ints = np.zeros_like(rows)
    least = np.inf
    while True:
        sinks, prices = _solve_grouped(costs, capacities, groups)
        best, runner_up, lowest, margin = _two_cheapest(costs, prices)
        paid = costs[sinks, rows]
        if (paid + prices[sinks] - lowest).max() <= _TOLERANCE:
            return sinks
        # Groups are finest where rows are nearly torn. None mixes sinks, so the next solution can be no worse.
        closeness = np.frexp(np.maximum(margin, _TOLERANCE) ** 2)[1]
        redrawn = _combine(sinks * len(costs) + best, runner_up, closeness - closeness.min())
        if (total := paid.sum()) < least:
            least = total
        else:  # With no progress, only splitting the present groups is sure to end.
            redrawn = _combine(groups, redrawn)
            if redrawn.max() == groups.max():
                return sinks
        groups = redrawn


def _solve_grouped(costs: Floats, capacities: Ints, groups: Ints) -> tuple[Ints, Floats]:
    """Return each row's sink and each sink's price, treating every row as the average of its group."""
    from scipy import sparse
    from scipy.optimize import linprog

    sizes, sinks = np.bincount(groups), len(costs)
    solved = linprog(
        np.column_stack([np.bincount(groups, sink) / sizes for sink in costs]).ravel(),
        A_ub=sparse.kron(np.ones((1, len(sizes))), sparse.eye(sinks)),
        b_ub=capacities,
        A_eq=sparse.kron(sparse.eye(len(sizes)), np.ones((1, sinks))),
        b_eq=sizes,
        method="highs-ds",  # The simplex method ends on a vertex, and every vertex here is whole.
        options={"dual_feasibility_tolerance": _TOLERANCE / 10, "presolve": False},
    )
    flows = np.round(solved.x).astype(np.int64)
    given = np.empty_like(groups)
    by_group = np.argsort(groups.astype(np.min_scalar_type(len(sizes))), kind="stable")  # Small types sort by radix.
    given[by_group] = np.repeat(np.tile(np.arange(sinks), len(sizes)), flows)
    return given, -solved.ineqlin.marginals


def _two_cheapest(costs: Floats, prices: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """Return each row's best sink at these prices, its next best, the best one's cost, and how far ahead it is."""
    priced, rows = costs + prices[:, None], np.arange(costs.shape[1])
    best, lowest = priced.argmin(axis=0), priced.min(axis=0)
    priced[best, rows] = np.inf
    return best, priced.argmin(axis=0), lowest, priced.min(axis=0) - lowest


def _combine(*keys: Ints) -> Ints:
    """Number the combinations of these keys that occur, from 0."""
    combined = np.ravel_multi_index(keys, [key.max() + 1 for key in keys])
    if combined.max() > 4 * len(combined):
        return np.unique(combined, return_inverse=True)[1]
    return (np.cumsum(np.bincount(combined) > 0) - 1)[combined]
