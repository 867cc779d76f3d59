"""What chosen labels are worth beside random ones, and how long the next row takes. The answers are the data's own.

python benchmarks/labelling.py [--data FOLDER] [--seeds 5] [TABLE ...]
python benchmarks/labelling.py --timing
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from few_labels import DATA, TABLES, parted

import learnloop as ll

CHOSEN, RANDOM = 200, 400


def answer(session, truth, count):
    """Label one row at a time, as the command does. Return the seconds from each answer to all of the next screen."""
    waits, (row,) = [], session.next_rows()
    for _ in range(count):
        started = time.perf_counter()
        session.answer(row, truth[row])
        (row,), _ = session.next_rows(), (str(session), session.counts)
        waits.append(time.perf_counter() - started)
    return waits


def worth(name, table, target, seeds):
    runs = []
    for seed in range(seeds):
        train, test = parted(table, seed)
        session = ll.label(train.drop(target), target, seed=seed)
        answer(session, train[target], CHOSEN)
        at_random = train.with_columns(pl.when(pl.int_range(pl.len()) < RANDOM).then(pl.col(target)).alias(target))
        chosen, random = (ll.learn(labelled, target, seed=seed) for labelled in (session.table, at_random))
        evaluations = chosen.evaluate(test), random.evaluate(test), chosen.evaluation
        runs.append([evaluation.scores["accuracy"].value for evaluation in evaluations])
    chosen, random, promised = np.mean(runs, axis=0)
    print(f"{name}: accuracy {chosen:.2%} with {CHOSEN} from `label`, {random:.2%} with {RANDOM} at random")
    print(f"  the first was promised as {promised:.2%}", flush=True)


def timing(name, table, target):
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        session = ll.label(table.drop(target), target, answers=Path(folder, "answers.jsonl"))
        session.next_rows()
        first, waits = time.perf_counter() - started, answer(session, table[target], CHOSEN)
        print(f"{name}: first row in {first:.2f} s, then median {np.median(waits):.3f} s, longest {max(waits):.3f} s")
        for _ in range(8):
            for row in session.next_rows(100):
                session.answer(row, table[target][row])
        print(f"  after 1,000 answers, longest of 10: {max(answer(session, table[target], 10)):.3f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["digits", "sms"])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--timing", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.tables:
        file, target, _ = TABLES[name]
        table = ll.read(options.data / file)
        timing(name, table, target) if options.timing else worth(name, table, target, options.seeds)
