"""How long reading takes, beside polars and pandas: `python benchmarks/reading.py [--cpu]`.

The tables are generated. Each figure is the best of a few runs, by the wall clock or, with --cpu, in processor time.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import learnloop as ll
from learnloop.data.reading import as_table

clock = time.process_time if "--cpu" in sys.argv else time.perf_counter


def best(work, runs=3, calls=1):
    seconds = []
    for _ in range(runs):
        started = clock()
        for _ in range(calls):
            work()
        seconds.append((clock() - started) / calls)
    return min(seconds)


def orders(rows):
    """Return four columns of whole numbers, three of decimals, two of categories, and a date."""
    rng = np.random.default_rng(0)
    towns = pl.Series([f"{name} {n}" for n in range(100) for name in ("Orléans", "Besançon", "Nîmes")])
    return pl.DataFrame(
        {
            "order": np.arange(rows),
            "customer": rng.integers(10_000, 99_999, rows),
            "items": rng.poisson(3, rows),
            "age": rng.integers(18, 90, rows),
            "amount": rng.lognormal(4, 1, rows).round(2),
            "weight": rng.gamma(2, 2, rows).round(4),
            "score": pl.Series(np.where(rng.random(rows) < 0.05, np.nan, rng.normal(size=rows).round(5))).fill_nan(
                None
            ),
            "town": towns[rng.integers(0, len(towns), rows)],
            "status": pl.Series(["paid", "open", "late"])[rng.integers(0, 3, rows)],
            "day": np.datetime64("2020-01-01") + rng.integers(0, 1500, rows).astype("timedelta64[D]"),
        }
    )


def files(folder):
    table, clean, local = orders(1_000_000), folder / "clean.csv", folder / "local.csv"
    table.write_csv(clean)
    local.write_bytes(table.write_csv(separator=";", decimal_comma=True).encode("cp1252"))
    assert ll.read(clean).equals(table)
    assert ll.read(local).equals(table)
    for title, path, peer, read in (
        ("A clean million-row CSV", clean, "polars", lambda: pl.read_csv(clean)),
        ("The same", clean, "polars parsing dates", lambda: pl.read_csv(clean, try_parse_dates=True)),
        (
            "With semicolons, decimal commas and Windows-1252",
            local,
            "pandas told so",
            lambda: pd.read_csv(local, sep=";", decimal=",", encoding="cp1252"),
        ),
    ):
        ours, theirs = best(lambda path=path: ll.read(path), 5), best(read, 5)
        print(f"{title}: {ours:.2f} s, against {theirs:.2f} s for {peer} ({ours / theirs:.2f} times)")


def frames():
    table = orders(250_000)
    seconds = np.random.default_rng(1).integers(0, 10**8, len(table)) + 1_600_000_000
    stamps = pl.from_epoch(pl.Series(seconds)).dt.to_string("%Y-%m-%dT%H:%M:%SZ")
    table = table.drop("day").with_columns(
        pl.col("items", "age", "amount", "weight", "status").name.suffix(" before"), stamp=stamps
    )
    frame = table.to_pandas()
    print(f"A pandas frame of 250,000 x 15, with timestamps as text: {best(lambda: as_table(frame)):.2f} s")
    levels = pl.Series([f"level{number:05x}" for number in range(18_000)])
    draws = np.random.default_rng(2).integers(0, len(levels), (60, 50_000))
    wide = pl.DataFrame({f"c{index}": levels[rows] for index, rows in enumerate(draws)})
    print(f"60 categories of 50,000 rows and up to 18,000 levels: {best(lambda: as_table(wide)):.2f} s")
    columns, row = tuple(as_table(frame).columns.values()), [table.row(0, named=True)]
    plain = [*columns[:-1], columns[0]]
    print(f"One row of 15 plain columns: {1e6 * best(lambda: as_table(row, plain), 9, 300):.0f} µs")
    print(f"With one of them a timestamp as text: {1e6 * best(lambda: as_table(row, columns), 9, 300):.0f} µs")


def command(folder):
    ll.learn(orders(500), "status", models="linear").save(folder / "model")
    orders(10).write_csv(folder / "ten.csv")
    words = [sys.executable, "-m", "learnloop", "predict", folder / "model", folder / "ten.csv"]
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run(words, check=True, capture_output=True)
        seconds.append(time.perf_counter() - started)
    print(f"`learnloop predict` on ten rows, by the wall clock: {min(seconds):.2f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    with tempfile.TemporaryDirectory() as scratch:
        files(Path(scratch))
        frames()
        command(Path(scratch))
