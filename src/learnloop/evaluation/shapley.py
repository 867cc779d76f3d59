"""Shapley values of a row's cells, for any predictor.

A walk starts at a reference row and takes on the explained row's cells one at a time. Each cell is credited with the
change that it makes, so the credits add up exactly, however few the walks (Štrumbelj and Kononenko, 2010). Every
second walk reverses the order of the last, so each of two cells comes first equally often. A text is taken on word by
word, within its column's turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop.arrays import Floats, Ints
from learnloop.data.columns import Column
from learnloop.data.plain import WORD, plain
from learnloop.data.summaries import made_up, replaced
from learnloop.data.table import Table

Expected = Callable[[Table], Floats]

MOST_WORDS = 8  # Of one cell. Its other words count as one.
_MOST_CELLS = 30_000_000  # Of the made-up rows in hand at once.
_MOST_CHARACTERS = 1_000_000  # Of the texts explained at once.


@dataclass(frozen=True)
class Credits:
    """`base` plus a row's `effects` is its prediction. The last axis of each array is that of `Predictor.expected`."""

    base: Floats
    effects: Floats  # By row, then column.
    words: dict[str, list[dict[str, Floats]]]  # For each text column and row, the part of the effect due to each word.


def steps(columns: Sequence[Column]) -> int:
    """Return the length of a walk."""
    return sum(MOST_WORDS + 1 if column.kind == "text" else 1 for column in columns)


def shapley(expected: Expected, table: Table, reference: Table) -> Credits:
    """Walk from each reference row. The walks are the same for every row, so rows do not affect each other."""
    columns = list(reference.columns.values())
    lengths = [plain(table.values[own.name], own).str.len_chars().sum() for own in columns if own.kind == "text"]
    cells = len(table) * len(reference) * steps(columns) * len(columns)
    if len(table) <= 1 or (cells <= _MOST_CELLS and sum(lengths) <= _MOST_CHARACTERS):
        return _walk(expected, table, reference)
    half = len(table) // 2
    first, second = (shapley(expected, table.take(part), reference) for part in (slice(half), slice(half, None)))
    words = {name: own + second.words[name] for name, own in first.words.items()}
    return Credits(first.base, np.concatenate([first.effects, second.effects]), words)


@dataclass(frozen=True)
class _Ladder:
    """One column's cells on the way from the reference's to the row's own."""

    cells: pl.Series  # Each distinct one.
    rungs: Ints  # Indices into `cells`, by walk, row and rung.
    parts: Ints  # By walk: which part of the cell each step up takes on. Part i is word i, and the last is the rest.
    words: list[list[str]]  # By row.


def _walk(expected: Expected, table: Table, reference: Table) -> Credits:
    rng, columns = np.random.default_rng(0), list(reference.columns.values())
    ladders = [
        _word_ladder(expected, table, reference, column, rng)
        if column.kind == "text"
        else _cell_ladder(table, reference, column)
        for column in columns
    ]
    heights = np.array([ladder.parts.shape[1] for ladder in ladders])
    turns = np.array([order.repeat(heights[order]) for order in _orders(len(reference), len(columns), rng)])
    walks = np.arange(len(turns))[:, None]
    climbed = [np.pad((turns == index).cumsum(axis=1), ((0, 0), (1, 0))) for index in range(len(columns))]
    stops = [
        np.take_along_axis(ladder.rungs, rung[:, None], axis=2) for ladder, rung in zip(ladders, climbed, strict=True)
    ]

    # Many stops are the same row, as when a cell equals the reference's. Each is predicted once.
    salts = rng.integers(2**63, size=len(columns), dtype=np.uint64)
    keys = sum(cells.astype(np.uint64) * salt for cells, salt in zip(stops, salts, strict=True))
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    # In the order of the walks, each row is nearly the last, so the processor foresees the branches of trees.
    walked = first.argsort()
    first, same = first[walked], walked.argsort()[same]
    distinct = {
        column: ladder.cells[cells.ravel()[first]]
        for column, ladder, cells in zip(columns, ladders, stops, strict=True)
    }
    changes = np.diff(expected(made_up(distinct))[same.reshape(stops[0].shape)], axis=2).swapaxes(1, 2)

    effects, words = [], {}
    for index, (column, ladder) in enumerate(zip(columns, ladders, strict=True)):
        own_steps = np.nonzero(turns == index)[1].reshape(ladder.parts.shape)
        by_part = changes[walks, own_steps[walks, ladder.parts.argsort(axis=1)]].mean(axis=0)
        effects.append(by_part.sum(axis=0))
        if column.kind == "text":
            words[column.name] = [dict(zip(own, by_part[:, row], strict=False)) for row, own in enumerate(ladder.words)]
    return Credits(expected(reference).mean(axis=0), np.stack(effects, axis=1), words)


def _orders(count: int, size: int, rng: np.random.Generator) -> Ints:
    """Return random orders, every second one the reverse of the last."""
    forward = rng.random(((count + 1) // 2, size)).argsort(axis=1)
    return np.stack([forward, forward[:, ::-1]], axis=1).reshape(-1, size)[:count]


def _distinct(cells: pl.Series) -> tuple[pl.Series, Ints]:
    ranks = cells.rank("dense").fill_null(0).to_numpy()
    _, first, codes = np.unique(ranks, return_index=True, return_inverse=True)
    return cells[first], codes.astype(np.int32)


def _cell_ladder(table: Table, reference: Table, column: Column) -> _Ladder:
    cells, codes = _distinct(pl.concat([plain(rows.values[column.name], column) for rows in (reference, table)]))
    starts, own = codes[: len(reference)], codes[len(reference) :]
    rungs = np.stack(np.broadcast_arrays(starts[:, None], own), axis=2)
    return _Ladder(cells, rungs, np.zeros((len(starts), 1), dtype=np.int64), [])


def _word_ladder(
    expected: Expected, table: Table, reference: Table, column: Column, rng: np.random.Generator
) -> _Ladder:
    texts = table.values[column.name].to_list()
    pieces = [_pieces(text or "") for text in texts]
    strength = _strengths(expected, reference, column, sorted({word for own in pieces for word, _ in own}))
    words = [sorted({word for word, _ in own}, key=lambda word: (-strength[word], word))[:MOST_WORDS] for own in pieces]
    marked = [
        [(chosen.index(word) if word in chosen else MOST_WORDS, piece) for word, piece in own]
        for own, chosen in zip(pieces, words, strict=True)
    ]
    orders, cells = _orders(len(reference), MOST_WORDS + 1, rng), []
    for walk, order in enumerate(orders.tolist()):
        start = reference.values[column.name][walk]
        for text, own, chosen in zip(texts, marked, words, strict=True):
            cells.append(start)
            taken, whole = set(), len(chosen) + 1
            for part in order:
                if len(chosen) <= part < MOST_WORDS:  # The text has no such word.
                    cells.append(cells[-1])
                    continue
                taken.add(part)
                kept = "".join([piece for mark, piece in own if mark in taken])
                # The reference's words give way to the row's other words, so that no named word is credited with them.
                cells.append(text if len(taken) == whole else kept if MOST_WORDS in taken else f"{kept} {start or ''}")
    distinct, codes = _distinct(pl.Series(cells, dtype=pl.String))
    return _Ladder(distinct, codes.reshape(len(orders), len(texts), MOST_WORDS + 2), orders, words)


def _pieces(text: str) -> list[tuple[str, str]]:
    """Return each word, with its own spelling and whatever follows it.

    >>> _pieces("Bad, very bad!")
    [('bad', 'Bad, '), ('very', 'very '), ('bad', 'bad!')]
    """
    found = list(WORD.finditer(text))
    ends = [*(match.start() for match in found[1:]), len(text)]
    return [(match[0].lower(), text[match.start() : end]) for match, end in zip(found, ends, strict=False)]


def _strengths(expected: Expected, reference: Table, column: Column, words: list[str]) -> dict[str, float]:
    """Say how far each word moves a prediction when it is the whole text. This only chooses the words to credit."""
    copies = reference.take(np.zeros(len(words) + 1, dtype=np.int64))
    alone = expected(replaced(copies, column, pl.Series(["qzxj", *words])))  # The first is no word.
    return dict(zip(words, np.abs(alone[1:] - alone[0]).sum(axis=1).tolist(), strict=True))
