import polars as pl
from kept.makers import ROWS
from support import customers

import learnloop as ll


def _rules():
    return ll.rules(customers(200).select("tenure", "plan", "paperless", "churn"), support=0.05)


def _suggested(rules):
    return rules.predict(pl.read_csv(ROWS).with_columns(churn=None)).with_columns(pl.col("because").list.join(" & "))


def _recommender(method):
    visits = customers(200).select(user="tenure", item="town", time="joined")
    towns = {"item": [f"town{at}" for at in range(44)], "has": ["sea|port", "hills", "port|rail", "rail"] * 11}
    return ll.recommend(visits, "user", "item", time="time", items=towns, method=method)


def _lists(recommender):
    return recommender.recommend_all([1, 2, 3, 999], top=3)


KEPT = {
    "rules": (_rules, _suggested),
    "recommender-ease": (lambda: _recommender("ease"), _lists),
    "recommender-als": (lambda: _recommender("als"), _lists),
}
