import base64
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from servers import COSTS, eventually, feedback, new_rows, predict, serving, status
from support import LINEAR, customers, fixed

import learnloop as ll
from learnloop.journal.journal import Journal
from learnloop.journal.records import records

KEPT = Path(__file__).parents[1] / "kept"
ROWS, TRUTHS = new_rows(120)


def trial(client):
    return predict(client, ROWS[:3], record=False)


def taught(target, **options):
    learner = ll.online(target, bits=12, **options)
    for row, label in zip(ROWS, TRUTHS[target], strict=True):
        learner.learn_one(row, label)
    return learner


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_a_learner_learns_each_label_once_across_crashes_and_workers(tmp_path, target):
    expected = [{"id": None} | taught(target).predict_one(row) for row in ROWS[:3]]
    with serving(ll.online(target, bits=12), tmp_path) as client:
        answers = predict(client, [row | {"id": place} for place, row in enumerate(ROWS)])
        feedback(client, answers[:50], TRUTHS[target][:50])
        client.app.state.service.deployment.checkpoint()
        assert ll.load(tmp_path / "served.model").learned == 50
        with serving(None, tmp_path) as other:
            feedback(other, answers[30:], TRUTHS[target][30:])
            assert trial(client) == trial(other) == expected
            with serving(None, tmp_path) as restarted:  # Its file is behind the journal, as after a crash.
                assert trial(restarted) == expected
    assert ll.load(tmp_path / "served.model").learned == 120
    with serving(None, tmp_path) as client:
        assert trial(client) == expected
    assert not list(tmp_path.glob(".*"))


def test_a_worker_catches_up_unasked_on_a_long_run_of_labels(tmp_path):
    expected = [{"id": None} | taught("churn").predict_one(row) for row in ROWS[:3]]
    with serving(ll.online("churn", bits=12), tmp_path) as client, serving(None, tmp_path) as other:
        feedback(other, predict(other, ROWS), TRUTHS["churn"])
        eventually(lambda: trial(client) == expected)


def test_a_learner_is_scored_on_the_answers_that_it_gave(tmp_path):
    with serving(ll.online("churn", classes=["no", "yes"], bits=12), tmp_path) as client:
        feedback(client, predict(client, ROWS), TRUTHS["churn"])
        assert status(client)["score"]["value"] == pytest.approx(np.log(2))


def test_a_learner_decides_checks_cells_and_notices_drift(tmp_path):
    learner, rows = taught("churn"), new_rows(500, seed=2)[0]
    with serving(learner, tmp_path, COSTS) as client:
        assert_frame_equal(pl.DataFrame(predict(client, rows)).drop("id"), learner.decide(rows, COSTS))
        assert client.post("/predict", json={"rows": [{"tenure": "many"}]}).json()["loc"] == ["rows", 0, "tenure"]
        assert client.post("/predict", json={"rows": [{}], "reasons": True}).status_code == 422
        assert predict(client, [{}], record=False)[0]["action"] in COSTS
        predict(client, [row | {"tenure": row["tenure"] + 60} for row in rows])
        assert status(client)["drift"]["verdict"].endswith("feel a change in 'tenure'.")


def test_a_learner_never_saves_over_a_file_that_someone_else_put_there(tmp_path):
    with serving(ll.online("churn", bits=12), tmp_path) as client:
        feedback(client, predict(client, ROWS[:2]), ["no", "yes"])
        (tmp_path / "served.model").write_bytes(b"half a copy")
    assert (tmp_path / "served.model").read_bytes() == b"half a copy"


def test_a_bandit_journals_true_propensities_and_learns_from_rewards(tmp_path):
    rows = [{"device": ["phone", "desk"][n % 2]} for n in range(100)]
    with serving(ll.bandit(["short", "long"]), tmp_path) as client:
        for _ in range(6):
            answers = predict(client, rows)
            rewards = [answer["action"] == ["short", "long"][n % 2] for n, answer in enumerate(answers)]
            assert feedback(client, answers, rewards).json()["new"] == 100
        assert sum(rewards) > 85
        assert feedback(client, answers[:1], ["plenty"]).status_code == 422
    assert ll.load(tmp_path / "served.model").learned == 600
    with Journal(tmp_path / "served.model.journal") as journal:
        log = records(journal).served
    assert log["propensity"][:100].to_list() == pytest.approx([0.5] * 100, abs=0.01)
    assert log["propensity"][-100:].median() > 0.85


def test_mail_is_taken_whole_or_as_text_in_any_mixture(tmp_path):
    spam_filter = ll.load(KEPT / "mail.model")
    raw = "From: a@example.com\nSubject: furious\nContent-Type: text/plain; charset=latin-1\n\ncafé bill".encode(
        "latin-1"
    )
    plain, text = "Subject: calm\n\nrouter again", {"text": "furious about the bill", "subject": "speed"}
    rows = [text, {"raw_base64": base64.encodebytes(raw).decode()}, {"body": "calm"}, {"raw": plain}]
    expected = pl.concat(spam_filter.decide(mail) for mail in ([text], raw, [{"text": "calm"}], plain.encode()))
    with serving(spam_filter, tmp_path) as client:
        answers = predict(client, rows * 10)
        assert_frame_equal(pl.DataFrame(answers[:4]).drop("id"), expected)
        [explained] = predict(client, [text], reasons=True)
        assert explained["reasons"][0]["reason"] == spam_filter.explain([text], reasons=3)["reason_1"][0]
        feedback(client, answers, ["spam", "spam", "ham", "ham"] * 10)
        assert (status(client)["score"]["rows"], status(client)["drift"]["rows"]) == (40, 41)
        for row in ({"words": "hello"}, {"raw_base64": "not base64!"}, {"text": ["a"]}):
            assert client.post("/predict", json={"rows": [text, row]}).json()["loc"][:2] == ["rows", 1]


def test_a_filter_takes_each_label_as_a_correction_and_keeps_it(tmp_path):
    spam_filter, rows = ll.load(KEPT / "mail.model"), [{"text": "calm about the router"}, {"text": "furious again"}]
    corrected = spam_filter.correct(rows[:1], "spam").correct(rows[1:], "spam").correct(rows[1:], "ham")
    with serving(spam_filter, tmp_path) as client:
        answers = predict(client, rows)
        feedback(client, answers, ["spam", "spam"])
        feedback(client, answers[1:], ["ham"])
        assert [answer["action"] for answer in predict(client, rows)] == ["junk", "inbox"]
    saved = ll.load(tmp_path / "served.model")
    assert_frame_equal(saved.predict(rows), corrected.predict(rows))
    assert (saved.followed[1], saved.drift(rows * 20).rows) == (3, 40)


def test_several_targets_are_labelled_by_name_and_scored_together(tmp_path):
    model = ll.learn(customers(300).drop("tier"), ["churn", "spend"], models=fixed(LINEAR))
    labels = TRUTHS.drop("tier").with_columns(spend=pl.when(pl.int_range(120) > 9).then("spend"))
    with serving(model, tmp_path) as client:
        answers = predict(client, ROWS)
        assert_frame_equal(pl.DataFrame(answers).drop("id"), model.predict(ROWS))
        assert feedback(client, answers[:1], ["yes"]).status_code == 422
        feedback(client, answers[10:], labels.select("spend")[10:].to_dicts())
        feedback(client, answers, labels.with_columns(spend=None).to_dicts())
        score, drift = status(client)["score"], status(client)["drift"]
    assert not drift["alarm"]
    assert model.drift([row | {"tenure": row["tenure"] + 60} for row in ROWS]).alarm
    assert score["value"] == pytest.approx(
        model.evaluate(pl.DataFrame(ROWS).hstack(labels)).scores[score["metric"]].value
    )


def test_lists_of_labels_are_scored_as_evaluate_scores_them(tmp_path):
    def tagged(table):
        return table.select("tenure", "fee", tags=pl.concat_list("churn", "tier"))

    model, fresh = ll.learn(tagged(customers(300)), "tags", models=fixed(LINEAR)), tagged(customers(120, seed=1))
    with serving(model, tmp_path) as client:
        answers = predict(client, ROWS)
        assert "Did you mean 'top'?" in feedback(client, answers[:1], [["topp"]]).json()["detail"]
        feedback(client, answers, fresh["tags"].to_list())
        score = status(client)["score"]
    assert score["value"] == pytest.approx(model.evaluate(fresh).scores[score["metric"]].value)


def test_clusters_are_served_and_their_labels_kept(tmp_path):
    clusters = ll.cluster(customers(200).select("tenure", "fee", "plan"), 3)
    with serving(clusters, tmp_path) as client:
        answers = predict(client, ROWS)
        assert_frame_equal(pl.DataFrame(answers).drop("id"), clusters.predict(ROWS), check_dtypes=False)
        feedback(client, answers[:2], ["loyal", 3])
        assert (status(client)["labels"], status(client)["score"]) == (2, None)
    with pytest.raises(ll.LearnloopError, match="for a model of one target"), serving(None, tmp_path, COSTS):
        pass
