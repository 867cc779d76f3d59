"""The time and memory of commands that need no target, at their defaults, on all the flights.

python benchmarks/large_unlabelled.py [COMMAND...] [--data FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("jobs", nargs="*", default=["cluster", "outliers", "reduce", "density"])
    given = parser.parse_args()

    flights = (given.data / "tables" / "flights.csv.gz").resolve()
    for job in given.jobs:
        with tempfile.TemporaryDirectory() as folder:
            started = time.monotonic()
            child = subprocess.Popen([sys.executable, "-m", "learnloop", *job.split(), flights], cwd=folder)
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{job} failed.")
        wall, processor = time.monotonic() - started, usage.ru_utime + usage.ru_stime
        print(
            f"== {job}: {wall:.1f} s, {processor:.1f} s of processor time, {usage.ru_maxrss * 1024 / 1e9:.2f} GB",
            flush=True,
        )
