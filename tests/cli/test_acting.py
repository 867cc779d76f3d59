"""The commands `plan`, `agent` and `play`."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import learnloop as ll
from learnloop.cli.app import app


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("steps.csv").write_text("state,action,after,reward\n007,=wait,007,1\n007,sell,gone,1.5\n")


def run(command, typed=""):
    return CliRunner().invoke(app, command, typed, catch_exceptions=False).stdout


def test_plan_reads_a_table_and_writes_the_actions():
    assert "007      =wait    2.00" in run("plan steps.csv --discount 0.5 --column next_state=after --table best.csv")
    assert Path("best.csv").read_text().splitlines()[1].startswith("007,'=wait,")
    assert ll.load("steps-plan.model").act("007") == "=wait"


def test_a_saved_plan_can_be_evaluated_by_td():
    lake = "FrozenLake-v1 --option is_slippery=False --discount 0.5 --json"
    planned = json.loads(run(f"plan {lake}"))
    learned = json.loads(run(f"agent {lake} --policy {planned['model']} --steps 2000"))
    assert [planned["values"][0], learned["values"][0]] == pytest.approx([0.5**5] * 2)
    assert None in learned["values"]


def test_agent_saves_and_reports():
    assert "Return -13.0 on all 2" in run("agent CliffWalking --steps 9000 --episodes 2 --report cliff.html")
    assert ll.load("CliffWalking-agent.model").act(36) == 0
    assert "↑ -12.2" in Path("cliff.html").read_text()


def test_play_asks_again_after_a_slip_and_punishes_a_blunder():
    shown = run("play noughts-and-crosses --depth 9", "1\n1\nten\n2\n9\n")
    assert shown.count("Choose from 2, 3, 4, 6, 7, 8, 9.") == 2
    assert shown.endswith("  X X O\n  4 O 6\n  O 8 X\n\nI win.\n")


def test_a_person_can_win():
    assert run("play noughts-and-crosses --depth 1", "1\n4\n7\n").endswith("You win.\n")


def test_play_uses_what_it_learned_and_stops_when_the_input_ends():
    assert "learnloop play tic-tac-toe tic-tac-toe.model" in run("play tic-tac-toe --learn --games 5 --report r.html")
    shown = run("play tic-tac-toe tic-tac-toe.model --second --depth 1")
    assert shown.count("I play") == 1
    assert shown.endswith("Stopped.\n")
    with pytest.raises(ll.LearnloopError, match="does not fit this game of Connect Four"):
        run("play connect-four tic-tac-toe.model")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("plan steps.csv --table steps.csv", "steps.csv"),
        ("plan steps.csv --option a=1", "is a table"),
        ("plan Taxi --column state=s", "is an environment"),
        ("plan FrozenLake --option slippery", "has no '='"),
        ("plan FrozenLake --option slippery=true", "could not make FrozenLake"),
        ("agent Taxi --grid big", "is not a shape"),
        ("play connect4", "Did you mean 'connect-four'"),
        ("play connect-four --report r.html", "Add --learn"),
    ],
)
def test_mistakes_are_named(command, message):
    with pytest.raises(ll.LearnloopError, match=message):
        run(command)
