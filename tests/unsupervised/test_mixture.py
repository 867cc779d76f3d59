import numpy as np
import pytest
from sklearn import mixture

from learnloop.unsupervised.mixture import fit_mixture

RNG = np.random.default_rng(0)
POINTS = np.vstack([RNG.normal(size=(100, 3)) @ RNG.normal(size=(3, 3)), RNG.normal(6, 1, (200, 3))])


@pytest.mark.parametrize("covariance", ["full", "tied", "diag"])
def test_the_fit_is_scikit_learns(covariance):
    ours = fit_mixture(POINTS, [POINTS[:, 0] > 3], covariance=covariance)
    theirs = mixture.GaussianMixture(2, covariance_type=covariance, reg_covar=1e-3, random_state=0).fit(POINTS)
    new = np.vstack([POINTS[::20], [[1e4, 0, 0]]])
    np.testing.assert_allclose(ours.log_density(new), theirs.score_samples(new), rtol=1e-4)
    np.testing.assert_allclose(
        ours.responsibilities(new), theirs.predict_proba(new)[:, np.argsort(-theirs.weights_)], atol=1e-4
    )


def test_repeated_points_give_finite_densities():
    points = np.repeat([[0.0, 0.0], [1.0, 1.0]], 20, axis=0)
    assert np.isfinite(fit_mixture(points, [np.repeat([0, 2], 20)]).log_density(points + 0.5)).all()
