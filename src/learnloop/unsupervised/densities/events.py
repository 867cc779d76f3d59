"""Probabilities of, and draws within, conditions on some of the variables.

Conditions are met one variable at a time, each linked number given those before it. That is exact with up to one range
among the linked numbers. With more it is the simulator of Geweke, Hajivassiliou and Keane.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learnloop.arrays import Bools, Floats, Ints
from learnloop.logits import softmax
from learnloop.unsupervised.densities.components import DensityComponents, choose
from learnloop.unsupervised.densities.variables import UNKNOWN, Cells
from learnloop.unsupervised.mixture import log_sum

_PATHS = 512  # For each component, where the answer is not exact.
_SPARE_DRAWS = 8
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class Event:
    """The codes that a variable may take and, under its last code or if it has none, the range of its number."""

    codes: Bools
    low: float = -math.inf
    high: float = math.inf
    exact: bool = False  # Whether the number is `low`, so that it counts by its density.


Events = Mapping[int, Event]  # By the variable's place.


class Paths(NamedTuple):
    """Weighted draws of some variables. The other numbers are left at their means, given those draws."""

    which: Ints  # The component of each.
    logs: Floats  # Of their weights.
    cells: Cells
    variances: Floats  # For each component, of the numbers that were not drawn.


def log_mass(components: DensityComponents, events: Events) -> float:
    return float(log_sum(_component_masses(components, events)[None])[0])


def draw(components: DensityComponents, events: Events, count: int, rng: np.random.Generator) -> Cells:
    """Return rows in which the events hold."""
    masses = _component_masses(components, events)
    free = {at: Event(np.ones(table.shape[1], dtype=bool)) for at, table in enumerate(components.levels)}
    ordered = _in_order(events) | {at: event for at, event in free.items() if at not in events}
    spare, parts = 1 if _is_exact(components, events) else _SPARE_DRAWS, []
    for size in np.diff([*range(0, max(count, 1), _BATCH_ROWS), count]).tolist():
        paths = size if spare == 1 else spare * size + _PATHS
        which = rng.choice(len(components), (paths,), p=softmax(masses))
        _, logs, cells, _ = _walk(components, ordered, which, rng.random((len(ordered), 2, len(which))))
        if spare > 1:  # Keep paths in proportion to their weights, at even spacing so that few are kept twice.
            totals = softmax(logs - masses[which]).cumsum()[:-1]
            cells = cells[rng.permutation(totals.searchsorted((np.arange(size) + rng.random()) / max(size, 1)))]
        parts.append(cells)
    return Cells(np.vstack([part.numbers for part in parts]), np.vstack([part.codes for part in parts]))


def paths_within(components: DensityComponents, events: Events) -> Paths:
    """Return the components as they are once the events are known."""
    ranges = any(at in components.linked and not event.exact for at, event in events.items())
    return _even_paths(components, events, _PATHS if ranges else 1)


def _in_order(events: Events) -> dict[int, Event]:
    return dict(sorted(events.items(), key=lambda item: (not item[1].exact, item[0])))


def _is_exact(components: DensityComponents, events: Events) -> bool:
    return sum(at in components.linked and not event.exact for at, event in events.items()) <= 1


def _component_masses(components: DensityComponents, events: Events) -> Floats:
    each = 1 if _is_exact(components, events) else _PATHS
    return log_sum(_even_paths(components, events, each).logs.reshape(-1, each)) - math.log(each)


def _even_paths(components: DensityComponents, events: Events, each: int) -> Paths:
    strata = np.tile((np.arange(each) + 0.5) / each, (len(events), 2, 1))
    uniforms = np.tile(np.random.default_rng(0).permuted(strata, axis=2), len(components))
    return _walk(components, _in_order(events), np.arange(len(components)).repeat(each), uniforms)


def _walk(components: DensityComponents, events: Events, which: Ints, uniforms: Floats) -> Paths:
    """Draw the events' variables for paths that start in the components `which`."""
    numbers, logs = components.means[which], np.log(components.weights[which])
    codes, covariances = np.full(numbers.shape, UNKNOWN), components.covariances.copy()
    places = {at: place for place, at in enumerate(components.linked.tolist())}
    for (at, event), (for_number, for_code) in zip(events.items(), uniforms, strict=True):
        variances = covariances[:, places[at], places[at]] if at in places else components.variances[:, at]
        deviations = np.sqrt(variances[which])
        low, high = ((end - numbers[:, at]) / deviations for end in (event.low, event.high))
        if event.exact:
            mass, moved = -0.5 * low**2 - np.log(deviations * math.sqrt(2 * math.pi)), low
        else:
            mass, moved = truncated_normal(low, high, for_number)
        if len(event.codes):
            options = np.where(event.codes, np.log(components.levels[at][which]), -np.inf)
            options[:, -1] += mass
            mass = log_sum(options)
            codes[:, at] = choose(np.exp(options - np.nan_to_num(mass, neginf=0)[:, None]), for_code)
        logs += mass
        if at in places:
            across = covariances[:, places[at]] / np.sqrt(variances)[:, None]
            numbers[:, components.linked] += across[which] * moved[:, None]
            covariances -= across[:, :, None] * across[:, None, :]
        else:
            numbers[:, at] += deviations * moved
    remaining = components.variances.copy()
    remaining[:, components.linked] = np.diagonal(covariances, axis1=1, axis2=2)
    return Paths(which, logs, Cells(numbers, codes), remaining)


def truncated_normal(low: Floats, high: Floats, uniforms: Floats) -> tuple[Floats, Floats]:
    """Return the log probability that a standard normal is in each range, and a draw within it.

    >>> [part.round(2).tolist() for part in truncated_normal(np.array([0, 40.0]), np.full(2, np.inf), np.full(2, 0.5))]
    [[-0.69, -804.61], [0.67, 40.02]]
    """
    from scipy.special import log_ndtr, ndtri_exp

    side = np.where(low > 0, -1, 1)  # Only the lower tail keeps its digits.
    below, above = np.sort(log_ndtr(side * np.array([low, high])), axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mass = np.where(low < high, above + np.log(-np.expm1(below - above)), -np.inf)
        drawn = side * ndtri_exp(np.logaddexp(below, mass + np.log(uniforms)))
    return mass, np.where(np.isfinite(drawn), drawn, 0)
