"""What the benchmarks of decisions and intervals share: their options, and a blend that no clock can disturb."""

import argparse
import warnings
from pathlib import Path

import learnloop as ll
from learnloop.features.encoding import Encoding
from learnloop.models import Boosting, Linear, Network
from learnloop.supervised.recipe import Candidate, Run, Training


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--seconds", type=float, help="Use the default `learn` with this budget, not the fixed blend.")
    parser.add_argument("--tables", nargs="*", help="Only these.")
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    return parser.parse_args()


def learn(table, target, seconds, seed):
    if seconds:
        return ll.learn(table, target, seconds=seconds, seed=seed, split="random")
    labels, small = table[target], len(table) < 2500
    log = labels.dtype.is_numeric() and labels.min() > 0 and labels.skew() > 0.4
    if small:
        boosting = Boosting(rate=0.06, leaves=6, leaf_rows=5, column_share=0.3, rounds=500)
        network = Network(layers=(64, 64), epochs=20, rate=0.01, decay=0.3, dropout=0.15, batch=64)
    else:
        boosting = Boosting(rate=0.1, leaves=40, leaf_rows=10, rounds=300)
        network = Network(layers=(64, 64), epochs=8, rate=0.012, decay=0.2)
    candidates = [
        Candidate(Linear(penalties=(300.0, 100.0, 30.0, 10.0, 3.0)), Encoding(smooth=True, ramps=4), log and small),
        Candidate(boosting, Encoding(pairs=4), log),
        Candidate(network, Encoding(smooth=True, ramps=4 if small else 12, embeddings=True)),
    ]
    recipe = Training(seed, 5, 5, False, tuple(map(Run, candidates)))
    return ll.learn(table, target, models=recipe, split="random")
