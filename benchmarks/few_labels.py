"""What unlabelled rows add to the default `learn`, beside ignoring them and scikit-learn's self-training.

python benchmarks/few_labels.py [--data FOLDER] [--seeds 5] [TABLE ...]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC

import learnloop as ll

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# The file, the target, and how many rows keep their label.
TABLES = {
    "digits": ("classics/digits.csv.gz", "digit", 50),
    "sms": ("mail/sms.csv.gz", "label", 100),
    "adult": ("tables/adult.csv.gz", "income", 100),
    "bank": ("tables/bank_marketing.csv.gz", "deposit", 200),
    "credit": ("tables/german_credit.csv.gz", "class", 100),
    "titanic": ("tables/titanic.csv.gz", "Survived", 100),
    "churn": ("messy/Telco-Customer-Churn.csv", "Churn", 100),
    "housing": ("tables/california_housing.csv.gz", "median_house_value", 100),
    "diamonds": ("tables/diamonds.csv.gz", "price", 100),
    "mpg": ("tables/auto_mpg.csv.gz", "Miles_per_Gallon", 50),
}
PEERS = {
    "logistic": lambda: LogisticRegression(C=10, max_iter=500),
    "SVC": lambda: SVC(probability=True, random_state=0),
}


def parted(table, seed, most=None):
    """Return the rows to learn from, and 30% to test on."""
    table = table.sample(min(len(table), most or len(table)), shuffle=True, seed=seed)
    return table[len(table) * 3 // 10 :], table[: len(table) * 3 // 10]


def losses(model, test):
    scores = model.evaluate(test).scores
    return [scores["log_loss"].value, 1 - scores["accuracy"].value] if model.target.classes else [scores["rmse"].value]


def peer_error(make, train, test, target):
    inputs, labels = train.drop(target).to_numpy() / 16, train[target].fill_null(-1).to_numpy()
    peer = SelfTrainingClassifier(make()).fit(inputs, labels)
    return 1 - peer.score(test.drop(target).to_numpy() / 16, test[target].to_numpy())


def measure(name, folder, seeds):
    file, target, labelled = TABLES[name]
    table, runs, peers = ll.read(folder / file), [], []
    for seed in range(seeds):
        train, test = parted(table, seed, most=5000)
        train = train.with_columns(pl.when(pl.int_range(pl.len()) < labelled).then(pl.col(target)).alias(target))
        runs.append([losses(ll.learn(train, target, unlabelled=use, seed=seed), test) for use in (False, True)])
        if name == "digits":
            peers.append([peer_error(make, train, test, target) for make in PEERS.values()])
    ignoring, using = np.mean(runs, axis=0)
    metrics = ["log loss", "error"] if len(using) > 1 else ["RMSE"]
    parts = (f"{m} {a:.4g} -> {b:.4g} ({b / a - 1:+.1%})" for m, a, b in zip(metrics, ignoring, using, strict=True))
    print(f"{name}, {labelled} labels: {'; '.join(parts)}", flush=True)
    for peer, error in zip(PEERS, np.mean(peers, axis=0) if peers else (), strict=False):
        print(f"  SelfTrainingClassifier({peer}): error {error:.4g}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.tables:
        measure(name, options.data, options.seeds)
