"""Kernel density, with a bandwidth for each column chosen by leave-one-out likelihood.

A number's kernel is Gaussian. A category's keeps the row's own level or, with a probability that plays the part of its
bandwidth, draws one afresh: Aitchison and Aitken (1976), Multivariate Binary Discrimination by the Kernel Method.
"""

from dataclasses import dataclass, replace

import numpy as np

from learnloop.arrays import Floats
from learnloop.unsupervised.densities.components import DensityComponents
from learnloop.unsupervised.densities.sample import Sample
from learnloop.unsupervised.densities.variables import UNKNOWN, Cells
from learnloop.unsupervised.mixture import log_sum

MOST_KERNELS = 5_000
_WIDEST = 0.98
_MOST_PAIRS = 4_000_000
_BACKGROUND_ROWS, _BACKGROUND_VARIANCE = 0.1, 4.0


@dataclass(frozen=True)
class Bandwidths:
    """An entry for each variable."""

    widths: Floats
    redraws: Floats
    textbook: bool = False  # Whether the estimate is just a kernel on each row.

    @property
    def shrinkage(self) -> Floats:
        """Kernels add their variance to the rows' own 1, so the rows move in to make room.

        Many columns need wide kernels, and generated rows would otherwise be far more spread out than real ones.
        """
        return np.ones_like(self.widths) if self.textbook else np.sqrt(1 - self.widths**2)


def kernel_density(sample: Sample, centres: Cells, bandwidths: Bandwidths) -> DensityComponents:
    """`centres` are the sample's cells with none unknown.

    A last, broad component has a little weight. Without it, one far row would set the bandwidth for all.
    """
    weights = np.append(np.ones(len(centres)), 1e-200 if bandwidths.textbook else _BACKGROUND_ROWS)
    means = np.vstack([centres.numbers * bandwidths.shrinkage, np.zeros_like(bandwidths.widths)])
    variances = np.tile(bandwidths.widths**2, (len(means), 1))
    variances[-1] = _BACKGROUND_VARIANCE
    levels = tuple(
        np.vstack([(1 - redraw) * (codes[:, None] == np.arange(len(overall))) + redraw * overall, overall])
        for codes, overall, redraw in zip(centres.codes.T, sample.shares, bandwidths.redraws, strict=True)
    )
    unlinked = np.empty(0, dtype=np.int64), np.empty((len(means), 0, 0))
    return DensityComponents(weights / weights.sum(), means, variances, levels, *unlinked)


def recentred(kernels: DensityComponents, centres: Cells, bandwidths: Bandwidths) -> DensityComponents:
    """Shrink a fold's kernels towards its own mean and variance. The 0 and 1 of all rows would flatter its score."""
    if bandwidths.textbook:
        return kernels
    moved = kernels.means + (1 - bandwidths.shrinkage) * centres.numbers.mean(axis=0)
    return replace(kernels, means=moved, variances=kernels.variances * np.clip(centres.numbers.var(axis=0), 0.1, 10))


def cross_validated(sample: Sample, centres: Cells) -> Bandwidths:
    from scipy.optimize import minimize
    from scipy.special import expit

    count = len(sample.gaps)
    smooth = max(1, int((~np.isnan(sample.cells.numbers)).any(axis=0).sum()))
    floors = np.log(np.minimum(0.5 * sample.gaps, _WIDEST))
    scott = np.maximum(np.log(0.7) - np.log(len(sample)) / (smooth + 4), floors)

    def unpacked(parameters: Floats) -> Bandwidths:
        return Bandwidths(np.exp(parameters[:count]), expit(parameters[count:]))

    best = minimize(
        lambda parameters: leave_one_out(sample, centres, unpacked(parameters)),
        np.append(scott, np.full(count, -2.0)),
        jac=True,
        method="L-BFGS-B",
        bounds=[*((floor, np.log(_WIDEST)) for floor in floors), *[(-8, 5)] * count],
        options={"maxfun": 20, "ftol": 1e-5},
    )
    return unpacked(best.x)


def leave_one_out(sample: Sample, centres: Cells, bandwidths: Bandwidths) -> tuple[float, Floats]:
    """Return the mean negative log density of rows without their own kernels or those of their copies.

    Its gradient is by the logs of the widths, and then the log-odds of the redraws.
    """
    asked = sample[: _MOST_PAIRS // len(sample)]
    logs = kernel_density(sample, centres, bandwidths).log_joint(asked.cells)
    logs[:, :-1][asked.units[:, None] == sample.units] = -np.inf
    totals = log_sum(logs)
    near = np.exp(np.maximum(logs[:, :-1] - totals[:, None], -200))
    mass, known = near.sum(axis=1), ~np.isnan(asked.cells.numbers)

    numbers = np.nan_to_num(asked.cells.numbers)
    means = centres.numbers * bandwidths.shrinkage
    crossed, squared = numbers * (near @ means), near @ means**2
    by_spread = (mass[:, None] * numbers**2 - 2 * crossed + squared) / bandwidths.widths**2 - mass[:, None]
    by_width = ((by_spread + (squared - crossed) / bandwidths.shrinkage**2) * known).mean(axis=0)
    by_redraw = np.zeros_like(by_width)
    for at, (overall, redraw) in enumerate(zip(sample.shares, bandwidths.redraws, strict=True)):
        if len(overall):
            codes = asked.cells.codes[:, at]
            alike, fresh = (near * (codes[:, None] == centres.codes[:, at])).sum(axis=1), redraw * overall[codes]
            redrawn = mass - alike + alike * fresh / (1 - redraw + fresh)
            by_redraw[at] = np.mean((redrawn - redraw * mass) * (codes != UNKNOWN))
    return -float(totals.mean()), -np.append(by_width, by_redraw)
