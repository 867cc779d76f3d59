"""The agents that keep a table, at their defaults.

python benchmarks/agents.py [taxi] [cliff] [methods]
"""

import sys

import gymnasium
import numpy as np

import learnloop as ll

SEEDS = range(100, 105)


def taxi():
    returns = [ll.agent("Taxi", "q-learning", seed=seed, episodes=1000).mean_return.value for seed in SEEDS]
    plan = ll.plan("Taxi", discount=1)
    best = plan.values @ gymnasium.make(plan.name).unwrapped.initial_state_distrib
    print(f"Taxi, q-learning: {np.round(returns, 2)}, where the best policy can expect {best:.2f}", flush=True)


def cliff():
    for method in ("q-learning", "sarsa"):
        returns = [ll.agent("CliffWalking", method, seed=seed, episodes=2).mean_return.value for seed in SEEDS]
        print(f"CliffWalking, {method}: {returns}, where the edge is -13", flush=True)


def methods():
    for name in ("Taxi", "FrozenLake-v1", "FrozenLake8x8-v1"):
        for method in ("monte-carlo", "sarsa", "q-learning", "dyna-q"):
            print(f"{name}, {method}: {ll.agent(name, method, seed=SEEDS[0], episodes=1000).mean_return}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (taxi, cliff, methods)}
    for part in sys.argv[1:] or parts:
        parts[part]()
