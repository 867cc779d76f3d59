import gymnasium
import pytest
from numpy.testing import assert_allclose
from worlds import Corridor

import learnloop as ll


def test_states_and_actions_need_not_start_at_0():
    plan = ll.plan(Corridor(), discount=0.5)
    assert plan.states == (10, 11, 12, 13, 14)
    assert_allclose(plan.values, [0.125, 0.25, 0.5, 1, 0])
    assert plan.evaluate(Corridor(), episodes=5).mean_return.value == 1
    with pytest.raises(ll.LearnloopError, match="has no action -1"):
        plan.evaluate("FrozenLake")


def test_the_report_draws_a_map_with_arrows():
    [picture] = (
        ll.plan(gymnasium.make("FrozenLake-v1", desc=["SFH", "HFG"], is_slippery=False), 0.5).page().sections[0].blocks
    )
    assert picture.texts == [["→ 0.250", "↓ 0.500", "hole"], ["hole", "→ 1.00", "goal"]]


def test_a_table_s_labels_stay_text_in_the_report(tmp_path):
    rows = [{"state": "<b>", "action": "<i>", "next_state": "<b>", "reward": 1}]
    for grid in (None, (1, 1)):
        ll.plan(rows, grid=grid).report(tmp_path / "plan.html")
        page = (tmp_path / "plan.html").read_text()
        assert "&lt;i&gt;" in page
        assert "<i>" not in page


def broken():
    (env := Corridor()).P[10][0] = [(1.0, 99, 0.0, False)]
    return env


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("CartPole-v1", {}, "does not expose its transitions"),
        (gymnasium.wrappers.TransformReward(Corridor(), abs), {}, "TransformReward changes the environment"),
        (broken(), {}, "Cannot read the `P`"),
        ("absent.csv", {}, "Cannot read absent.csv"),
        (Corridor(), {"discount": 99}, "discount is 99. Give a number from 0 to 1"),
        (Corridor(), {"method": "value"}, "no method 'value'"),
        (Corridor(), {"grid": (2, 2)}, "there are 5 states"),
    ],
)
def test_mistakes_are_named(env, options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ll.plan(env, **options)


def test_outcomes_may_be_given_without_their_environment():
    assert_allclose(ll.plan(Corridor().P, discount=0.5).values, [0.125, 0.25, 0.5, 1, 0])
    plan = ll.plan(
        {"home": {"stay": [(1, "home", 1, False)], "go": [(1, None, 3, True)]}}, 0.5, method="Policy iteration"
    )
    assert (plan.act("home"), plan.value("home")) == ("go", 3)


class Toll(gymnasium.Wrapper):
    def step(self, action):
        state, reward, *rest = self.env.step(action)
        return state, reward - 1, *rest


def test_a_wrapper_that_may_change_steps_is_named_and_one_that_only_watches_is_not():
    [finding] = ll.plan(Toll(Corridor())).findings
    assert "'Toll'" in finding.message
    assert not ll.plan(gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("FrozenLake-v1"))).findings
    with pytest.raises(ll.LearnloopError, match="FrameStackObservation changes"):
        ll.plan(gymnasium.wrappers.FrameStackObservation(Corridor(), 2))
