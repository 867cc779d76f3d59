import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_digits
from support import customers

from learnloop.archive.codec import decode, encode
from learnloop.data.reading import as_table
from learnloop.errors import LearnloopError
from learnloop.unsupervised.fitting_space import fit_space

ROWS = customers(300).with_row_index("customer_id").with_columns(country=pl.lit("NO"))


def fitted(data, **options):
    table = as_table(data)
    space = fit_space(table, **options)
    return space, np.nan_to_num(space.transform(table))


def test_every_kind_of_column_gets_coordinates_but_ids_and_constants():
    space, matrix = fitted(ROWS, ignore=["spend"])
    assert {column.name for column in space.columns} == set(ROWS.columns) - {"customer_id", "country", "spend"}
    assert {"identifier", "constant", "blanks"} <= {finding.kind for finding in space.findings}
    gaps = space.by_column(np.isnan(space.transform(as_table(ROWS)))).sum(axis=0)
    assert gaps.tolist() == [ROWS[column.name].null_count() for column in space.columns]
    assert_allclose(matrix[:, space.places("tenure")].std(), 1, rtol=1e-5)
    assert_allclose(space.by_column(matrix**2).sum(axis=1), (matrix**2).sum(axis=1), rtol=1e-5)
    assert len(fitted(ROWS, keep=["customer_id"])[0].places("customer_id")) == 1


def test_the_matrix_leads_back_to_the_users_values():
    space, matrix = fitted(ROWS)
    back = space.restore(matrix)
    assert_allclose(back["tenure"], ROWS["tenure"], atol=1e-4)
    assert_allclose(back["fee"], ROWS["fee"].fill_null(ROWS["fee"].median()), rtol=1e-5)
    assert back["plan"].equals(ROWS["plan"])
    assert back["paperless"].equals(ROWS["paperless"])
    assert (back["joined"] - ROWS["joined"].cast(pl.Datetime("ms"))).dt.total_seconds().abs().max() < 60


def test_a_row_has_one_place_alone_in_a_batch_and_after_saving():
    space, matrix = fitted(ROWS)
    parts = {}
    loaded = decode(encode(space, parts), parts.__getitem__)
    assert_array_equal(loaded.transform(as_table([ROWS.row(7, named=True)], like=loaded.columns)), matrix[7:8])
    assert loaded.transform(as_table(ROWS.head(0), like=loaded.columns)).shape == (0, space.width)


def test_pixels_share_a_scale_and_unrelated_measures_do_not():
    pixels = load_digits().data
    space, matrix = fitted(pixels)
    assert len({coordinate.unit for coordinate in space.coordinates}) == 1
    assert np.abs(matrix).max() < 4 < 30 < np.abs(fitted(pixels, scale="each")[1]).max()
    assert_allclose(fitted(load_breast_cancer().data)[1].std(axis=0), 1, rtol=1e-4)


def test_texts_on_one_topic_lie_together():
    rng = np.random.default_rng(0)
    topics = [["rain", "wind", "cloud", "storm", "fog", "hail"], ["goal", "team", "match", "score", "cup", "fans"]]
    _, matrix = fitted({"text": [" ".join(rng.choice(topics[row % 2], 7)) for row in range(200)]})
    nearest = np.linalg.norm(matrix[:, None] - matrix, axis=2).argsort(axis=1)[:, 1]
    assert (nearest % 2 == np.arange(200) % 2).all()


def test_a_blank_level_is_not_the_word_blank_and_a_rare_one_is_not_kept():
    space, _ = fitted({"kind": ["blank"] * 30 + [None] * 20 + ["Ada Lovelace"]})
    assert [coordinate.level for coordinate in space.coordinates] == ["blank", None]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"a": [1.5]}, {}, "one row"),
        ({"a": [1, 1, None], "b": ["x", "y", "z"]}, {}, "No column is left"),
        (ROWS, {"scale": "eech"}, "Did you mean 'each'"),
        (ROWS, {"ignore": ["tenur"]}, "Did you mean 'tenure'"),
    ],
)
def test_mistakes_are_named(data, options, message):
    with pytest.raises(LearnloopError, match=message):
        fitted(data, **options)
