"""Measure the cost of decisions on german_credit, beside a 0.5 threshold and scikit-learn's tuned threshold."""

import numpy as np
import polars as pl
from decision_runs import learn, options
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedShuffleSplit, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

COSTS = {"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}}
SPLITS = 10


def cost(bad, declined):
    bad, declined = np.asarray(bad, dtype=bool), np.asarray(declined, dtype=bool)
    return np.mean(5 * (bad & ~declined) + (~bad & declined))


def tuned_logistic(inputs, bad):
    numbers = (StandardScaler(), make_column_selector(dtype_include="number"))
    encoded = make_column_transformer(numbers, remainder=OneHotEncoder(handle_unknown="ignore"))
    scorer = make_scorer(cost, greater_is_better=False)
    return TunedThresholdClassifierCV(make_pipeline(encoded, LogisticRegression(max_iter=1000)), scoring=scorer).fit(
        inputs, bad
    )


if __name__ == "__main__":
    given = options(__doc__)
    table = pl.read_csv(given.data / "tables" / "german_credit.csv.gz")
    inputs, bad = table.drop("class").to_pandas(), (table["class"] == "bad").to_numpy()
    results = []
    for seed, (train, test) in enumerate(StratifiedShuffleSplit(SPLITS, test_size=0.3, random_state=0).split(bad, bad)):
        model = learn(table[train], "class", given.seconds, seed)
        decided = model.decide(table[test], COSTS)
        results.append(
            {
                "learnloop": cost(bad[test], decided["action"] == "decline"),
                "what `worth` foretold": model.worth(COSTS).cost.value,
                "TunedThresholdClassifierCV": cost(
                    bad[test], tuned_logistic(inputs.iloc[train], bad[train]).predict(inputs.iloc[test])
                ),
                "learnloop at 0.5": cost(bad[test], decided["p_bad"] >= 0.5),
                "always decline": cost(bad[test], np.ones(len(test))),
            }
        )
    frame = pl.DataFrame(results)
    print(f"Cost a row over {SPLITS} splits, and the paired difference from learnloop with its standard error")
    for costs in frame:
        excess = costs - frame["learnloop"]
        print(f"{costs.name:<28} {costs.mean():.3f}  {excess.mean():+.3f} ± {excess.std() / SPLITS**0.5:.3f}")
