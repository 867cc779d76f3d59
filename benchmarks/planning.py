"""Planning against a linear solve, and on tables of over a million rows.

python benchmarks/planning.py [accuracy] [scale]
"""

import sys
import time

import gymnasium
import numpy as np
import polars as pl

import learnloop as ll

SOLVERS = ("value-iteration", "policy-iteration")


def accuracy():
    for name in ("FrozenLake-v1", "FrozenLake8x8-v1", "Taxi"):
        for method in SOLVERS:
            plan = ll.plan(name, 0.99, method=method)
            table = gymnasium.make(plan.name).unwrapped.P
            onward, reward = np.zeros((len(table), len(table[0]), len(table))), np.zeros((len(table), len(table[0])))
            for state, action in np.ndindex(reward.shape):
                for chance, following, earned, terminated in table[state][action]:
                    onward[state, action, following] += chance * (not terminated)
                    reward[state, action] += chance * earned
            chosen = np.arange(len(table)), [plan.act(state) for state in table]
            solved = np.linalg.solve(np.eye(len(table)) - 0.99 * onward[chosen], reward[chosen])
            gain = ((reward + 0.99 * onward @ solved).max(axis=1) - solved).max()
            gap = np.abs(plan.values - solved).max()
            print(f"{plan.name} {method}: {gap:.0e} from a linear solve; another action gains at most {gain:.0e}")


def scale(side=316):
    rng, count = np.random.default_rng(0), side * side
    state, action, slip = (each.ravel() for each in np.indices((count, 4, 3)))
    down, across = np.array([[0, 1, 0, -1], [1, 0, -1, 0]])[:, (action + slip - 1) % 4]
    beside = (state // side + down).clip(0, side - 1) * side + (state % side + across).clip(0, side - 1)
    anywhere = rng.integers(count, size=len(state))
    shared = {"state": state, "action": action, "probability": np.array([0.1, 0.8, 0.1])[slip]}
    tables = {
        "slippery map": shared | {"next_state": beside, "reward": -1.0, "terminated": beside == count - 1},
        "random graph": shared | {"next_state": anywhere, "reward": rng.normal(size=len(state))},
    }
    for name, columns in tables.items():
        for method in SOLVERS:
            started = time.perf_counter()
            plan = ll.plan(pl.DataFrame(columns), 0.99, method=method)
            print(
                f"{name}, {count:,} states, {len(state):,} rows, {method}: {time.perf_counter() - started:.1f} s, "
                f"{len(plan.changes):,} iterations, within {plan.error_bound:.0e}",
                flush=True,
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, scale)}
    for part in sys.argv[1:] or parts:
        parts[part]()
