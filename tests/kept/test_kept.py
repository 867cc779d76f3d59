from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import learnloop as ll

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["churn", "spend", "online", "mail"])
def test_a_kept_model_opens_and_gives_its_recorded_predictions(name):
    model = ll.load(HERE / f"{name}.model")
    assert_frame_equal(model.predict(HERE / "rows.csv"), pl.read_csv(HERE / f"{name}.csv"), rel_tol=1e-4, abs_tol=1e-6)
