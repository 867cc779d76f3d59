import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import customers

import learnloop as ll

FRESH = customers(300, seed=1)


def test_it_beats_the_baseline_on_fresh_rows(model):
    fresh = model.evaluate(FRESH)
    assert fresh.beats_baseline
    assert fresh.scores[fresh.metric].value < 0.9 * fresh.baseline[fresh.metric].value


def test_a_row_scores_the_same_alone_as_in_any_batch(model, monkeypatch):
    whole = model.predict(FRESH)
    alone = pl.DataFrame([model.predict_one(row) for row in FRESH.head(40).to_dicts()])
    assert_frame_equal(alone, whole.head(40), rel_tol=1e-5, abs_tol=1e-6)
    rows = np.random.default_rng(0).choice(len(FRESH), 77)
    monkeypatch.setattr("learnloop.supervised.model.BATCH_ROWS", 16)
    assert_frame_equal(model.predict(FRESH[rows]), whole[rows], rel_tol=1e-5, abs_tol=1e-6)


def test_saving_changes_nothing(model, tmp_path):
    model.save(tmp_path / "a.model")
    loaded = ll.load(tmp_path / "a.model")
    assert_frame_equal(loaded.predict(FRESH), model.predict(FRESH), check_exact=True)
    assert (str(loaded), loaded.recipe, loaded.findings) == (str(model), model.recipe, model.findings)
    loaded.save(tmp_path / "b.model")
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "b.model").read_bytes()


def test_columns_may_be_reordered_or_added(model):
    shuffled = FRESH.select(reversed(FRESH.columns)).with_columns(extra=1)
    assert_frame_equal(model.predict(shuffled), model.predict(FRESH))


def test_no_rows_give_no_predictions_in_the_same_columns(model):
    assert_frame_equal(model.predict(FRESH.clear()), model.predict(FRESH).clear())


def test_an_absent_column_is_refused_by_name(model):
    with pytest.raises(ll.LearnloopError, match="tenure"):
        model.predict(FRESH.drop("tenure"))


@pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")
@pytest.mark.parametrize("fee", [None, float("nan"), float("inf"), -1e38, 1e39, 1e300])
def test_wild_cells_give_finite_predictions(model, fee):
    row = FRESH.row(0, named=True) | {"fee": fee, "town": "nowhere", "plan": None, "note": None, "joined": None}
    assert np.isfinite([value for value in model.predict_one(row).values() if not isinstance(value, str)]).all()


def test_intervals_cover_nine_fresh_rows_in_ten(models):
    fresh = customers(3000, seed=2)
    predicted = models["spend"].predict(fresh)
    assert 0.86 < fresh["spend"].is_between(predicted["lower"], predicted["upper"]).mean() < 0.96


def test_predicting_imports_no_training_library(model, tmp_path):
    model.save(tmp_path / "m")
    FRESH.write_csv(tmp_path / "new.csv")
    program = (
        "import sys, learnloop as ll; model = ll.load('m'); model.predict('new.csv'); str(model);"
        "print(*{'sklearn', 'lightgbm', 'scipy', 'onnx', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == ""
