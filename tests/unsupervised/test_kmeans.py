import numpy as np
import pytest
from sklearn.cluster import KMeans

from learnloop.unsupervised.kmeans import fit_kmeans, refined

POINTS = np.random.default_rng(0).lognormal(size=(500, 4))


def test_from_one_start_it_ends_where_scikit_learn_does():
    ours, theirs = refined(POINTS, POINTS[:6], 300), KMeans(6, init=POINTS[:6], n_init=1).fit(POINTS)
    np.testing.assert_allclose(ours.points, theirs.cluster_centers_)
    assert (ours.labels.tolist(), ours.inertia) == (theirs.labels_.tolist(), pytest.approx(theirs.inertia_))


def test_its_own_starts_are_as_good():
    ours = [fit_kmeans(POINTS, 12, np.random.default_rng(seed)).inertia for seed in range(20)]
    assert np.mean(ours) < 1.01 * np.mean([KMeans(12, random_state=seed).fit(POINTS).inertia_ for seed in range(20)])


def test_each_distinct_point_gets_a_centre_if_there_are_enough():
    fitted = fit_kmeans(POINTS[:3].repeat(5, axis=0), 5, np.random.default_rng(0))
    np.testing.assert_allclose(fitted.points[fitted.labels], POINTS[:3].repeat(5, axis=0))
