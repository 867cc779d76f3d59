import polars as pl
from kept.makers import ROWS
from support import customers, only

import learnloop as ll
from learnloop.models import (
    Autoencoded,
    ClusterThenLabel,
    LabelSpreading,
    Linear,
    MaskedCells,
    RuleLabels,
    SelfTraining,
)


def few_labels():
    table = only(customers(200), "churn").drop("note")
    table = table.with_columns(pl.when(pl.int_range(pl.len()) < 60).then(pl.col("churn")).alias("churn"))
    methods = (Autoencoded, ClusterThenLabel, LabelSpreading, MaskedCells, RuleLabels, SelfTraining)
    models = [method(Linear(penalties=(3.0,))) for method in methods]
    return ll.learn(table, "churn", models=models, rules="no: tenure > 50", split="random", seconds=300)


KEPT = {"few_labels": (few_labels, lambda model: model.predict(ROWS))}
