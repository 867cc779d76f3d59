import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from learnloop.evaluation.curves import reliability, sweep

RNG = np.random.default_rng(0)
CHANCES = RNG.random(500)
HAPPENED = RNG.random(500) < CHANCES**2


def test_the_sweep_matches_scikit_learn_with_ties_and_weights():
    scores, weights = CHANCES.round(1), RNG.random(500)
    swept = sweep(scores, HAPPENED, weights)
    alarms, recall, _ = roc_curve(HAPPENED, scores, sample_weight=weights, drop_intermediate=False)
    precision, _, _ = precision_recall_curve(HAPPENED, scores, sample_weight=weights)
    assert_allclose([swept.false_positive_rate, swept.recall], [alarms[1:], recall[1:]])
    assert_allclose(swept.precision, precision[-2::-1])


def test_reliability_matches_scikit_learn_and_wilson_intervals():
    bins = reliability(CHANCES, HAPPENED, np.ones(500))
    observed, predicted = calibration_curve(HAPPENED, CHANCES, n_bins=10, strategy="quantile")
    assert_allclose([bins.observed, bins.predicted], [observed, predicted])
    wilson = [binomtest(round(50 * share), 50).proportion_ci(method="wilson") for share in observed]
    assert_allclose(np.column_stack([bins.low, bins.high]), wilson, atol=1e-4)
