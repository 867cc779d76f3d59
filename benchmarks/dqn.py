"""DQN at its defaults, and beside Stable-Baselines3 with the RL Zoo's tuned settings.

python benchmarks/dqn.py                          # returns and wall times, five seeds
python benchmarks/dqn.py --peer --seeds 100       # each run followed by Stable-Baselines3's
python benchmarks/dqn.py --envs MountainCar-v0

Our time is the whole call, with its judging on 100 episodes. The peer's is its learning alone.
"""

import argparse
import time

import gymnasium
import numpy as np

import learnloop as ll

GOALS = {"CartPole-v1": 475, "Acrobot-v1": -100}

# From hyperparams/dqn.yml in DLR-RM/rl-baselines3-zoo. Both use two layers of 256 and a discount of 0.99.
ZOO = {
    "steps": (50_000, 100_000),
    "learning_rate": (2.3e-3, 6.3e-4),
    "batch_size": (64, 128),
    "buffer_size": (100_000, 50_000),
    "learning_starts": (1000, 0),
    "target_update_interval": (10, 250),
    "train_freq": (256, 4),
    "gradient_steps": (128, -1),
    "exploration_fraction": (0.16, 0.12),
    "exploration_final_eps": (0.04, 0.1),
}


def ours(name, seed, steps):
    started = time.perf_counter()
    agent = ll.agent(name, "dqn", steps=steps or 100_000, seed=seed)
    return agent.mean_return.value, time.perf_counter() - started


def peer(name, seed, steps):
    from stable_baselines3 import DQN
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.monitor import Monitor

    settings = {key: values[list(GOALS).index(name)] for key, values in ZOO.items()}
    tuned_steps = settings.pop("steps")
    model = DQN("MlpPolicy", name, gamma=0.99, policy_kwargs={"net_arch": [256, 256]}, seed=seed, **settings)
    started = time.perf_counter()
    model.learn(steps or tuned_steps)
    seconds = time.perf_counter() - started
    (env := Monitor(gymnasium.make(name))).reset(seed=seed + 1)
    return evaluate_policy(model, env, n_eval_episodes=20)[0], seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--envs", nargs="+", default=list(GOALS))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(100, 105))
    parser.add_argument("--peer", action="store_true", help="Also run Stable-Baselines3, which takes minutes.")
    parser.add_argument("--steps", type=int, help="Shorten every run, to check the script.")
    options = parser.parse_args()
    for name in options.envs:
        sides = {"learnloop": ours} | ({"Stable-Baselines3": peer} if options.peer and name in GOALS else {})
        runs = {side: [] for side in sides}
        for seed in options.seeds:
            for side, run in sides.items():
                runs[side].append(result := run(name, seed, options.steps))
                print(f"{name} seed {seed} {side}: return {result[0]:.1f} in {result[1]:.1f} s", flush=True)
        seconds = {side: np.mean(results, axis=0)[1] for side, results in runs.items()}
        goal = GOALS.get(name, gymnasium.spec(name).reward_threshold or np.inf)
        for side, results in runs.items():
            reached = sum(earned >= goal for earned, _ in results)
            print(f"{name} {side}: {reached} of {len(results)} reach {goal:g}, in {seconds[side]:.1f} s each")
        if len(sides) > 1:
            print(f"{name}: {seconds['learnloop'] / seconds['Stable-Baselines3']:.2f} of the peer's time")


if __name__ == "__main__":
    main()
