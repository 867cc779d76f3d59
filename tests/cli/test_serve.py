import json
import resource
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import polars as pl
import pytest
from servers import as_json, eventually, feedback, new_rows, predict, running, status
from support import LINEAR, customers, fixed, only, quick_learn, run_cli

from learnloop import LearnloopError
from learnloop.data.options import ReadOptions
from learnloop.decisions.goal import Goal
from learnloop.journal.journal import Journal
from learnloop.serving.server import run
from learnloop.serving.settings import Settings

ROWS = new_rows(50)[0]


@pytest.fixture
def path(models, tmp_path):
    models["churn"].save(tmp_path / "churn.model")
    return tmp_path / "churn.model"


def journalled(path):
    with Journal(f"{path}.journal") as journal:
        return {entry.id: entry.label for batch in journal.batches() for entry in batch}


def is_closed(client):
    with suppress(httpx.TransportError):
        return not client.get("/health")
    return True


def test_the_loop_closes(tmp_path):
    """Serve, shift the data, see the alarm, send labels, update, and see the score recover."""

    def shifted(rows, seed):  # The tenure is now in weeks.
        return only(customers(rows, seed), "churn").with_columns(pl.col("tenure") * 4.3)

    def traffic(table):
        feedback(client, predict(client, as_json(table.drop("churn"))), table["churn"])
        return status(client)

    (history := only(customers(600), "churn")).write_csv(tmp_path / "history.csv")
    quick_learn(tmp_path / "history.csv", "churn", models=fixed(LINEAR)).save(path := tmp_path / "churn.model")
    with running(path) as client:
        calm = traffic(customers(300, seed=1).select(history.columns))
        assert not calm["drift"]["alarm"]
        assert not calm["score"]["alarm"]

        troubled = traffic(shifted(3000, seed=2))
        assert troubled["drift"]["alarm"]
        assert troubled["drift"]["columns"][0]["column"] == "tenure"
        assert troubled["score"]["alarm"]

        updated = run_cli("update", path, "--history", tmp_path / "history.csv", "--json")
        assert json.loads(updated.stdout)["saved"], updated.stdout
        eventually(lambda: status(client)["model"]["version"] != troubled["model"]["version"])
        recovered = traffic(shifted(1000, seed=3))
        assert not recovered["drift"]["alarm"]
        assert not recovered["score"]["alarm"]
        assert recovered["score"]["high"] < min(troubled["score"]["low"], 1.2 * calm["score"]["high"])


def test_under_load_swaps_drop_nothing_and_a_kill_loses_nothing_acknowledged(path):
    other = quick_learn(only(customers(200, seed=5), "churn"), "churn", models=fixed(LINEAR))
    acknowledged, versions, killed = {}, set(), threading.Event()

    def call():
        try:
            while True:
                answer = client.post("/predict", json={"rows": ROWS[:1]}).raise_for_status().json()
                versions.add(answer["model_version"])
                acknowledged[name := answer["predictions"][0]["id"]] = None
                feedback(client, answer["predictions"], ["yes"]).raise_for_status()
                acknowledged[name] = "yes"
        except httpx.TransportError:
            assert killed.is_set()

    with running(path) as client, ThreadPoolExecutor(3) as pool:
        try:
            callers = [pool.submit(call) for _ in range(3)]
            eventually(lambda: len(versions) == 1)
            other.save(path)
            eventually(lambda: len(versions) == 2 and len(acknowledged) > 50)
        finally:
            killed.set()
            client.process.kill()
    assert [caller.result() for caller in callers] == [None] * 3
    kept = journalled(path)
    assert all(name in kept and label in (None, kept[name]) for name, label in acknowledged.items())


def test_a_full_disk_gets_an_error_and_room_ends_it(path):
    with running(path) as client:
        _, most = resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (200_000, most))
        answers = []
        while (response := client.post("/predict", json={"rows": ROWS})).status_code == 200:
            answers += response.json()["predictions"]
        refusals = [response, feedback(client, answers, ["yes"] * len(answers))]
        assert [refusal.status_code for refusal in refusals] == [503, 503]
        assert "Nothing was stored" in response.json()["detail"]
        assert journalled(path) == {answer["id"]: None for answer in answers} != {}
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (most, most))
        assert feedback(client, answers, ["yes"] * len(answers)).json()["new"] == len(answers)


def test_workers_share_a_journal_a_token_and_metrics_and_end_with_their_parent(path):
    with running(path, "--workers", 2, "--token", "sesame", "--threshold", 0.2) as client:
        assert client.get("/status").status_code == 401
        client.headers = {"authorization": "Bearer sesame", "connection": "close"}
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(lambda row: predict(client, [row])[0], ROWS))
        assert all((answer["action"] == "yes") == (answer["p_yes"] >= 0.2) for answer in answers)
        assert 'learnloop_request_seconds_count{path="/predict",status="200"} 50.0' in client.get("/metrics").text
        client.process.kill()
        eventually(lambda: is_closed(client))
    assert set(journalled(path)) == {answer["id"] for answer in answers}


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(path, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with running(path) as client:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json", "--seed", "0"]
        options = ["--checks", checks, "--max-examples", "15", "--phases", "examples,fuzzing"]
        found = subprocess.run([*command, *options], capture_output=True, text=True, cwd=tmp_path, check=False)
        assert found.returncode == 0, found.stdout
        assert status(client)["predictions"]


def test_other_machines_need_a_token_and_a_busy_port_is_named(path):
    with pytest.raises(LearnloopError, match="needs a token"):
        run(Settings(path), "0.0.0.0", 0, 1, print)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(LearnloopError, match="already in use"):
        run(Settings(path), "127.0.0.1", taken.getsockname()[1], 1, print)


def test_settings_reach_a_worker_whole(path):
    reading = ReadOptions(decimal=",", missing=("?", ("fee", "-1")), types={"town": "code"})
    settings = Settings(path, None, Goal("costs.toml"), path.parent, reading, "sesame", 5)
    assert Settings.from_json(settings.to_json()) == settings
