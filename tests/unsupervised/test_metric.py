import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from learnloop.data.reading import as_table
from learnloop.unsupervised.fitting_space import fit_space
from learnloop.unsupervised.metric import RowMetric, nearest


def fitted(data):
    table = as_table(data)
    metric = RowMetric.fit(fit_space(table), table)
    return metric, metric.points(table)


def test_the_nearest_points_are_those_of_brute_force():
    points, among = np.random.default_rng(0).normal(size=(2, 900, 5)).round(2)
    distances, places = nearest(points, among, 4)
    exact = cdist(points, among)
    assert_allclose(distances, np.sort(exact)[:, :4], atol=1e-3)
    assert_allclose(np.take_along_axis(exact, places, axis=1), distances, atol=1e-3)
    assert_array_equal(nearest(points[700:701], among, 4)[0], distances[700:701])


def test_one_wild_cell_does_not_flatten_its_column():
    values = np.r_[np.random.default_rng(0).normal(size=300), 1e12]
    metric, points = fitted({"amount": values})
    assert 0.6 < points[:-1].std() < 1.2
    assert_allclose(metric.space.restore(metric.to_matrix(points))["amount"], values, rtol=1e-4, atol=1e-5)


def test_a_blank_gets_what_the_other_columns_suggest():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(400, 1)) + 0.1 * rng.normal(size=(400, 4))
    gappy = truth.copy()
    gappy[:10, 0] = gappy[5:15, 2] = np.nan
    metric, points = fitted(pl.DataFrame(gappy, nan_to_null=True))
    assert_allclose(metric.space.restore(points).to_numpy(), truth, atol=0.45)


@pytest.mark.parametrize(("others", "count"), [(30, 5), (400, 1), (403, 11), (1999, 11)])
def test_the_nearest_are_those_that_brute_force_finds_even_among_ties(others, count):
    rng = np.random.default_rng(0)
    points, among = rng.integers(0, 6, (300, 4)) / 2, rng.integers(0, 6, (others, 4)) / 2
    distances, places = nearest(points, among, count)
    np.testing.assert_allclose(distances, np.sort(cdist(points, among))[:, :count])
    np.testing.assert_allclose(np.take_along_axis(cdist(points, among), places, axis=1), distances)
    assert all(len(set(own)) == count for own in places.tolist())
