"""From a table to a few components, scored on rows that they were not fitted to."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real

import numpy as np
from threadpoolctl import threadpool_limits

from learnloop.arguments import check_method, check_seed
from learnloop.arrays import Floats, Ints
from learnloop.data.bands import Bands, cut
from learnloop.data.options import GUESS, ReadOptions
from learnloop.data.plain import plain
from learnloop.data.reading import Data, as_table
from learnloop.data.table import Table
from learnloop.errors import DataError, LearnloopError
from learnloop.estimate import Estimate
from learnloop.evaluation.bootstrap import Bootstrap, estimate
from learnloop.features.pretrained.attaching import Pretrained, with_pretrained
from learnloop.features.usable import named_columns
from learnloop.findings import Finding
from learnloop.models.autoencoder import Autoencoder
from learnloop.models.pca import Projection, above_noise, principal_components
from learnloop.unsupervised.fitting_space import fit_space
from learnloop.unsupervised.metric import RowMetric
from learnloop.unsupervised.reducing.boltzmann import fit_boltzmann
from learnloop.unsupervised.reducing.result import METHOD_NAMES, Codec, MapDots, Reduction, filled, mapped

FEWEST_ROWS = 5
MOST_COMPONENTS = 500
MOST_NETWORK_INPUTS = 4_096

_MOST_CELLS = 15_000_000
_MOST_HELD_OUT = 5_000
_ROWS_TO_SPARE = 20_000  # With this many, the held-out rows are not worth a second fit.
_FOLDS, _CELLS_FOR_ONE_FOLD = 5, 200_000
_NOISE_ROWS, _NOISE_COMPONENTS = 5_000, 50
_MAP_ROWS, _MAP_CELLS, _MOST_COLOURS = 1_200, 120, 10

_FITS: dict[str, Callable[[Floats, int, int], Codec]] = {
    "pca": lambda matrix, width, _: principal_components(matrix, width),
    "autoencoder": lambda matrix, width, seed: Autoencoder(width).fit(matrix, seed),
    "rbm": fit_boltzmann,
}


def reduce(
    data: Data,
    components: float = 0.9,
    *,
    method: str = "auto",
    scale: str = "auto",
    colour: str | None = None,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    pretrained: Pretrained = None,
    seed: int = 0,
    reading: ReadOptions = GUESS,
) -> Reduction:
    """Describe each row of a table by a few numbers, from which it can nearly be rebuilt.

    Args:
        data: A path, a data frame, an array or a list of dicts.
        components: How many. A share up to 1.0 asks for as many as PCA needs to keep that much of the variance.
        method: "pca", "autoencoder", or "rbm" for a restricted Boltzmann machine. "auto" is PCA.
        scale: "each" standardises every number, and "together" suits numbers of one unit. "auto" goes by their look.
        colour: A column that colours the report's map. It is left out of the components.
        ignore: Columns to leave out.
        keep: Columns to use even if they look like identifiers.
        pretrained: True, or a model's name, to describe text and pictures by their embeddings.
        seed: For the held-out rows and a network's training.
        reading: How a file is written, where that should not be guessed.
    """
    method = "pca" if method == "auto" else method
    method = check_method(method, METHOD_NAMES)
    counted = isinstance(components, Integral)
    most = MOST_COMPONENTS if counted else 1
    if isinstance(components, bool) or not isinstance(components, Real) or not 0 < components <= most:
        raise LearnloopError(
            f"components is {components!r}. Give a whole number from 1 to {MOST_COMPONENTS}, or a share such as 0.9."
        )
    rng, table = np.random.default_rng(seed := check_seed(seed)), as_table(data, options=reading)
    if len(table) < FEWEST_ROWS:
        raise DataError(f"The table has {len(table)} rows, and components need {FEWEST_ROWS}. Give more rows.")
    left_out = named_columns(table, ignore, "ignore") | named_columns(table, colour, "colour by")
    table = with_pretrained(table, pretrained, left_out)
    space = fit_space(table, ignore=left_out, keep=keep, scale=scale)
    if method != "pca" and space.width > MOST_NETWORK_INPUTS:
        raise DataError(
            f"The columns make {space.width:,} inputs, and a network takes {MOST_NETWORK_INPUTS:,}. Use PCA."
        )
    metric = RowMetric.fit(space, table)
    findings, rows = list(space.findings), rng.permutation(len(table))[: _MOST_CELLS // space.width]
    if len(rows) < len(table):
        findings.append(Finding("sampled", (), f"Fitted to a random {len(rows):,} of the {len(table):,} rows."))
    matrix, gaps = filled(metric, table.take(rows))

    with threadpool_limits(1):  # The matrices are thin, so further threads mostly wait.
        pca = principal_components(matrix, max(int(components), _NOISE_COMPONENTS) if counted else MOST_COMPONENTS)
        width = _width(components, pca.shares, method, findings)
        folds = _folds(len(matrix), _FOLDS if method == "pca" and matrix.size < _CELLS_FOR_ONE_FOLD else 1)
        trials = {name: _trial(_FITS[name], matrix, width, seed, folds) for name in dict.fromkeys([method, "pca"])}
        codec = pca.first(width) if method == "pca" else trials[method][0]
        if method != "pca" and len(matrix) < _ROWS_TO_SPARE:
            codec = _FITS[method](matrix, width, seed)
        codes = codec.encode(matrix[:_ROWS_TO_SPARE])
        mapper = _mapper(method, codec, pca, matrix, codes, seed)
        # Filled blanks follow the other columns, so they would pass for structure, and for cells rebuilt well.
        real = above_noise(np.where(gaps[:_NOISE_ROWS], 0, matrix[:_NOISE_ROWS]), space.owners, _NOISE_COMPONENTS, rng)

    held_out = np.concatenate(folds)
    spread = (matrix[held_out] - pca.centre) ** 2 * ~gaps[held_out]
    missed = {name: squares * ~gaps[held_out] for name, (_, squares) in trials.items()}
    errors = {name: squares.sum(axis=1) for name, squares in missed.items()}
    kept = {name: _share(spread.sum(axis=1) - own, spread.sum(axis=1)) for name, own in errors.items()}
    if method != "pca" and _share(errors["pca"] - errors[method], spread.sum(axis=1)).low <= 0:
        message = "PCA rebuilds held-out rows at least as well with as many components, and is simpler."
        findings.append(Finding("no_better_than_baseline", (), message))
    if not real and len(space.columns) > 1:
        message = "No component stands out from chance: the columns have little linear relation to each other."
        findings.append(Finding("no_structure", (), message))
    lost, total = (space.by_column(squares.sum(axis=0)) for squares in (missed[method], spread))
    # Each column's slopes on the codes. For PCA, those are its axes.
    slopes = np.linalg.lstsq(codes - codes.mean(axis=0), matrix[: len(codes)] - pca.centre, rcond=1e-5)[0]
    constant = [name for finding in findings if finding.kind == "constant" for name in finding.columns]
    return Reduction(
        metric=metric,
        constants={name: plain(table.values[name][:1], table.columns[name])[0] for name in constant},
        order=tuple(name for name in table.columns if name in constant or table.columns[name] in space.columns),
        method=method,
        codec=codec,
        mapper=mapper,
        rows=len(table),
        compared=kept,
        spectrum=pca.shares,
        above_noise=real,
        slopes=pca.axes[:width] if method == "pca" else slopes,
        column_shares=1 - lost / np.maximum(total, 1e-12),
        dots=_dots(mapped(method, codec, mapper, matrix[:_MAP_ROWS]), table.take(rows[:_MAP_ROWS]), colour),
        findings=tuple(findings),
    )


def _width(components: float, shares: Floats, method: str, findings: list[Finding]) -> int:
    rank = max(1, int((shares > 1e-10).sum()))
    if not isinstance(components, Integral):
        return min(int(shares.cumsum().searchsorted(components)) + 1, rank)
    if components > rank and method == "pca":
        message = f"The rows vary in only {rank:,} directions, so there are {rank:,} components, not {components:,}."
        findings.append(Finding("fewer_components", (), message))
        return rank
    return int(components)


def _mapper(method: str, codec: Codec, pca: Projection, matrix: Floats, codes: Floats, seed: int) -> Codec:
    """Return what places rows on the map."""
    if method == "autoencoder":
        return codec if codes.shape[1] == 2 else _FITS[method](matrix, 2, seed)
    return principal_components(codes, 2) if method == "rbm" else pca.first(2)


def _folds(rows: int, count: int) -> list[Ints]:
    """The rows are in random order already."""
    return [fold[:_MOST_HELD_OUT] for fold in np.array_split(np.arange(rows), _FOLDS)[:count]]


def _trial(
    fit: Callable[[Floats, int, int], Codec], matrix: Floats, width: int, seed: int, folds: list[Ints]
) -> tuple[Codec, Floats]:
    """Return the last fold's fit, and the squared error of each held-out cell."""
    squares = []
    for fold in folds:
        codec = fit(np.delete(matrix, fold, axis=0), width, seed)
        squares.append((codec.decode(codec.encode(matrix[fold])) - matrix[fold]) ** 2)
    return codec, np.vstack(squares)


def _share(parts: Floats, wholes: Floats) -> Estimate:
    bootstrap = Bootstrap(np.arange(len(parts)), np.ones(len(parts)))
    shares = bootstrap.total(parts) / np.maximum(bootstrap.total(wholes), 1e-12)
    return estimate(shares, bootstrap.stretch, (-math.inf, 1))


def _dots(points: Floats, table: Table, colour: str | None) -> tuple[MapDots, ...]:
    """Round the places to a grid, so that the file keeps a picture and not the rows."""
    cell = np.maximum(np.ptp(points, axis=0), 1e-12) / _MAP_CELLS
    colours = Bands(np.zeros(len(points), dtype=np.int64), ("",))
    if colour is not None:
        cells, column = table.values[name := table.find(colour)], table.columns[name]
        colours = cut(cells, column, _MOST_COLOURS if cells.n_unique() <= _MOST_COLOURS else 4, _MOST_COLOURS)
    places = (np.unique(np.round(points[colours.codes == code] / cell), axis=0) for code in range(len(colours.names)))
    return tuple(MapDots(name, *(own * cell).T) for name, own in zip(colours.names, places, strict=True))
