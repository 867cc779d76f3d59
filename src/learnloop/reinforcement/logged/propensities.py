"""The logged chances of the actions taken: reading them, and testing them against the log.

If they are right, then weighting each row by one over its propensity makes any action's rows stand for all the rows
in which it was possible. So in no group of rows that was settled beforehand can an action's weights come to more than
the size of the group.
"""

import numpy as np

from learnloop.arrays import Array, Floats, Ints
from learnloop.data.table import Table
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.reinforcement.logged.rewards import numbers_in
from learnloop.supervised.checks.sample import beyond_chance

SURE = 0.9995  # A propensity above this left no room for another action.

_SMALLEST = 1e-12
_ROUNDING = 1e-6
_MOST_IMPOSSIBLE = 0.05
_LEAST_EXCESS = 1.15  # Rounded or simulated propensities are a little off, which enough rows would prove.
_RISK = 1e-4


def read_propensities(table: Table, name: str | None, actions: Floats, rows: Ints) -> tuple[Floats, list[Finding]]:
    """Return each row's propensity, or NaN if it must be estimated. Only the `rows` are examined."""
    unknown = np.full(len(table), np.nan)
    if name is None:
        return unknown, [_estimated((), "The log gives no propensities, so they were")]
    given = numbers_in(table, name, "propensity", "Give the probability of the action taken, from 0 to 1.")[rows]
    taken, findings = actions[rows].astype(np.int64), []
    if np.mean(given > 1 + _ROUNDING) > np.mean(given <= 1) and not np.any(given > 100):
        known = given > _SMALLEST
        if not _too_low(taken[known], given[known] / 100):  # Or else they may be weights.
            given = given / 100
            findings.append(Finding("percentages", (name,), f"Took {name!r} as percentages, since most are above 1."))

    impossible = (given < _SMALLEST) | (given > 1 + _ROUNDING)
    if impossible.mean() > _MOST_IMPOSSIBLE:
        first = impossible.argmax()
        raise DataError(
            f"The propensity {name!r} is {given[first]:g} in row {rows[first] + 1:,}, and impossible in "
            f"{impossible.sum():,} rows in all. Give the probability of the action that was taken: above 0, and at "
            "most 1. For weights, give one over each. To have propensities estimated, drop the column."
        )
    given = np.where(impossible, np.nan, np.minimum(given, 1))
    known = ~np.isnan(given)
    if _too_low(taken[known], given[known], len(rows)):
        reason = f"An action was taken far more often than {name!r} allows, so it is not the chance of the action taken"
        return unknown, [_estimated((name,), f"{reason}, or the log was filtered. Propensities were instead")]
    if not known.all():
        reason = f"{name!r} is blank, 0 or out of range in {np.count_nonzero(~known):,} rows"
        findings.append(_estimated((name,), f"{reason}, whose propensities were"))
    unknown[rows] = given
    return unknown, findings


def follows_action(groups: Ints, actions: Ints, propensities: Floats, columns: int) -> bool:
    """Say whether some group of rows has too much of an action to have been settled before that was drawn.

    A rule that kept an action from some rows only ever leaves too little. `columns` is how many are being tested.
    """
    width = int(actions.max()) + 1
    sizes = np.bincount(groups)
    cells, shape = groups * width + actions, (len(sizes), width)
    weights, squares = (np.bincount(cells, propensities**-power, np.prod(shape)).reshape(shape) for power in (1, 2))
    return _exceeds(weights, squares, sizes[:, None], columns * weights.size)


def _too_low(actions: Ints, propensities: Floats, rows: int = 0) -> bool:
    weights, squares = (np.bincount(actions, propensities**-power, 1) for power in (1, 2))
    return _exceeds(weights, squares, rows or len(actions), len(weights))


def _exceeds(weights: Array, squares: Array, sizes: Ints | int, tests: int) -> bool:
    # Both are unbiased estimates of the variance of the weights' sum. Either alone can be 0 by luck.
    variances = np.maximum(squares - weights, squares - 2 * weights + sizes)
    limits = sizes + beyond_chance(tests, _RISK) * np.sqrt(np.maximum(variances, 0))
    return bool(np.any(weights > np.maximum(limits, _LEAST_EXCESS * sizes)))


def _estimated(columns: tuple[str, ...], opening: str) -> Finding:
    return Finding(
        "estimated_propensities",
        columns,
        f"{opening} estimated from the context. The values hold only if it has all that actions were chosen by.",
    )
