"""Generated logs of actions, whose truth is known."""

import numpy as np
import polars as pl

OFFERS = np.array(["call", "email", "none"])


def sale_chances(rows):
    """Calls work on the old, and emails on the young who have the basic plan."""
    old, basic = rows["age"].to_numpy() > 50, (rows["plan"] == "basic").to_numpy()
    return np.column_stack([np.where(old, 0.8, 0.1), np.where(~old & basic, 0.8, 0.1), np.where(basic, 0.2, 0.6)])


def offers(rows=450, seed=0, chances=None):
    """`chances` gives each offer's probability from the rows. By default the offers are uniform."""
    rng = np.random.default_rng([seed, 7])
    log = pl.DataFrame({"age": rng.uniform(20, 80, rows).round(3), "plan": rng.choice(["basic", "plus"], rows)})
    odds = np.broadcast_to(chances(log) if chances else 1 / 3, (rows, 3))
    taken, each = (odds.cumsum(axis=1) > rng.random((rows, 1))).argmax(axis=1), np.arange(rows)
    sold = rng.random(rows) < sale_chances(log)[each, taken]
    return log.with_columns(action=OFFERS[taken], propensity=odds[each, taken], reward=sold * 1)


def true_value(policy):
    rows = offers(3000, seed=99)
    return sale_chances(rows)[np.arange(3000), np.searchsorted(OFFERS, policy.predict(rows)["action"])].mean()


def savings(episodes=150, steps=3, seed=0):
    """Spending earns 1 and three times what has been saved. So the best is to save until the last step."""
    rng, rows = np.random.default_rng([seed, 8]), []
    for episode in range(episodes):
        saved = 0
        for step in range(steps):
            spend = rng.random() < 0.5
            row = {"saver": episode, "month": step, "saved": saved, "action": "spend" if spend else "save"}
            rows.append(row | {"propensity": 0.5, "reward": spend * (1 + 3 * saved) + rng.normal(0, 0.1)})
            saved = 0 if spend else saved + 1
    return pl.DataFrame(rows)


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high
