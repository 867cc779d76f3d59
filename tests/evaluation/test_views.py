import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats.contingency import association as cramers_v
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from learnloop.data.bands import Bands
from learnloop.evaluation.views import Gap, association, cross_counts, first_components, gaps, histogram


def bands(codes):
    return Bands(codes, tuple(map(str, range(codes.max() + 1))))


def test_association_is_cramers_v_on_many_rows_and_near_zero_for_chance_on_few():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 5, 50_000)
    pair = bands(first), bands((first + rng.integers(0, 2, 50_000)) % 4)
    assert association(*pair) == pytest.approx(cramers_v(cross_counts(*pair)), abs=1e-3)
    chance = [(bands(rng.permutation(80) % 8), bands(np.arange(80) % 8)) for _ in range(30)]
    assert np.mean([association(*pair) for pair in chance]) < 0.08 < cramers_v(cross_counts(*chance[0]))


def test_components_match_scikit_learn():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4))
    points, variance, _ = first_components(numbers)
    peer = PCA(2)
    assert_allclose(abs(points), abs(peer.fit_transform(scale(numbers))), atol=1e-9)
    assert_allclose(variance, peer.explained_variance_ratio_)


def test_a_far_value_does_not_flatten_a_histogram_of_whole_numbers():
    found = histogram(np.array([*list(range(10)) * 100, 1e9, np.nan]))
    assert (found.highest, found.edges.tolist()) == (1e9, [edge - 0.5 for edge in range(11)])
    assert_allclose(found.shares * 1001, [100] * 9 + [101])


def test_columns_that_are_blank_together_are_found():
    blank = {"a": np.array([1, 1, 0, 0, 0]), "b": np.array([1, 1, 1, 0, 0]), "c": np.zeros(5)}
    assert gaps({name: cells > 0 for name, cells in blank.items()}) == (Gap(("a", "b"), 0.4), Gap(("b",), 0.2))
