import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import LINEAR, customers, fixed, only

import learnloop as ll
from learnloop.sklearn import EXCUSED_CHECKS, Classifier, Regressor

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")

QUICK = fixed(LINEAR, folds=2)


@parametrize_with_checks(
    [Classifier(models=QUICK), Regressor(models=QUICK)], expected_failed_checks=lambda _: EXCUSED_CHECKS
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("as_frame", [lambda table: table, lambda table: table.to_pandas()], ids=["polars", "pandas"])
def test_a_frame_of_any_types_gives_the_model_that_learn_does(as_frame):
    table, fresh = only(customers(300), "churn"), customers(50, seed=1)
    inputs = table.drop("churn")
    adapter = Classifier(models=QUICK, steps=["log(fee)"]).fit(as_frame(inputs), table["churn"].to_numpy())
    direct = ll.learn(table, "churn", models=QUICK, steps=["log(fee)"]).predict(fresh)
    adapter = pickle.loads(pickle.dumps(adapter))
    assert adapter.predict(as_frame(fresh[inputs.columns])).tolist() == direct["prediction"].to_list()
    assert_allclose(adapter.predict_proba(as_frame(fresh[inputs.columns])), direct[["p_no", "p_yes"]], atol=1e-6)


def test_it_can_be_tuned_inside_a_pipeline():
    x = np.random.default_rng(0).normal(size=(120, 3))
    choices = {"regressor__steps": [["drop(x0)"], ["drop(x1)"]]}
    search = GridSearchCV(make_pipeline(StandardScaler(), Regressor(models=QUICK, keep=["x0"])), choices, cv=2)
    search.fit(x, x[:, 0] + 0.3 * np.cos(np.arange(120)))
    assert search.best_params_ == {"regressor__steps": ["drop(x1)"]}
    assert search.best_score_ > 0.8


def test_labels_that_differ_only_in_case_stay_apart():
    x = np.random.default_rng(0).normal(size=(80, 2))
    y = np.where(x.sum(axis=1) > 0, "a", "A")
    assert Classifier(models=QUICK).fit(x, y).score(x, y) > 0.9
