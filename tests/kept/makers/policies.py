import polars as pl
from kept.makers import ROWS
from support import customers, only

import learnloop as ll


def log():
    """An action is a guess at the tier."""
    guess = pl.lit(pl.Series(["low", "mid", "top"] * 100))
    table = only(customers(300), "tier").with_columns(action=guess, propensity=1 / 3)
    return table.with_columns(reward=pl.col("action") == pl.col("tier")).drop("tier", "note")


def bandit():
    started = ll.bandit(["low", "mid", "top"], bits=10)
    started.learn(log())
    started.choose_all(log())
    return started


KEPT = {
    "policy": (
        lambda: ll.policy(log().select("tenure", "plan", "action", "propensity", "reward")),
        lambda kept: kept.predict(ROWS),
    ),
    "bandit": (bandit, lambda kept: kept.choose_all(ROWS)),
}
