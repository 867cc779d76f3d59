import numpy as np
import polars as pl
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from support import customers, only

from learnloop.data.reading import as_table
from learnloop.supervised.labelling.chooser import Chooser

NONE = np.arange(0)


def chooser_of(frame):
    table = as_table(frame)
    return Chooser(table, list(table.columns.values()), 0)


def test_left_out_scores_equal_refitting_without_each_row_whatever_was_fitted_before():
    chooser, rng = chooser_of(only(customers(80), "tier")), np.random.default_rng(0)
    for count in (10, 30, 12):
        rows, targets = rng.permutation(40)[:count], rng.normal(size=(count, 2))
        beliefs = chooser.fit(rows, targets)
    kernel, expected = chooser.likeness(rows, rows), []
    for row in range(len(rows)):
        rest = np.delete(np.arange(len(rows)), row)
        ridge = KernelRidge(alpha=0.15, kernel="precomputed").fit(kernel[np.ix_(rest, rest)], targets[rest])
        expected.append(ridge.predict(kernel[[row]][:, rest])[0])
    assert_allclose(beliefs.left_out(np.arange(12)), expected, atol=1e-4)


def test_with_no_labels_each_pick_is_from_another_cluster():
    rng = np.random.default_rng(0)
    cluster = rng.permutation(150) % 5
    chooser = chooser_of(pl.DataFrame(np.eye(5)[cluster] + rng.normal(0, 0.03, (150, 5))))
    picks = chooser.fit(NONE, np.zeros((0, 1))).choose(np.arange(1, 150), 4, promised=np.array([0]))
    assert sorted(cluster[[0, *picks]]) == [0, 1, 2, 3, 4]


def test_picks_lie_along_the_border_between_classes_and_apart():
    points = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    beliefs = chooser_of(pl.DataFrame(points)).fit(np.arange(60), np.eye(2)[(points[:60, 0] > 0).astype(int)])
    picks = points[beliefs.choose(np.arange(60, 1000), 6, NONE)]
    assert np.abs(picks[:, 0]).max() < 0.25
    assert np.ptp(picks[:, 1]) > 1


def test_idle_categories_do_not_drown_the_number_that_decides():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({f"kind{index}": rng.choice(list("abcd"), 60) for index in range(8)})
    size = rng.normal(size=60)
    beliefs = chooser_of(frame.with_columns(size=size)).fit(np.arange(60), size[:, None])
    assert np.square(beliefs.left_out(np.arange(60))[:, 0] - size).mean() < 0.25 * size.var()
