"""How well `cluster` finds groups, and finds none in noise.

python benchmarks/clustering.py [DATA_FOLDER] [--parts known,noise,shapes]
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

import learnloop as ll


def known(data: Path) -> None:
    geyser = ll.cluster(data / "classics" / "faithful.csv")
    print(f"geyser: {geyser.headline()} Mean waits {geyser.centres['waiting'].round(1).to_list()}")
    digits = pl.read_csv(data / "classics" / "digits.csv.gz")
    for method, seeds in (("auto", 5), ("kmeans", 5), ("mixture", 1), ("hierarchical", 1)):
        found = [ll.cluster(digits, 10, method=method, ignore=["digit"], seed=seed) for seed in range(seeds)]
        scores = [round(adjusted_rand_score(digits["digit"], own.labels), 3) for own in found]
        print(f"digits, 10 groups, {method}: adjusted Rand index by seed {scores}")


def noise(_: Path) -> None:
    rng = np.random.default_rng(7)
    draws = {"uniform": rng.random, "normal": rng.standard_normal, "lognormal": lambda size: rng.lognormal(size=size)}
    sizes = [(50, 2), (200, 1), (200, 2), (100, 30), (500, 2), (500, 5), (1000, 2), (1000, 10)]
    for name, draw in draws.items():
        tables = [size for size in sizes for _ in range(12 if name == "uniform" else 4)]
        wrong = [size for size in tables if ll.cluster(draw(size), method="kmeans").has_groups]
        print(f"{name} noise: groups found in {len(wrong)} of {len(tables)} tables {wrong}")
    large = [(name, width) for name in draws for width in (5, 10, 20)]
    wrong = [own for own in large if ll.cluster(draws[own[0]]((4000, own[1])), 1).has_groups]
    print(f"4,000 rows of noise: groups found in {len(wrong)} of {len(large)} tables {wrong}")
    pairs = [(draw, width) for draw in ("uniform", "normal") for width in (2, 4, 8) for _ in range(8)]
    sides = 8 * (np.arange(200)[:, None] % 2)
    wrong = [pair for pair in pairs if ll.cluster(draws[pair[0]]((200, pair[1])) + sides, 1).natural_count != 2]
    print(f"two masses far apart: miscounted in {len(wrong)} of {len(pairs)} tables {wrong}")


def shapes(_: Path) -> None:
    round_, kinds = datasets.make_blobs(1000, random_state=170)
    tables = {
        "moons": datasets.make_moons(600, noise=0.07, random_state=1),
        "rings": datasets.make_circles(1000, noise=0.05, factor=0.5, random_state=1),
        "stretched": (round_ @ [[0.6, -0.6], [-0.4, 0.8]], kinds),
        "uneven sizes": datasets.make_blobs([2000, 100, 30], centers=[[0, 0], [8, 0], [0, 9]], random_state=2),
        "15 blobs": datasets.make_blobs(3000, 8, centers=15, random_state=1),
        **{
            name: getattr(datasets, f"load_{name}")(return_X_y=True)
            for name in ("iris", "wine", "breast_cancer", "digits")
        },
    }
    for name, (points, truth) in tables.items():
        found = ll.cluster(points)
        score = adjusted_rand_score(truth, found.labels)
        print(f"{name:<14} {len(set(truth)):>2} classes, {found.count:>2} found, {found.method:<8} ARI {score:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--parts", default="known,noise,shapes")
    given = parser.parse_args()
    for part in given.parts.split(","):
        {"known": known, "noise": noise, "shapes": shapes}[part](given.data)
