import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import customers

import learnloop as ll

FRESH = customers(2000, seed=1)


@pytest.mark.parametrize("coverage", [0.85, 0.95, 0.99])
def test_prediction_sets_cover_and_hold_the_likeliest_class(models, coverage):
    predicted = models["tier"].predict(FRESH, coverage=coverage)
    sets = predicted["prediction_set"].to_list()
    share = sum(label in own for label, own in zip(FRESH["tier"], sets, strict=True)) / len(sets)
    assert coverage - 0.02 < share < coverage + 0.05
    assert all(label in own for label, own in zip(predicted["prediction"], sets, strict=True))


def test_a_coverage_beyond_the_evidence_takes_every_class(models):
    assert (models["tier"].predict(FRESH, coverage=0.99999)["prediction_set"].list.len() == 3).all()


def test_classes_are_drawn_by_their_probabilities(models):
    predicted = models["tier"].predict(FRESH, samples=3)
    drawn = pl.concat(predicted[f"sample_{number}"] for number in (1, 2, 3))
    for label in ("low", "mid", "top"):
        assert (drawn == label).mean() == pytest.approx(predicted[f"p_{label}"].mean(), abs=0.02)
    assert_frame_equal(predicted, models["tier"].predict(FRESH, samples=3))
    assert not predicted.equals(models["tier"].predict(FRESH, samples=3, seed=1))


def test_every_extra_column_survives_saving_and_an_empty_table(model, tmp_path):
    options, rows = {"coverage": 0.8, "samples": 2, "uncertainty": True}, FRESH.head(50)
    options |= {} if model.target.classes else {"quantiles": [0.5], "density": [60]}
    model.save(tmp_path / "m")
    assert_frame_equal(ll.load(tmp_path / "m").predict(rows, **options), model.predict(rows, **options))
    assert_frame_equal(model.predict(rows.clear(), **options), model.predict(rows, **options).clear())


def test_classes_have_no_quantiles(models):
    with pytest.raises(ll.LearnloopError, match="prediction sets"):
        models["churn"].predict(FRESH, quantiles=[0.5])
    with pytest.raises(ll.LearnloopError, match="holds classes"):
        models["churn"].distribution(FRESH)
