import numpy as np
import polars as pl
import pytest
from scipy.stats import kstest

import learnloop as ll
from learnloop.data.sampling import read_sample

RNG = np.random.default_rng(0)
TABLE = pl.DataFrame(
    {
        "place": np.arange(6000),
        "who": [f"w{n}" for n in RNG.integers(0, 600, 6000)],
        "x": RNG.normal(size=6000).round(3),
    }
)
TABLE = TABLE.with_columns(y=(pl.col("x") + RNG.normal(size=6000)).round(3))


@pytest.fixture(params=["frame", "table", "csv", "csv.gz", "parquet"])
def given(request, tmp_path, monkeypatch):
    monkeypatch.setattr("learnloop.data.batches.BATCH_BYTES", 4000)

    def given(table):
        path = tmp_path / f"rows.{request.param}"
        if request.param == "parquet":
            table.write_parquet(path)
        elif "csv" in request.param:
            table.write_csv(path, compression="gzip" if "gz" in request.param else "uncompressed")
        return {"frame": table, "table": ll.read_table(table)}.get(request.param, path)

    return given


def test_every_source_gives_the_same_uniform_sample_in_order(given):
    sample, rows = read_sample(given(TABLE), 500)
    assert rows == 6000
    assert sample.frame.equals(TABLE[np.sort(np.argsort(np.random.default_rng(0).random(6000))[:500])])
    assert kstest(sample.values["place"].to_numpy() / 6000, "uniform").pvalue > 0.01
    assert read_sample(given(TABLE), 6000)[0].frame.equals(TABLE)


def test_groups_stay_whole(given):
    sample = read_sample(given(TABLE), 1000, group="Who")[0].frame
    sizes = sample.group_by("who").len().join(TABLE.group_by("who").len(), on="who")
    assert len(sample) == 1000
    assert (sizes["len"] != sizes["len_right"]).sum() <= 1  # The limit may fall within the last.


@pytest.mark.parametrize("blank", [None, np.nan, " ", "NA"])
def test_labelled_rows_are_kept_first(given, blank):
    sparse = TABLE.with_columns(pl.when(pl.col("place") % 50 == 0).then("y").otherwise(pl.lit(blank)))
    assert read_sample(given(sparse), 500, label="y")[0].values["y"].count() == 120


def test_a_class_named_like_a_blank_keeps_its_share(given):
    garages = TABLE.with_columns(y=pl.Series(["None", "Attached"] * 3000))
    assert 200 < (read_sample(given(garages), 500, label="y")[0].values["y"] == "None").sum() < 300


def test_a_title_padded_like_a_header_is_not_taken_for_one(tmp_path, monkeypatch):
    monkeypatch.setattr("learnloop.data.batches.BATCH_BYTES", 4000)
    (tmp_path / "rows.csv").write_text(f"Visits,by,customer,\n\n{TABLE.write_csv()}")
    assert read_sample(tmp_path / "rows.csv", 6000)[0].frame.equals(ll.read_table(tmp_path / "rows.csv").frame)


@pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")
def test_learning_samples_what_memory_cannot_hold_and_its_recipe_repeats_that(tmp_path, monkeypatch):
    table = pl.concat([TABLE.with_columns(pl.col("who") + str(copy), pl.col("x") + copy / 100) for copy in range(3)])
    with monkeypatch.context() as patch:
        patch.setattr("learnloop.supervised.capacity.memory", lambda: 1 << 20)
        model = ll.learn(table.drop("place"), "y", models="linear", split="group:who")
    assert model.rows == 10_000
    assert "10,000 of the 18,000 rows, keeping each 'who' whole" in str(model)
    again = ll.learn(table.drop("place"), "y", models=model.recipe, split="group:who")
    assert again.predict(TABLE).equals(model.predict(TABLE))
