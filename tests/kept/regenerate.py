"""Rewrite the kept models. Once a format has been released, add files for the new one and leave these."""

import sys
from pathlib import Path

import polars as pl

import learnloop as ll

HERE = Path(__file__).parent

if __name__ == "__main__":
    sys.path.insert(0, str(HERE.parent))
    from support import BOOSTING, LINEAR, NETWORK, TARGETS, customers, fixed, only, quick_learn

    table, recipe = customers(400), fixed(LINEAR, BOOSTING, NETWORK, folds=2)
    kept = {target: quick_learn(only(table, target), target, models=recipe) for target in ("churn", "spend")}
    kept["online"] = ll.online(target="tier", bits=12)
    kept["online"].replay(only(table, "tier"))
    labelled = table.select("note", label=pl.col("churn").replace({"yes": "spam", "no": "ham"}))
    kept["mail"] = ll.spam_filter(labelled, text="note", target="label")

    customers(12, seed=1).drop(TARGETS).write_csv(HERE / "rows.csv")
    for name, model in kept.items():
        model.save(HERE / f"{name}.model")
        model.predict(HERE / "rows.csv").write_csv(HERE / f"{name}.csv")
