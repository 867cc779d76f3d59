"""Every public function and method that takes a table, on a small and a large one, beside the cost of reading it.

    python benchmarks/functions.py FOLDER [NAME...]

The calls get paths, in a process that has already made each of them once, so imports and compiling are left out.
Jobs that spend whatever seconds they are given are run with a method or a count of steps named.
"""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import learnloop as ll

SIZES = (300, 1000, 100_000)  # The first is not timed.
COSTS = {"lend": {"repaid": 0, "lost": "0.6 * amount"}, "refuse": {"repaid": "0.1 * amount", "lost": 0}}

# What each call returns is kept under its name, for the later ones.
CALLS = {
    "read": lambda made: ll.read("loans.csv"),
    "split": lambda made: ll.split("loans.csv", target="outcome"),
    "inspect": lambda made: ll.inspect("loans.csv", "outcome"),
    "steps.apply": lambda made: ll.steps.apply("loans.csv", [ll.steps.Impute(), ll.steps.Bins("amount", 5)]),
    "steps.rank": lambda made: ll.steps.rank("loans.csv", "outcome"),
    "learn": lambda made: ll.learn("loans.csv", "outcome", models="boosting(rounds=100)", seconds=600),
    "learn.predict": lambda made: made["learn"].predict("later.csv"),
    "learn.decide": lambda made: made["learn"].decide("later.csv", COSTS),
    "learn.worth": lambda made: made["learn"].worth(COSTS, "later.csv"),
    "learn.evaluate": lambda made: made["learn"].evaluate("later.csv"),
    "learn.explain": lambda made: made["learn"].explain("later.csv"),
    "learn.drift": lambda made: made["learn"].drift("later.csv"),
    "learn.update": lambda made: made["learn"].update("later.csv", history="loans.csv", seconds=600),
    "learn.report": lambda made: made["learn"].report("loans.html"),
    "learn.save": lambda made: made["learn"].save("loans.model"),
    "learn.load": lambda made: ll.load("loans.model"),
    "learn.predict_files": lambda made: ll.predict_files(made["learn"], "later.csv", "scored.csv"),
    "label": lambda made: ll.label("unlabelled.csv", "outcome").next(20),
    "online": lambda made: ll.online("outcome"),
    "online.replay": lambda made: made["online"].replay("loans.csv"),
    "online.predict": lambda made: made["online"].predict("later.csv"),
    "spam_filter": lambda made: ll.spam_filter("notes.csv", text="note", target="kind"),
    "spam_filter.predict": lambda made: made["spam_filter"].predict("notes.csv"),
    "language_model": lambda made: ll.language_model("notes.csv", text="note", steps=100),
    "language_model.predict": lambda made: made["language_model"].predict("notes.csv"),
    "cluster": lambda made: ll.cluster("loans.csv"),
    "cluster.predict": lambda made: made["cluster"].predict("later.csv"),
    "outliers": lambda made: ll.outliers("loans.csv"),
    "outliers.predict": lambda made: made["outliers"].predict("later.csv"),
    "reduce": lambda made: ll.reduce("loans.csv"),
    "reduce.predict": lambda made: made["reduce"].predict("later.csv"),
    "reduce.reconstruct": lambda made: made["reduce"].reconstruct("later.csv"),
    "density": lambda made: ll.density("loans.csv"),
    "density.predict": lambda made: made["density"].predict("later.csv"),
    "itemsets": lambda made: ll.itemsets("purchases.csv", order="buyer", item="product"),
    "rules": lambda made: ll.rules("purchases.csv", order="buyer", item="product"),
    "rules.predict": lambda made: made["rules"].predict("purchases.csv"),
    "recommend": lambda made: ll.recommend("purchases.csv", "buyer", "product"),
    "recommend.recommend_all": lambda made: made["recommend"].recommend_all(),
    "forecast": lambda made: ll.forecast("meters.csv", "used", time="hour", series="meter", method="smoothing"),
    "forecast.predict": lambda made: made["forecast"].predict(),
    "policy": lambda made: ll.policy("offers.csv", action="purpose", reward="repaid", propensity="chance"),
    "policy.predict": lambda made: made["policy"].predict("offers.csv"),
    "bandit": lambda made: ll.bandit(PURPOSES, ignore=["chance"]),
    "bandit.learn": lambda made: made["bandit"].learn("offers.csv", action="purpose", reward="repaid"),
    "bandit.predict": lambda made: made["bandit"].predict("offers.csv"),
}
PURPOSES = ["car", "home", "study", "travel"]


def loans(rows, seed):
    """Return twenty inputs, some skewed, related or blank, and whether each loan was repaid."""
    rng = np.random.default_rng(seed)
    means = rng.normal(size=(rows, 3)) @ np.random.default_rng(0).normal(size=(3, 12)) + rng.normal(size=(rows, 12))
    income, amount, branch = rng.lognormal(10, 0.6, rows), rng.lognormal(8, 1, rows), rng.integers(0, 150, rows)
    risk = np.log(amount / income) + np.abs(means[:, 0]) / 2 - means[:, 1] / 3 + np.cos(branch) / 2
    means[:, 6:][rng.random((rows, 6)) < 0.1] = np.nan
    return pl.DataFrame(
        {
            **{f"ratio_{index}": values.round(2) for index, values in enumerate(means.T)},
            "income": income.round(),
            "amount": amount.round(2),
            "age": rng.integers(18, 80, rows),
            "accounts": rng.poisson(3, rows),
            "branch": "B" + pl.Series(branch).cast(pl.String),
            "purpose": rng.choice(PURPOSES, rows),
            "owner": rng.choice(["yes", "no"], rows),
            "born": np.datetime64("1950-01-01") + rng.integers(0, 18_000, rows).astype("timedelta64[D]"),
            "outcome": np.where(risk + rng.logistic(size=rows) > 0, "lost", "repaid"),
        }
    ).fill_nan(None)


def write_inputs(rows):
    rng, table, hours = np.random.default_rng(0), loans(rows, seed=1), np.arange(rows) % 100
    spam = rng.random(rows) < 0.3
    words = np.array(["".join(rng.choice(list("abcdefghilmnoprstu"), 5)) for _ in range(5000)])
    notes = words[(rng.zipf(1.3, (rows, 10)) + 3 * spam[:, None]) % len(words)]
    tables = {
        "loans": table,
        "later": loans(rows, seed=2),
        "unlabelled": table.with_columns(pl.when(pl.int_range(rows) < 40).then("outcome")),
        "offers": table.drop("outcome").with_columns(repaid=(table["outcome"] == "repaid").cast(int), chance=1 / 4),
        "notes": pl.DataFrame({"note": [" ".join(own) for own in notes], "kind": np.where(spam, "spam", "ham")}),
        "purchases": pl.DataFrame({"buyer": rng.integers(0, rows // 8, rows), "product": rng.zipf(1.1, rows) % 500}),
        "meters": pl.DataFrame(
            {
                "meter": np.arange(rows) // 100,
                "hour": hours.astype("datetime64[h]").astype("datetime64[ms]"),
                "used": rng.gamma(5 + 3 * np.sin(hours * np.pi / 12)).round(2),
            }
        ),
    }
    for name, own in tables.items():
        own.write_csv(f"{name}.csv")


def timed(calls):
    made, spent = {}, {}
    for name, call in calls.items():
        before = time.perf_counter()
        made[name] = call(made)
        spent[name] = time.perf_counter() - before
    return spent


def main():
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    folder, jobs = Path(sys.argv[1]).resolve(), sys.argv[2:]
    calls = {name: call for name, call in CALLS.items() if not jobs or name.split(".")[0] in jobs}
    calls["read_csv"] = lambda made: pl.read_csv("loans.csv")
    runs = []
    for rows in SIZES:
        (folder / str(rows)).mkdir(parents=True, exist_ok=True)
        os.chdir(folder / str(rows))
        write_inputs(rows)
        runs.append(timed(calls))
    _, small, large = runs
    for name in sorted(calls, key=large.get, reverse=True):
        print(f"{name:<26}{small[name]:8.3f} s{large[name]:8.2f} s{large[name] / large['read_csv']:6.0f}x")


if __name__ == "__main__":
    main()
