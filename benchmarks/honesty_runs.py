"""What the honesty benchmarks share: their options, and how each small run learns."""

import argparse
from pathlib import Path

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.features.encoding import Encoding
from learnloop.models import Boosting, Linear
from learnloop.supervised.preparation import Request, prepare
from learnloop.supervised.recipe import Candidate, Run, Training

# Strong enough to exploit any of the mistakes, and quick enough for hundreds of runs. No clock affects it.
QUICK = (
    Run(Candidate(Linear(penalties=(100.0, 10.0, 1.0)), Encoding(smooth=True, ramps=4, tokens=True))),
    Run(Candidate(Boosting(rate=0.15, leaves=12, rounds=60, leaf_rows=8), Encoding())),
)


def options(description, runs):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--seconds", type=float, help="use the default learn with this budget, not the quick recipe")
    return parser


def learn(table, target, seconds, seed, **given):
    if seconds:
        return ll.learn(table, target, seconds=seconds, seed=seed, **given)
    refit = prepare(as_table(table), Request(target, **given)).layout.chronological
    return ll.learn(table, target, models=Training(seed, 5, 5, refit, QUICK), **given)
