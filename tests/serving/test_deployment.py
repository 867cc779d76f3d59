from dataclasses import replace

import pytest
from servers import eventually, feedback, new_rows, predict, serving, status
from support import LINEAR, customers, fixed, only, quick_learn

from learnloop.models.graph import Graph

ROWS, TRUTHS = new_rows(80)


@pytest.fixture(scope="module")
def other():
    return quick_learn(only(customers(200, seed=5), "churn").drop("note"), "churn", models=fixed(LINEAR))


def model_of(client):
    return status(client)["model"]


def test_a_new_file_is_taken_up_and_scored_apart_once_it_has_labels(models, other, tmp_path):
    with serving(models["churn"], tmp_path) as client:
        old = model_of(client)["version"]
        feedback(client, predict(client, ROWS), TRUTHS["churn"])
        other.save(tmp_path / "served.model")
        eventually(lambda: model_of(client)["version"] != old)
        answers = predict(client, ROWS[:40])
        assert answers[0]["p_yes"] == pytest.approx(other.predict_one(ROWS[0])["p_yes"])
        assert status(client)["score"]["versions"] == [old]
        feedback(client, answers, TRUTHS["churn"][:40])
        assert status(client)["score"]["versions"] == [model_of(client)["version"]]


def test_a_file_that_would_not_work_is_refused_and_a_later_one_is_not(models, other, tmp_path):
    path, row = tmp_path / "served.model", {name: cell for name, cell in ROWS[0].items() if name != "note"}
    without_note = quick_learn(only(customers(200), "spend").drop("note"), "spend", models=fixed(LINEAR))
    with serving(other, tmp_path) as client:
        whole, first = path.read_bytes(), predict(client, [row], ids=["a"])
        for spoil, words in [
            (lambda: path.write_bytes(whole[:-50]), "cut short"),
            (path.unlink, "No such file"),
            (lambda: replace(other, graph=Graph(b"nonsense")).save(path), "graph is damaged"),
            (lambda: without_note.save(path), "this model predicts 'spend'"),
            (lambda: models["churn"].save(path), "would refuse the rows that callers send. Row 1 lacks 'note'"),
        ]:
            spoil()
            eventually(lambda words=words: words in (model_of(client)["refused"] or ""))
            assert predict(client, [row])[0] | {"id": "a"} == first[0]
        path.write_bytes(whole)
        eventually(lambda: model_of(client)["refused"] is None)


def test_new_costs_are_taken_up_too(other, tmp_path):
    (costs := tmp_path / "costs.toml").write_text("keep = 1\ncall = 2")
    with serving(other, tmp_path, costs) as client:
        assert predict(client, ROWS[:1])[0]["action"] == "keep"
        costs.write_text("keep = 30\ncall = 2")
        eventually(lambda: predict(client, ROWS[:1])[0]["action"] == "call")
