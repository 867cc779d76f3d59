"""How often drift raises a false alarm, and how often an update promotes what it should not.

    python benchmarks/monitoring.py [DATA_FOLDER]

Every model is a fixed quick blend, so that hundreds of runs are affordable and none depends on the clock.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import learnloop as ll

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import BOOSTING, LINEAR, fixed

DATA = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared" / "data"
TABLES = {
    "adult": "income",
    "bank_marketing": "deposit",
    "diamonds": "price",
    "california_housing": "median_house_value",
    "app_reviews": "Positive",
}
RECIPE, LEARNED, NEW, RUNS = fixed(LINEAR, BOOSTING, folds=2), 2000, 900, 20


def main():
    counts = Counter()
    for name, target in TABLES.items():
        table = ll.read(DATA / "tables" / f"{name}.csv.gz").sample(fraction=1, shuffle=True, seed=0)
        history, pool = table[:LEARNED], table[LEARNED:]
        model = ll.learn(history, target, models=RECIPE, split="random")
        for seed in range(RUNS):
            for rows in (50, 500, 5000):
                counts["alarms on unshifted rows"] += model.drift(pool.sample(rows, seed=seed)).alarm
                counts["checks of unshifted rows"] += 1
            new = pool.sample(NEW, seed=seed)
            mixed = new.with_columns(pl.col(target).shuffle(seed))
            # Half of the runs forget the history, so that the challenger knows nothing but shuffled labels.
            earlier = {"forget": True} if seed % 2 else {"history": history}
            counts["promoted from shuffled labels"] += model.update(mixed, **earlier).last_update.replaced
            # Forgetting, it learns from as many rows as the current model did, and of the same kind.
            equal = pool.sample(LEARNED * 3 // 2, seed=seed)
            counts["promoted though equally good"] += model.update(equal, forget=True).last_update.replaced
            counts["updates of each kind"] += 1
        for column in (own.name for own in model.columns if own.kind == "number"):
            tilted = pool.sort(pl.col(column).rank() / len(pool) + np.random.default_rng(0).normal(0, 0.3, len(pool)))
            found = model.drift(tilted.tail(len(pool) // 4).sample(500, seed=0))
            counts["tilted samples"] += 1
            counts["tilted samples with a column named"] += bool(found.moved)
            counts["tilted samples with an alarm"] += found.alarm
    for what, count in counts.items():
        print(f"{count:5}  {what}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    main()
