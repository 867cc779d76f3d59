import random
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from worlds import Corridor, Signs, Treadmill

import learnloop as ll

METHODS = ["monte-carlo", "sarsa", "q-learning", "dyna-q", "dqn"]


def in_corridor(method, env=None, seed=0):
    return ll.agent(
        env or Corridor(), method=method, steps=2000, seed=seed, discount=0.8, episodes=10, episode_steps=10
    )


@pytest.fixture(scope="module", params=METHODS)
def agent(request):
    return in_corridor(request.param)


def test_it_learns_the_way_with_actions_that_start_at_minus_1(agent):
    assert [agent.act(state) for state in range(10, 14)] == [1] * 4
    assert agent.mean_return.value == 1
    assert agent.beats_baseline
    assert not agent.findings


def test_the_seed_covers_the_environment_and_the_exploration(agent):
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    (used := Corridor()).reset(seed=5)
    assert_array_equal(in_corridor(agent.practice.method, used).policy.table(), agent.policy.table())
    other = in_corridor(agent.practice.method, seed=1)
    assert not np.array_equal(other.practice.curve.returns, agent.practice.curve.returns)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


def test_every_step_but_those_of_judging_is_counted(agent):
    again = in_corridor(agent.practice.method, env := Corridor())
    judging = 10 * (again.evaluation.mean_steps + again.baseline.mean_steps)
    assert env.steps - round(judging) == again.practice.steps <= 2000


def test_saving_changes_nothing(agent, tmp_path):
    agent.save(tmp_path / "agent")
    loaded = ll.load(tmp_path / "agent")
    assert_array_equal(loaded.action_values(11), agent.action_values(11))
    assert (str(loaded), loaded.summary()) == (str(agent), agent.summary())
    assert loaded.evaluate(Corridor(), episodes=3).mean_return.value == 1
    with pytest.raises(ll.LearnloopError, match="spaces are not those of Corridor"):
        loaded.evaluate(Signs())


@pytest.mark.parametrize("method", [*METHODS, "td"])
@pytest.mark.parametrize(("terminates", "values"), [(False, [1, 2]), (True, [0, 1])])
def test_a_truncated_episode_keeps_its_future_and_nothing_carries_into_the_next(method, terminates, values):
    policy = "random" if method == "td" else None
    learned = ll.agent(Treadmill(terminates), method, steps=3000, discount=0.5, policy=policy, episodes=2)
    assert_allclose(learned.values, values, atol=0.03)


def test_saved_results_act_without_gymnasium_or_any_training_library(tmp_path):
    for method in ("sarsa", "dqn"):
        in_corridor(method).save(tmp_path / method)
    ll.plan(Corridor()).save(tmp_path / "plan")
    script = (
        "import sys, learnloop as ll\n"
        "print([ll.load(name).act(12) for name in ('sarsa', 'dqn', 'plan')])\n"
        "print({'gymnasium', 'scipy', 'sklearn', 'lightgbm', 'onnx', 'matplotlib', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "[1, 1, 1]\nset()\n"


def test_the_method_follows_from_the_states():
    assert [ll.agent(env, steps=5, episodes=2).practice.method for env in (Treadmill(True), Signs())] == [
        "q-learning",
        "dqn",
    ]


def test_an_agent_that_has_learned_nothing_says_so():
    agent = ll.agent("FrozenLake8x8", steps=20, episodes=10)
    assert [finding.kind for finding in agent.findings] == ["no_better_than_baseline"]
    assert agent.page().tone == "bad"


@pytest.mark.parametrize(
    ("env", "options", "maps"),
    [
        ("Taxi", {}, 2),
        ("Blackjack", {"method": "dqn"}, 2),
        ("FrozenLake", {"policy": "random"}, 1),
        (Corridor(), {"grid": (1, 5)}, 1),
        ("MountainCar", {"steps": 1}, 0),
    ],
)
def test_the_report_has_a_map_where_the_states_make_one(env, options, maps):
    result = ll.agent(env, **{"steps": 500, "episodes": 2} | options)
    page = result._repr_html_()
    assert page.count("table class=&quot;heat") == maps
    assert ("Learning curve" in page) == ("policy" not in options)


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (Corridor(), {"method": "q-lerning"}, "Did you mean 'q-learning'"),
        ("CartPole", {"method": "sarsa"}, "Use the method dqn"),
        ("Pendulum", {}, "Wrap it to take Discrete actions"),
        (Corridor(), {"steps": 0}, "steps is 0. Give a whole number"),
        (Corridor(), {"seed": -1}, "seed is -1"),
        (Corridor(), {"epsilon": 10}, "epsilon is 10"),
        (Corridor(), {"rate": 0}, "nothing is learned"),
        (Corridor(), {"method": "td"}, "evaluates a given policy"),
        (Corridor(), {"method": "sarsa", "policy": "random"}, "learns a policy of its own"),
        (Corridor(), {"policy": [1, 1]}, "a list of 5 actions"),
        (Corridor(), {"policy": {}}, "no action for the state 1"),
        (Corridor(), {"policy": lambda _: 2}, "not legal: 2 is outside"),
    ],
)
def test_mistakes_are_named(env, options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ll.agent(env, **options)
