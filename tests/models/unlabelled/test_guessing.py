import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

from learnloop.models import ClusterThenLabel, LabelSpreading, RuleLabels, SelfTraining
from learnloop.models.family import Examples, Matrix, Unlabelled, Votes
from learnloop.models.geometry import neighbour_graph
from learnloop.models.objectives import LogLoss, SquaredLoss
from learnloop.models.unlabelled.guessing import balanced, presumed_shares, with_guesses

GUESSERS = [SelfTraining(), LabelSpreading(), ClusterThenLabel(rounds=8)]


def parted(points, labels, count, objective):
    points = np.asarray(points, dtype=np.float32)
    return Examples(Matrix(points[:count]), labels[:count], np.ones(count), objective), Matrix(points[count:])


@pytest.mark.parametrize("method", GUESSERS, ids=lambda method: method.method)
def test_clear_clusters_take_their_few_labels_and_a_class_with_none_gets_no_row(method):
    points, labels = make_blobs(300, n_features=5, random_state=1)
    points[::17, 0] = np.nan
    examples, rest = parted(points, labels, 12, LogLoss(4))
    guesses = method.guess(examples, Unlabelled(rest), 0)
    assert np.mean(guesses.argmax(axis=1) == labels[12:]) > 0.97
    assert_allclose(guesses.sum(axis=1), 1)
    assert guesses[:, 3].max() < 1e-3


@pytest.mark.parametrize("method", GUESSERS[1:], ids=lambda method: method.method)
def test_a_number_is_guessed_from_its_own_cluster(method):
    points, labels = make_blobs(300, n_features=5, random_state=1)
    examples, rest = parted(points, labels - 1.0, 12, SquaredLoss())
    assert np.nanmean(np.abs(method.guess(examples, Unlabelled(rest), 0)[:, 0] - (labels[12:] - 1))) < 0.2


@pytest.mark.parametrize("method", GUESSERS, ids=lambda method: method.method)
def test_identical_rows_are_no_trouble(method):
    examples, rest = parted(np.ones((40, 2)), np.arange(40) % 2, 10, LogLoss(2))
    guesses = method.guess(examples, Unlabelled(rest), 0)
    assert_allclose(np.nanmean(guesses, axis=0), 0.5, atol=0.05)


def test_the_graph_ties_the_rows_that_scikit_learn_finds_nearest():
    points = np.random.default_rng(0).normal(size=(700, 4))
    theirs = kneighbors_graph(points, 6)
    assert np.array_equal(neighbour_graph(points, 6).toarray() > 0, (theirs + theirs.T).toarray() > 0)


def test_balancing_gives_each_class_its_share_and_no_guess_where_there_is_no_evidence():
    examples, rest = parted(np.zeros((100, 1)), (np.arange(100) < 20).astype(int), 100, LogLoss(2))
    evidence = np.random.default_rng(0).random((500, 2))
    evidence[0] = 0
    guesses = balanced(evidence, presumed_shares(examples, Unlabelled(rest)))
    assert np.isnan(guesses[0]).all()
    assert_allclose(guesses[1:].mean(axis=0), [0.8, 0.2], atol=0.015)


def test_the_shares_of_the_classes_come_from_the_rows_drawn_at_random():
    examples, rest = parted(np.zeros((200, 1)), (np.arange(200) < 110).astype(int), 200, LogLoss(2))
    assert_allclose(presumed_shares(examples, Unlabelled(rest, fair=np.arange(200) >= 100)), [0.9, 0.1], atol=0.02)


def test_a_torn_guess_teaches_both_classes_by_their_chances():
    examples, rest = parted(np.arange(5)[:, None], np.array([0, 1]), 2, LogLoss(2))
    taught = with_guesses(examples, rest, np.array([[0.3, 0.7], [np.nan, np.nan], [1, 0]]))
    assert taught.matrix.dense.ravel().tolist() == [0, 1, 2, 2, 4]
    assert taught.labels.tolist() == [0, 1, 1, 0, 0]
    assert_allclose(taught.weights / taught.weights[0], [1, 1, 0.7, 0.3, 1])


@pytest.mark.parametrize("checked", [True, False], ids=["by true labels", "by other rules"])
def test_a_rule_counts_for_as_much_as_it_agrees(checked):
    rng, count = np.random.default_rng(0), 120
    truth = rng.integers(0, 2, 4000)
    rates = np.array([*[[0.03, 0.5]] * 3, *[[0.5, 0.03]] * 3, [0.3, 0.3]])  # The last rule is noise.
    fired = rng.random((4000, 7)) < rates[:, truth].T
    fired[count : count + 3] = np.arange(7) == np.array([[-1], [0], [6]])
    examples, rest = parted(np.zeros((4000, 1)), truth, count, LogLoss(2))
    votes = Votes(fired[:count] & checked, fired[count:], np.array([1, 1, 1, 0, 0, 0, 1]))
    guesses = RuleLabels().guess(examples, Unlabelled(rest, votes), 0)
    silent, good, noisy = np.log(guesses[:3, 1] / guesses[:3, 0])
    assert good - silent > 2 * abs(noisy - silent)
