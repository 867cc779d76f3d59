import time

import polars as pl
import pytest
from servers import COSTS, feedback, new_rows, predict, serving, status

from learnloop import LearnloopError
from learnloop.cli.journal import export, prune
from learnloop.journal.journal import Entry

ROWS, TRUTHS = new_rows(60)


@pytest.fixture
def client(models, tmp_path):
    with serving(models["churn"], tmp_path, COSTS) as client:
        rows = [row | {"id": f"00{place}", "time": "=1+1"} for place, row in enumerate(ROWS)]
        feedback(client, predict(client, rows)[:40], TRUTHS["churn"][:40])
        yield client


@pytest.mark.usefixtures("client")
def test_an_export_has_the_rows_as_sent_and_then_ours(tmp_path):
    export(tmp_path / "served.model", tmp_path / "all.csv")
    table = pl.read_csv(tmp_path / "all.csv", infer_schema=False)
    ours = ["time_learnloop", "model_version", "prediction", "p_no", "p_yes", "action", "expected_cost", "label"]
    assert table.columns == [*ROWS[0], "id", "time", *ours, "label_time"]
    assert (table["id"][1], table["time"][1], table["label"].count()) == ("001", "'=1+1", 40)


def test_the_labelled_rows_evaluate_as_the_server_scores_them(client, models, tmp_path):
    export(tmp_path / "served.model.journal", tmp_path / "labelled.parquet", labelled=True)
    assert "p_yes" not in pl.read_parquet(tmp_path / "labelled.parquet").columns
    score = models["churn"].evaluate(tmp_path / "labelled.parquet").scores["log_loss"]
    assert score.value == pytest.approx(status(client)["score"]["value"])


def test_pruning_by_age_and_id_shows_in_a_running_server(client, tmp_path, capsys):
    days = [Entry(f"old{age}", time.time() - age * 86_400, "v", ROWS[0], {}) for age in (89, 91)]
    client.app.state.service.journal.record(days)
    assert status(client)["score"]["rows"] == 40
    prune(tmp_path / "served.model", "90 days", ["001"])
    assert "Erased 2 rows, which leaves 60." in capsys.readouterr().err
    assert status(client)["score"]["rows"] == 39
    prune(tmp_path / "served.model", "0s")
    export(tmp_path / "served.model")
    assert capsys.readouterr().out == "id,time,model_version,prediction,label,label_time\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "Say which rows"),
        ({"older_than": "6m"}, "such as 12h"),
        ({"older_than": "90"}, "and its unit"),
        ({"ids": ["001", "1"]}, "No row has the id '1', so nothing was erased"),
    ],
)
def test_a_doubtful_prune_erases_nothing(client, tmp_path, options, words):
    with pytest.raises(LearnloopError, match=words):
        prune(tmp_path / "served.model", **options)
    assert status(client)["predictions"] == 60


def test_a_model_that_was_never_served_has_no_journal(models, tmp_path):
    models["churn"].save(tmp_path / "churn.model")
    with pytest.raises(LearnloopError, match="Serve the model first"):
        export(tmp_path / "churn.model")
