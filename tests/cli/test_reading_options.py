import polars as pl
import pytest
from support import customers, only, quick_learn
from typer.testing import CliRunner

import learnloop as ll
from learnloop.cli.app import app

ROWS = only(customers(60), "churn")


def run(*words, **options):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False, **options)


@pytest.fixture
def files(tmp_path):
    quick_learn(ROWS, "churn").save(tmp_path / "churn.model")
    ROWS.write_csv(tmp_path / "rows.csv")
    return tmp_path / "churn.model", tmp_path / "rows.csv"


@pytest.mark.parametrize("command", ["inspect", "learn", "predict", "evaluate", "show"])
def test_every_command_that_reads_takes_the_options(command):
    flags = ("encoding", "separator", "decimal", "date-order", "header", "sheet", "missing", "type")
    assert all(f"--{flag} " in run(command, "--help").stdout for flag in flags)


def test_the_options_given_to_learn_reach_the_model(files):
    model, data = files
    options = "--missing", "tenure=0", "--missing", "tbd", "--type", "tenure=category", "--keep", "tenure"
    run("learn", data, "--target", "churn", "-o", model, "--models", "linear", *options)
    tenure = next(column for column in ll.load(model).columns if column.name == "tenure")
    assert (tenure.kind, tenure.missing) == ("category", ("0", "tbd"))


def test_standard_input_and_several_files_are_read(files):
    model, data = files
    once = run("predict", model, data).stdout
    assert run("predict", model, "-", input=data.read_bytes()).stdout == once
    assert pl.read_csv(run("predict", model, data, data).stdout.encode()).height == 2 * ROWS.height


def test_no_command_writes_over_its_inputs(files):
    model, data = files
    before = model.read_bytes(), data.read_bytes()
    for words in (
        ("predict", model, data, "-o", data),
        ("predict", model, data, "-o", model),
        ("learn", data, "--target", "churn", "-o", data),
        ("inspect", data, "--report", data),
        ("evaluate", model, data, "--report", model),
    ):
        with pytest.raises(ll.LearnloopError, match="also an input"):
            run(*words)
    assert (model.read_bytes(), data.read_bytes()) == before


@pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")
def test_prepare_gives_back_untouched_columns_as_they_were_typed():
    given = "day;rate;fee\n28.01.2024;13%;1,5 €\n04.02.2024;n/a;n/a\n05.02.2024;7%;2,5 €\n"
    lines = run("prepare", "-", "--step", "impute(fee)", input=given).stdout.splitlines()
    assert lines[1:3] == ["28.01.2024;13%;1,5", "04.02.2024;n/a;2,0"]
