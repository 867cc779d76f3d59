"""Time `learn` against its budget on generated tables of awkward shapes, and the command's start-up.

python benchmarks/budgets.py [--seconds 4]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import learnloop as ll

SHAPES = {  # Rows, columns of numbers, of categories, of text, and classes (0 for a number).
    "small": (200, 5, 2, 0, 2),
    "long": (1_000_000, 10, 4, 0, 0),
    "wide": (2_000, 2_000, 0, 0, 2),
    "many categories": (50_000, 2, 60, 0, 2),
    "many classes": (30_000, 20, 2, 0, 200),
    "text": (100_000, 1, 0, 1, 5),
}


def generate(rows, numbers, categories, texts, classes):
    rng = np.random.default_rng(0)
    columns = {f"x{n}": rng.normal(size=rows) for n in range(numbers)}
    signal = sum(np.sin(2 * column) for column in list(columns.values())[:5]) + 0.3 * rng.normal(size=rows)
    for n in range(categories):
        level = rng.integers(0, 5 * (n + 1) ** 2, rows)
        columns[f"c{n}"] = "v" + pl.Series(level).cast(pl.String)
        signal += np.sin(level) / (n + 1)
    for n in range(texts):
        words = rng.zipf(1.3, (rows, 30)) % 20_000
        columns[f"t{n}"] = pl.Series(words).cast(pl.List(pl.String)).list.join("x ")
        signal += (words == 7).sum(axis=1)
    labels = "class " + pl.Series(signal.argsort().argsort() * classes // rows).cast(pl.String) if classes else signal
    return pl.DataFrame(columns | {"y": labels})


def median_seconds(*arguments):
    times = []
    for _ in range(7):
        started = time.perf_counter()
        subprocess.run([Path(sys.executable).with_name("learnloop"), *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=4)
    budget = parser.parse_args().seconds
    print(f"learnloop --help: {median_seconds('--help'):.2f} s")
    for name, shape in SHAPES.items():
        table = generate(*shape)
        started = time.perf_counter()
        model = ll.learn(table, "y", seconds=budget)
        took, evaluation = time.perf_counter() - started, model.evaluation
        with tempfile.TemporaryDirectory() as folder:
            model.save(f"{folder}/m")
            table.head(10).write_csv(f"{folder}/ten.csv")
            cold = median_seconds("predict", f"{folder}/m", f"{folder}/ten.csv")
        share = evaluation.scores[evaluation.metric].value / evaluation.baseline[evaluation.metric].value
        print(f"{name}: learn {took:.1f} s of {budget:g}, loss {share:.2f} of baseline; cold predict {cold:.2f} s")
