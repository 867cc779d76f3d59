"""Policies from logs whose truth is known: how often the intervals cover it, and the policy beside Vowpal Wabbit's.

    python benchmarks/policies.py [--data FOLDER] [coverage] [hurried] [peer] [prices] [seconds] [noise] [shop] [lake]

A labelled table becomes a log: an action is a guess at a row's label, and earns 1 if it is right. The rows that a log
leaves out give the policy's true value. `peer` and `prices` need `pip install vowpalwabbit`.
"""

import argparse
import time
import warnings
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

import learnloop as ll

TABLES = {
    "adult": "income",
    "bank_marketing": "marital",
    "california_housing": "ocean_proximity",
    "diamonds": "cut",
    "letter": "lettr",
}
LOGGERS = {"uniform": 1.0, "rule": 0.3}  # The share of random actions. The rest follow a tree grown on 100 rows.


@cache
def labelled(folder, name):
    table = ll.read(folder / "tables" / f"{name}.csv.gz")
    rows = table.drop(TABLES[name])
    numbers = rows.to_dummies(pl.selectors.string()).cast(pl.Float64).fill_null(strategy="mean").to_numpy()
    labels = np.unique(table[TABLES[name]].to_numpy(), return_inverse=True)[1]
    return rows, (numbers - numbers.mean(0)) / (numbers.std(0) + 1e-9), labels


def simulate(folder, name, logger, size, seed):
    """Return a log, the positions of its rows, and those of up to 15,000 others."""
    (rows, numbers, labels), rng = labelled(folder, name), np.random.default_rng([seed, 1])
    taught, logged, fresh = np.split(rng.permutation(len(rows)), [100, 100 + size])
    count, share = labels.max() + 1, LOGGERS[logger]
    guesses = DecisionTreeClassifier(max_leaf_nodes=12, random_state=0).fit(numbers[taught], labels[taught])
    guesses = guesses.predict(numbers[logged])
    actions = np.where(rng.random(size) < share, rng.integers(count, size=size), guesses)
    chances = share / count + (1 - share) * (actions == guesses)
    log = rows[logged].with_columns(action=actions, propensity=chances, reward=(actions == labels[logged]) * 1)
    return log, logged, fresh[:15_000]


def true_value(policy, folder, name, fresh):
    rows, _, labels = labelled(folder, name)
    return np.mean(policy.predict(rows[fresh])["action"].to_numpy() == labels[fresh])


def coverage(folder, runs, seconds=None):
    """Each run has 2,000 rows. They go round the tables and the loggers."""
    cases, results = list(product(TABLES, LOGGERS)), []
    for seed in range(runs):
        name, logger = cases[seed % len(cases)]
        log, _, fresh = simulate(folder, name, logger, 2000, seed)
        policy, labels = ll.policy(log, seconds=seconds, seed=seed), labelled(folder, name)[2]
        truths = {
            "learned": true_value(policy, folder, name, fresh),
            "single": np.mean(labels == policy.best_action),
            "uniform": np.isin(labels, policy.actions).mean() / len(policy.actions),
        }
        values = {kind: policy.values[kind].value for kind in truths}
        covered = {kind: values[kind].low <= truth <= values[kind].high for kind, truth in truths.items()}
        value, truth = policy.value, truths["learned"]
        figures = {"true": truth, "estimate": value.value, "low": value.low, "high": value.high}
        results.append({"table": name, "logger": logger, **covered, **figures})
    table = pl.DataFrame(results)
    print(table.group_by("table", "logger", maintain_order=True).mean())
    print(f"Of {runs} runs, the interval covered the truth in:", table.select(*truths).sum().row(0, named=True))


def hurried(folder, runs):
    """The same logs with no time at all, so that every fit is cut as short as it can be."""
    coverage(folder, runs, seconds=1e-9)


def earned(actions, rewards):
    return rewards[np.arange(len(rewards)), actions].mean()


def wabbit(log, numbers, fresh, rewards, tuned=True):
    """Return its policy's true value at its defaults and at the best of 12 settings, and the defaults' CPU seconds.

    `rewards` has what each action earns in each `fresh` row.
    """
    from vowpalwabbit import Workspace

    def features(row):
        return "| " + " ".join(f"f{index}:{value:.4f}" for index, value in enumerate(row))

    given = zip(log["action"], log["reward"], log["propensity"], numbers, strict=True)
    lines = [f"{action + 1}:{-reward}:{chance} {features(row)}" for action, reward, chance, row in given]
    unseen, values, spent = [features(row) for row in fresh], [], []
    settings = product(("dr", "ips", "mtr"), (0.5, 0.05), (1, 3)) if tuned else ()
    for options, passes in [("", 1), *((f"--cb_type {kind} -l {rate}", n) for kind, rate, n in settings)]:
        started = time.process_time()
        learner = Workspace(f"--cb {rewards.shape[1]} {options} --quiet")
        for line in lines * passes:
            learner.learn(line)
        spent.append(time.process_time() - started)
        values.append(earned([learner.predict(line) - 1 for line in unseen], rewards))
        learner.finish()
    return values[0], max(values), spent[0]


def peer(folder, runs):
    """Each log has 5,000 rows, and both policies are scored on the same 3,000 others."""
    results = []
    for name, logger in product(TABLES, LOGGERS):
        log, logged, fresh = simulate(folder, name, logger, 5000, 1000)
        (_, numbers, labels), fresh, started = labelled(folder, name), fresh[:3000], time.process_time()
        policy = ll.policy(log)
        spent = time.process_time() - started
        theirs = wabbit(log, numbers[logged], numbers[fresh], np.eye(labels.max() + 1)[labels[fresh]])
        results.append((name, logger, log["reward"].mean(), true_value(policy, folder, name, fresh), *theirs, spent))
    names = ["table", "logger", "logged", "learnloop", "vw default", "vw best", "vw CPU s", "our CPU s"]
    print(pl.DataFrame(results, names, orient="row"))


def priced(size, seed):
    """Return a log of five prices, 20,000 further customers, and the revenue to expect from each price for those."""
    rng, rows, offers = np.random.default_rng([seed, 3]), size + 20_000, np.array([10, 15, 22, 33, 50])
    income, visits, weekend = rng.lognormal(10, 0.6, rows), rng.poisson(4, rows), rng.random(rows) < 0.3
    region, device, hour = rng.zipf(1.3, rows) % 50, rng.integers(3, size=rows), rng.uniform(0, 24, rows)
    wealth = np.log(income) - 10
    willing = 3 + rng.uniform(0.2, 0.9, 3)[device] * wealth + rng.normal(0, 0.3, 50)[region]
    willing += 0.3 * weekend * np.cos(hour / 4) - 0.3 * (visits > 5)
    buying = (0.15 + 0.6 * visits / (visits + 3))[:, None] / (1 + np.exp(4 * (np.log(offers) - willing[:, None])))
    odds = np.exp(0.6 * np.outer(wealth, np.arange(5) - 2))  # The shop already asks more of the rich.
    chances = odds / odds.sum(axis=1, keepdims=True)
    actions, each = (chances.cumsum(axis=1) > rng.random((rows, 1))).argmax(axis=1), np.arange(rows)
    customers = pl.DataFrame({"income": income.round(), "visits": visits, "weekend": weekend, "hour": hour.round(1)})
    customers = customers.with_columns(region="r" + pl.Series(region).cast(str), device=np.array([*"abc"])[device])
    revenue = offers[actions] * (rng.random(rows) < buying[each, actions])
    log = customers.with_columns(action=actions, propensity=chances[each, actions], reward=revenue)
    return log[:size], customers[size:], (offers * buying)[size:]


def prices(folder, runs):
    """A kind of log that chose no setting: revenue that is mostly 0. Every other log has lost its propensities."""
    for size, count in ((3000, runs // 4), (100_000, runs // 10)):
        results = []
        for seed in range(count):
            log, fresh, rewards = priced(size, seed)
            policy = ll.policy(log.drop("propensity") if seed % 2 else log, seed=seed)
            truth = earned(policy.predict(fresh)["action"], rewards)
            covered = policy.value.low <= truth <= policy.value.high
            results.append((log["reward"].mean(), truth, rewards.max(axis=1).mean(), covered))
        table = pl.DataFrame(results, ["logged", "learnloop", "optimal", "covered"], orient="row")
        print(f"The means of {count} logs of {size:,} rows:", table.mean())
        log, fresh, rewards = priced(size, 0)
        numbers = pl.concat([log.select(fresh.columns), fresh]).to_dummies(pl.selectors.string()).cast(float).to_numpy()
        numbers = (numbers - numbers.mean(0)) / numbers.std(0)
        tuned = size < 10_000
        default, best, _ = wabbit(log, numbers[:size], numbers[size:], rewards, tuned)
        print(f"The first log: learnloop {results[0][1]:.3f}, VW {default:.3f}." + f" Its best: {best:.3f}." * tuned)


def seconds(folder, runs):
    """What a time limit costs, on logs of 5,000 rows. It needs an idle machine."""
    results = []
    ll.policy(simulate(folder, "adult", "rule", 100, 0)[0])  # For the imports.
    for name, allowed in product(TABLES, (1, 2)):
        (log, _, fresh), started = simulate(folder, name, "rule", 5000, 1000), time.monotonic()
        policy = ll.policy(log, seconds=allowed)
        results.append((name, allowed, time.monotonic() - started, true_value(policy, folder, name, fresh[:3000])))
    print(pl.DataFrame(results, ["table", "seconds", "took", "true value"], orient="row"))


def noise(folder, runs):
    """No action is better than another, so every claim of a gain is false."""
    claims = 0
    for seed in range(runs):
        rng, count, rate = np.random.default_rng([seed, 2]), (2, 5, 20)[seed % 3], (0.3, 0.02)[seed % 2]
        log = {"x": rng.normal(size=1000), "y": rng.integers(4, size=1000), "action": rng.integers(count, size=1000)}
        log |= {"propensity": np.full(1000, 1 / count), "reward": rng.random(1000) < rate}
        policy = ll.policy(log, seed=seed)
        claims += policy.beats_baseline or policy.beats_single or policy.values["single"].gain.low > 0
    print(f"A gain was claimed in {claims} of {runs} logs of pure noise.")


def shop(folder, runs):
    """The Open Bandit Dataset: a Thompson sampler's log judges the uniform policy, which was also run for real."""
    policy = ll.policy(folder / "bandit" / "men_bts.csv.gz", "item_id", "click", "propensity_score")
    real = ll.policy(folder / "bandit" / "men_random.csv.gz", "item_id", "click", "propensity_score")
    print("Uniform, estimated from men_bts:", policy.values["uniform"].value)
    print("Click rate of men_random:       ", real.values["logging"].value)
    for name, own in (("men_bts", policy), ("men_random", real)):
        print(f"Gain learned from {name}: {own.gain}. Claimed: {own.beats_baseline or own.beats_single}")


def lake(folder, runs):
    """Sequences: 1,500 episodes of slippery FrozenLake, in which half the actions are the best and half random."""
    import gymnasium

    env, rng = gymnasium.make("FrozenLake-v1"), np.random.default_rng(0)
    best = ll.plan(env, discount=0.99)

    def play(choose):
        rows = []
        for episode in range(1500):
            state, step, over = env.reset(seed=episode)[0], 0, False
            while not over:
                action = choose(state, step)
                row = {"episode": episode, "step": step, "state": state, "action": action}
                state, reward, ended, cut, _ = env.step(action)
                rows.append(row | {"propensity": 0.125 + 0.5 * (action == best.act(row["state"])), "reward": reward})
                rows[-1]["ended"], step, over = ended, step + 1, ended or cut
        return rows

    def mean_return(rows):
        return sum(row["reward"] * 0.99 ** row["step"] for row in rows) / 1500

    log = play(lambda state, _: best.act(state) if rng.random() < 0.5 else int(rng.integers(4)))
    policy = ll.policy(log, episode="episode", step="step", ended="ended", discount=0.99)
    table = policy.predict([{"state": state, "step": step} for state in range(16) for step in range(100)])["action"]
    learned, planned = play(lambda state, step: table[100 * state + step]), play(lambda state, _: best.act(state))
    logged, learned, planned = map(mean_return, (log, learned, planned))
    print(f"Returns: logged {logged:.3f}, learned {learned:.3f}, optimal {planned:.3f}.")
    print("The learned policy's estimate from the log:", policy.value)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, hurried, peer, prices, seconds, noise, shop, lake)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}. By default all.")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ll.LearnloopWarning)
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=3, tbl_width_chars=160, tbl_formatting="MARKDOWN"):
        for part in arguments.parts or parts:
            parts[part](arguments.data, arguments.runs)
