from dataclasses import replace

import numpy as np

from learnloop.language.network import NextTokenNetwork, contexts
from learnloop.models import layers as mlp
from learnloop.models.objectives import LogLoss

RNG = np.random.default_rng(0)
NETWORK = NextTokenNetwork(RNG.normal(0, 0.5, mlp.parameter_count((6, 4, 5)) + 10), (6, 4, 5), context=3)
TOKENS = RNG.integers(0, 5, 20)


def test_gradients_equal_finite_differences():
    def loss(nudge):
        return -replace(NETWORK, parameters=NETWORK.parameters + nudge).log_probabilities(TOKENS).sum()

    before, tape = contexts(TOKENS, np.arange(20), 3), mlp.Tape([], [])
    gradient = replace(NETWORK, parameters=np.zeros_like(NETWORK.parameters))
    NETWORK.backward(before, tape, LogLoss(5).gradient(NETWORK.scores(before, tape), TOKENS), gradient)
    numerical = [(loss(nudge) - loss(-nudge)) / 2e-6 for nudge in 1e-6 * np.eye(len(NETWORK.parameters))]
    np.testing.assert_allclose(gradient.parameters, numerical, atol=1e-6)


def test_it_never_sees_the_token_that_it_predicts():
    logs = [NETWORK.log_probabilities(np.array([2, 3, token, 4]))[2] for token in range(5)]
    np.testing.assert_allclose(np.exp(logs).sum(), 1)
