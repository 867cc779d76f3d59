import numpy as np
import polars as pl
import pytest

import learnloop as ll
from learnloop.data.columns import Column
from learnloop.data.splits import Layout, groups_of, moments_of

RNG = np.random.default_rng(0)
MOMENTS = {
    "distinct": RNG.permutation(500),
    "tied": RNG.integers(0, 90, 500),
    "three": RNG.integers(0, 3, 500),
    "mostly the last": np.minimum(RNG.permutation(5000), 70),
    "mostly the first": np.maximum(RNG.permutation(500), 495),
}


@pytest.mark.parametrize("moments", MOMENTS.values(), ids=MOMENTS)
@pytest.mark.parametrize(("count", "parts"), [(1, 5), (2, 8), (6, 6), (40, 40)])
def test_folds_in_time_learn_from_the_whole_past_and_nothing_else(moments, count, parts):
    layout = Layout.in_time(moments, np.zeros(len(moments), dtype=int))
    folds = layout.folds(count, parts, seed=0)
    assert len(folds) >= 2
    for fold in folds:
        assert len(fold.train)
        assert np.array_equal(fold.train, np.flatnonzero(moments < moments[fold.held_out].min()))
    judged = np.concatenate([fold.held_out for fold in folds])
    assert np.array_equal(np.sort(judged), np.flatnonzero(moments >= moments[judged].min()))
    # A recipe records how many folds there were, and must get the same ones back.
    again = layout.folds(len(folds), len(folds), seed=1)
    assert all(np.array_equal(a.held_out, b.held_out) for a, b in zip(folds, again, strict=True))


def test_folds_hold_out_every_row_once_and_never_part_a_group():
    groups = RNG.integers(0, 60, 500)
    folds = Layout(groups, groups % 2).folds(5, 5, seed=0)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(500))
    assert not any(set(groups[fold.train]) & set(groups[fold.held_out]) for fold in folds)


def test_a_holdout_has_its_share_of_each_stratum():
    strata = np.repeat([0, 1, 2], [700, 280, 20])
    held_out = Layout(np.arange(1000), strata).holdout(0.25, seed=3).held_out
    assert np.bincount(strata[held_out]).tolist() == [175, 70, 5]


def test_spellings_of_a_group_are_one_group_and_blanks_are_not():
    groups = groups_of(pl.Series(["Ann", None, "Ann ", "Bo", None]), Column("who", "category"))
    assert groups[0] == groups[2]
    assert len(set(groups)) == 4


def test_text_orders_rows_only_if_its_spelling_does():
    column = Column("when", "category")
    assert moments_of(pl.Series(["2024Q1", "2023Q4", "2023Q2"]), column).tolist() == [3, 2, 1]
    with pytest.raises(ll.DataError, match="Cannot order rows by 'when'"):
        moments_of(pl.Series(["may", "jun", "jul"]), column)
