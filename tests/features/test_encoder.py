import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from learnloop.data.reading import as_table
from learnloop.features.encoder import Teaching, fit_encoder
from learnloop.features.encoding import Encoding
from learnloop.features.featurizer import Inputs, featurize

ROWS = 6000


def encode(columns, labels, encoding, units=None):
    """Fit on the first two thirds of the rows, and return their matrix and that of the rest."""
    table = as_table(pl.DataFrame(columns))
    featurizer, inputs = featurize(table, tuple(table.columns.values()))
    cut = 2 * ROWS // 3
    train, rest = (Inputs(inputs.numbers[rows], inputs.codes[rows]) for rows in (slice(cut), slice(cut, None)))
    teaching = Teaching(labels[:cut].astype(int), np.ones(cut), (np.arange(ROWS) if units is None else units)[:cut])
    _, train_matrix, rest_matrix = fit_encoder(encoding, featurizer, train, teaching, rest, seed=0)
    return (train_matrix, labels[:cut]), (rest_matrix, labels[cut:])


def best_auc(matrix, labels):
    return max(max(auc := roc_auc_score(labels, column), 1 - auc) for column in matrix.T)


def test_target_encoding_keeps_a_rows_own_label_out():
    rng = np.random.default_rng(0)
    train, _ = encode({"shop": [f"s{n}" for n in rng.integers(0, 1500, ROWS)]}, rng.random(ROWS) < 0.5, Encoding())
    assert best_auc(*train) < 0.54


def test_target_encoding_keeps_a_units_labels_out():
    rng = np.random.default_rng(0)
    customer = np.arange(ROWS) // 5
    labels = (rng.random(ROWS) < 0.5)[customer]
    train, _ = encode({"customer": [f"c{n}" for n in customer]}, labels, Encoding(), units=customer)
    assert best_auc(*train) < 0.54


def test_whole_number_codes_are_encoded_by_level():
    rng = np.random.default_rng(0)
    code = rng.integers(0, 400, ROWS)
    _, fresh = encode({"code": code + 117_000}, (rng.random(400) < 0.5)[code], Encoding())
    assert best_auc(*fresh) > 0.98


@pytest.mark.parametrize(("pairs", "found"), [(0, False), (2, True)])
def test_a_pair_of_categories_is_found(pairs, found):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 40, (2, ROWS))
    columns = {"a": [f"a{n}" for n in a], "b": [f"b{n}" for n in b]}
    _, fresh = encode(columns, (rng.random((40, 40)) < 0.5)[a, b], Encoding(pairs=pairs))
    assert (best_auc(*fresh) > 0.9) == found


def test_smooth_inputs_are_bounded_whatever_the_numbers():
    rng = np.random.default_rng(0)
    wild = rng.choice([np.nan, np.inf, 3e38, -3e38, 1e-44, 0, 1], ROWS)
    columns = {"wild": wild, "tiny": wild.clip(-1, 1) * 1e-38, "late": np.where(np.arange(ROWS) > 5000, 1e30, np.nan)}
    for matrix, _ in encode(columns, rng.random(ROWS) < 0.5, Encoding(smooth=True, ramps=8)):
        assert np.abs(matrix).max() <= 3.001
