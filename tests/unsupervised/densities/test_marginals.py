import numpy as np
from scipy import signal, stats

import learnloop as ll
from learnloop.unsupervised.densities.marginals import prominent_peaks


def test_the_peaks_are_scipys():
    for heights in np.random.default_rng(0).random((200, 30)):
        assert prominent_peaks(heights, 0.4).tolist() == list(
            signal.find_peaks(np.pad(heights, 1), prominence=0.4)[0] - 1
        )


def test_merging_kernels_leaves_their_curve_alone():
    values, grid = np.random.default_rng(0).lognormal(size=2000), np.linspace(0, 6, 50)
    marginal = ll.density({"x": values}, bandwidth=0.2).marginal("x")
    assert len(marginal.means) < 300
    np.testing.assert_allclose(
        marginal.curve(grid), stats.gaussian_kde(values, 0.2 / values.std(ddof=1))(grid), rtol=1e-3
    )
