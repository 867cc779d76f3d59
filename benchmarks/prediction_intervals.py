"""Measure the coverage and width of 90% intervals on fresh rows, beside constant-width conformal intervals.

The constant width comes from the same model's held-out absolute errors. Each split tests on a quarter of the table.
"""

import numpy as np
import polars as pl
from decision_runs import learn, options

# Target and number of splits. Small tables are split many times, because one test set says little.
TABLES = {
    "auto_mpg": ("Miles_per_Gallon", 12),
    "ames": ("SalePrice", 6),
    "california_housing": ("median_house_value", 2),
    "diamonds": ("price", 1),
    "flights": ("arr_delay", 1),
}
MOST_ROWS = 80_000


def measure(model, fresh, truth):
    errors = np.sort(np.abs(model.held_out.labels - model.held_out.expected[:, 0]))
    margin = errors[int(np.ceil(0.9 * (len(errors) + 1))) - 1]
    belief = model.distribution(fresh)
    lower, upper = belief.interval()
    ours, constant = (lower <= truth) & (truth <= upper), np.abs(truth - belief.predicted) <= margin
    easiest, *_, hardest = np.array_split(np.argsort(belief.deviation()), 4)
    return {
        "covered": ours.mean(),
        "easiest quarter": ours[easiest].mean(),
        "hardest quarter": ours[hardest].mean(),
        "constant: covered": constant.mean(),
        "constant: hardest": constant[hardest].mean(),
        "narrower by": 1 - (upper - lower).mean() / (2 * margin),
    }


def geyser(given):
    table = pl.read_csv(given.data / "classics" / "faithful.csv")
    model = learn(table.select("waiting", long=pl.col("eruptions") > 3), "waiting", given.seconds, 0)
    bounds = np.transpose(model.distribution({"long": [False, True]}).interval()).round(1).tolist()
    model = learn(table.select("waiting", coin=np.random.default_rng(0).random(272)), "waiting", given.seconds, 0)
    grid = np.arange(40, 100)
    [density] = model.distribution({"coin": [0.5]}).density(grid)
    peaks = grid[1:-1][(density[1:-1] > density[:-2]) & (density[1:-1] > density[2:])]
    print(f"Geyser: waits after short and long eruptions {bounds}; peaks given nothing useful {peaks.tolist()}")


if __name__ == "__main__":
    given, savings = options(__doc__), []
    for name in given.tables or TABLES:
        (target, splits), results = TABLES[name], []
        table = pl.read_csv(given.data / "tables" / f"{name}.csv.gz", infer_schema_length=None)
        for seed in range(splits):
            rows = table.sample(min(len(table), MOST_ROWS), shuffle=True, seed=seed)
            fresh, known = rows[: len(rows) // 4], rows[len(rows) // 4 :]
            results.append(measure(learn(known, target, given.seconds, seed), fresh, fresh[target].to_numpy()))
        means = pl.DataFrame(results).mean().row(0, named=True)
        savings.append(means["narrower by"])
        print(f"{name:<19}", "  ".join(f"{key} {value:.1%}" for key, value in means.items()), flush=True)
    print(f"Narrower by {np.mean(savings):.1%} on average")
    geyser(given)
