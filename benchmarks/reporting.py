"""Time the report and the reasons on one table, and measure how near the reasons are to exact Shapley values.

python benchmarks/reporting.py [DATA_FOLDER] [--table adult] [--seconds 15]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.data.summaries import reference_rows
from learnloop.evaluation.shapley import shapley

COMPARED_ROWS = 40
THOROUGH_REFERENCES = 600


def timed(name, *arguments):
    """Run Python afresh, so that imports and loading the model count."""
    started, before = time.monotonic(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    print(f"{name:<28} {time.monotonic() - started:5.2f} s   ({sum(os.times()[2:4]) - before:.2f} s of CPU)")


def compare(model, rows):
    """Set the reasons beside those from many more reference rows and orders."""
    reasons, names = model.explain(rows), [column.name for column in model.columns]
    outputs = [f"p_{label}" for label in model.target.classes] or ["prediction"]
    reference = reference_rows(model.summaries, THOROUGH_REFERENCES, seed=1)
    thorough = shapley(model.expected, as_table(rows, like=model.columns), reference).effects
    thorough = thorough[np.arange(len(rows)), :, [outputs.index(name) for name in reasons["explains"]]]
    ours = np.column_stack([reasons[name] for name in names])
    strongest = np.argsort(-abs(ours), axis=1)[:, :3] == abs(thorough).argmax(axis=1)[:, None]
    print(f"Against {THOROUGH_REFERENCES} reference rows, on {len(rows)} rows:")
    print(f"  correlation of the effects                    {np.corrcoef(ours.ravel(), thorough.ravel())[0, 1]:.3f}")
    print(f"  its strongest column is among our first three {strongest.any(axis=1).mean():.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--table", default="adult")
    parser.add_argument("--seconds", type=float, default=15)
    given = parser.parse_args()
    target = pl.read_csv(given.folder / "tables" / "index.csv").filter(name=given.table)["target"][0]
    table = pl.read_csv(source := given.folder / "tables" / f"{given.table}.csv.gz", infer_schema_length=None)
    model = ll.learn(table, target, seconds=given.seconds)
    with tempfile.TemporaryDirectory() as folder:
        saved, rows, page = (Path(folder) / name for name in ("saved.model", "rows.csv", "report.html"))
        model.save(saved)
        (sample := table.sample(min(1000, len(table)), seed=0)).write_csv(rows)
        timed("report", "-c", "import sys, learnloop; learnloop.load(sys.argv[1]).report(sys.argv[2])", saved, page)
        timed(f"reasons for {len(sample):,} rows", "-m", "learnloop", "predict", saved, rows, "--reasons", 3)
        timed("inspect, with a report", "-m", "learnloop", "inspect", source, "--target", target, "--report", page)
    compare(model, sample.head(COMPARED_ROWS))
