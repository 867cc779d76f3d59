"""Generated tables, and learning that no clock can disturb."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import learnloop as ll
from learnloop.features.encoding import Encoding
from learnloop.models import Boosting, Linear, Network
from learnloop.supervised.recipe import Candidate, Run, Training

SHARED = Path(__file__).parents[2] / "shared" / "data"

LINEAR = Candidate(Linear(penalties=(30.0, 3.0, 0.3)), Encoding(smooth=True, ramps=4, tokens=True))
BOOSTING = Candidate(Boosting(rate=0.2, leaves=8, rounds=40, leaf_rows=5), Encoding(pairs=2))
NETWORK = Candidate(Network(layers=(16,), epochs=12, rate=0.02), Encoding(smooth=True, ramps=4, embeddings=True))


def shared(name):
    """Return the path of a development data file, or skip the test."""
    if not (SHARED / name).exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return SHARED / name


def fixed(*candidates, folds=3, refit=False, seed=0):
    return Training(seed, folds, folds, refit, tuple(Run(candidate) for candidate in candidates))


def quick_learn(data, target, **options):
    """Learn a small fixed blend, in a fraction of a second."""
    return ll.learn(data, target, **{"models": fixed(LINEAR, BOOSTING), **options})


def customers(rows=600, seed=0):
    """Return inputs of every kind, then three targets: `churn` (2 classes), `tier` (3) and `spend` (a number)."""
    rng = np.random.default_rng(seed)
    tenure, fee = rng.integers(0, 72, rows), rng.lognormal(3, 0.5, rows).round(2)
    plan, town, angry = rng.integers(0, 3, rows), rng.integers(0, 40, rows), rng.random(rows) < 0.3
    words = np.array(["bill", "router", "called", "about", "the", "speed", "again", "today", "engineer", "visit"])
    signal = 1.2 - tenure / 25 + fee / 25 - plan + 1.5 * angry + np.sin(town)
    return pl.DataFrame(
        {
            "tenure": tenure,
            "fee": pl.Series(np.where(rng.random(rows) < 0.05, np.nan, fee)).fill_nan(None),
            "plan": np.array(["basic", "plus", "premium"])[plan],
            "town": [f"town{index}" for index in town],
            "paperless": rng.random(rows) < 0.5,
            "joined": np.datetime64("2020-01-01") + rng.integers(0, 1500, rows).astype("timedelta64[D]"),
            "note": [" ".join([*rng.choice(words, 6), "furious" if cross else "calm"]) for cross in angry],
            "churn": np.where(signal + rng.logistic(size=rows) > 0, "yes", "no"),
            "tier": np.array(["low", "mid", "top"])[np.digitize(signal + rng.normal(0, 0.5, rows), [-0.6, 0.8])],
            "spend": np.exp(4 + 0.3 * signal + rng.normal(0, 0.1, rows)).round(2),
        }
    )


TARGETS = ("churn", "tier", "spend")


def only(table, target):
    """Drop the other targets of `customers`."""
    return table.drop(name for name in TARGETS if name != target)


def run_cli(*arguments, **options):
    command = [sys.executable, "-m", "learnloop", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
