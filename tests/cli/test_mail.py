import io
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from letters import ENVELOPE, learned, letter, letters, mbox
from typer.testing import CliRunner

import learnloop as ll
from learnloop.cli.app import app
from learnloop.mail import reading

HAM, SPAM = letters(False, 12, seed=2), letters(True, 12, seed=2)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learned().save("mail.model")
    (tmp_path / "ham.mbox").write_bytes(mbox(HAM))
    (tmp_path / "spam.mbox").write_bytes(mbox(SPAM))
    (tmp_path / "costs.toml").write_text("keep = {ham = 0, spam = 1}\nbin = {ham = 1, spam = 0}\n[limits]\nbin = 3")


def run(line, message=None):
    return CliRunner().invoke(app, line.split(), input=message, catch_exceptions=False).stdout


def piped(line, message, *python):
    command = [sys.executable, *python, "-m", "learnloop", *line.split()]
    return subprocess.run(command, input=message, capture_output=True, check=False)


def test_learn_then_check():
    assert "12 good messages and 12 spam" in run("mail learn --ham ham.mbox --spam spam.mbox -o new.model")
    rows = json.loads(run("mail check new.model ham.mbox spam.mbox --json"))
    assert [row["p_spam"] > 0.5 for row in rows] == [False] * 12 + [True] * 12
    assert re.match(r"inbox +0\.0\d+ .*\n +-0\.\d+ .*body", run("mail check mail.model --reasons 1", HAM[0]))


def test_predict_gives_a_row_for_each_message_with_limits_across_batches(monkeypatch):
    monkeypatch.setattr(reading, "BATCH_MESSAGES", 4)
    rows = pl.read_csv(
        io.StringIO(run("predict mail.model - --costs costs.toml --reasons 1", mbox(HAM[:2] + SPAM[:6])))
    )
    assert rows["p_spam"].to_list() == pytest.approx(
        learned().predict(HAM[:2] + SPAM[:6])["p_spam"].to_list(), abs=1e-4
    )
    assert rows["action"].to_list().count("bin") == 3
    assert {"source", "from", "subject", "reason_1"} <= set(rows.columns)


def test_predict_writes_a_tables_own_cells_back(tmp_path):
    (tmp_path / "texts.csv").write_text("id,body\n007,free   money\n")
    assert run("predict mail.model texts.csv").startswith("id,body,prediction,p_ham,p_spam\n007,free   money,spam,")


def test_evaluate_with_costs_and_a_report(tmp_path):
    line = "evaluate mail.model --ham ham.mbox --spam spam.mbox --costs costs.toml --json --report page.html"
    result = json.loads(run(line))
    assert (result["rows"], result["scores"]["auc"]["value"]) == (24, 1)
    assert result["decisions"]["actions"] == {"keep": 21, "bin": 3}
    assert "Spam filter" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "make",
    [bytes, lambda: ENVELOPE + SPAM[0][:40], lambda: HAM[0] + b"\0\xff long\r\n" * 5_000_000],
    ids=["empty", "cut", "50MB"],
)
def test_the_filter_adds_one_header_without_a_training_library(make):
    done = piped("mail filter mail.model", message := make(), "-X", "importtime")
    header = re.search(rb"X-Learnloop: (inbox|review|junk); p_spam=[\d.]+\n", done.stdout)
    assert done.returncode == 0
    assert done.stdout[: header.start()] + done.stdout[header.end() :] == message
    assert not re.search(rb"\| +(scipy|sklearn|lightgbm|onnxruntime|pandas)\b", done.stderr)


@pytest.mark.parametrize("rest", ["absent.model", "ham.mbox", "mail.model --costs ham.mbox", "mail.model --cots", ""])
def test_on_any_failure_the_message_passes_through(rest):
    done = piped(f"mail filter {rest}", b"X-Learnloop: forged\n" + HAM[0])
    assert (done.returncode, done.stdout) == (75, HAM[0])
    assert b"unfiltered" in done.stderr
    assert b"Traceback" not in done.stderr


def test_corrections_made_at_the_same_moment_all_count():
    messages = [letter(f"agenda {word}", word, f"{word}@{word}.example") for word in ("zebra", "quartz", "violin")]
    with ThreadPoolExecutor(4) as pool:
        done = list(
            pool.map(lambda message: piped("mail correct mail.model --as spam", message), messages + messages[:1])
        )
    assert sorted(own.stdout[:8] for own in done) == [b"Marked 0", b"Marked 1", b"Marked 1", b"Marked 1"]
    assert ll.load("mail.model").predict(messages)["prediction"].to_list() == ["spam"] * 3
