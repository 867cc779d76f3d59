import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from learnloop.reinforcement.bandits.exploration import METHODS, chances, draw

BELIEFS = [
    ([0.0, 0.5, 1.0], [1.0, 1.0, 1.0]),
    ([1.0, 0.0, 0.99, -3.0], [0.01, 2.0, 0.02, 0.5]),
    ([1e9, 1e9 + 1], [1.0, 3.0]),
]


@pytest.mark.parametrize(("means", "errors"), BELIEFS)
def test_thompson_gives_each_action_its_chance_of_being_best(means, errors):
    gaps, errors = np.subtract(means, means[0]), np.array(errors)

    def winning(arm):
        z = np.linspace(-6, 6, 20_001)
        below = stats.norm.cdf((gaps[arm] + z * errors[arm])[:, None], np.delete(gaps, arm), np.delete(errors, arm))
        return integrate.trapezoid(stats.norm.pdf(z) * below.prod(axis=1), z)

    found = chances("thompson", 0, np.array([means]), errors[None], 10)[0]
    assert_allclose(found, [winning(arm) for arm in range(len(means))], atol=0.003)


def test_ucb_prefers_a_doubtful_action_to_a_slightly_better_one():
    assert chances("ucb", 0, np.array([[1.0, 0.9]]), np.array([[0.01, 0.1]]), 100).tolist() == [[0, 1]]


@pytest.mark.parametrize("method", METHODS)
def test_ties_share_evenly_and_epsilon_reaches_every_action(method):
    found = chances(method, 0.3, np.array([[5.0, 5.0, -50.0]]), np.ones((1, 3)), 100)
    assert_allclose(found, [[0.45, 0.45, 0.1]])


def test_an_action_with_no_chance_is_never_drawn():
    drawn = draw(np.tile([0, 0.25, 0, 0.75, 0], (4000, 1)), np.random.default_rng(0))
    assert_allclose(np.bincount(drawn, minlength=5) / 4000, [0, 0.25, 0, 0.75, 0], rtol=0.1)
