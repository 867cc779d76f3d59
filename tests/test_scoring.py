import polars as pl
import pytest
from support import TARGETS, customers

import learnloop as ll

ROWS = customers(400, seed=1).drop(TARGETS)
COSTS = {"call": 2, "wait": {"yes": 10, "no": 0}}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("learnloop.data.batches.BATCH_BYTES", 2000)
    (tmp_path / "rows").mkdir()
    for number, part in enumerate(ROWS.iter_slices(35)):
        part = part.select(reversed(part.columns)).cast({"tenure": pl.Float64}) if number == 3 else part
        part.write_parquet(tmp_path / f"rows/part.{number}.parquet")
    return tmp_path / "rows"


@pytest.mark.parametrize("output", ["all.parquet", "all.csv", "scored"])
def test_a_folder_in_batches_gives_what_the_whole_table_does(models, folder, output):
    ll.predict_files(models["churn"], folder, folder.with_name(output), costs=COSTS)
    expected, written = models["churn"].decide(ROWS, COSTS), ll.read(folder.with_name(output))
    assert written["tenure"].cast(int).equals(ROWS["tenure"])
    assert written["action"].equals(expected["action"])
    assert written["p_yes"].to_numpy() == pytest.approx(expected["p_yes"].to_numpy(), abs=1e-4)


def test_files_that_differ_only_in_suffix_are_all_scored_and_can_be_scored_again(models, folder):
    (folder / "part.1.parquet").rename(folder / "part.0.pq")
    for _ in range(2):
        ll.predict_files(models["churn"], folder, folder.with_name("scored"))
        assert len(ll.read(folder.with_name("scored"))) == len(ROWS)


def test_limits_hold_over_all_the_files_or_are_refused(models, folder):
    limited = {"costs": COSTS, "limits": {"call": 7}}
    with pytest.raises(ll.LearnloopError, match="write one file"):
        ll.predict_files(models["churn"], folder, folder.with_name("scored"), costs=limited)
    with pytest.warns(ll.LearnloopWarning):
        ll.predict_files(models["churn"], folder, folder.with_name("all.parquet"), costs=limited)
    assert (pl.read_parquet(folder.with_name("all.parquet"))["action"] == "call").sum() == 7


@pytest.mark.parametrize(
    ("output", "message"),
    [("rows", "overlaps"), ("rows/in", "overlaps"), ("rows/all.parquet", "join"), ("old", "other files")],
)
def test_an_output_folder_never_spoils_or_mixes_with_other_data(models, folder, output, message):
    folder.with_name("old").mkdir()
    ROWS.write_parquet(folder.with_name("old") / "last week.parquet")
    with pytest.raises(ll.LearnloopError, match=message):
        ll.predict_files(models["churn"], folder, folder.parent / output)
    assert len(ll.read(folder)) == len(ROWS)


def test_a_result_with_no_rows_to_predict_says_so(tmp_path):
    with pytest.raises(ll.LearnloopError, match="does not predict the rows"):
        ll.predict_files(ll.inspect(ROWS), ROWS, tmp_path / "out.csv")


def test_a_path_for_the_model_or_none_for_the_output_is_named(models, tmp_path):
    with pytest.raises(ll.LearnloopError, match=r"ll\.load\('churn\.model'\)"):
        ll.predict_files("churn.model", ROWS, tmp_path / "out.csv")
    with pytest.raises(ll.LearnloopError, match="output is None"):
        ll.predict_files(models["churn"], ROWS, None)
