import io
import json
import os
import subprocess
import sys
from importlib.metadata import version

import polars as pl
import pytest
from support import customers, only, run_cli


def test_learn_then_predict_then_evaluate(tmp_path):
    only(customers(), "churn").write_csv(tmp_path / "customers.csv")
    customers(300, seed=1).write_csv(tmp_path / "new.csv")
    learned = run_cli("learn", "customers.csv", "--target", "churn", "--seconds", 40, cwd=tmp_path)
    assert learned.returncode == 0, learned.stderr
    assert "learnloop predict customers.model" in learned.stdout

    predicted = pl.read_csv(io.StringIO(run_cli("predict", "customers.model", "new.csv", cwd=tmp_path).stdout))
    assert predicted.columns == [*customers().columns, "prediction", "p_no", "p_yes"]
    judged = json.loads(run_cli("evaluate", "customers.model", "new.csv", "--json", cwd=tmp_path).stdout)
    assert judged["beats_baseline"]
    assert judged["scores"]["accuracy"]["value"] == pytest.approx(
        (predicted["churn"] == predicted["prediction"]).mean()
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["learn", "customers.csv", "--target", "chrun"], "Did you mean 'churn'?"),
        (["learn", "absent.csv", "--target", "churn"], "absent.csv"),
        (["predict", "customers.csv", "customers.csv"], "not a learnloop model"),
        (["cluster", "absent.csv", "-o", "customers.csv"], "would replace customers.csv"),
    ],
)
def test_a_mistake_exits_2_with_one_plain_message(arguments, cause, tmp_path):
    customers(50).write_csv(tmp_path / "customers.csv")
    done = run_cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert cause in done.stderr


def test_help_imports_nothing_heavy():
    program = "import sys, learnloop.cli.app; print(*{'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"


def test_a_name_that_the_output_cannot_encode_is_escaped(tmp_path):
    (tmp_path / "names.csv").write_text("名,age\na,1\nb,2\n", encoding="utf-8")
    done = run_cli("inspect", "names.csv", cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0, done.stderr
    assert r"\u540d" in done.stdout


def test_the_version_is_that_of_the_installed_package():
    assert run_cli("--version").stdout == f"learnloop {version('learnloop')}\n"
