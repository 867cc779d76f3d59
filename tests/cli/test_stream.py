import io
import json
import signal
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import customers, only, run_cli

import learnloop as ll

TABLE = only(customers(400), "churn")


def test_a_stream_is_carried_on_and_its_model_predicts_and_is_evaluated(tmp_path):
    TABLE.write_csv(tmp_path / "all.csv")
    first = run_cli("stream", "--target", "churn", "-o", "m", "--delay", 5, input=TABLE[:150].write_csv(), cwd=tmp_path)
    assert "last label" in first.stdout, first.stderr
    rest = run_cli("stream", "all.csv", "-o", "m", "--delay", 5, "--skip-seen", "--predictions", "-", cwd=tmp_path)
    whole = ll.online("churn")
    answers = whole.replay(TABLE, delay=5)
    assert_frame_equal(pl.read_csv(io.StringIO(rest.stdout)).select(answers.columns), answers[150:], check_exact=True)

    predicted = pl.read_csv(io.StringIO(run_cli("predict", "m", "all.csv", cwd=tmp_path).stdout))
    assert_frame_equal(predicted.select(answers.columns), whole.predict(TABLE), check_exact=True)
    judged = json.loads(run_cli("evaluate", "m", "all.csv", "--json", cwd=tmp_path).stdout)
    assert judged["scores"]["accuracy"]["value"] == pytest.approx((predicted["prediction"] == TABLE["churn"]).mean())


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_an_open_pipe_is_answered_row_by_row_and_saved_when_stopped(tmp_path):
    command = [sys.executable, "-m", "learnloop", "stream", "--target", "y", "-o", "m", "--predictions", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--class", "0", "--class", "1"], bufsize=0, cwd=tmp_path, **pipes) as process:
        process.stdin.write(b"x,y\n5,1\n")
        assert [process.stdout.readline() for _ in range(2)] == [b"x,y,prediction,p_0,p_1\n", b"5,1,0,0.5,0.5\n"]
        for _ in range(3):
            process.stdin.write(b"5,1\n")
            assert process.stdout.readline().startswith(b"5,1,1,")
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert ll.load(tmp_path / "m").learned == 4


def test_a_bad_row_stops_it_with_what_came_before_saved(tmp_path):
    done = run_cli("stream", "--target", "y", "-o", "m", input='{"x": 1, "y": "a"}\n{"x": \n', cwd=tmp_path)
    assert (done.returncode, ll.load(tmp_path / "m").learned) == (2, 1)
    assert "After row 1 of the pipe" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["stream", "-o", "m", "--method", "nonlinear"], "--fresh"),
        (["predict", "m", "-", "--uncertainty"], "--uncertainty"),
    ],
)
def test_what_a_saved_learner_cannot_do_is_refused(arguments, cause, tmp_path):
    ll.online("churn", classes=["no", "yes"]).save(tmp_path / "m")
    done = run_cli(*arguments, input=TABLE.write_csv(), cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert cause in done.stderr
