"""Time and peak memory of the commands on millions of generated rows.

    python benchmarks/scale.py FOLDER score|learn

FOLDER keeps the generated files, which take 2 GB.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

FOLDER = Path(sys.argv[1])
MILLION = 1_000_000


def orders(rows, seed):
    """Return twelve inputs, as a shop might have them, and whether each order was returned."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(6, rows))
    town, kind = rng.zipf(1.5, rows) % 3000, rng.integers(0, 8, rows)
    signal = numbers[0] * numbers[1] + np.sin(2 * numbers[2]) + 0.5 * np.sin(town) + kind / 8 - 1.5
    return pl.DataFrame(
        {
            **{f"measure_{index}": values.round(3) for index, values in enumerate(numbers)},
            "amount": rng.lognormal(3, 1, rows).round(2),
            "items": rng.poisson(2, rows),
            "town": "town" + pl.Series(town).cast(pl.String),
            "kind": pl.Series(["books", "games", "food", "toys", "tools", "shoes", "music", "garden"])[kind],
            "gift": rng.random(rows) < 0.1,
            "ordered": np.datetime64("2022-01-01") + rng.integers(0, 1000, rows).astype("timedelta64[D]"),
            "returned": pl.Series(["no", "yes"])[(signal + rng.logistic(size=rows) > 0).astype(int)],
        }
    )


def generated(millions, suffix):
    path = FOLDER / f"{millions}m.{suffix}"
    if not path.exists():
        if suffix == "parquet":
            pl.scan_csv(generated(millions, "csv"), try_parse_dates=True).sink_parquet(path)
        else:
            with path.open("wb") as file:
                for seed in range(millions):
                    orders(MILLION, seed).write_csv(file, include_header=not seed)
    return path


def measured(*arguments):
    """Return the command's seconds and peak gigabytes, and what it printed."""
    # A child's peak starts at its parent's size, so a small process stands between.
    report = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1).ru_maxrss)"
    )
    command = [sys.executable, "-c", report, sys.executable, "-m", "learnloop", *map(os.fspath, arguments)]
    started = time.perf_counter()
    *printed, peak = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return time.perf_counter() - started, int(peak) * 1024 / 1e9, "\n".join(printed)


def score():
    model = FOLDER / "small.model"
    if not model.exists():
        orders(20_000, seed=100).write_csv(FOLDER / "small.csv")
        measured("learn", FOLDER / "small.csv", "--target", "returned", "--seconds", "4", "-o", model)
    for command, suffix in (("predict", "csv"), ("predict", "parquet"), ("evaluate", "csv"), ("drift", "csv")):
        output = ("-o", FOLDER / f"scored.{suffix}") if command == "predict" else ()
        small, large = (measured(command, model, generated(millions, suffix), *output) for millions in (1, 10))
        print(
            f"{command} {suffix}: 1M rows {small[0]:.1f} s, {small[1]:.2f} GB; 10M rows {large[0]:.1f} s, "
            f"{large[1]:.2f} GB; ratios {large[0] / small[0]:.1f} and {large[1] / small[1]:.2f}",
            flush=True,
        )


def learn():
    options = "--target", "returned", "--seconds", "120", "-o", FOLDER / "large.model"
    seconds, gigabytes, printed = measured("learn", generated(5, "csv"), *options)
    print(f"{printed}\n\n5M rows: {seconds:.1f} s of 120, {gigabytes:.2f} GB")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    {"score": score, "learn": learn}[sys.argv[2]]()
