"""Check decisions under limits against one linear program over all the rows, and time them on a million rows."""

import time

import numpy as np
import polars as pl
from scipy import sparse
from scipy.optimize import linprog

from learnloop.data.columns import Column
from learnloop.data.reading import as_table
from learnloop.data.target import Target
from learnloop.decisions.costs_file import read_costs
from learnloop.decisions.transport import allocate, shadow_prices

PROBLEMS = 200
ROWS = 1_000_000


def optimum(costs, capacities):
    rows, actions = costs.shape
    each_row = sparse.kron(sparse.eye(rows), np.ones((1, actions)))
    each_action = sparse.kron(np.ones((1, rows)), sparse.eye(actions))
    return linprog(costs.ravel(), each_action, capacities, each_row, np.ones(rows)).fun


def worst_gap(rng):
    gaps = []
    for problem in range(PROBLEMS):
        rows, actions = rng.integers(2, 400), rng.integers(2, 8)
        costs = rng.integers(-2, 3, (rows, actions)) * 1.0 if problem % 2 else rng.normal(size=(rows, actions))
        capacities = rng.multinomial(rows, rng.dirichlet(np.ones(actions))) + rng.choice([0, 0, 5, rows], actions)
        chosen = allocate(costs, capacities)
        assert (np.bincount(chosen, minlength=actions) <= capacities).all()
        gaps.append(abs(costs[np.arange(rows), chosen].sum() - optimum(costs, capacities)))
    return max(gaps)


def timed(name, costs, limits, chances, table):
    started, started_cpu = time.perf_counter(), time.process_time()
    rule = read_costs({"costs": costs, "limits": limits}, Target(Column("loan", "category"), ("bad", "good")))
    expected = rule.weigh(np.column_stack([chances, 1 - chances]), table)
    decided = rule.choose(expected).columns
    seconds, cpu = time.perf_counter() - started, time.process_time() - started_cpu
    prices = shadow_prices(expected, decided["action"].cast(pl.Enum(rule.actions)).to_physical().to_numpy())
    bound = (expected + prices).min(axis=1).sum() - prices @ rule.capacities(ROWS)
    gap = abs(decided["expected_cost"].sum() / bound - 1)
    print(f"{name:<32} {seconds:5.2f} s ({cpu:.2f} s of CPU), {gap:.0e} above the dual bound")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print(f"Largest gap to the optimum over {PROBLEMS} problems, half of them full of ties: {worst_gap(rng):.1e}")
    table, chances = as_table({"amount": rng.lognormal(7, 1, ROWS)}), rng.beta(2, 5, ROWS)
    by_row = {
        "approve": {"good": 0, "bad": "0.6 * amount"},
        "decline": {"good": "0.1 * amount", "bad": 0},
        "review": 15,
    }
    fixed = {"approve": {"good": 0, "bad": 5}, "decline": {"good": 1, "bad": 0}, "review": 0.3}
    limits = {"review": "5%", "decline": "20%"}
    timed("Two limits, costs by row", by_row, limits, chances, table)
    timed("Two limits, fixed costs", fixed, limits, chances, table)
    timed("Two limits, 11 kinds of row", fixed, limits, chances.round(1), table)
    teams = {f"team{n}": {"good": 5 + 3 * n, "bad": f"{0.3 / (n + 1)} * amount"} for n in range(4)}
    timed("Six limits, costs by row", by_row | teams, limits | dict.fromkeys(teams, "3%"), chances, table)
