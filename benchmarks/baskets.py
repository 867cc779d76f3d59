"""Frequent itemsets beside mlxtend, and the defaults on a large table.

python benchmarks/baskets.py [peers] [limits] [--data FOLDER]

peers: the itemsets must equal those of mlxtend's FP-growth. Both start from lists of items, and learnloop also from the
file. mlxtend's time is given with and without its one-hot encoding. limits: a fresh process's time and peak memory.
"""

import argparse
import gzip
import subprocess
import sys
import time
import warnings
from pathlib import Path

import learnloop as ll

CASES = (
    ("groceries.txt", ",", 0.001),
    ("retail.dat.gz", None, 0.001),
    ("mushroom.dat.gz", None, 0.1),
    ("retail.dat.gz", None, 0.01),
    ("mushroom.dat.gz", None, 0.4),
)
FRESH = (
    ("rules", "tables/flights.csv.gz", None),
    ("itemsets", "tables/flights.csv.gz", None),
    ("itemsets", "baskets/groceries.txt", 0.001),
    ("itemsets", "baskets/mushroom.dat.gz", 0.001),
    ("itemsets", "baskets/retail.dat.gz", 0.00001),
    ("itemsets", "tables/flights.csv.gz", 0.00001),
)
CALL = """
import time; start = time.perf_counter()
import learnloop as ll
try:
    found = f"{{len(ll.{}({!r}, {})):,}} found"
except ll.LearnloopError as error:
    found = "refused. " + str(error).split(". ")[1]
peak = int(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]) * 1024
print(f"{{time.perf_counter() - start:.1f}} s ({{time.process_time():.1f}} s of CPU), {{peak / 1e9:.2f}} GB: {{found}}")
"""


def timed(function, *arguments, **options):
    start = time.perf_counter(), time.process_time()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start[0], time.process_time() - start[1]


def one_hot(baskets):
    import pandas as pd
    from mlxtend.preprocessing import TransactionEncoder

    encoder = TransactionEncoder().fit(baskets)
    return pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_)


def peers(folder):
    from mlxtend.frequent_patterns import fpgrowth

    warnings.simplefilter("ignore", ll.LearnloopWarning)
    mine = ll.itemsets  # As with the peer, importing is not timed here.
    for name, separator, support in CASES:
        path = folder / "baskets" / name
        with (gzip.open if name.endswith(".gz") else open)(path, "rt") as file:
            baskets = [[item.strip() for item in line.split(separator)] for line in file]
        ours = {"lists": timed(mine, baskets, support), "the file": timed(mine, path, support)}
        frame, *encoding = timed(one_hot, baskets)
        theirs, wall, cpu = timed(fpgrowth, frame, min_support=support, use_colnames=True)
        expected = dict(zip(theirs["itemsets"], (theirs["support"] * len(baskets)).round(), strict=True))
        print(f"{name} at {support}: mlxtend {wall:.2f} s ({cpu:.2f} s of CPU), and {encoding[0]:.2f} s to encode")
        for source, (table, own_wall, own_cpu) in ours.items():
            found = {frozenset(map(str, items)): count for items, count in table["items", "count"].iter_rows()}
            print(
                f"  from {source}: {len(table):,} itemsets, {'equal' if found == expected else 'DIFFERENT'}, "
                f"{own_wall:.3f} s ({own_cpu:.3f} s of CPU): {wall / own_wall:.0f} times as fast ({cpu / own_cpu:.0f})"
            )


def limits(folder):
    for job, name, support in FRESH:
        print(f"{job} of {name} at {support or 'the default'}: ", end="", flush=True)
        subprocess.run(
            [sys.executable, "-W", "ignore", "-c", CALL.format(job, str(folder / name), support)], check=True
        )


if __name__ == "__main__":
    parts = {"peers": peers, "limits": limits}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.data)
