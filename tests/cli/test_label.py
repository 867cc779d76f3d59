import json
import os
import select
import subprocess
import sys

import polars as pl
import pytest
from support import customers, only, run_cli

import learnloop as ll

pty = pytest.importorskip("pty")


class Terminal:
    """`learnloop label` on a pseudo-terminal."""

    def __init__(self, folder, *arguments):
        self.port, self.device = pty.openpty()
        command = [sys.executable, "-m", "learnloop", "label", "rows.csv", *arguments]
        ends = dict.fromkeys(["stdin", "stdout", "stderr"], self.device)
        self.process = subprocess.Popen(command, cwd=folder, env=os.environ | {"COLUMNS": "100", "LINES": "30"}, **ends)

    def press(self, keys, until):
        """Return the screen that shows `until`, once it is complete."""
        os.write(self.port, keys.encode())
        seen = ""
        while until not in (screen := seen.rpartition("\x1b[J")[2]) or not screen.endswith(("quit", "\n", until)):
            assert select.select([self.port], [], [], 60)[0], seen
            seen += os.read(self.port, 65536).decode()
        return screen

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.port)
        os.close(self.device)


@pytest.fixture
def folder(tmp_path):
    rows = only(customers(120), "tier").drop("tier")
    rows.with_columns(note=pl.col("note") + " \x1b[31m[bold]").write_csv(tmp_path / "rows.csv")
    return tmp_path


def kept(folder, target):
    return ll.label(folder / "rows.csv", target, answers=folder / f"rows-{target}-answers.jsonl")


def test_labelling_from_nothing_survives_a_kill_and_resumes(folder):
    import termios

    before = (folder / "rows.csv").read_bytes()
    with Terminal(folder, "--target", "mood") as terminal:
        screen = terminal.press("", "[q] quit")
        assert "answers will make a new one" in screen
        assert "[31m[bold]" in screen
        assert "\x1b[31m" not in screen
        terminal.press("ncalx\x7fm\r", "[1] calm (1)")
        terminal.press("\x1b[200~" + "1 such\r" * 20 + "\x1b[201~", "[1] calm (1)")  # A paste is no answer,
        terminal.press("n\x1b[200~slip\r\x1b[201~\r", "[2] slip (1)")  # unless a label is being typed.
        assert "slip (" not in terminal.press("u", "Took back")
        terminal.press("nnever mind\x1b", "[q] quit")
        terminal.press("9\x1b[Ans é\r", "[2] s é (1)")
        terminal.press("s12121", "7 of 120 rows have 'mood', and 1 skipped")  # Typed ahead, and none is lost.
    assert kept(folder, "mood").counts == {"calm": 4, "s é": 3}

    with Terminal(folder, "--target", "mood") as terminal:
        terminal.press("", "[1] calm (4)")
        terminal.press("u2", "[2] s é (4)")
        terminal.press("q", "learnloop learn rows.csv --target mood --answers rows-mood-answers.jsonl")
        assert terminal.process.wait(60) == 0
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO
    assert (folder / "rows.csv").read_bytes() == before


def test_a_number_is_typed_and_checked_and_an_interrupt_ends_cleanly(folder):
    with Terminal(folder, "--target", "worth", "--task", "regression") as terminal:
        terminal.press("", "Type a number")
        terminal.press("12x\r", "'12x' is not a number")
        terminal.press("-1,250.5\r", "is -1250.5")
        terminal.press("7\x03", "The answers are in")
        assert terminal.process.wait(60) == 0
    assert kept(folder, "worth").table.values["worth"].drop_nulls().to_list() == [-1250.5]


def test_from_a_spreadsheet_to_a_model_scored_on_the_random_rows(folder):
    label = ("label", "rows.csv", "--target", "mood")
    refused = run_cli(*label, cwd=folder)
    assert (refused.returncode, "add --next" in refused.stderr) == (2, True)
    assert "--from next.csv" in run_cli(*label, "--next", 50, "-o", "next.csv", cwd=folder).stdout
    sheet = pl.read_csv(folder / "next.csv")
    sheet.with_columns(mood=(pl.col("tenure") > 30).cast(int)).write_csv(folder / "next.csv")
    assert "Take it in with --from" in run_cli(*label, "-o", "next.csv", cwd=folder).stderr
    summary = json.loads(run_cli(*label, "--from", "next.csv", "-o", "copy.csv", "--json", cwd=folder).stdout)
    assert summary["labelled"] == pl.read_csv(folder / "copy.csv")["mood"].count() == 50

    learning = ("--answers", summary["answers"], "--models", "rule-labels linear", "--rule", "1: tenure > 40")
    assert "The rule '1: tenure > 40'" in run_cli("learn", *label[1:], *learning, cwd=folder).stdout
    from_copy = ll.learn(folder / "copy.csv", "mood", models="linear")
    for model in (ll.load(folder / "rows.model"), from_copy):
        assert (model.target.classes, len(model.held_out.rows)) == ((0, 1), summary["random"])
