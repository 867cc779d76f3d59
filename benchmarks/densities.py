"""Measure `density` on the geyser and beside scikit-learn.

python benchmarks/densities.py [DATA_FOLDER] [--only geyser|peers]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity

import learnloop as ll

# Columns that are hardly rounded, since a peer gains without limit from a spike on each repeated value.
TABLES = {
    "classics/faithful.csv": ["eruptions", "waiting"],
    "tables/california_housing.csv.gz": ["longitude", "latitude", "total_rooms", "population", "median_income"],
    "tables/diamonds.csv.gz": ["carat", "price", "x", "z"],
}


def geyser(data: Path) -> None:
    table = pl.read_csv(data / "classics" / "faithful.csv")
    for method in ("auto", "kernel"):
        waits, joint = ll.density(table, ["waiting"], method=method), ll.density(table, method=method)
        print(f"{waits.method}: mean {waits.mean('waiting'):.1f}, peaks {waits.peaks('waiting')}")
        for span in ((66, 76), (75, 85)):
            recorded = table["waiting"].is_between(*span).mean()
            print(f"  wait in {span}: {waits.probability({'waiting': span}):.1%}; recorded {recorded:.1%}")
        for span in ((None, 3), (3, None)):
            print(f"  90% of waits after an eruption in {span}: {joint.interval('waiting', 0.9, {'eruptions': span})}")


def peers(data: Path) -> None:
    print("Log density of fresh rows (CPU seconds to fit): our default, our kernels, KernelDensity, GaussianMixture")
    for name, columns in TABLES.items():
        table = pl.read_csv(data / name).select(columns)
        splits = 10 if len(table) < 1000 else 1  # One split of a small table is mostly luck.
        results = np.mean([_beside_peers(table, seed) for seed in range(splits)], axis=0)
        print(f"  {name:<34}", *(f"{score:8.2f} ({seconds:.1f} s)" for score, seconds in results))


def _beside_peers(table: pl.DataFrame, seed: int) -> list[tuple[float, float]]:
    table = table.sample(fraction=1, shuffle=True, seed=seed).head(4000)
    old, new = table[: len(table) * 3 // 4], table[len(table) * 3 // 4 :]
    results = []
    for method in ("auto", "kernel"):
        started = time.process_time()
        ours = ll.density(old, method=method)
        seconds = time.process_time() - started
        results.append((ours.predict(new)["log_density"].mean(), seconds))
    mean, deviation = old.to_numpy().mean(axis=0), old.to_numpy().std(axis=0)
    for peer, grid in (
        (KernelDensity(), {"bandwidth": np.geomspace(0.03, 1, 8)}),
        (GaussianMixture(random_state=0), {"n_components": [1, 2, 3, 4, 6, 10, 16, 28]}),
    ):
        started = time.process_time()
        search = GridSearchCV(peer, grid).fit((old.to_numpy() - mean) / deviation)
        seconds = time.process_time() - started
        logs = search.score_samples((new.to_numpy() - mean) / deviation) - np.log(deviation).sum()
        results.append((logs.mean(), seconds))
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--only", choices=["geyser", "peers"])
    given = parser.parse_args()

    for part in [given.only] if given.only else ["geyser", "peers"]:
        {"geyser": geyser, "peers": peers}[part](given.data)
