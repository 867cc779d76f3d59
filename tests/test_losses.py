import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from learnloop import LearnloopError, losses

RNG = np.random.default_rng(0)
TRUTH, PREDICTED, WEIGHTS = RNG.normal(size=51), RNG.normal(size=51), RNG.random(51)
CLASSES, BELIEFS, OTHERS = RNG.integers(0, 4, 51), RNG.dirichlet(np.ones(4), 51), RNG.dirichlet(np.ones(4), 51)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("ours", "theirs", "truth", "predicted"),
    [
        (losses.squared, metrics.mean_squared_error, TRUTH, PREDICTED),
        (losses.squared, metrics.mean_squared_error, BELIEFS, OTHERS),
        (losses.absolute, metrics.mean_absolute_error, TRUTH, PREDICTED),
        (losses.zero_one, metrics.zero_one_loss, CLASSES, BELIEFS.argmax(axis=1)),
        (losses.zero_one, metrics.hamming_loss, BELIEFS > 0.2, OTHERS > 0.2),
        (losses.log_loss, metrics.log_loss, CLASSES, BELIEFS),
        (losses.log_loss, metrics.log_loss, CLASSES > 1, BELIEFS[:, 0]),
    ],
)
def test_losses_equal_scikit_learns(ours, theirs, truth, predicted, weights):
    assert ours(truth, predicted, weights=weights) == pytest.approx(theirs(truth, predicted, sample_weight=weights))


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_the_quantile_minimises_the_pinball_loss(quantile):
    best = min(TRUTH, key=lambda constant: losses.pinball(TRUTH, np.full(51, constant), quantile))
    assert best == np.quantile(TRUTH, quantile, method="inverted_cdf")


def test_information_and_likelihood_equal_scipys():
    p, q = BELIEFS[0], OTHERS[0]
    assert losses.entropy(p, base=2) == pytest.approx(stats.entropy(p, base=2))
    assert losses.kl_divergence(p, q) == pytest.approx(stats.entropy(p, q))
    assert losses.cross_entropy(np.eye(4)[CLASSES], BELIEFS) == pytest.approx(metrics.log_loss(CLASSES, BELIEFS))
    heads = CLASSES % 2
    assert losses.log_likelihood(heads, WEIGHTS) == pytest.approx(stats.bernoulli.logpmf(heads, WEIGHTS).sum())
    normal = stats.norm.logpdf(TRUTH, PREDICTED, WEIGHTS).sum()
    assert losses.normal_log_likelihood(TRUTH, PREDICTED, WEIGHTS) == pytest.approx(normal)


@pytest.mark.filterwarnings("error")
def test_certainty_costs_nothing_when_right_and_everything_when_wrong():
    assert (losses.entropy([1, 0]), losses.log_loss([1], [1.0])) == (0, 0)
    assert losses.kl_divergence([0.5, 0.5], [1, 0]) == losses.log_loss([0], [1.0]) == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: losses.squared(TRUTH, TRUTH[:, None]), "shape"),
        (lambda: losses.squared([], []), "at least one"),
        (lambda: losses.absolute(["a"], [1]), "not all numbers"),
        (lambda: losses.absolute([None], [1]), "missing"),
        (lambda: losses.absolute([1], [1], weights=[-1]), "none negative"),
        (lambda: losses.pinball([1], [1], 90), "from 0 to 1"),
        (lambda: losses.entropy([3, 5]), "Divide counts"),
        (lambda: losses.log_loss([-1, 1], [0.5, 0.5]), "from 0 to 1"),
        (lambda: losses.normal_log_likelihood([1], [1], 0), "positive"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(LearnloopError, match=message):
        call()
