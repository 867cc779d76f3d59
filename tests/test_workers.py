"""The same work on threads, on processes and on a real Dask cluster."""

import json
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import polars as pl
import pytest
from distributed import Client
from support import BOOSTING, LINEAR, NETWORK, TARGETS, customers, fixed, only, run_cli

import learnloop as ll

TABLE = only(customers(), "churn")


@contextmanager
def cluster(folder):
    """Yield a client, and the processes of its two workers by name."""
    with ExitStack() as stack:

        def start(*arguments):
            options = "--host", "127.0.0.1", "--scheduler-file", folder / "scheduler.json", "--no-dashboard"
            options += "--dashboard-address", "127.0.0.1:0"
            with (folder / "log").open("a") as log:
                process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *options], stderr=log, cwd=folder)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = {name: start("worker", "--name", name, "--nthreads", "1", "--no-nanny") for name in ("one", "two")}
        client = stack.enter_context(
            Client(scheduler_file=folder / "scheduler.json", timeout=120, set_as_default=False)
        )
        client.wait_for_workers(2, timeout=120)
        yield client, workers


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("dask")) as started:
        yield started


@pytest.fixture(scope="module")
def at_home():
    return ll.learn(TABLE, "churn", models=fixed(LINEAR, BOOSTING, NETWORK, folds=4))


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("dask")[0]
        return
    spawn = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(1) if request.param == "threads" else ProcessPoolExecutor(1, spawn) as pool:
        yield pool


@pytest.fixture
def folder(tmp_path):
    customers(300, seed=1).drop(TARGETS).write_parquet(tmp_path / "rows", partition_by="plan", mkdir=True)
    for file in (tmp_path / "rows").rglob("*.parquet"):  # As Spark does, leave the column to the folders' names.
        pl.read_parquet(file).drop("plan").write_parquet(file)
    (tmp_path / "rows/_SUCCESS").touch()
    return tmp_path / "rows"


def test_a_recipe_gives_the_same_predictions_wherever_it_runs(at_home, executor):
    elsewhere = ll.learn(TABLE, "churn", models=at_home.recipe, executor=executor)
    assert elsewhere.predict(TABLE).equals(at_home.predict(TABLE))
    assert elsewhere.findings == at_home.findings


def test_a_folder_is_scored_by_partition_wherever_it_runs(at_home, executor, folder):
    ll.predict_files(at_home, folder, scored := folder.with_name("scored"), executor=executor)
    assert len(list(scored.rglob("*.parquet"))) == 3
    assert ll.read(scored).select("prediction", "p_no", "p_yes").equals(at_home.predict(folder))


def test_the_commands_take_a_schedulers_address(dask, folder, tmp_path):
    client, _ = dask
    TABLE.write_csv(tmp_path / "churn.csv")
    options = "--scheduler", client.scheduler.address
    before = tasks_done(client)
    done = run_cli("learn", "churn.csv", "--target", "churn", "--models", "linear", "--json", *options, cwd=tmp_path)
    assert json.loads(done.stdout)["evaluation"]["beats_baseline"], done.stderr
    done = run_cli("predict", "churn.model", folder, "-o", "scored", *options, cwd=tmp_path)
    assert (done.returncode, len(ll.read(tmp_path / "scored"))) == (0, 300), done.stderr
    assert tasks_done(client) >= before + 5 + 3


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_learning_finishes_alike_when_the_worker_with_the_data_is_killed_halfway(dask, at_home):
    client, workers = dask
    recipe = fixed(LINEAR, BOOSTING, NETWORK, folds=12)
    before = tasks_done(client)
    with ThreadPoolExecutor(1) as background:
        learning = background.submit(ll.learn, TABLE, "churn", models=recipe, executor=client)
        while tasks_done(client) < before + 15 and not learning.done():
            time.sleep(0.005)
        holders = next(addresses for key, addresses in client.who_has().items() if key.startswith("open"))
        assert not learning.done()
        workers[client.scheduler_info()["workers"][holders[0]]["name"]].kill()
        model = learning.result(timeout=120)
        # On the same thread, since with our oldest libraries the last digits depend on it.
        undisturbed = background.submit(ll.learn, TABLE, "churn", models=recipe).result()
    assert len(client.nthreads()) == 1
    assert model.predict(TABLE).equals(undisturbed.predict(TABLE))
