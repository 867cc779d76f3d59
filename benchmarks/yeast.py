"""Learn yeast's 14 labels in one call, and score the model on rows that it never saw.

python benchmarks/yeast.py [DATA_FOLDER] [--seconds 30] [--seed 0] [--models NAMES]
"""

import argparse
import time
from pathlib import Path

import polars as pl

import learnloop as ll

TRAINING_ROWS = 1500  # The sizes of the published split, which leaves 917 to test on.

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models")
    given = parser.parse_args()

    table = pl.read_csv(given.data / "multilabel" / "yeast.csv.gz").sample(fraction=1, shuffle=True, seed=given.seed)
    labels = [name for name in table.columns if name.startswith("Class")]
    started = time.monotonic()
    model = ll.learn(table[:TRAINING_ROWS], labels, seconds=given.seconds, models=given.models, seed=given.seed)
    print(f"Learned in {time.monotonic() - started:.1f} s of {given.seconds:g}.")
    fresh = model.evaluate(table[TRAINING_ROWS:])
    for name in ("hamming_loss", "exact_match", "micro_f1", "macro_f1"):
        print(f"{name:<13} fresh {fresh.scores[name]}; reported {model.evaluation.scores[name]}")
