"""Servers for tests: in this process through a test client, or as the real command on a free loopback port."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
from fastapi.testclient import TestClient
from support import TARGETS, customers

from learnloop.decisions.goal import Goal
from learnloop.serving.app import create_app
from learnloop.serving.settings import Settings

COSTS = {"keep": {"no": 0, "yes": 10}, "call": {"no": 8, "yes": 0}, "review": 2}


def as_json(frame):
    return json.loads(frame.write_json())


def new_rows(count, seed=1):
    """Return `customers` as JSON would carry them, and their targets."""
    table = customers(count, seed)
    return as_json(table.drop(TARGETS)), table.select(TARGETS)


@contextmanager
def serving(model, folder, costs=None, **settings):
    """Save any model in the folder, and yield a client of its server. With None, serve the one that is there."""
    if model is not None:
        model.save(folder / "served.model")
    app = create_app(Settings(folder / "served.model", **{"goal": Goal(costs), **settings}))
    with TestClient(app, base_url="http://localhost:8000") as client:
        yield client


@contextmanager
def running(path, *options, **popen):
    """Yield a client of `learnloop serve`, with the server as its `process`."""
    command = [sys.executable, "-m", "learnloop", "serve", str(path), "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **popen) as process:
        try:
            said = ""
            while not (address := re.search(r"http://\S+", said)):
                said += (line := process.stderr.readline())
                assert line, said
            with httpx.Client(base_url=address[0], timeout=60, trust_env=False) as client:
                client.process = process
                yield client
        finally:
            process.terminate()


def predict(client, rows, **options):
    response = client.post("/predict", json={"rows": rows, **options})
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


def feedback(client, predictions, labels, **options):
    pairs = [{"id": prediction["id"], "label": label} for prediction, label in zip(predictions, labels, strict=True)]
    return client.post("/feedback", json={"labels": pairs, **options})


def status(client):
    return client.get("/status?wait=true").json()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return found
