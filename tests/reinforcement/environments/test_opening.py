import sys

import gymnasium
import pytest
from worlds import Corridor

import learnloop as ll
from learnloop.reinforcement.environments.opening import opened


@pytest.mark.parametrize("name", ["CartPole", "cartpole", "cartpole-v1"])
def test_a_name_with_no_version_means_the_latest(name):
    with opened(name) as env:
        assert env.spec.id == "CartPole-v1"


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("Taxi-v99", r"no 'Taxi-v99'. Use 'Taxi-v\d'"),
        ("CartPol-v1", "Did you mean 'CartPole-v1'"),
        (Corridor, "the class Corridor. Give one instance"),
        (gymnasium.make_vec("CartPole-v1", 2), "Give one instance"),
    ],
)
def test_a_wrong_environment_is_named_with_the_cure(env, message):
    with pytest.raises(ll.LearnloopError, match=message), opened(env):
        pass


def test_a_name_never_imports_a_module(tmp_path, monkeypatch):
    (tmp_path / "my_worlds.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ll.LearnloopError, match="would import a module"), opened("my_worlds:CartPole-v1"):
        pass
    assert "my_worlds" not in sys.modules


def test_without_gymnasium_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(ll.LearnloopError, match=r"pip install .*\[agents\]"):
        ll.agent("CartPole-v1")
    assert ll.plan([{"state": 0, "action": 0, "next_state": 1, "reward": 2}]).value(0) == 2


def test_a_retired_version_gives_way_to_the_latest_with_a_warning():
    with pytest.warns(ll.LearnloopWarning, match="retired 'Taxi-v2'"):
        assert ll.plan("Taxi-v2").name == ll.plan("Taxi").name
