"""Time each named family against scikit-learn's own cross-validation, refit and one-row prediction.

    python benchmarks/families.py [--table adult|letter] [--only FAMILY ...] [DATA_FOLDER]

Both sides get the same settings, five folds and one core, and times are processor time. Ours is the whole call to
`learn`, less its checks and its scoring (intervals and the report's figures), which scikit-learn's side does not
do. Each cell has our figure, then theirs.
"""

import argparse
import os
import time
import warnings
from collections import Counter
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from statistics import median
from unittest.mock import patch

if hasattr(os, "sched_setaffinity"):  # Before any library counts the cores.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import learnloop as ll
from learnloop import models
from learnloop.supervised.preparation import Prepared

TARGETS = {"adult": "income", "letter": "lettr"}
# Our recipe, scikit-learn's estimator, and the rows of each table that make a fit long enough to time.
FAMILIES = {
    "linear": (models.Linear(penalties=1), LogisticRegression(max_iter=400), 48_000, 20_000),
    "tree": (models.Tree(leaves=128), DecisionTreeClassifier(max_leaf_nodes=128), 48_000, 20_000),
    "forest": (models.Forest(trees=50), RandomForestClassifier(50, max_leaf_nodes=4096), 10_000, 10_000),
    "boosting": (
        models.Boosting(rate=0.1, rounds=20, row_share=1, column_share=1),
        HistGradientBoostingClassifier(max_iter=20, l2_regularization=1, early_stopping=False),
        15_000,
        2_500,
    ),
    "neighbours": (models.Neighbours(count=5), KNeighborsClassifier(5), 15_000, 20_000),
    "svm": (models.SVM(cost=1), SVC(), 5_000, 4_000),
    "lda": (models.LDA(shrinkage=0.01), LinearDiscriminantAnalysis("lsqr", shrinkage=0.01), 48_000, 20_000),
    "naive-bayes": (models.NaiveBayes(variance_floor=0.01), GaussianNB(var_smoothing=0.01), 48_000, 20_000),
    "network": (
        models.Network(layers=(64, 32), epochs=12, batch=256),
        MLPClassifier((64, 32), max_iter=12, batch_size=256, learning_rate_init=0.004),
        20_000,
        20_000,
    ),
}


@contextmanager
def timing(spent, name, owner, attribute):
    """Add the processor time of calls to one function to `spent[name]`."""
    function = getattr(owner, attribute)

    def timed(*arguments):
        started = time.process_time()
        result = function(*arguments)
        spent[name] += time.process_time() - started
        return result

    with patch.object(owner, attribute, timed):
        yield


def ours(table, target, recipe):
    spent = Counter()
    module = import_module("learnloop.supervised.training.fitting")
    with (
        timing(spent, "checks", import_module("learnloop.supervised.learn"), "prepare"),
        timing(spent, "scoring", Prepared, "judge"),
        timing(spent, "scoring", module, "worst_segments"),
        timing(spent, "scoring", module, "summarise_inputs"),
        timing(spent, "scoring", module, "learning_curve"),
    ):
        started = time.process_time()
        model = ll.learn(table, target, models=[recipe], seconds=3600, split="random")
        spent["fitting"] = time.process_time() - started - spent.total()
    rows = table.drop(target).head(100).to_dicts()
    return spent["fitting"], model.evaluation.scores["accuracy"].value, latency(model.predict_one, rows)


def theirs(table, target, family, estimator):
    """A table of numbers alone goes in as an array, which is scikit-learn's quickest way."""
    inputs, labels = table.drop(target), table[target].to_physical().rank("dense").to_numpy()
    words = inputs.select(pl.col(pl.String)).columns
    scaling = [] if family in ("tree", "forest", "boosting") else [SimpleImputer(strategy="median"), StandardScaler()]
    if words:
        numbers = make_pipeline(*scaling) if scaling else "passthrough"
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        steps, inputs = [make_column_transformer((one_hot, words), remainder=numbers)], inputs.to_pandas()
    else:
        steps, inputs = scaling, inputs.to_numpy().astype(float)
    pipeline = make_pipeline(*steps, estimator)
    method = "decision_function" if family == "svm" else "predict_proba"
    started = time.process_time()
    scores = cross_val_predict(
        pipeline, inputs, labels, cv=StratifiedKFold(5, shuffle=True, random_state=0), method=method
    )
    pipeline.fit(inputs, labels)
    seconds = time.process_time() - started
    answers = scores.argmax(axis=1) if scores.ndim == 2 else scores > 0
    rows = [inputs[row : row + 1] for row in range(40)]
    return seconds, (answers + 1 == labels).mean(), latency(getattr(pipeline, method), rows)


def latency(predict, rows):
    times = []
    for row in rows:
        started = time.process_time()
        predict(row)
        times.append(time.process_time() - started)
    return 1000 * median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--table", choices=TARGETS, default="adult")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=FAMILIES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    whole = pl.read_csv(options.data / "tables" / f"{options.table}.csv.gz").sample(fraction=1, shuffle=True, seed=0)
    target = TARGETS[options.table]
    ours(whole.head(300), target, "linear(penalties=1), boosting(rounds=1)")  # Imports are not fitting.

    print("| Family | Rows | Fit, s | One row, ms | Accuracy |\n" + "| --- " * 5 + "|")
    for family in options.only:
        recipe, estimator, *sizes = FAMILIES[family]
        table = whole.head(sizes[list(TARGETS).index(options.table)])
        spent, accuracy, one_row = ours(table, target, recipe)
        seconds, their_accuracy, their_row = theirs(table, target, family, estimator)
        print(
            f"| {family} | {len(table):,} | {spent:.2f} / {seconds:.2f} | {one_row:.2f} / {their_row:.2f} "
            f"| {accuracy:.3f} / {their_accuracy:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
