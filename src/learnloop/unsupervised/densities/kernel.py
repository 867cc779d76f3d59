"""Kernel density, with a bandwidth for each column chosen by leave-one-out likelihood.

A number's kernel is Gaussian. A category's keeps the row's own level or, with a probability that plays the part of its
bandwidth, draws one afresh: Aitchison and Aitken (1976), Multivariate Binary Discrimination by the Kernel Method.
"""

from dataclasses import dataclass, replace

import numpy as np

from learnloop.arrays import Bools, Floats, Ints, row_blocks
from learnloop.cores import in_parallel
from learnloop.logits import sigmoid
from learnloop.unsupervised.densities.components import BACKGROUND_ROWS, BACKGROUND_VARIANCE, DensityComponents
from learnloop.unsupervised.densities.sample import Sample
from learnloop.unsupervised.densities.variables import UNKNOWN, Cells
from learnloop.unsupervised.mixture import normalised

MOST_KERNELS = 5_000
_WIDEST = 0.98
_MOST_PAIRS, _BATCH_PAIRS = 4_000_000, 150_000
_STEPS = 10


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
    """`centres` are the sample's cells with none unknown."""
    rows, means = len(centres), centres.numbers * bandwidths.shrinkage
    levels = tuple(
        (1 - redraw) * (codes[:, None] == np.arange(len(overall))) + redraw * overall
        for codes, overall, redraw in zip(centres.codes.T, sample.shares, bandwidths.redraws, strict=True)
    )
    variances, unlinked = (
        np.tile(bandwidths.widths**2, (rows, 1)),
        (np.empty(0, dtype=np.int64), np.empty((rows, 0, 0))),
    )
    kernels = DensityComponents(np.full(rows, 1 / rows), means, variances, levels, *unlinked)
    return kernels.with_background(sample.shares, 1e-200 if bandwidths.textbook else BACKGROUND_ROWS / rows)


def recentred(kernels: DensityComponents, centres: Cells, bandwidths: Bandwidths) -> DensityComponents:
    """Shrink a fold's kernels towards its own mean and variance. The 0 and 1 of all rows would flatter its score."""
    if bandwidths.textbook:
        return kernels
    moved = kernels.means + (1 - bandwidths.shrinkage) * centres.numbers.mean(axis=0)
    return replace(kernels, means=moved, variances=kernels.variances * np.clip(centres.numbers.var(axis=0), 0.1, 10))


def cross_validated(sample: Sample, centres: Cells) -> Bandwidths:
    """Descend with a stride for each bandwidth, which grows until its slope turns. Riedmiller and Braun (1993), Rprop.

    The bandwidths hardly affect each other but differ greatly in how much they matter, which suits this method.
    """
    count = len(sample.gaps)
    smooth = max(1, int((~np.isnan(sample.cells.numbers)).any(axis=0).sum()))
    floors = np.log(np.minimum(0.5 * sample.gaps, _WIDEST))
    scott = np.maximum(np.log(0.7) - np.log(len(sample)) / (smooth + 4), floors)

    def unpacked(parameters: Floats) -> Bandwidths:
        return Bandwidths(np.exp(parameters[:count]), sigmoid(parameters[count:]))

    least, most = np.append(floors, np.full(count, -8)), np.repeat([np.log(_WIDEST), 5], count)
    parameters, strides, before = (
        np.append(scott, np.full(count, -1.0)),
        np.repeat([0.3, 0.8], count),
        np.zeros(2 * count),
    )
    for _ in range(_STEPS):
        slopes = np.sign(leave_one_out(sample, centres, unpacked(parameters))[1])
        strides *= np.select([slopes * before > 0, slopes * before < 0], [1.2, 0.4], 1)
        parameters, before = np.clip(parameters - slopes * strides, least, most), slopes
    return unpacked(parameters)


def leave_one_out(sample: Sample, centres: Cells, bandwidths: Bandwidths) -> tuple[float, Floats]:
    """Return the mean negative log density of rows without their own kernels or those of their copies.

    Its gradient is by the logs of the widths, and then the log-odds of the redraws.
    """
    asked = sample[: _MOST_PAIRS // len(sample)]
    codes, known = asked.cells.codes, ~np.isnan(asked.cells.numbers)
    numbers, means = np.nan_to_num(asked.cells.numbers), centres.numbers * bandwidths.shrinkage
    pairs = zip(codes.T, sample.shares, strict=True)
    overall = np.column_stack([np.append(shares, 1)[own] for own, shares in pairs])  # UNKNOWN picks the 1.
    redraws = np.where(codes == UNKNOWN, 1, bandwidths.redraws)

    # The log of a kernel is linear in its centre's `moments`, plus a bonus for each code that it shares with the row.
    moments, precisions = np.column_stack([means, means**2, np.ones(len(means))]), known / bandwidths.widths**2
    constants = _log_normal(numbers, known, bandwidths.widths**2) + np.log(redraws * overall).sum(axis=1)
    slopes = np.column_stack([numbers * precisions, -precisions / 2, constants])
    bonuses = np.log1p((1 - redraws) / (redraws * overall))
    kernels, averages, alike = _weighed(asked, sample.units, centres.codes, slopes, moments, bonuses)
    background = _log_normal(numbers, known, BACKGROUND_VARIANCE) + np.log(overall).sum(axis=1)
    totals = np.logaddexp(kernels, np.log(BACKGROUND_ROWS) + background)

    mean, square = np.hsplit(averages[:, :-1] / averages[:, -1:], 2)  # The shares add up to 1 only roughly.
    by_spread = (numbers**2 - 2 * numbers * mean + square) / bandwidths.widths**2 - 1
    by_width = (by_spread + (square - numbers * mean) / bandwidths.shrinkage**2) * known
    by_redraw = 1 - redraws + alike * np.expm1(-bonuses)
    gradient = np.exp(kernels - totals) @ np.hstack([by_width, by_redraw]) / len(asked)
    return float(np.log(len(sample) + BACKGROUND_ROWS) - totals.mean()), -gradient


def _weighed(
    asked: Sample, units: Ints, codes: Ints, slopes: Floats, moments: Floats, bonuses: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the log sum of each row's kernels and, weighed by those, their mean moments and share with each code."""
    totals, averages, alike = np.empty(len(asked)), np.empty(slopes.shape), np.zeros(bonuses.shape)
    coded = np.flatnonzero(asked.code_counts)
    ours, theirs = (own.T[coded].astype(np.int16) for own in (asked.cells.codes, codes))
    # The terms of a narrow kernel's logarithm nearly cancel, so only their sum can do with 32 bits.
    bonuses = bonuses.astype(np.float32)

    def fill(rows: slice) -> None:
        logs, matches = (slopes[rows] @ moments.T).astype(np.float32), ours[:, rows, None] == theirs[:, None]
        for at, match in zip(coded, matches, strict=True):
            logs += match * bonuses[rows, at, None]
        logs[asked.units[rows, None] == units] = -1e30
        totals[rows], shares = normalised(logs)
        averages[rows] = shares.astype(np.float64) @ moments
        for at, match in zip(coded, matches, strict=True):
            alike[rows, at] = np.vecdot(shares, match.astype(np.float32))

    in_parallel(fill, row_blocks(len(asked), _BATCH_PAIRS // len(units)))
    return totals, averages, alike


def _log_normal(numbers: Floats, known: Bools, variances: Floats | float) -> Floats:
    """Return the log density of each row's known numbers, about 0."""
    return -0.5 * ((numbers**2 / variances + np.log(2 * np.pi * variances)) * known).sum(axis=1)
