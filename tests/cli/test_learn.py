import pytest
from support import customers, only
from typer.testing import CliRunner

from learnloop.cli.app import app
from learnloop.errors import LearnloopError


@pytest.mark.parametrize(("seconds", "most"), [(60, 59.3), (0.1, 0.01)])
def test_time_is_kept_back_for_starting_and_saving_but_never_all_of_it(seconds, most, tmp_path, monkeypatch):
    def learn(*_, seconds, **__):
        raise LearnloopError(seconds)

    monkeypatch.setattr("learnloop.supervised.learn.learn", learn)
    monkeypatch.chdir(tmp_path)
    given = only(customers(20), "churn").write_csv()
    done = CliRunner().invoke(app, ["learn", "-", "--target", "churn", "--seconds", str(seconds)], input=given)
    assert 0 < done.exception.args[0] <= most
