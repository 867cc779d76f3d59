import numpy as np
from scipy.special import expit

from learnloop.models.objectives import LogLoss, SquaredLoss
from learnloop.supervised.calibration import fit_calibration
from learnloop.supervised.training.blend import fit_blend

ROWS = 20_000


def test_weights_are_those_that_made_the_labels_and_noise_gets_none():
    rng = np.random.default_rng(0)
    members = rng.normal(size=(4, ROWS, 1)).astype(np.float32)
    signal = 0.7 * members[0, :, 0] + 0.4 * members[1, :, 0] - 0.5 * members[2, :, 0]
    for objective, labels in [
        (SquaredLoss(), signal + rng.normal(size=ROWS)),
        (LogLoss(2), (rng.random(ROWS) < expit(signal)).astype(int)),
    ]:
        weights = fit_blend(members, labels, np.ones(ROWS), objective).weights
        np.testing.assert_allclose(weights[:2], [0.7, 0.4], atol=0.06)
        assert not weights[2:].any()


def test_calibration_mends_bent_probabilities_and_leaves_true_ones():
    rng = np.random.default_rng(0)
    true = expit(rng.normal(0, 2, ROWS))
    labels = (rng.random(ROWS) < true).astype(int)
    assert fit_calibration(np.column_stack([1 - true, true]), labels, np.ones(ROWS)) is None
    bent = np.column_stack([1 - true, true**2]) / (1 - true + true**2)[:, None]
    assert np.abs(fit_calibration(bent, labels, np.ones(ROWS)).apply(bent)[:, 1] - true).max() < 0.02
