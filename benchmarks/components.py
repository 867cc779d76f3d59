"""Rebuild held-out digits by each method of `reduce`, beside scikit-learn's PCA of the same width.

python benchmarks/components.py [DATA_FOLDER] [--widths 2 8 16] [--seeds 3]
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.decomposition import PCA

import learnloop as ll

METHODS = ("pca", "autoencoder", "rbm")
TRAINING_ROWS = 1400


def errors(pixels: pl.DataFrame, width: int, seed: int) -> list[float]:
    shuffled = pixels.sample(fraction=1, shuffle=True, seed=seed)
    old, new = shuffled[:TRAINING_ROWS], shuffled[TRAINING_ROWS:]
    peer = PCA(width).fit(old.to_numpy())
    rebuilt = [peer.inverse_transform(peer.transform(new.to_numpy()))]
    rebuilt += [ll.reduce(old, width, method=method, seed=seed).reconstruct(new).to_numpy() for method in METHODS]
    return [float(np.mean((images - new.to_numpy()) ** 2)) for images in rebuilt]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--widths", type=int, nargs="+", default=[2, 8, 16])
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()

    digits = pl.read_csv(given.data / "classics" / "digits.csv.gz").drop("digit")
    print("Mean squared error of a held-out pixel")
    print("width", *(f"{name:>13}" for name in ("scikit-learn", *METHODS)))
    for width in given.widths:
        means = np.mean([errors(digits, width, seed) for seed in range(given.seeds)], axis=0)
        print(f"{width:5}", *(f"{mean:13.2f}" for mean in means), flush=True)
