from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from learnloop.decisions.transport import allocate, shadow_prices

KINDS = {
    "continuous": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(0, 3, shape).astype(float),
    "identical rows": lambda rng, shape: np.tile(rng.normal(size=shape[1]), (shape[0], 1)),
    "identical actions": lambda rng, shape: rng.normal(size=(shape[0], 2))[:, np.arange(shape[1]) % 2],
    "from one probability": lambda rng, shape: rng.random((shape[0], 1)) * rng.normal(size=shape[1]),
    "forbidden cells": lambda rng, shape: np.where(rng.random(shape) < 0.1, 1e9, rng.random(shape)),
    "tiny": lambda rng, shape: 1e-12 * rng.random(shape),
    "all the same": lambda rng, shape: np.ones(shape),
}


def random_problem(kind, rng):
    rows, actions = rng.integers(1, 120), rng.integers(2, 7)
    capacities = rng.multinomial(rows, rng.dirichlet(np.ones(actions)))
    if rng.random() < 0.7:  # Otherwise every place must be filled.
        capacities += rng.choice([0, 0, 3, rows], actions)
    return KINDS[kind](rng, (rows, actions)), capacities


def optimum(costs, capacities):
    """Solve it as an assignment problem, with a column for each place."""
    places = np.repeat(costs, capacities, axis=1)
    return places[linear_sum_assignment(places)].sum()


@pytest.mark.parametrize("kind", KINDS)
def test_the_total_is_the_optimum_and_no_limit_is_passed(kind):
    rng = np.random.default_rng(0)
    for _ in range(15):
        costs, capacities = random_problem(kind, rng)
        given = costs.copy()
        actions = allocate(costs, capacities)
        assert (np.bincount(actions, minlength=len(capacities)) <= capacities).all()
        total = costs[np.arange(len(costs)), actions].sum()
        assert total == pytest.approx(optimum(costs, capacities), rel=1e-12, abs=1e-9 * np.median(np.abs(costs)))
        np.testing.assert_array_equal(costs, given)


@pytest.mark.parametrize("kind", ["continuous", "ties", "identical actions"])
def test_a_price_is_what_one_more_place_saves(kind):
    rng = np.random.default_rng(1)
    for _ in range(8):
        costs, capacities = random_problem(kind, rng)
        savings = [
            optimum(costs, capacities) - optimum(costs, capacities + more)
            for more in np.eye(len(capacities), dtype=int)
        ]
        np.testing.assert_allclose(shadow_prices(costs, allocate(costs, capacities)), savings, atol=1e-8)


def test_it_matches_trying_every_allocation():
    costs, capacities = np.random.default_rng(2).normal(size=(7, 3)), np.array([1, 2, 5])
    allowed = (way for way in product(range(3), repeat=7) if (np.bincount(way, minlength=3) <= capacities).all())
    assert tuple(allocate(costs, capacities)) == min(allowed, key=lambda way: costs[np.arange(7), way].sum())


def test_on_many_rows_the_prices_prove_the_allocation_optimal():
    rng = np.random.default_rng(3)
    costs, capacities = rng.lognormal(size=(60_000, 4)).round(2), np.array([500, 60_000, 3000, 9000])
    actions = allocate(costs, capacities)
    prices = shadow_prices(costs, actions)
    lower_bound = (costs + prices).min(axis=1).sum() - prices @ capacities
    assert costs[np.arange(len(costs)), actions].sum() == pytest.approx(lower_bound, rel=1e-10)
