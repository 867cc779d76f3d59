import numpy as np
import polars as pl
from numpy.testing import assert_allclose

from learnloop.data.reading import as_table
from learnloop.unsupervised.fitting_space import fit_space
from learnloop.unsupervised.metric import RowMetric


def fitted(data):
    table = as_table(data)
    metric = RowMetric.fit(fit_space(table), table)
    return metric, metric.points(table)


def test_one_wild_cell_does_not_flatten_its_column():
    values = np.r_[np.random.default_rng(0).normal(size=300), 1e12]
    metric, points = fitted({"amount": values})
    assert 0.6 < points[:-1].std() < 1.2
    assert_allclose(metric.space.restore(metric.to_matrix(points))["amount"], values, rtol=1e-4, atol=1e-5)


def test_a_blank_gets_what_the_other_columns_suggest():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(400, 1)) + 0.1 * rng.normal(size=(400, 4))
    gappy = truth.copy()
    gappy[:10, 0] = gappy[5:15, 2] = np.nan
    metric, points = fitted(pl.DataFrame(gappy, nan_to_null=True))
    assert_allclose(metric.space.restore(points).to_numpy(), truth, atol=0.45)
