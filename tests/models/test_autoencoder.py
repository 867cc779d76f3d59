import numpy as np
import pytest
from sklearn.decomposition import PCA

from learnloop.models.autoencoder import Autoencoder, with_parameters


def helix(rows, seed):
    turn = np.random.default_rng(seed).uniform(-3, 3, rows)
    return np.column_stack([turn, 2 * np.cos(turn), 2 * np.sin(turn), np.abs(turn)]) + 100


@pytest.mark.parametrize("masked", [0, 0.3])
def test_gradients_equal_finite_differences(masked):
    rng, recipe = np.random.default_rng(0), Autoencoder(2, (3,), masked, epochs=1)
    coder = recipe.fit(helix(20, 0))
    rows, mask = coder.standardise(helix(6, 1)).astype(float), rng.random((6, 4)) < masked
    rows[0, 0] = np.nan
    parameters = rng.normal(0, 0.5, len(coder.encoder.parameters) + len(coder.decoder.parameters))
    gradient = np.zeros_like(parameters)
    recipe.loss(with_parameters(coder, parameters), rows, mask, into=with_parameters(coder, gradient))

    def loss(nudge):
        return recipe.loss(with_parameters(coder, parameters + nudge), rows, mask)

    numerical = [(loss(nudge) - loss(-nudge)) / 2e-6 for nudge in 1e-6 * np.eye(len(parameters))]
    np.testing.assert_allclose(gradient, numerical, atol=1e-6)


def test_it_follows_a_curve_that_pca_cannot():
    old, new = helix(600, 0), helix(200, 1)
    coder, pca = Autoencoder(1, (32, 32), epochs=80).fit(old), PCA(1).fit(old)
    linear_error = np.mean((pca.inverse_transform(pca.transform(new)) - new) ** 2)
    assert np.mean((coder.decode(coder.encode(new)) - new) ** 2) < 0.1 * linear_error


def test_masking_teaches_it_to_fill_cells_in():
    coder, new = Autoencoder(3, (32, 32), masked=0.25, epochs=100).fit(helix(600, 0)), helix(200, 1)
    filled = coder.fill(new * [1, np.nan, 1, 1])
    assert np.mean((filled[:, 1] - new[:, 1]) ** 2) < 0.1 * new[:, 1].var()
    np.testing.assert_array_equal(filled[:, 0], new[:, 0])


def test_constant_and_unknown_columns_and_a_code_wider_than_the_table():
    matrix = np.column_stack([np.ones(5), np.full(5, np.nan)])
    coder = Autoencoder(4, (3,), epochs=2).fit(matrix)
    assert np.isfinite(coder.encode(matrix)).all()
    assert coder.encode(matrix[:0]).shape == (0, 4)
