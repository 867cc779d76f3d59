"""The peers' side of streaming.py, which runs this in their own environment. Each is at its defaults."""

import json
import sys
import time
from pathlib import Path

from river import compose, forest, linear_model, preprocessing
from vowpalwabbit import Workspace


def river(model, rows, labels):
    chances, started = [], time.perf_counter()
    for row, label in zip(rows, labels, strict=True):
        chances.append(model.predict_proba_one(row).get(True, 0.5))
        model.learn_one(row, label)
    return chances, time.perf_counter() - started


class ScaledLogistic:
    """Scaled numbers beside indicators that are built by hand, which is quicker than River's own pipeline."""

    def __init__(self):
        self.scaler, self.model = preprocessing.StandardScaler(), linear_model.LogisticRegression()

    def predict_proba_one(self, row):
        return self.model.predict_proba_one(self.scaler.transform_one(row[0]) | row[1])

    def learn_one(self, row, label):
        self.scaler.learn_one(row[0])
        self.model.learn_one(self.scaler.transform_one(row[0]) | row[1], label)


def split(row):
    numbers = {name: cell for name, cell in row.items() if isinstance(cell, int | float)}
    return numbers, {f"{name}={cell}": 1 for name, cell in row.items() if isinstance(cell, str)}


def logistic(rows, labels, folder):
    numbers, levels = (
        preprocessing.StandardScaler(),
        compose.SelectType(str) | preprocessing.OneHotEncoder(drop_zeros=True),
    )
    steps = (compose.SelectType(int, float) | numbers) + levels if split(rows[0])[1] else numbers
    return river(steps | linear_model.LogisticRegression(), rows, labels)


def lean_logistic(rows, labels, folder):
    return river(ScaledLogistic(), map(split, rows), labels)


def adaptive_forest(rows, labels, folder):
    return river(forest.ARFClassifier(seed=0), rows, labels)


def vowpal_wabbit(rows, labels, folder):
    """Its own driver reads a file in its own format, which is its quickest way."""
    with (folder / "rows.vw").open("w") as file:
        for row, label in zip(rows, labels, strict=True):
            cells = {"".join(name.split()): value for part in split(row) for name, value in part.items()}
            print(1 if label else -1, "|", *(f"{name}:{value}" for name, value in cells.items()), file=file)
    files = ["-d", str(folder / "rows.vw"), "-p", str(folder / "chances")]
    started = time.perf_counter()
    Workspace(arg_list=[*files, "--loss_function", "logistic", "--link", "logistic", "--quiet"]).finish()
    seconds = time.perf_counter() - started
    return [float(line) for line in (folder / "chances").read_text().split()], seconds


PEERS = {
    "River logistic, by hand": lean_logistic,
    "River logistic": logistic,
    "River forest": adaptive_forest,
    "VW": vowpal_wabbit,
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    rows = json.loads((folder / "rows.json").read_text())
    labels = [row.pop("y") for row in rows]
    json.dump({name: PEERS[name](rows, labels, folder) for name in sys.argv[2:]}, sys.stdout)
