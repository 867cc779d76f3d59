"""Worked examples from the textbooks, each computed from its data."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits, load_iris

import learnloop as ll
from learnloop.models import Linear, Network, OneVsOne, OneVsRest, Tree

SECONDS = 600  # So that no fit is cut short on a busy machine.


def test_a_tree_of_four_leaves_gets_four_irises_wrong():
    iris = load_iris()
    flowers = pl.DataFrame(
        {"length": iris.data[:, 2], "width": iris.data[:, 3], "species": iris.target_names[iris.target]}
    )
    model = ll.learn(flowers, "species", models=[Tree(leaves=4)], seconds=SECONDS)
    assert (model.predict(flowers)["prediction"] != flowers["species"]).sum() == 4
    assert model.predict_one({"length": 4.5, "width": 1.2})["prediction"] == "versicolor"
    assert len(model.views[0].rules) == 4


@pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")
def test_a_network_reads_digits_about_as_well_as_nearest_neighbours():
    digits = load_digits()
    images = pl.DataFrame(digits.data).with_columns(digit=digits.target)
    network, neighbours = (
        ll.learn(images, "digit", models=[recipe], split="random", seconds=SECONDS)
        for recipe in (Network(layers=(64, 32, 16)), "neighbours(count=5)")
    )
    probabilities = network.predict(images).drop("prediction").to_numpy()
    assert probabilities.shape == (1797, 10)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    ours, theirs = (model.evaluation.scores["accuracy"].value for model in (network, neighbours))
    assert theirs > 0.97
    assert abs(ours - theirs) < 0.015


def test_the_spam_score():
    formula = Linear(weights={"phrases": 1.4, "links": 0.8}, bias=-2)
    assert formula.score([{"phrases": 2, "links": 1}, {"phrases": 0, "links": 1}]) == pytest.approx([1.6, -1.2])
    assert Linear(weights=[1.4, 0.8], bias=-2).score((2, 1)) == pytest.approx(1.6)

    mail = pl.DataFrame(
        {"links": [1, 1, 0, 3, 2, 0, 0, 1], "phrases": [2, 0, 1, 1, 3, 0, 2, 1], "label": ["spam", "ham"] * 4}
    )
    model = ll.learn(mail, "label", models=[formula])
    predicted = model.predict([{"phrases": 2, "links": 1}, {"phrases": 0, "links": 1}])
    assert predicted["prediction"].to_list() == ["spam", "ham"]
    assert (predicted["p_spam"] / predicted["p_ham"]).log().to_list() == pytest.approx([1.6, -1.2], abs=1e-6)


def test_always_answering_no_is_accurate_and_useless():
    rng = np.random.default_rng(0)
    cases = pl.DataFrame({"x": rng.normal(size=1000), "ill": rng.permutation(["yes"] * 50 + ["no"] * 950)})
    for recipe in (Linear(weights=[0], bias=-3), "linear"):
        evaluation = ll.learn(cases, "ill", models=[recipe], seconds=SECONDS).evaluation
        assert evaluation.scores["accuracy"].value == pytest.approx(0.95)
        assert evaluation.scores["recall"].value == 0
        assert not evaluation.beats_baseline


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_the_number_of_two_class_models(classes):
    labels = np.arange(120) % classes
    table = pl.DataFrame({"x": labels + np.random.default_rng(0).normal(0, 0.3, 120), "y": labels})
    for wrapper, count in ((OneVsRest, classes), (OneVsOne, classes * (classes - 1) // 2)):
        parts, *trees = ll.learn(table, "y", models=[wrapper(Tree(leaves=3))], keep=["x"], seconds=SECONDS).views
        assert len(parts.names) == len(trees) == count
