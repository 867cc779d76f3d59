import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from learnloop.models.nearest import nearest


def test_the_nearest_points_are_those_of_brute_force():
    points, among = np.random.default_rng(0).normal(size=(2, 900, 5)).round(2)
    distances, places = nearest(points, among, 4)
    exact = cdist(points, among)
    assert_allclose(distances, np.sort(exact)[:, :4], atol=1e-3)
    assert_allclose(np.take_along_axis(exact, places, axis=1), distances, atol=1e-3)
    assert_array_equal(nearest(points[700:701], among, 4)[0], distances[700:701])


@pytest.mark.parametrize(("others", "count"), [(30, 5), (400, 1), (403, 11), (1999, 11)])
def test_the_nearest_are_those_that_brute_force_finds_even_among_ties(others, count):
    rng = np.random.default_rng(0)
    points, among = rng.integers(0, 6, (300, 4)) / 2, rng.integers(0, 6, (others, 4)) / 2
    distances, places = nearest(points, among, count)
    np.testing.assert_allclose(distances, np.sort(cdist(points, among))[:, :count])
    np.testing.assert_allclose(np.take_along_axis(cdist(points, among), places, axis=1), distances)
    assert all(len(set(own)) == count for own in places.tolist())
