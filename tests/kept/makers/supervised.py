from functools import partial

import polars as pl
from kept.makers import ROWS
from support import BOOSTING, LINEAR, NETWORK, customers, fixed, only, quick_learn

import learnloop as ll


def batch(target):
    return quick_learn(only(customers(400), target), target, models=fixed(LINEAR, BOOSTING, NETWORK, folds=2))


def several():
    return quick_learn(customers(200).drop("tier", "note"), ["churn", "spend"], models=fixed(BOOSTING, folds=2))


def online():
    learner = ll.online(target="tier", bits=12)
    learner.replay(only(customers(400), "tier"))
    return learner


def mail():
    labelled = customers(400).select("note", label=pl.col("churn").replace({"yes": "spam", "no": "ham"}))
    return ll.spam_filter(labelled, text="note", target="label")


def predictions(model):
    return model.predict(ROWS)


def relations(inspection):
    return pl.DataFrame([{"column": outcome.column, "strength": outcome.strength} for outcome in inspection.outcomes])


KEPT = {
    "churn": (partial(batch, "churn"), predictions),
    "spend": (partial(batch, "spend"), predictions),
    "several": (several, predictions),
    "online": (online, predictions),
    "mail": (mail, predictions),
    "inspection": (lambda: ll.inspect(only(customers(100), "churn"), "churn"), relations),
}
