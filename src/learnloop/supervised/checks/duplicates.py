"""Finding rows that are near copies of each other, with no column to say so.

Rows are placed as points. Copies form tight clumps with empty space around them, far more often than shuffled columns
would, and they agree on the outcome far better than the next nearest rows do. Rows that coincide by chance, as in a
table of a few yes-or-no columns, will coincide with new rows too, and are left alone.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from learnloop.arrays import Array, Floats, Ints, directions
from learnloop.data.columns import Column, Kind
from learnloop.data.table import Table
from learnloop.supervised.checks.sample import Feature, numbers_of, unlikeness

_MOST_ROWS = 24_000
_MOST_COLUMNS = 48
_PROBES = 400
_DECOYS = 100
_NEIGHBOURS = 64
_LETTERS = 80
_RADII = (0.005, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3, 0.37, 0.45)  # As shares of the typical distance.
_GAP = 1.35


class Clumps(NamedTuple):
    """Rows are copies if they lie within `radius` of each other in these columns."""

    columns: Sequence[Column]
    radius: float


def find_clumps(table: Table, columns: Sequence[Column], target: Column, labels: Array) -> Clumps | None:
    """Look for enough near copies to flatter a random split, among the neighbours of a few hundred rows."""
    rows = np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS]
    kind: Kind = "category" if labels.dtype.kind == "i" else "number"
    outcome, columns = Feature.of(pl.Series(labels[rows]), Column(target.name, kind)), columns[:_MOST_COLUMNS]
    blocks = _embed(table, columns, rows)
    worth, radius, nearest = _best_radius(columns, blocks, outcome, len(table))

    # Copies may differ freely in a column or two, such as the day of a visit. Then look again without those.
    probes = np.arange(len(nearest))
    gaps = np.array([((block[probes] - block[nearest]) ** 2).sum(axis=1) for block in blocks]) * len(blocks)
    free = [index for index in np.argsort(-gaps.mean(axis=1))[: min(len(blocks) // 4, 4)] if gaps[index].mean() > 0.06]
    steady = [index for index in range(len(blocks)) if index not in free]
    copied = gaps[steady].mean(axis=0) < 0.06**2
    if free and copied.mean() > 0.25 and unlikeness(outcome, probes, nearest)[copied].mean() < 0.2:
        fewer = [columns[index] for index in steady]
        better, own_radius, _ = _best_radius(fewer, _embed(table, fewer, rows), outcome, len(table), wary=True)
        if better > 1.03 * worth:
            return Clumps(fewer, own_radius)
    return Clumps(columns, radius) if worth else None


def _best_radius(
    columns: Sequence[Column], blocks: Sequence[Floats], outcome: Feature, all_rows: int, *, wary: bool = False
) -> tuple[float, float, Ints]:
    """Return how many probes lie in clumps (0 if too few), the radius that holds them, and each probe's neighbour.

    Be `wary` of columns that were picked for being alike.
    """
    points, rng = np.hstack(blocks), np.random.default_rng(0)
    probes = min(_PROBES, len(points))
    distances, neighbours = _nearest(points[:probes], points, themselves=True)
    decoys = np.hstack([block[rng.integers(len(points), size=_DECOYS)] for block in blocks])
    if [column.kind for column in columns] == ["text"]:
        decoys = -decoys  # Shuffling a lone column gives its own rows back. A mirror image is another text.
    by_chance = _nearest(decoys, points, themselves=False)[0][:, 0]

    best, found = 0.0, 0.0
    for radius in _RADII:
        copies = (distances <= radius).sum(axis=1)
        own = np.flatnonzero((copies > 0) & (copies < distances.shape[1] - 2))
        if len(own) < 10 or np.mean(by_chance <= radius) > 0.25 * len(own) / probes:
            continue
        isolated = np.mean(distances[own, copies[own]] > _GAP * radius)
        near = unlikeness(outcome, own, neighbours[own, 0])
        beyond = np.mean([unlikeness(outcome, own, neighbours[own, copies[own] + step]) for step in range(3)], axis=0)
        share = min(len(own) / probes * all_rows / len(points), 1)  # A sample parts most rows from their copies.
        gain = beyond - near
        clear = gain.mean() > 3 * gain.std() / math.sqrt(len(own))
        flatters = clear and near.mean() < 0.35 * beyond.mean() and share * gain.mean() > (0.15 if wary else 0.03)
        everywhere = not wary and share > 0.5 and isolated > 0.9 and near.mean() < 0.1
        if isolated > 0.7 and (flatters or everywhere) and (worth := len(own) * (2 * isolated - 1)) >= best:
            best, found = worth, radius
    return best, found, neighbours[:, 0]


def group_clumps(table: Table, columns: Sequence[Column], radius: float = _RADII[1]) -> Ints:
    """Number the groups of rows that are linked by steps of at most `radius`.

    Sorting by the signs of random projections brings near rows together (Charikar, 2002), so each round compares
    only rows that are close in that order. The rounds end when they stop finding links.
    """
    points, rng = np.hstack(_embed(table, columns, np.arange(len(table)))), np.random.default_rng(0)
    group: Ints = np.arange(len(points))
    idle = 0
    for _ in range(40):
        signs = points @ rng.standard_normal((points.shape[1], 48), dtype=np.float32) > 0
        order = np.argsort(signs @ (1 << np.arange(48)), kind="stable")
        first, second = np.concatenate([order[:-1], order[:-2]]), np.concatenate([order[1:], order[2:]])
        apart = group[first] != group[second]
        first, second = first[apart], second[apart]
        steps = points[first] - points[second]
        linked = np.einsum("ij,ij->i", steps, steps) <= radius**2
        group = _joined(group, first[linked], second[linked])
        idle = idle + 1 if linked.sum() <= len(points) / 2000 else 0
        if idle == 3:
            break
    return np.unique(group, return_inverse=True)[1]


def _joined(group: Ints, first: Ints, second: Ints) -> Ints:
    """Merge the groups of each pair of rows. A group is named by its first row."""
    while (group[first] != group[second]).any():
        np.minimum.at(group, np.maximum(group[first], group[second]), np.minimum(group[first], group[second]))
        while (group[group] != group).any():
            group = group[group]
    return group


def _embed(table: Table, columns: Sequence[Column], rows: Ints) -> list[Floats]:
    """Return coordinates for each column, so that all count alike and two random rows are about 1 apart."""
    columns, rng = columns[:_MOST_COLUMNS], np.random.default_rng(0)
    index, width = pl.Series(rows, dtype=pl.get_index_type()), min(max(48 // len(columns), 3), 24)
    blocks = []
    for column in columns:
        cells = table.values[column.name].gather(index)
        if column.kind == "text":
            block = _trigrams(cells, max(width, 8))
        elif column.kind == "category":
            levels = Feature.of(cells, column).ranks
            block = directions(rng.standard_normal((levels.max() + 1, width), dtype=np.float32))[levels] / math.sqrt(2)
        else:
            numbers = numbers_of(cells)
            known = ~np.isnan(numbers)
            middle, spread = (numbers[known].mean(), numbers[known].std()) if known.any() else (0, 0)
            scaled = np.where(known, np.clip((numbers - middle) / (spread or 1), -4, 4), 0)
            block = np.column_stack([scaled, *[~known] * (not known.all())]) / math.sqrt(2)
        blocks.append((block - block.mean(axis=0)).astype(np.float32) / math.sqrt(len(columns)))
    return blocks


def _trigrams(cells: pl.Series, width: int) -> Floats:
    """Hash the runs of three letters in the opening of each text, so that a small edit moves it only a little."""
    texts = cells.fill_null("").str.slice(0, _LETTERS).str.to_lowercase().to_numpy().astype(f"U{_LETTERS}")
    letters = texts.view(np.uint32).reshape(len(texts), _LETTERS)
    hashes = ((letters[:, :-2] * 8191 + letters[:, 1:-1]) * 8191 + letters[:, 2:]) * np.uint32(2_654_435_761) >> 16
    cell = hashes % np.uint32(2 * width) + 2 * width * np.arange(len(texts))[:, None]
    counts = np.bincount(cell[letters[:, :-2] > 0], minlength=2 * width * len(texts)).reshape(-1, 2, width)
    return directions((counts[:, 0] - counts[:, 1]).astype(np.float32)) / math.sqrt(2)


def _nearest(probes: Floats, points: Floats, *, themselves: bool) -> tuple[Floats, Ints]:
    """Return each probe's distances to near points, in order, and those points: the nearest of each slice of them."""
    closeness = np.column_stack([probes, np.ones(len(probes), dtype=np.float32)])
    closeness = closeness @ np.column_stack([points, -0.5 * np.einsum("ij,ij->i", points, points)]).T
    if themselves:
        np.fill_diagonal(closeness, -np.inf)
    edges = np.linspace(0, len(points), min(_NEIGHBOURS, len(points) // 2) + 1).astype(int)
    nearest = np.column_stack([a + closeness[:, a:b].argmax(axis=1) for a, b in pairwise(edges)])
    distances = np.linalg.norm(points[nearest] - probes[:, None], axis=2)
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(distances, order, axis=1), np.take_along_axis(nearest, order, axis=1)
