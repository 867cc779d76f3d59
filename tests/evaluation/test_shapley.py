import math
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from learnloop.data.columns import Column
from learnloop.data.summaries import made_up
from learnloop.evaluation import shapley as module
from learnloop.evaluation.shapley import shapley

COLUMNS = [Column(name, "number") for name in "abcde"]
RNG = np.random.default_rng(0)
ROWS, REFERENCE = RNG.integers(-2, 3, (12, 5)).astype(float), RNG.integers(-2, 3, (6, 5)).astype(float)
ROWS[0, 1] = np.nan


def table(matrix):
    return made_up({column: pl.Series(values) for column, values in zip(COLUMNS, matrix.T, strict=True)})


def over_tables(function):
    return lambda rows: function(rows.frame.to_numpy())[:, None]


def brute_force(function, rows, reference):
    """Shapley's formula, over every coalition."""
    size = rows.shape[1]

    def worth(coalition):
        own = np.isin(np.arange(size), coalition)
        return np.array([function(np.where(own, row, reference)).mean() for row in rows])

    values = np.zeros(rows.shape)
    for player in range(size):
        for count in range(size):
            for others in combinations(set(range(size)) - {player}, count):
                values[:, player] += (worth([*others, player]) - worth(others)) / (size * math.comb(size - 1, count))
    return values


def pairwise(x):
    x = np.nan_to_num(x, nan=7)
    return 2 * x[:, 0] + x[:, 1] * x[:, 2] - np.maximum(x[:, 0], x[:, 3])


def tangled(x):
    return np.tanh(np.nan_to_num(x, nan=7)[:, :4] @ [1, -0.5, 0.8, 0.3])


def test_an_order_and_its_reverse_are_exact_where_at_most_two_columns_act_together():
    credits = shapley(over_tables(pairwise), table(ROWS), table(REFERENCE.repeat(2, axis=0)))
    assert_allclose(credits.effects[:, :, 0], brute_force(pairwise, ROWS, REFERENCE), atol=1e-12)


def test_it_nears_the_exact_values_of_any_function():
    credits = shapley(over_tables(tangled), table(ROWS), table(REFERENCE.repeat(200, axis=0)))
    assert_allclose(credits.effects[:, :, 0], brute_force(tangled, ROWS, REFERENCE), atol=0.03)


def test_the_effects_add_up_and_an_unused_column_has_none():
    credits = shapley(over_tables(tangled), table(ROWS), table(REFERENCE))
    assert_allclose(credits.base + credits.effects.sum(axis=1), tangled(ROWS)[:, None], atol=1e-12)
    assert not credits.effects[:, 4].any()


def test_working_in_pieces_changes_nothing(monkeypatch):
    whole = shapley(over_tables(tangled), table(ROWS), table(REFERENCE))
    monkeypatch.setattr(module, "_MOST_CELLS", 1)
    assert_allclose(shapley(over_tables(tangled), table(ROWS), table(REFERENCE)).effects, whole.effects, atol=1e-12)


@pytest.mark.parametrize("filler", ["", " ".join(f"word{index}" for index in range(40))])
def test_words_are_credited_with_their_own_weights(filler):
    weights = {"awful": -2.0, "superb": 3.0, "好": 1.0, "meh": 0.5}
    note = Column("note", "text")

    def expected(rows):
        texts = rows.values["note"].fill_null("").str.to_lowercase()
        return np.array([sum(worth * (word in text) for word, worth in weights.items()) for text in texts])[:, None]

    rows = made_up({note: pl.Series([f"AWFUL, {filler} but superb!", "很好看", None, "?!"])})
    credits = shapley(expected, rows, made_up({note: pl.Series(["the meh", None])}))
    first, second, blank, wordless = credits.words["note"]
    assert {word: part[0] for word, part in first.items() if part[0]} == {"awful": -2, "superb": 3}
    assert (second["好"][0], blank, wordless) == (1, {}, {})
    assert_allclose(credits.base + credits.effects.sum(axis=1), expected(rows))
