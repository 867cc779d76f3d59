from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import logsumexp
from sklearn.datasets import load_digits
from support import customers

import learnloop as ll
from learnloop.report.page import render
from learnloop.unsupervised.reducing.boltzmann import fit_boltzmann

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning", "error::RuntimeWarning")
each_method = pytest.mark.parametrize("method", ["pca", "autoencoder", "rbm"])

RNG = np.random.default_rng(0)
FACTORS = (RNG.normal(size=(900, 2)) @ RNG.normal(size=(2, 6)) + RNG.normal(0, 0.1, (900, 6))) * [
    1,
    10,
    1,
    1e3,
    1,
    1,
] + 50


def kinds(result):
    return {finding.kind for finding in result.findings}


@cache
def of_customers(method):
    return ll.reduce(customers(150).with_columns(site=pl.lit("<script>")), 3, method=method, colour="site")


def test_pca_equals_the_eigenvectors_of_the_correlations():
    reduced = ll.reduce(FACTORS, 2)
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(np.corrcoef(FACTORS.T)))
    np.testing.assert_allclose(reduced.spectrum, variances / 6, atol=1e-5)
    np.testing.assert_allclose(np.abs(reduced.loadings.drop("input").to_numpy()), np.abs(axes[:, :2]), atol=1e-4)
    scores = (FACTORS - FACTORS.mean(axis=0)) / FACTORS.std(axis=0) @ axes[:, :2]
    np.testing.assert_allclose(np.abs(reduced.predict(FACTORS).to_numpy()[:, :2]), np.abs(scores), atol=1e-3)


def test_it_finds_the_factors_and_says_when_there_are_none():
    reduced = ll.reduce(FACTORS)
    assert (reduced.components, reduced.above_noise) == (2, 2)
    assert "no_structure" not in kinds(reduced)
    assert "no_structure" in kinds(ll.reduce(np.random.default_rng(1).random((300, 6))))


def test_the_variance_kept_holds_on_fresh_rows_where_the_fitted_rows_flatter():
    old, new = np.random.default_rng(0).normal(size=(2, 60, 40))
    reduced = ll.reduce(old, 10)
    fresh = 1 - np.mean((reduced.reconstruct(new).to_numpy() - new) ** 2) / np.mean((new - old.mean(axis=0)) ** 2)
    assert reduced.scores["variance_kept"].value == pytest.approx(fresh, abs=0.05)
    assert reduced.spectrum[:10].sum() > fresh + 0.2


def test_all_the_components_rebuild_the_rows_in_their_own_units():
    table = customers(100).select("tenure", "plan", "paperless", site=pl.lit("north"), spend="spend")
    reduced = ll.reduce(table, 50)
    assert "fewer_components" in kinds(reduced)
    assert_frame_equal(reduced.reconstruct(table), table.cast({"tenure": pl.Float64}), abs_tol=1e-3)


def test_one_is_a_count_and_one_point_zero_a_share():
    assert [ll.reduce(FACTORS, wanted).components for wanted in (1, 1.0)] == [1, 6]


def test_a_blank_is_rebuilt_from_the_rest_of_its_row():
    gappy = FACTORS.copy()
    gappy[::3, 0] = np.nan
    rebuilt = ll.reduce(gappy, 2).reconstruct(gappy).to_numpy()
    assert np.std(rebuilt[::3, 0] - FACTORS[::3, 0]) < 0.2 * FACTORS[:, 0].std() + 0.1


def test_filled_blanks_do_not_pass_for_structure():
    rng = np.random.default_rng(0)
    reduced = ll.reduce(np.where(rng.random((300, 8)) < 0.5, np.nan, rng.normal(size=(300, 8))), 2)
    assert "no_structure" in kinds(reduced)


def test_the_autoencoder_rebuilds_held_out_digits_better_than_pca():
    old, new = np.split(np.random.default_rng(0).permutation(load_digits().data), [700])
    errors = {
        method: np.mean((ll.reduce(old, 2, method=method).reconstruct(new).to_numpy() - new) ** 2)
        for method in ("pca", "autoencoder")
    }
    assert errors["autoencoder"] < 0.7 * errors["pca"]


def test_the_boltzmann_machine_gives_fresh_rows_a_higher_exact_likelihood_than_independent_columns():
    rng = np.random.default_rng(0)
    old, new = np.split(rng.integers(0, 2, (800, 2)) @ rng.normal(0, 2, (2, 6)) + rng.normal(size=(800, 6)), 2)
    machine, states = fit_boltzmann(old, 3, 0), np.array(list(product([0.0, 1.0], repeat=3)))
    # Summed over its hidden states, the machine is a mixture of Gaussians.
    means = machine.down(states)
    weights = states @ machine.hidden + (means**2).sum(axis=1) / 2
    distances = ((((new - machine.centre) / machine.unit)[:, None] - means) ** 2).sum(axis=2)
    ours = logsumexp(weights - distances / 2, axis=1).mean() - logsumexp(weights) - 6 * np.log(machine.unit)
    assert ours > 0.5 - np.sum(0.5 + np.log(new.std(axis=0)))


@each_method
def test_a_row_is_reduced_the_same_alone_in_a_batch_and_after_saving(method, tmp_path):
    reduced, new = of_customers(method), customers(6, seed=1).with_columns(plan=pl.lit("new"))
    batch = reduced.predict(new)
    assert batch.columns == ["component_1", "component_2", "component_3", "reconstruction_error"]
    assert_frame_equal(pl.DataFrame([reduced.predict_one(row) for row in new.to_dicts()]), batch, abs_tol=1e-4)
    assert (reduced.predict(new[:0]).shape, reduced.map(new[:0]).shape) == ((0, 4), (0, 2))
    reduced.save(tmp_path / "a.model")
    loaded = ll.load(tmp_path / "a.model")
    assert_frame_equal(loaded.predict(new), batch)
    assert_frame_equal(loaded.map(new), of_customers.__wrapped__(method).map(new))
    assert_frame_equal(loaded.restore(batch), reduced.reconstruct(new), rel_tol=1e-4)
    assert "<script>" not in render(loaded.page())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"components": 0}, "whole number from 1"),
        ({"components": 2.5}, "whole number from 1"),
        ({"components": "two"}, "whole number from 1"),
        ({"method": "autoencode"}, "Did you mean 'autoencoder'"),
        ({"colour": "shade"}, "'shade'"),
        ({"data": FACTORS[:3]}, "need 5"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ll.reduce(**{"data": FACTORS} | options)
