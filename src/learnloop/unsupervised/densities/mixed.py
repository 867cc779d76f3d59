"""A mixture over numbers and categories together, with blanks."""

import numpy as np
from scipy.sparse import csr_array

from learnloop.arrays import Bools, Floats, Ints
from learnloop.logits import softmax
from learnloop.unsupervised.densities.components import BACKGROUND_ROWS, DensityComponents, choose
from learnloop.unsupervised.densities.sample import Sample
from learnloop.unsupervised.densities.variables import UNKNOWN, Cells
from learnloop.unsupervised.kmeans import fit_kmeans
from learnloop.unsupervised.mixture import expectation_maximisation, memberships, scatters

_MOST_LINKED = 100
_TOLERANCE = 2e-4  # In nats a cell.
_START_LEVELS = 16


def fit_mixed(
    sample: Sample, start: int | DensityComponents, rng: np.random.Generator, rounds: int = 30
) -> DensityComponents:
    """Fit `start` components, or carry on from a mixture that was fitted to other rows."""
    cells, marks = sample.cells, _marks(sample)
    if isinstance(start, DensityComponents):
        linked, responsibilities = start.linked, softmax(start.log_joint(cells)[:, :-1])
    else:
        # A number with atoms is absent from many rows, and each pattern of absences would need its own covariances.
        linked = np.flatnonzero(~np.isnan(cells.numbers).all(axis=0) & (np.array(sample.code_counts) == 0))
        linked = linked[: _MOST_LINKED if len(linked) > 1 else 0]
        responsibilities = memberships(fit_kmeans(_as_points(sample), min(start, len(cells)), rng, rounds=10).labels)
        start = _maximise(sample, cells.numbers, marks, responsibilities, linked[:0])
    blank, numbers = np.isnan(cells.numbers[:, linked]), cells.numbers.copy()
    if blank.any():  # Started at their column's mean, many blanks would make a peak there and keep it.
        numbers[:, linked] = completed(start, cells, rng).numbers[:, linked]
    filled = Cells(numbers, cells.codes)

    def maximise(responsibilities: Floats) -> tuple[DensityComponents, Floats]:
        mixture = _maximise(sample, numbers, marks, responsibilities, linked)
        if blank.any():
            _redraw(mixture, numbers, blank, choose(responsibilities, rng.random(len(cells))), rng)
        return mixture, mixture.log_joint(filled)

    fitted = expectation_maximisation(maximise, responsibilities, rounds, _TOLERANCE * numbers.shape[1])[0]
    return fitted.with_background(sample.shares, BACKGROUND_ROWS / len(sample))


def completed(mixture: DensityComponents, cells: Cells, rng: np.random.Generator) -> Cells:
    """Return the cells with each unknown one drawn from the mixture, given the rest of its row."""
    which = choose(softmax(mixture.log_joint(cells)), rng.random(len(cells)))
    drawn = rng.normal(mixture.means[which], np.sqrt(mixture.variances[which]))
    numbers, codes = np.where(np.isnan(cells.numbers), drawn, cells.numbers), cells.codes.copy()
    for _ in range(5):
        _redraw(mixture, numbers, np.isnan(cells.numbers[:, mixture.linked]), which, rng)
    for column, table in zip(codes.T, mixture.levels, strict=True):
        if table.size:
            unknown = column == UNKNOWN
            column[unknown] = choose(table[which[unknown]], rng.random(unknown.sum()))
    return Cells(numbers, codes)


def _as_points(sample: Sample) -> Floats:
    pairs = zip(sample.cells.codes.T, sample.shares, strict=True)
    levels = [1.5 * (codes[:, None] == np.argsort(-own)[:_START_LEVELS]) for codes, own in pairs]
    return np.hstack([np.nan_to_num(sample.cells.numbers), *levels])


def _maximise(
    sample: Sample, numbers: Floats, marks: csr_array, responsibilities: Floats, linked: Ints
) -> DensityComponents:
    """Each component is pulled by a few rows' worth towards the others, so that a small one stays sensible."""
    known = ~np.isnan(numbers)
    values, sizes = np.where(known, numbers, 0), responsibilities.sum(axis=0) + 1e-3
    counts = responsibilities.T @ known + 1e-3
    means = responsibilities.T @ values / counts
    squares = np.maximum(responsibilities.T @ values**2 - counts * means**2, 0)
    floors = (0.3 * sample.gaps) ** 2
    variances = (squares + squares.sum(axis=0) / counts.sum(axis=0)) / (counts + 1) + floors

    scatter = scatters(values[:, linked], responsibilities, means[:, linked])
    pooled, pull = scatter.sum(axis=0) / sizes.sum(), 1 + len(linked) / 4
    prior = 0.9 * pooled + 0.1 * np.diag(np.diag(pooled))
    covariances = (scatter + pull * prior) / (sizes + pull)[:, None, None] + np.diag(floors[linked])
    variances[:, linked] = np.diagonal(covariances, axis1=1, axis2=2)
    tallies = np.split((marks @ responsibilities).T, np.cumsum([len(own) for own in sample.shares])[:-1], axis=1)
    tallies = [own + max(0.2, len(overall) / 10) * overall for own, overall in zip(tallies, sample.shares, strict=True)]
    levels = tuple(own / own.sum(axis=1, keepdims=True) for own in tallies)
    return DensityComponents(sizes / sizes.sum(), means, variances, levels, linked, covariances)


def _marks(sample: Sample) -> csr_array:
    """Return a row for each code of each variable, with a 1 for each of the sample's rows that has it."""
    starts = np.cumsum([0, *map(len, sample.shares)])
    rows, variables = np.nonzero(sample.cells.codes != UNKNOWN)
    places = starts[variables] + sample.cells.codes[rows, variables]
    return csr_array((np.ones(len(rows)), (places, rows)), shape=(starts[-1], len(sample)))


def _redraw(mixture: DensityComponents, numbers: Floats, blank: Bools, which: Ints, rng: np.random.Generator) -> None:
    """Draw each blank linked number again, given its row's others and its component: one sweep of Gibbs sampling."""
    precisions, linked = np.linalg.inv(mixture.covariances), mixture.linked
    for at in np.flatnonzero(blank.any(axis=0)):
        rows = np.flatnonzero(blank[:, at])
        precision = precisions[which[rows], at]
        centred = numbers[np.ix_(rows, linked)] - mixture.means[np.ix_(which[rows], linked)]
        pull = (precision * centred).sum(axis=1)
        numbers[rows, linked[at]] += rng.normal(-pull / precision[:, at], precision[:, at] ** -0.5)
