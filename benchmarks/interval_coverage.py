"""Measure whether the 95% intervals and `beats_baseline` keep their promises on small tables.

Coverage: learn from 200 to 800 rows, and ask whether the interval holds the model's score on 10,000 fresh rows. The
plain bootstrap resamples the same held-out rows one by one.
"""

import warnings
from collections import defaultdict

import numpy as np
import polars as pl
from honesty_runs import learn, options
from scipy.stats import rankdata

import learnloop as ll

TABLES = {
    "adult": "income",
    "bank_marketing": "deposit",
    "california_housing": "median_house_value",
    "diamonds": "price",
}


def plain_widths(held_out, rng):
    rows = rng.integers(len(held_out.labels), size=(500, len(held_out.labels)))
    labels, predicted = held_out.labels[rows], held_out.expected[rows, -1]
    if held_out.expected.shape[1] == 1:
        errors = predicted - labels
        scores = {"rmse": np.sqrt((errors**2).mean(axis=1)), "mae": np.abs(errors).mean(axis=1)}
    else:
        ones = labels.sum(axis=1)
        wins = (rankdata(predicted, axis=1) * labels).sum(axis=1) - ones * (ones + 1) / 2
        scores = {
            "log_loss": -np.log(np.where(labels, predicted, 1 - predicted)).mean(axis=1),
            "accuracy": ((predicted > 0.5) == labels).mean(axis=1),
            "auc": wins / (ones * (labels.shape[1] - ones)),
        }
    return {name: np.ptp(np.quantile(values, [0.025, 0.975])) for name, values in scores.items()}


def coverage(given, seeds):
    tables = [(ll.read(given.data / "tables" / f"{name}.csv.gz"), target) for name, target in TABLES.items()]
    covered, widths = defaultdict(list), defaultdict(list)
    for seed in seeds:
        (whole, target), rng = tables[seed % len(tables)], np.random.default_rng(seed)
        rows, size = rng.permutation(len(whole)), rng.integers(200, 801)
        model = learn(whole[rows[:size]], target, given.seconds, seed)
        fresh = model.evaluate(whole[rows[size : size + 10_000]]).scores
        for name, plain in plain_widths(model.held_out, rng).items():
            reported = model.evaluation.scores[name]
            covered[name].append(reported.low <= fresh[name].value <= reported.high)
            widths[name].append((reported.high - reported.low) / plain)
    for name, results in covered.items():
        width = f"{np.mean(widths[name]):.2f} times the plain width on average, {max(widths[name]):.2f} at most"
        print(f"{name:<9} covered in {sum(results)} of {len(results)}; {width}")
    print(f"all       covered in {np.mean([result for results in covered.values() for result in results]):.1%}")


def noise(given, seeds):
    wins = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        size = rng.integers(100, 501)
        columns = {f"x{index}": rng.normal(size=size) for index in range(rng.choice([5, 30, 200]))}
        columns["kind"] = [f"k{level}" for level in rng.integers(31, size=size)]
        columns["y"] = rng.normal(size=size) if seed % 3 == 0 else rng.random(size) < rng.uniform(0.15, 0.5)
        wins += learn(pl.DataFrame(columns), "y", given.seconds, seed).evaluation.beats_baseline
    print(f"noise beat the baseline in {wins} of {len(seeds)}")


def weak_signal(given, seeds):
    whole = ll.read(given.data / "tables" / "german_credit.csv.gz")
    samples = (whole[np.random.default_rng(seed).permutation(len(whole))[:500]] for seed in seeds)
    wins = sum(
        learn(rows, "class", given.seconds, seed).evaluation.beats_baseline
        for seed, rows in zip(seeds, samples, strict=True)
    )
    print(f"500 rows of german_credit beat the baseline in {wins} of {len(seeds)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, noise, weak_signal)}
    parser = options(__doc__, runs=100)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    given = parser.parse_args()
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    for name in given.only:
        parts[name](given, range(given.seed, given.seed + given.runs))
