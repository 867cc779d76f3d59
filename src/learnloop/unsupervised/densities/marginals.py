"""The distribution of one measured column, given conditions on the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learnloop.arrays import Floats, Ints
from learnloop.logits import softmax
from learnloop.unsupervised.densities.components import DensityComponents
from learnloop.unsupervised.densities.events import Events, paths_within
from learnloop.unsupervised.densities.variables import MeasuredVariable

_GRID = 600
_ALIKE = 0.25  # In deviations. Gaussians of one width that are this close act as one.
_REACH = 5  # In deviations.
_LEAST_PROMINENCE = 0.1  # As a share of the highest peak.
_WINDOW = 0.05  # As a share of the range between the quartiles.
_LEAST_PILE = 0.05  # An atom with this share of the rows is a peak too.


@dataclass(frozen=True)
class Marginal:
    """The probability of each atom, and Gaussians on the warped scale that share the rest. Values are `to_numbers`'."""

    variable: MeasuredVariable
    edges: Floats  # Of the real values' histogram.
    atom_shares: Floats
    weights: Floats
    means: Floats
    deviations: Floats

    def curve(self, values: Floats) -> Floats:
        """Return the density in the column's units, without the atoms."""
        if (warp := self.variable.warp) is None:
            return np.zeros(len(values))
        line = self.variable.on_line(values)
        scores = (warp.forward(line)[:, None] - self.means) / self.deviations
        heights = np.exp(-0.5 * scores**2) @ (self.weights / self.deviations) / np.sqrt(2 * np.pi)
        return np.nan_to_num(heights * np.exp(warp.log_slope(line)), posinf=0)

    def mean(self) -> float:
        return float(np.average(self._masses[0], weights=self._masses[1]))

    def quantile(self, share: float) -> float:
        values, masses = self._masses
        totals = masses.cumsum()
        at = min(int(totals.searchsorted(share)), len(values) - 1)
        if values[at] in self.variable.atoms or not at:
            return float(values[at])
        # A slice's value is its middle.
        return float(self.variable.snapped(np.interp([share], totals - masses / 2, values))[0])

    def peaks(self, most: int | None = None) -> Floats:
        """Return the highest few in order of value."""
        variable = self.variable
        if variable.warp is None:
            return np.sort(variable.atoms[_highest_peaks(self.atom_shares)[:most]])
        slices, masses = self._masses
        values = np.interp(np.linspace(0.002, 0.998, _GRID), masses.cumsum() - masses / 2, slices)
        values = np.union1d(values, np.linspace(values[0], values[-1], _GRID))
        # Against a wall the curve may rise to a spike that holds next to nothing, so heights are of windows.
        reach = max(variable.step, _WINDOW * (self.quantile(0.75) - self.quantile(0.25))) / 2
        found = values[_highest_peaks(self._below(values + reach) - self._below(values - reach))]
        # A wall also gathers all of a wide tail that would have passed it, though no row came near.
        among_rows = (found + reach >= self.edges[0]) & (found - reach <= self.edges[-1])
        found = np.append(found[:1], found[1:][among_rows[1:]])
        piles = variable.atoms[self.atom_shares >= _LEAST_PILE]
        apart = (np.abs(found[:, None] - piles) > 2 * reach + variable.step).all(axis=1)
        return np.unique(np.append(piles, variable.snapped(found[apart]))[:most])

    def _below(self, values: Floats) -> Floats:
        """Return the probability below each value, without the atoms."""
        assert self.variable.warp is not None
        return self._below_warped(self.variable.warp.forward(self.variable.on_line(values)))

    def _below_warped(self, numbers: Floats) -> Floats:
        from scipy.special import ndtr

        return ndtr((numbers[:, None] - self.means) / self.deviations) @ self.weights

    @cached_property
    def _masses(self) -> tuple[Floats, Floats]:
        """Values in order with their probabilities: the atoms, and the middles of thin slices of the rest."""
        values, masses = self.variable.atoms, self.atom_shares
        if self.variable.warp is not None:
            matter = self.weights >= 1e-6 * self.weights.max()
            reach = self.means[matter] + _REACH * self.deviations[matter] * np.array([[-1], [1]])
            # Half of the cuts follow the weight, so that a narrow component beside a broad one is still resolved.
            rng, chances = np.random.default_rng(0), self.weights / self.weights.sum()
            which = rng.choice(len(chances), _GRID // 2, p=chances)
            following = rng.normal(self.means[which], 1.5 * self.deviations[which])
            cuts = np.union1d(np.linspace(reach.min(), reach.max(), _GRID // 2), following)
            slices = np.diff(self._below_warped(cuts))
            values = np.append(values, self.variable.off_warp((cuts[1:] + cuts[:-1]) / 2))
            masses = np.append(masses, slices)
        order = np.argsort(values, kind="stable")
        return values[order], masses[order] / masses.sum()


def marginal_of(
    components: DensityComponents, variable: MeasuredVariable, edges: Floats, at: int, given: Events
) -> Marginal:
    which, logs, cells, variances = paths_within(components, given)
    weights, levels = softmax(logs), components.levels[at][which]
    smooth = weights * levels[:, -1] if variable.code_count else weights
    gaussians = _merged(smooth, cells.numbers[:, at], np.sqrt(variances[which, at]))
    return Marginal(variable, edges, weights @ levels[:, : len(variable.atoms)], *gaussians)


def _merged(weights: Floats, means: Floats, deviations: Floats) -> tuple[Floats, Floats, Floats]:
    """Replace each set of Gaussians that nearly coincide, as thousands of kernels do, by one of the same moments."""
    cells = np.round(means / (_ALIKE * deviations)) + 1j * deviations  # Complex numbers sort as pairs.
    cell, weights = np.unique(cells, return_inverse=True)[1], np.maximum(weights, 1e-200)
    totals = np.bincount(cell, weights).astype(np.float64)
    middles = np.bincount(cell, weights * means) / totals
    variances = np.bincount(cell, weights * (deviations**2 + (means - middles[cell]) ** 2)) / totals
    return totals, middles, np.sqrt(variances)


def _highest_peaks(heights: Floats) -> Ints:
    found = prominent_peaks(heights, _LEAST_PROMINENCE * heights.max())
    return found[np.argsort(-heights[found])]


def prominent_peaks(heights: Floats, least: float) -> Ints:
    """Return the places from which the heights fall by `least` on both sides before they rise higher. Beyond is 0.

    scipy.signal does this too, but takes longer to import than a small table takes to fit.

    >>> prominent_peaks(np.array([5, 4, 4.5, 1, 3, 3, 3]), 1).tolist()
    [0, 5]
    """
    peaks, floor, top, first, last = [], 0.0, 0.0, 0, 0
    for place, height in enumerate([*heights.tolist(), 0.0]):
        if height > top:
            top, first, last = height, place, place
        elif height == top and place == last + 1:
            last = place
        elif top - max(height, floor) >= least:
            peaks.append((first + last) // 2)
            floor = top = height
        elif height < floor:
            floor = top = height
    return np.array(peaks, dtype=np.int64)
