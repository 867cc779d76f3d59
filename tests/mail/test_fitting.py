import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from learnloop.mail.fitting import _logistic


def test_the_fit_is_scikit_learns():
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array(rng.normal(size=(300, 20)) * (rng.random((300, 20)) < 0.3))
    labels = matrix @ rng.normal(size=20) + rng.logistic(size=300) > 1
    theirs = LogisticRegression(C=0.5, tol=1e-8).fit(matrix, labels)
    ours = _logistic(matrix, labels.astype(int), 2.0)
    np.testing.assert_allclose(ours, [*theirs.coef_[0], *theirs.intercept_], atol=0.03)
