"""Every command that reads a table, on a small and a large generated one, beside the cost of reading it.

    python benchmarks/commands.py FOLDER [COMMAND...]

Times are by the wall clock, from starting Python to its exit. The default `learn`, `forecast` and
`language` spend whatever seconds they are given, so they are run with a method or a count of steps named.
"""

import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from scale import orders

SIZES = (1000, 200_000)
COMMANDS = {
    "inspect": "inspect orders.csv --target returned",
    "learn": "learn orders.csv --target returned --models linear --seconds 600 -o orders.model",
    "predict": "predict orders.model orders.csv -o scored.csv",
    "evaluate": "evaluate orders.model orders.csv",
    "drift": "drift orders.model orders.csv",
    "update": "update orders.model later.csv --history orders.csv --dry-run",
    "show": "show orders.model",
    "prepare": "prepare orders.csv --step 'bins(amount, 5)' -o prepared.csv",
    "rank": "rank orders.csv --target returned",
    "stream": "stream orders.csv --target returned",
    "label": "label unlabelled.csv --target returned --next 20 -o next.csv",
    "cluster": "cluster orders.csv",
    "outliers": "outliers orders.csv",
    "reduce": "reduce orders.csv",
    "density": "density orders.csv",
    "itemsets": "itemsets orders.csv -o itemsets.csv",
    "rules": "rules orders.csv",
    "recommend": "recommend visits.csv --user user --item item",
    "forecast": "forecast sales.csv --target sold --time day --series shop --horizon 7 --method smoothing",
    "policy": "policy offers.csv --action kind --reward sold --propensity chance",
}


def write_inputs(folder, rows):
    rng, table, days = np.random.default_rng(0), orders(rows, seed=1), np.arange(rows) % 200
    tables = {
        "orders": table,
        "later": orders(rows // 2, seed=2),
        "unlabelled": table.with_columns(pl.when(pl.int_range(rows) < 40).then("returned")),
        "visits": pl.DataFrame({"user": rng.integers(0, rows // 20, rows), "item": rng.zipf(1.2, rows) % (rows // 20)}),
        "sales": pl.DataFrame(
            {"shop": np.arange(rows) // 200, "day": days.astype("datetime64[D]"), "sold": rng.poisson(20 + days % 7)}
        ),
        "offers": table.drop("returned").with_columns(sold=(table["returned"] == "no").cast(int), chance=1 / 8),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, own in tables.items():
        own.write_csv(folder / f"{name}.csv")


def seconds(arguments, folder):
    before = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return time.perf_counter() - before


def main():
    folders = [Path(sys.argv[1], str(rows)) for rows in SIZES]
    for folder, rows in zip(folders, SIZES, strict=True):
        write_inputs(folder, rows)
    reading = [seconds(["-c", "import polars; polars.read_csv('orders.csv')"], folder) for folder in folders]
    print(f"{'read_csv':<10}", *(f"{own:6.2f} s       " for own in reading), flush=True)
    for name in sys.argv[2:] or COMMANDS:
        spent = [seconds(["-m", "learnloop", *shlex.split(COMMANDS[name])], folder) for folder in folders]
        print(
            f"{name:<10}",
            *(f"{own:6.2f} s {own / base:5.0f}x" for own, base in zip(spent, reading, strict=True)),
            flush=True,
        )


if __name__ == "__main__":
    main()
