import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve
from support import customers, only, quick_learn

import learnloop as ll
from learnloop.cli.printing import show_json

FRESH = customers(500, seed=1)


@pytest.mark.parametrize(("target", "labels"), [("churn", ["yes"]), ("tier", ["low", "mid", "top"])])
def test_the_points_are_scikit_learns_with_ties_and_weights(target, labels):
    model = quick_learn(
        only(customers(), target).select("plan", "paperless", "tenure", target), target, weights="tenure"
    )
    fresh = FRESH.filter(FRESH["tenure"] > 0)
    judged, chances = model.evaluate(fresh), model.predict(fresh)
    assert judged.roc_curve()["label"].unique(maintain_order=True).to_list() == labels
    for label in labels:
        given = {"y_true": fresh[target] == label, "y_score": chances[f"p_{label}"], "sample_weight": fresh["tenure"]}
        wanted = np.column_stack(roc_curve(**given, drop_intermediate=False))[1:]
        assert_allclose(judged.roc_curve().filter(label=label)["false_positive_rate", "recall", "threshold"], wanted)
        wanted = np.column_stack(precision_recall_curve(**given)[:2])[-2::-1]
        assert_allclose(judged.precision_recall_curve().filter(label=label)["precision", "recall"], wanted)


def test_of_very_many_points_those_that_are_kept_are_exact(models):
    fresh = customers(3000, seed=2)
    points, chances = models["churn"].evaluate(fresh).roc_curve(), models["churn"].predict(fresh)["p_yes"]
    alarms, recall, thresholds = roc_curve(fresh["churn"] == "yes", chances, drop_intermediate=False)
    kept = np.isin(thresholds, points["threshold"])
    assert 1000 < len(points) <= 2000
    assert_allclose(points["false_positive_rate", "recall"], np.column_stack([alarms, recall])[kept])


def test_calibration_is_scikit_learns_with_wilsons_intervals(models):
    bins, chances = models["churn"].evaluate(FRESH).calibration_curve(), models["churn"].predict(FRESH)["p_yes"]
    observed, predicted = calibration_curve(FRESH["churn"] == "yes", chances, n_bins=10, strategy="quantile")
    assert_allclose(bins["observed", "predicted", "share"], np.column_stack([observed, predicted, [0.1] * 10]))
    wilson = [binomtest(round(50 * share), 50).proportion_ci(method="wilson") for share in observed]
    assert_allclose(bins["low", "high"], wilson, atol=1e-4)


def test_a_file_keeps_the_curves_and_json_leaves_them_out(models, tmp_path, capsys):
    models["churn"].save(tmp_path / "m")
    assert ll.load(tmp_path / "m").evaluation.roc_curve().equals(models["churn"].evaluation.roc_curve())
    show_json(models["churn"].summary())
    assert "curves" not in json.loads(capsys.readouterr().out)["evaluation"]


def test_a_number_has_no_such_curves(models):
    with pytest.raises(ll.LearnloopError, match="for classes"):
        models["spend"].evaluation.roc_curve()
