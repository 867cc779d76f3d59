"""Replay streams with learnloop, River and Vowpal Wabbit, each predicting a row before it learns from it.

python -m venv .stream-peers && .stream-peers/bin/pip install river vowpalwabbit
python benchmarks/streaming.py [DATA_FOLDER] [--peers .stream-peers/bin/python]

Rows start in memory, but VW reads its own format from a file and writes its predictions to another.
Every tool is scored here, from its probabilities.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import learnloop as ll

TABLES = {"adult": "income", "bank_marketing": "deposit", "amazon_access": "ACTION"}
HERE = Path(__file__).parent


def drifting(rows=20_000, seed=0):
    """The label says whether two of six inputs have the same sign. Every 5,000 rows it moves to another pair."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (rows, 6))
    pairs = np.array([(0, 1), (2, 3), (1, 4), (0, 5)])[np.arange(rows) // 5000 % 4]
    same = np.take_along_axis(x, pairs, axis=1).prod(axis=1) > 0
    return pl.DataFrame(x).with_columns(y=same ^ (rng.random(rows) < 0.05))


def checkerboard(rows=20_000, seed=0):
    """The label is the colour of a square on a board of four by four. Every 5,000 rows the colours swap."""
    x = np.random.default_rng(seed).uniform(0, 4, (rows, 2))
    return pl.DataFrame(x).with_columns(y=(np.floor(x).sum(axis=1) + np.arange(rows) // 5000) % 2 == 1)


def streams(folder):
    """Yield each stream with a boolean `y`."""
    for name, target in {"elec2": "class", **TABLES}.items():
        table = pl.read_csv(folder / ("streams" if name == "elec2" else "tables") / f"{name}.csv.gz")
        table = table.drop(target).with_columns(y=table[target] == table[target].max())
        yield name, table
    yield "drifting", drifting()
    yield "checkerboard", checkerboard()


def replayed(table, model):
    seconds = []
    for _ in range(3):  # The first also loads the kernel.
        started = time.perf_counter()
        answers = ll.online("y", method=model).replay(table)
        seconds.append(time.perf_counter() - started)
    return answers["p_True"].to_numpy(), min(seconds)


def row_by_row(table):
    learner, chances = ll.online("y", classes=[False, True]), []
    rows, labels = table.drop("y").to_dicts(), table["y"].to_list()
    started = time.perf_counter()
    for row, label in zip(rows, labels, strict=True):
        chances.append(learner.predict_one(row)["p_True"])
        learner.learn_one(row, label)
    return np.array(chances), time.perf_counter() - started


def by_peers(python, table, names):
    with tempfile.TemporaryDirectory() as folder:
        table.write_json(Path(folder, "rows.json"))
        command = [python, HERE / "streaming_peers.py", folder, *names]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=HERE.parents[1] / "shared" / "data")
    parser.add_argument("--peers", help="A Python that has River and Vowpal Wabbit.")
    given = parser.parse_args()

    print(f"{'stream':<16}{'learner':<24}{'accuracy':>9}{'log loss':>10}{'rows/s':>12}")
    for name, table in streams(given.data):
        results = {model: replayed(table, model) for model in ("linear", "nonlinear")}
        results["linear, row by row"] = row_by_row(table)
        if given.peers:
            further = "River logistic, by hand" if name in TABLES else "River forest"
            # Amazon's numbers are all ids, and the peers must be told so.
            spelled = table.with_columns(pl.exclude("y").cast(pl.String)) if name == "amazon_access" else table
            results |= by_peers(given.peers, spelled, ["River logistic", "VW", further])
        for learner, (chances, seconds) in results.items():
            to_truth = np.where(table["y"], chances, 1 - np.array(chances))
            accuracy = np.mean((np.array(chances) > 0.5) == table["y"].to_numpy())
            loss = -np.log(to_truth.clip(1e-15)).mean()
            print(f"{name:<16}{learner:<24}{accuracy:>9.1%}{loss:>10.4f}{len(table) / seconds:>12,.0f}", flush=True)
