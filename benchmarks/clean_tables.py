"""Show what the checks leave out of tables with no planted mistake, the split they choose, and the time they take."""

import argparse
import time
from pathlib import Path

import polars as pl

from learnloop.data.reading import as_table
from learnloop.supervised.preparation import Request, prepare

OTHERS = {
    "series/bike_hourly.csv.gz": "cnt",
    "series/bike_daily.csv": "cnt",
    "streams/elec2.csv.gz": "class",
    "classics/iris.csv": "species",
    "classics/digits.csv.gz": "digit",
    "mail/sms.csv.gz": "label",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--findings", action="store_true", help="print every finding")
    given = parser.parse_args()
    index = pl.read_csv(given.data / "tables" / "index.csv").select("name", "target").rows()
    for file, target in ({f"tables/{name}.csv.gz": target for name, target in index} | OTHERS).items():
        table = as_table(given.data / file)
        wall, processor = time.perf_counter(), time.process_time()
        prepared = prepare(table, Request(target))
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        left_out = sorted(set(table.columns) - {target} - {column.name for column in prepared.columns})
        name = Path(file).name.split(".")[0]
        print(f"{name:<20}{wall:5.2f} s ({processor:.2f} s of CPU)  {prepared.split}, left out {left_out or 'nothing'}")
        for finding in prepared.findings if given.findings else ():
            print(f"    {finding.kind}: {finding}")
