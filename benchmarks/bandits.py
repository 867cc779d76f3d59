"""Live bandits: regret beside exact Beta-Bernoulli Thompson sampling, and reward beside Vowpal Wabbit.

    python benchmarks/bandits.py [--data FOLDER] [regret] [peer]

`peer` needs `pip install vowpalwabbit`. In it, an action is a guess at a row's label, and earns 1 if it is right.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from policies import TABLES, labelled

import learnloop as ll

METHODS = ("thompson", "ucb", "epsilon-greedy")
WABBITS = {"vw epsilon": "--epsilon 0.05", "vw squarecb": "--squarecb"}
PROBLEMS = {  # The actions' rates, the rounds, and whether the rates are reversed halfway.
    "5 close actions": ([0.5, 0.45, 0.4, 0.4, 0.3], 5000, False),
    "10 rare clicks": ([0.02] + [0.01] * 9, 20_000, False),
    "3 that swap": ([0.6, 0.4, 0.2], 8000, True),
}
BATCH, SEEDS, ROWS = 50, 10, 5000


def lost(method, rates, rounds, swaps, seed):
    """Rewards come in batches, as they would in use."""
    rng, rates, total = np.random.default_rng(seed), np.array(rates), 0.0
    counts, blank = np.ones((2, len(rates))), pl.DataFrame({"reward": np.zeros(BATCH)})
    bandit = None if method == "beta" else ll.bandit(len(rates), method=method, bits=10, seed=seed)
    for done in range(0, rounds, BATCH):
        rates = rates[::-1] if swaps and done == rounds // 2 else rates
        if bandit is None:
            actions = rng.beta(counts[1], counts[0], (BATCH, len(rates))).argmax(axis=1)
        else:
            actions = bandit.choose_all(blank)["action"].to_numpy()
        rewards = (rng.random(BATCH) < rates[actions]) * 1
        np.add.at(counts, (rewards, actions), 1)
        for action, reward in zip(actions.tolist(), rewards.tolist(), strict=True) if bandit else ():
            bandit.learn_one(None, action, reward)
        total += (rates.max() - rates[actions]).sum()
    return total


def regret(folder):
    rows = [
        {"problem": name}
        | {method: np.mean([lost(method, *problem, seed) for seed in range(SEEDS)]) for method in (*METHODS, "beta")}
        for name, problem in PROBLEMS.items()
    ]
    print(f"Rewards lost beside the best action, as a mean of {SEEDS} seeds", pl.DataFrame(rows), sep="\n")


def ours(method, rows, labels):
    bandit, earned = ll.bandit(int(labels.max()) + 1, method=method), 0
    for row, label in zip(rows, labels.tolist(), strict=True):
        action, _ = bandit.choose(row)
        bandit.learn_one(row, action, action == label)
        earned += action == label
    return earned / len(rows)


def theirs(options, lines, labels):
    from vowpalwabbit import Workspace

    count, rng, earned = labels.max() + 1, np.random.default_rng(0), 0
    learner = Workspace(f"--cb_explore_adf -q sa {options} --quiet")
    actions = [f"|a a{action}" for action in range(count)]
    for line, label in zip(lines, labels, strict=True):
        chances = np.array(learner.predict([line, *actions]))
        action = min(int(np.searchsorted(chances.cumsum(), rng.random() * chances.sum())), count - 1)
        told = f"0:{-int(action == label)}:{chances[action]} {actions[action]}"
        learner.learn([line, *actions[:action], told, *actions[action + 1 :]])
        earned += action == label
    learner.finish()
    return earned / len(lines)


def peer(folder):
    """Vowpal Wabbit is given standardised numbers, and its lines are written before its clock starts."""
    rewards, times = [], []
    ours(METHODS[0], [{"x": 1.0}] * 9, np.arange(9))  # Loads the compiled code.
    for name in TABLES:
        table, numbers, labels = labelled(folder, name)
        order = np.random.default_rng(0).permutation(len(table))[:ROWS]
        lines = ["shared |s " + " ".join(f"f{i}:{value:.4f}" for i, value in enumerate(row)) for row in numbers[order]]
        runs = {method: (ours, method, table[order].to_dicts()) for method in METHODS}
        runs |= {label: (theirs, options, lines) for label, options in WABBITS.items()}
        rewards.append({"table": name})
        times.append({"table": name})
        for label, (run, *given) in runs.items():
            started = time.process_time()
            rewards[-1][label] = run(*given, labels[order])
            times[-1][label] = round((time.process_time() - started) / ROWS * 1e6)
    print(f"Mean reward over {ROWS:,} rows", pl.DataFrame(rewards), sep="\n")
    print("CPU microseconds to choose and learn, from Python", pl.DataFrame(times), sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (regret, peer)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}. By default all.")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=3, tbl_width_chars=160, tbl_formatting="MARKDOWN"):
        for part in arguments.parts or parts:
            parts[part](arguments.data)
