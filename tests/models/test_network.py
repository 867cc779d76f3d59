from dataclasses import replace

import numpy as np
import pytest

from learnloop.models import layers as mlp
from learnloop.models.family import Matrix
from learnloop.models.network import Perceptron
from learnloop.models.objectives import AbsoluteLoss, LogLoss, SquaredLoss


@pytest.mark.parametrize("dropout", [0, 0.25])
@pytest.mark.parametrize("objective", [SquaredLoss(), AbsoluteLoss(), LogLoss(2), LogLoss(4)], ids=repr)
def test_gradients_equal_finite_differences(objective, dropout):
    rng = np.random.default_rng(0)
    dense = np.column_stack([rng.normal(size=(12, 3)), rng.integers(0, 3, 12), rng.integers(0, 2, 12)])
    labels = rng.integers(0, getattr(objective, "classes", 3), 12)
    network = Perceptron.new(Matrix(dense, levels=(3, 2)), (5, 4), objective.width, rng)
    network.parameters[:] = rng.normal(0, 0.5, network.parameters.shape)

    def scores(parameters, tape=None):
        moved = replace(network, parameters=parameters)
        return mlp.forward(moved.layers, moved.embed(dense), tape, mlp.Dropout(dropout, 60, np.random.default_rng(1)))

    def loss(parameters):
        return objective.loss(scores(parameters), labels).sum()

    tape, gradient = mlp.Tape([], []), replace(network, parameters=np.zeros_like(network.parameters))
    network.backward(dense, tape, objective.gradient(scores(network.parameters, tape), labels), gradient)
    nudges = 1e-6 * np.eye(len(network.parameters))
    numerical = [(loss(network.parameters + nudge) - loss(network.parameters - nudge)) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(gradient.parameters, numerical, atol=1e-6)


def test_adamw_follows_the_papers_formula():
    rng = np.random.default_rng(0)
    expected = rng.normal(size=5)
    optimiser, mean, square = mlp.AdamW(expected.copy(), decay=0.1), 0, 0
    for step, gradient in enumerate(rng.normal(size=(20, 5)), start=1):
        optimiser.step(gradient, 0.01)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.95 * square + 0.05 * gradient**2
        expected -= 0.01 * (mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.95**step)) + 0.1 * expected)
    np.testing.assert_allclose(optimiser.parameters, expected)
