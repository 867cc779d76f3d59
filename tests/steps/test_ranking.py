import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import datasets, decomposition, discriminant_analysis, metrics, preprocessing
from support import customers

from learnloop import steps

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")

TABLE = customers(400).drop_nulls()
WINE, CULTIVAR = datasets.load_wine(return_X_y=True)
WINES = pl.DataFrame(WINE).with_columns(cultivar=CULTIVAR)


def scores(table, target, by):
    return dict(steps.rank(table, target, by)[["column", "score"]].rows())


def test_correlation_is_pearsons_r_the_correlation_ratio_or_cramers_v():
    with_number, with_classes = (scores(TABLE, target, "correlation") for target in ("spend", "tier"))
    assert with_number["tenure"] == pytest.approx(abs(stats.pearsonr(TABLE["tenure"], TABLE["spend"])[0]))
    means = TABLE.select(pl.col("spend").mean().over("plan"))["spend"]
    assert with_number["plan"] == pytest.approx(means.std() / TABLE["spend"].std())
    counts = stats.contingency.crosstab(TABLE["plan"].to_list(), TABLE["tier"].to_list()).count
    assert with_classes["plan"] == pytest.approx(stats.contingency.association(counts))


def test_information_gain_is_mutual_information_in_bits():
    gains = scores(TABLE, "tier", "information_gain")
    for name in ("plan", "town", "paperless"):
        assert gains[name] == pytest.approx(metrics.mutual_info_score(TABLE[name], TABLE["tier"]) / np.log(2))


def test_lda_and_pca_scores_follow_from_scikit_learns_axes():
    standard = preprocessing.scale(WINE)
    lda = discriminant_analysis.LinearDiscriminantAnalysis().fit(standard, CULTIVAR)
    pca = decomposition.PCA(3).fit(standard)  # Three components hold more than one column's variance.
    expected = {
        "lda": np.sqrt(lda.scalings_**2 @ lda.explained_variance_ratio_),
        "pca": pca.components_.T**2 @ pca.explained_variance_,
    }
    for by, theirs in expected.items():
        assert scores(WINES, "cultivar", by) == pytest.approx(dict(zip(WINES.columns, theirs, strict=False)), rel=0.01)


@pytest.mark.parametrize("by", ["correlation", "information_gain"])
def test_many_levels_do_not_pass_for_information(by):
    noise = [f"c{level}" for level in np.random.default_rng(0).integers(0, 250, len(TABLE))]
    ranked = steps.rank(TABLE[["tenure", "churn"]].with_columns(noise=pl.Series(noise)), "churn", by)
    assert ranked["column"].to_list() == ["tenure", "noise"]
    assert ranked["score"][1] > ranked["score"][0]


@pytest.mark.parametrize("by", ["correlation", "information_gain", "lda", "pca"])
def test_select_keeps_the_signal_among_noise_constants_and_blanks(by):
    rng = np.random.default_rng(0)
    signal, columns = rng.normal(size=400), rng.normal(size=(400, 8))
    columns[:, [2, 5]] = 0.3 * columns[:, [2, 5]] + signal[:, None]
    columns[:, 0], columns[:, 1], columns[::9, 2] = 7, np.nan, np.nan
    table = pl.DataFrame(columns).with_columns(y=signal > 0)
    assert steps.apply(table, steps.Select(2, by), target="y").columns == ["column_2", "column_5", "y"]
