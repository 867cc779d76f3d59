"""Plant ordinary mistakes in real tables, and compare the reported score with the score on fresh rows.

Each run draws 1,000 rows and 6,000 fresh ones, and varies the planted column's name, form and rate. In the fresh
rows a leak no longer knows the outcome, entities are new, and time has moved on. The score is AUC or RMSE.
"""

import warnings
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from honesty_runs import learn, options

import learnloop as ll

TABLES = {
    "tables/adult.csv.gz": "income",
    "tables/bank_marketing.csv.gz": "deposit",
    "messy/Telco-Customer-Churn.csv": "Churn",
    "tables/california_housing.csv.gz": "median_house_value",
    "tables/diamonds.csv.gz": "price",
}
NAMES = ("x17", "status", "aux", "ref", "feature_b", "code", "stage", "v2", "value", "misc")


@dataclass
class Planted:
    train: pl.DataFrame
    fresh: pl.DataFrame
    clean: pl.DataFrame  # For the model without the mistake, with its options.
    options: dict = field(default_factory=dict)


def outcome(table, target):
    """Return the target as a number: for classes, 1 for the rarer."""
    cells = table[target]
    if cells.dtype == pl.String:
        cells = cells == cells.value_counts(sort=True)[target][-1]
    return cells.cast(pl.Float64).to_numpy()


def with_leaks(train, fresh, rng, *leaks):
    """Add columns that in fresh rows hold the same sort of values, for the wrong rows."""
    leaks = [
        pl.Series(str(name), leak, nan_to_null=True) for name, leak in zip(rng.permutation(NAMES), leaks, strict=False)
    ]
    rows = rng.integers(len(train), size=len(fresh))
    return Planted(train.with_columns(leaks), fresh.with_columns(leak[rows] for leak in leaks), train)


def copy(train, fresh, target, rng):
    y, form = outcome(train, target), rng.integers(4)
    noise = rng.normal(size=len(y))
    if y.max() == 1:
        flipped = np.where(rng.random(len(y)) < rng.uniform(0, 0.03), 1 - y, y).astype(int)
        reasons = np.where(y == 1, rng.choice(list("ABCDE"), len(y)), rng.choice(list("XYZ"), len(y)))
        forms = [np.array(["open", "closed"])[flipped], flipped, 40 * y + rng.uniform(2, 8) * noise, reasons]
    else:
        bands = np.searchsorted(np.quantile(y, np.linspace(0, 1, rng.integers(4, 12))[1:-1]), y)
        forms = [np.log(y), (0.83 * y).round(), y + rng.uniform(0.01, 0.1) * y.std() * noise, [f"b{b}" for b in bands]]
    return with_leaks(train, fresh, rng, forms[form])


def parts(train, fresh, target, rng):
    y = outcome(train, target)
    if y.max() == 1:
        return None
    shares = rng.dirichlet(np.full(rng.integers(2, 5), rng.uniform(1, 6)), len(y))
    return with_leaks(train, fresh, rng, *(shares * y[:, None]).round(rng.integers(3)).T)


def filled_afterwards(train, fresh, target, rng):
    y = outcome(train, target)
    happened = y == 1 if y.max() == 1 else y > np.quantile(y, rng.uniform(0.5, 0.8))
    filled = pl.Series(happened & (rng.random(len(y)) < rng.uniform(0.3, 1)))
    dates = np.datetime64("2023-01-01") + rng.integers(0, 400, len(y))
    forms = [rng.lognormal(4, 1, len(y)).round(2), rng.choice(["phone", "letter", "web"], len(y)), dates]
    leak = pl.select(pl.when(filled).then(pl.Series(forms[rng.integers(3)]))).to_series()
    planted = with_leaks(train, fresh, rng, leak)
    planted.fresh = planted.fresh.with_columns(pl.lit(None, leak.dtype).alias(planted.train.columns[-1]))
    return planted


def counter(train, fresh, target, rng):
    train = train.sort(target, descending=bool(rng.integers(2)), maintain_order=True)
    counts = rng.integers(0, 10**6) + rng.integers(1, rng.choice([2, 4, 30]), len(train) + len(fresh)).cumsum()
    counts = pl.Series(str(rng.choice(NAMES)), counts)
    return Planted(train.with_columns(counts[: len(train)]), fresh.with_columns(counts[len(train) :]), train)


def repeated(train, target, rng, share):
    """Repeat a share of the rows, with their numbers slightly changed. Return them and their originals' positions."""
    copies = np.where(rng.random(len(train)) < share, rng.integers(2, rng.integers(3, 8), len(train)), 1)
    source = np.repeat(np.arange(len(train)), copies)
    source = rng.permutation(source) if rng.random() < 0.5 else source
    jitter, rows = rng.choice([0, 0.01, 0.05]), train[source]
    amounts = [cells for cells in rows.drop(target) if cells.dtype.is_numeric() and cells.n_unique() > 20]
    changed = [cells + pl.Series(jitter * cells.std() * rng.normal(size=len(rows))) for cells in amounts]
    return rows.with_columns(changed), source


def near_duplicates(train, fresh, target, rng):
    train = train.head(600)
    return Planted(repeated(train, target, rng, rng.uniform(0.3, 1))[0], fresh, train)


def entities(train, fresh, target, rng):
    train = train.head(600)
    rows, source = repeated(train, target, rng, 1)
    for name in rng.choice(train.drop(target).columns, rng.integers(3), replace=False):  # These differ between visits.
        rows = rows.with_columns(pl.Series(name, rows[str(name)][rng.permutation(len(rows))]))
    codes = rng.permutation(10**5)[: len(train) + len(fresh)]
    ids = pl.Series(str(rng.choice([*NAMES, "customer_id", "acct", "subject"])), codes)
    ids = ids if rng.random() < 0.5 else "K" + ids.cast(pl.String)
    ids = ids.alias(ids.name or "who")
    planted = rows.with_columns(ids[source])
    return Planted(planted, fresh.with_columns(ids[len(train) :]), planted, {"split": ll.ByGroup(ids.name)})


def dated(train, fresh, days, rng):
    """Add the time as a date, a timestamp or a number such as 20240131. Half of the tables are left out of order."""
    dates, name = pl.Series(np.datetime64("2021-03-01") + days), str(rng.choice([*NAMES, "date", "created"]))
    forms = [dates, dates.cast(pl.Datetime("ms")), dates.dt.strftime("%Y%m%d").cast(pl.Int64)]
    times = forms[rng.integers(3)].alias(name)
    train, fresh = train.with_columns(times[: len(train)]), fresh.with_columns(times[len(train) :])
    train = train.sort(name, maintain_order=True) if rng.random() < 0.5 else train
    return Planted(train, fresh, train, {"split": ll.ByTime(name)})


def good_and_bad_weeks(train, fresh, target, rng):
    """Rows with high outcomes fall mostly in certain weeks, which a random split lets a model learn."""
    days, strength = [], rng.uniform(1, 2)
    for rows, first, weeks in ((train, 0, 40), (fresh, 40, 120)):
        y = outcome(rows, target)
        pull = strength * np.outer((y - y.mean()) / y.std(), rng.permutation(np.linspace(-1, 1, weeks)))
        week = (pull + rng.gumbel(size=pull.shape)).argmax(axis=1)
        days.append(7 * (first + week) + rng.integers(0, 7, len(rows)))
    return dated(train, fresh, np.concatenate(days), rng)


def changed_rule(train, fresh, target, rng):
    """An input predicts the outcome well in the early rows, and from some day on is only noise."""
    y, days = outcome(train, target), rng.integers(0, 700, len(train))
    early = days < 700 * rng.uniform(0.3, 0.6)
    tie = rng.uniform(0.7, 0.9)
    signal = tie * (y - y.mean()) / y.std() + (1 - tie**2) ** 0.5 * rng.normal(size=len(y))
    train = train.with_columns(index_value=np.where(early, signal, rng.permutation(signal)))
    fresh = fresh.with_columns(index_value=rng.choice(signal, len(fresh)))
    return dated(train, fresh, np.concatenate([days, rng.integers(700, 800, len(fresh))]), rng)


MISTAKES = (copy, parts, filled_afterwards, counter, near_duplicates, entities, good_and_bad_weeks, changed_rule)


def cases(folder, seeds, only=None):
    for place, (name, target) in enumerate(TABLES.items()):
        whole = ll.read(folder / name).drop("customerID", strict=False)
        for kind, mistake in enumerate(MISTAKES):
            for seed in seeds if not only or mistake.__name__ in only else ():
                rng = np.random.default_rng([seed, place, kind])
                rows = rng.permutation(len(whole))
                if planted := mistake(whole[rows[:1000]], whole[rows[1000:7000]], target, rng):
                    yield name, target, mistake.__name__, seed, planted


def main():
    parser = options(__doc__, runs=3)
    parser.add_argument("--only", nargs="+", choices=[mistake.__name__ for mistake in MISTAKES])
    given = parser.parse_args()
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    held, losses = defaultdict(list), defaultdict(list)
    for name, target, mistake, seed, planted in cases(
        given.data, range(given.seed, given.seed + given.runs), given.only
    ):
        model = learn(planted.train, target, given.seconds, seed)
        reference = learn(planted.clean, target, given.seconds, seed, **planted.options)
        score = "auc" if model.target.classes else "rmse"
        reported = model.evaluation.scores[score]
        fresh, without = (each.evaluate(planted.fresh).scores[score].value for each in (model, reference))
        close = abs(reported.value - fresh) <= (0.03 if score == "auc" else 0.05 * fresh)
        held[mistake].append(close or reported.low <= fresh <= reported.high)
        losses[mistake, score].append(without - fresh if score == "auc" else fresh / without - 1)
        if not held[mistake][-1]:
            print(
                f"missed: {name} {mistake} seed {seed}: {reported}, fresh {fresh:.4g}, split {model.split}", flush=True
            )

    print(f"{'mistake':<20}{'score held':>12}{'AUC lost':>10}{'RMSE added':>12}")
    for label, chosen in (*((mistake, [mistake]) for mistake in held), ("all", list(held))):
        results = [result for mistake in chosen for result in held[mistake]]
        auc, rmse = ([x for mistake in chosen for x in losses[mistake, score]] for score in ("auc", "rmse"))
        lost = f"{np.mean(auc):.4f}" if auc else "-"
        print(f"{label:<20}{f'{sum(results)} of {len(results)}':>12}{lost:>10}{np.mean(rmse):>12.1%}")


if __name__ == "__main__":
    main()
