"""Finding how each column was recorded: its rounding, its walls, and the values that it piles up on."""

import math
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from learnloop.arrays import Bools, Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.plain import MEASURED, to_numbers
from learnloop.data.summaries import FEWEST_ROWS_TO_NAME, MOST_LEVELS, spread_rows
from learnloop.unsupervised.densities.variables import MeasuredVariable, NamedVariable, Variable, dtype_name
from learnloop.unsupervised.densities.warp import Warp, fit_warp, standardised
from learnloop.unsupervised.levels import Levels, level_counts

_FEW_VALUES = 12
_CROWD = 10  # Rows. Fewer on one value may be chance.
_LEAST_ATOM_SHARE = 0.01
_SPIKE = 5  # Times as many rows as any of the three values on either side.
_STRAY_SHARE = 0.05  # Of the rows may be finer than the rest, as a baby's age is.
_TICKS = {"datetime": [86_400_000.0], "time": [3_600_000.0]}
_DECIMALS = [10.0**places for places in range(13)]


def fit_variable(values: pl.Series, column: Column, rng: np.random.Generator, *, straight: bool = False) -> Variable:
    """With `straight`, a number is only shifted and scaled, as a bandwidth in its own units requires."""
    novelty, dtype = 0.5 / len(values), dtype_name(values)
    if column.kind not in MEASURED:
        rows, fewest = level_counts(values, column), min(FEWEST_ROWS_TO_NAME, len(values) // 50)
        names = tuple(name for name, count in rows.items() if count >= fewest)[:MOST_LEVELS]
        return NamedVariable(Levels(column, names), dtype, len(rows) - len(names), novelty)

    numbers = to_numbers(values, column)
    numbers = numbers[~np.isnan(numbers)]
    distinct, counts = np.unique(numbers, return_counts=True)
    few = len(distinct) == 1 or column.kind == "boolean"
    few |= not straight and len(distinct) <= _FEW_VALUES and len(numbers) >= 5 * len(distinct)
    atoms = distinct if few else distinct[:0] if straight else _spikes(distinct, counts)
    step, anchor = grid_of(distinct, counts, np.isin(distinct, atoms), _TICKS.get(column.kind, _DECIMALS))
    variable = MeasuredVariable(column, dtype, step, anchor, atoms, None, novelty)
    if few:
        return variable
    if straight:
        return replace(variable, warp=standardised(Warp(), numbers))

    low, high = variable.on_line(
        np.array(_walls(*np.unique(variable.snapped(numbers), return_counts=True), step, column))
    )
    rest = numbers[variable.nearest_atoms(numbers)[1] > step / 2] if len(atoms) else numbers
    rest = unrounded(variable, rest[spread_rows(len(rest), 20_000)], rng)
    return replace(variable, warp=fit_warp(variable.on_line(rest), float(low), float(high)))


def unrounded(variable: MeasuredVariable, values: Floats, rng: np.random.Generator) -> Floats:
    """Spread rounded values over their cells. Otherwise the likeliest density is a spike on each."""
    return variable.snapped(values) + variable.step * rng.uniform(-0.499, 0.499, len(values))


def grid_of(distinct: Floats, counts: Ints, atoms: Bools, ticks: list[float]) -> tuple[float, float]:
    """Return the step to which all atoms and nearly all other values were rounded, or 0, and one value on that grid.

    `ticks` are the subdivisions of a unit to try.

    >>> columns = [1.5, 1.75, 3], [10, 30, 80], [0, math.pi, 4]
    >>> [grid_of(np.array(values), np.full(3, 9), np.zeros(3, bool), _DECIMALS)[0] for values in columns]
    [0.25, 10.0, 0.0]
    """
    for tick in ticks:
        scaled = distinct * tick
        whole = np.round(scaled)
        if np.abs(scaled).max() > (2**52 if tick == ticks[0] else 1e11):
            break
        # The tolerance is that of a decimal stored in 32 bits.
        on = np.abs(scaled - whole) <= np.minimum(1e-7 * np.abs(scaled), 0.01)
        if on[atoms].all() and counts[~on].sum() <= _STRAY_SHARE * counts[~atoms].sum() and np.diff(whole[on]).all():
            common = int(np.gcd.reduce(np.diff(whole[on]).astype(np.int64)))
            # A few whole numbers may share a factor by chance.
            trusted = common and (counts.sum() >= 2 * _CROWD or len(ticks) == 1)
            return (common if trusted else 1) / tick, float(np.quantile(whole[on], 0.5, method="lower") / tick)
    return 0.0, 0.0


def _spikes(distinct: Floats, counts: Ints) -> Floats:
    """Return the values that far more rows share than a smooth spread allows, such as zero or a cap."""
    beside = np.delete(sliding_window_view(np.pad(counts, 3), 7), 3, axis=1).max(axis=1)
    return distinct[(counts >= max(2 * _CROWD, _LEAST_ATOM_SHARE * counts.sum())) & (counts >= _SPIKE * beside)]


def _walls(distinct: Floats, counts: Ints, step: float, column: Column) -> tuple[float, float]:
    """Return the bounds that no value can pass: zero, the end of a day, and any end at which rows do not thin out."""
    least, most = float(distinct[0]), float(distinct[-1])
    low = 0.0 if least >= 0 and column.kind != "datetime" else -math.inf
    high = 24.0 - step if column.kind == "time" else math.inf
    for whole in (1.0, 100.0):  # Shares and percentages.
        if low == 0 and most <= whole and counts[distinct > 0.98 * whole].sum() >= _CROWD:
            high = min(high, whole)
    if column.kind != "datetime" and len(distinct) > 2:  # Later dates will come.
        low = least if _crowded(distinct, counts, step) else low
        high = most if _crowded(distinct[::-1], counts[::-1], step) else high
    if step:  # To the outer edges of the last cells within them.
        inside = np.floor(np.array([least - low, high - most]) / step + 1e-6)
        return least - step * (inside[0] + 0.5), most + step * (inside[1] + 0.5)
    margin = 1e-9 * (most - least)
    return low - margin * (least == low), high + margin * (most == high)


def _crowded(distinct: Floats, counts: Ints, step: float) -> bool:
    """Say whether rows press against the first value. Among scattered values that all repeat, it must stand out."""
    usual = float(np.mean(counts)) * (0.3 if abs(distinct[1] - distinct[0]) < 2.5 * step else 2)
    return bool(counts[0] >= max(_CROWD, usual, counts[1] / 2))
