import json
import threading
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from prometheus_client.parser import text_string_to_metric_families
from servers import COSTS, as_json, feedback, new_rows, predict, serving, status
from support import quick_learn

import learnloop as ll
from learnloop.decisions.goal import Goal

ROWS, TRUTHS = new_rows(400)


@pytest.fixture
def client(models, tmp_path):
    with serving(models["churn"], tmp_path, COSTS) as client:
        yield client


def without_ids(predictions):
    return pl.DataFrame(predictions).drop("id")


def test_rows_get_the_librarys_predictions_alone_or_together(model, tmp_path):
    with serving(model, tmp_path) as client:
        together, alone = predict(client, ROWS), [predict(client, [row])[0] for row in ROWS[:5]]
        assert predict(client, []) == []
    assert_frame_equal(without_ids(together), model.predict(ROWS))
    assert_frame_equal(without_ids(alone), model.predict(ROWS[:5]))
    assert len({prediction["id"] for prediction in together + alone}) == 405


@pytest.mark.parametrize(
    ("target", "goal"),
    [
        ("churn", {"costs": COSTS | {"keep": {"no": 0, "yes": "0.3 * tenure + bonus"}}}),
        ("churn", {"recall": 0.9}),
        ("spend", {"costs": {"too_many": 1, "too_few": 4}}),
    ],
)
@pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")
def test_actions_are_those_of_decide(models, tmp_path, target, goal):
    rows = [row | {"bonus": place % 7} for place, row in enumerate(ROWS)]
    with serving(models[target], tmp_path, goal=Goal(**goal)) as client:
        assert_frame_equal(without_ids(predict(client, rows)), models[target].decide(rows, **goal))


def test_reasons_are_those_of_explain_and_add_up(client, models):
    [answer] = predict(client, ROWS[:1], reasons=2)
    expected = models["churn"].explain(ROWS[:1], reasons=2).row(0, named=True)
    assert [reason["reason"] for reason in answer["reasons"]] == [expected["reason_1"], expected["reason_2"]]
    parts = answer["base"] + sum(reason["effect"] for reason in answer["reasons"]) + answer["effect_rest"]
    assert parts == pytest.approx(answer[answer["explains"]])


def test_a_row_may_be_written_as_a_file_would_be(client):
    row = ROWS[0] | {"fee": None}
    loosely = {name.upper(): str(cell) for name, cell in row.items()} | {"FEE": "n/a", "unused": {"a": [1]}}
    body = b"\xef\xbb\xbf" + json.dumps({"rows": [row, loosely, row | {"fee": float("nan")}]}).encode()
    response = client.post("/predict", content=body, headers={"content-type": "application/json; charset=utf-8"})
    assert without_ids(response.json()["predictions"]).n_unique() == 1


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(
    ("name", "cell", "words"),
    [
        ("tenure", "many", "is 'many', but the column holds numbers"),
        ("fee", 1e300, "is 1e+300"),
        ("joined", "2021-13-45", "is '2021-13-45'"),
        ("paperless", "perhaps", "is 'perhaps'"),
        ("plan", ["basic"], "holds a list"),
        ("note", "é" * 500_001, "longer than the limit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_cell_is_named_by_row_and_column_and_nothing_is_recorded(client, place, name, cell, words):
    rows = [*[ROWS[0] | {name: "n/a"}] * place, ROWS[1] | {name: cell}]
    response = client.post("/predict", json={"rows": rows})
    assert (response.status_code, response.json()["loc"]) == (422, ["rows", place, name])
    assert response.json()["detail"].startswith(f"In row {place + 1}, {name!r}")
    assert words in response.json()["detail"]
    assert status(client)["predictions"] == 0


def test_a_column_absent_from_one_row_is_not_taken_as_blank(client):
    misspelt = {name.replace("tenure", "tenur"): cell for name, cell in ROWS[1].items()}
    refusal = client.post("/predict", json={"rows": [ROWS[0], misspelt]}).json()
    assert refusal["detail"].startswith("Row 2 lacks 'tenure'. Did you mean 'tenur'?")


def test_an_amount_in_another_unit_is_answered_with_a_warning(client):
    answer = client.post("/predict", json={"rows": [ROWS[0] | {"fee": 2e5}]}).json()
    assert "times larger than in training" in answer["warnings"][0]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"tenure": 3}', 'rows: Field required. Send {"rows": ['),
        ('{"rows": [3]}', "rows[0]: Input should be an object"),
        ('{"rows": [], "reason": 3}', "reason: Extra inputs"),
        ('{"rows": [], "ids": ["a"]}', "1 ids for 0 rows"),
        ('{"rows": [{"id": 1.5}]}', "In row 1, 'id' is 1.5"),
        ('{"rows": [', "Invalid JSON"),
        ('{"rows": [{"a": ' + "[" * 5000, "Invalid JSON"),
    ],
    ids=range(7),
)
def test_a_misshapen_body_is_explained(client, body, words):
    response = client.post("/predict", content=body, headers={"content-type": "application/json"})
    assert response.status_code == 422
    assert words in response.json()["detail"]


def test_sizes_are_limited_even_when_the_length_is_not_declared(models, tmp_path):
    with serving(models["churn"], tmp_path, most_rows=2, most_bytes=2000) as client:
        pieces = (b" " * 500 for _ in range(5))
        refusals = [
            client.post("/predict", json={"rows": ROWS[:3]}),
            client.post("/feedback", json={"labels": [{"id": 1, "label": "no"}] * 3}),
            client.post("/predict", content=pieces, headers={"content-type": "application/json"}),
        ]
        assert [response.status_code for response in refusals] == [413] * 3
        assert len(predict(client, ROWS[:2])) == 2


def test_callers_ids_come_back_as_given_and_make_retries_safe(client):
    first = predict(client, ROWS[:3], ids=["a", 7, None])
    assert [answer["id"] for answer in first[:2]] == ["a", 7]
    assert predict(client, [ROWS[0] | {"id": "b"}])[0]["id"] == "b"
    assert predict(client, ROWS[:2], ids=["a", 7]) == first[:2]
    assert client.post("/predict", json={"rows": ROWS[5:6], "ids": ["a"]}).status_code == 409
    assert feedback(client, [{"id": "7"}], ["no"]).json()["new"] == 1
    assert status(client)["predictions"] == 4


def test_a_trial_is_not_recorded(client):
    assert predict(client, ROWS[:1], record=False)[0]["id"] is None
    assert status(client)["predictions"] == 0


def test_a_repeat_counts_once_however_spelled_and_a_correction_replaces(client):
    answers = predict(client, ROWS[:3])
    assert feedback(client, answers[:2], ["yes", "no"]).json() == {"new": 2, "corrected": 0, "repeated": 0}
    assert feedback(client, answers[:2], [" YES", "yes"]).json() == {"new": 0, "corrected": 1, "repeated": 1}
    assert (status(client)["predictions"], status(client)["labels"]) == (3, 2)


def test_a_bad_label_or_id_stores_none_of_its_request(client):
    answers = predict(client, ROWS[:2])
    for label in ("maybe", None, "", ["yes"]):
        response = feedback(client, answers, ["yes", label])
        assert (response.status_code, response.json()["loc"]) == (422, ["labels", 1, "label"])
    assert feedback(client, [answers[0], {"id": "unheard"}], ["yes", "no"]).status_code == 404
    assert status(client)["labels"] == 0


def test_a_new_class_must_be_declared_and_then_counts_as_an_error(models, tmp_path):
    with serving(models["tier"], tmp_path) as client:
        answers = predict(client, ROWS[:4])
        labels = [*(answer["prediction"] for answer in answers[:3]), "topp"]
        assert "Did you mean 'top'?" in feedback(client, answers, labels).json()["detail"]
        assert feedback(client, answers, labels, new_classes=True).json()["new"] == 4
        assert status(client)["score"]["live"]["accuracy"]["value"] == 0.75


def test_the_live_score_is_that_of_evaluate_and_outlives_a_restart(model, tmp_path):
    truths = TRUTHS[model.target.name]
    with serving(model, tmp_path) as client:
        answers = predict(client, ROWS)
        assert status(client)["score"] is None
    with serving(None, tmp_path) as client:
        feedback(client, answers, truths)
        score = status(client)["score"]
    expected = model.evaluate(pl.DataFrame(ROWS).with_columns(truths)).scores
    assert {name: own["value"] for name, own in score["live"].items()} == pytest.approx(
        {name: own.value for name, own in expected.items()}
    )
    assert score["promised"][score["metric"]] == vars(model.evaluation.scores[score["metric"]])
    assert not score["alarm"]


def test_status_tells_of_drift_a_fallen_score_and_labels_for_one_action(client):
    predict(client, ROWS[:200])
    assert not status(client)["drift"]["alarm"]
    answers = predict(client, [row | {"tenure": row["tenure"] + 60} for row in ROWS])
    kept = [answer for answer in answers if answer["action"] == "keep"]
    feedback(client, kept, ["yes"] * len(kept))
    now = status(client)
    assert (now["drift"]["alarm"], now["drift"]["columns"][0]["column"], now["score"]["alarm"]) == (
        True,
        "tenure",
        True,
    )
    assert "only for rows that got 'keep', so the score is biased" in now["warnings"][0]
    assert sum(hour["predictions"] for hour in now["volume"]) == 600


def test_a_new_version_is_not_blamed_for_the_answers_of_the_last(models, tmp_path):
    with serving(models["churn"], tmp_path) as client:
        answers = predict(client, ROWS)
        feedback(client, answers, [{"yes": "no", "no": "yes"}[answer["prediction"]] for answer in answers])
        assert status(client)["score"]["alarm"]
    with serving(replace(models["churn"], rows=1), tmp_path) as client:
        score = status(client)["score"]
    assert (score["rows"], score["own"], score["alarm"]) == (400, False, False)


def test_status_and_predictions_do_not_wait_for_a_slow_assessment(client, monkeypatch):
    served, free = client.app.state.service.deployment.current.served, threading.Event()
    measure = served.drift
    monkeypatch.setattr(served, "drift", lambda *given: free.wait(60) and measure(*given))
    for count in (50, 100):
        predict(client, ROWS[:50])
        now = client.get("/status").json()
        assert (now["predictions"], now["up_to_date"], now["drift"]) == (count, False, None)
    free.set()
    assert (status(client)["up_to_date"], status(client)["drift"]["rows"]) == (True, 100)


def test_the_first_status_after_a_restart_has_its_figures(models, tmp_path):
    with serving(models["churn"], tmp_path) as client:
        feedback(client, predict(client, ROWS), TRUTHS["churn"])
    with serving(None, tmp_path) as client:
        first = client.get("/status").json()
    assert (first["up_to_date"], first["score"]["rows"], first["drift"]["rows"]) == (True, 400, 400)


def test_a_limit_is_held_one_row_at_a_time_and_an_overrun_is_told(models, tmp_path):
    costs = {"costs": COSTS | {"review": 1}, "limits": {"review": "10%"}}
    with serving(models["churn"], tmp_path, costs) as client:
        answers = predict(client, ROWS)
        reviewed = [row for row, answer in zip(ROWS, answers, strict=True) if answer["action"] == "review"]
        assert 25 <= len(reviewed) <= 60
        assert predict(client, reviewed[:1])[0]["action"] == "review"
        assert not status(client)["warnings"]
        predict(client, reviewed * 3)
        assert "its limit is 10.0%" in status(client)["warnings"][0]


def test_the_review_queue_empties_as_labels_come(client):
    waiting = [answer for answer in predict(client, ROWS[:40]) if answer["action"] == "review"]
    feedback(client, waiting[:1], ["no"])
    queue = client.get("/review?limit=2").json()
    assert (queue["action"], queue["waiting"]) == ("review", len(waiting) - 1)
    assert [row["id"] for row in queue["rows"]] == [answer["id"] for answer in waiting[1:3]]
    assert client.get("/review?action=").json()["waiting"] == 39
    assert client.get("/review?limit=0").status_code == 422


def test_prometheus_can_read_the_metrics(client):
    feedback(client, predict(client, ROWS[:50]), TRUTHS["churn"][:50])
    client.post("/predict", json={})
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = {(own.name, *own.labels.values()): own.value for family in families for own in family.samples}
    assert samples["learnloop_predictions_total",] == samples["learnloop_labels_total",] == 50
    assert samples["learnloop_request_seconds_count", "/predict", "422"] == 1
    assert samples["learnloop_live_score", "auc"] == status(client)["score"]["live"]["auc"]["value"]
    assert samples["learnloop_drift_alarm",] == 0


def test_the_schema_has_the_models_columns_and_an_example_that_works(client, models):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert schemas["Row"]["required"] == [column.name for column in models["churn"].columns]
    assert set(schemas["Row"]["properties"]["plan"]["examples"]) == {"basic", "plus", "premium"}
    assert client.post("/predict", json=schemas["PredictRequest"]["examples"][0]).json()["warnings"] == []


def test_no_column_name_is_reserved(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.normal(size=200) for name in ("id", "*", "^a$", "prediction", "größe")})
    model = quick_learn(pl.DataFrame([*table.get_columns(), (table["id"] > 0).alias("label")]), "label", keep="id")
    rows = as_json(table)
    with serving(model, tmp_path) as client:
        answers = predict(client, rows)
        feedback(client, answers, [row["id"] > 0 for row in rows])
        assert status(client)["score"]["live"]["accuracy"]["value"] > 0.9
        assert not status(client)["drift"]["alarm"]


def test_what_predicts_nothing_is_refused_and_leaves_no_journal(tmp_path):
    with pytest.raises(ll.LearnloopError, match="makes no predictions"), serving(ll.inspect(ROWS), tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["served.model"]


def test_a_model_that_would_open_the_files_that_callers_name_is_refused(models, tmp_path):
    featurizer = models["churn"].featurizer
    columns = tuple(replace(column, pictures=column.name == "plan") for column in featurizer.columns)
    model = replace(models["churn"], featurizer=replace(featurizer, columns=columns))
    with pytest.raises(ll.LearnloopError, match="picture files that 'plan' names"), serving(model, tmp_path):
        pass
