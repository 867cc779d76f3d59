"""The commands that learn from data, and then answer from the file that they saved."""

import io
import json

import numpy as np
import polars as pl
import pytest
from support import customers, run_cli
from typer.testing import CliRunner

import learnloop as ll
from learnloop.cli.app import app


def run(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    customers(200).select("tenure", "fee", "plan", "spend").write_csv(folder / "shop.csv")
    (folder / "pets.txt").write_text(" ".join(np.random.default_rng(0).choice(["cat", "dog", "hen\n"], 900)))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("density shop.csv --components 2")
        run("reduce shop.csv --components 2 --colour plan --map map.csv")
        run("language pets.txt --steps 120 -o pets")
    return folder


@pytest.fixture(autouse=True)
def _inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_density_answers_as_the_library_does():
    fitted, given = ll.load("shop-density.model"), {"plan": ["plus", "basic"], "tenure": (None, 30)}
    conditions = "--given plan=plus --given plan=basic --given tenure=..30"
    answer = json.loads(run(f"density shop-density.model --probability fee=10..20.5 {conditions} --json"))
    assert answer["probability"] == fitted.probability({"fee": (10, 20.5)}, given)
    rows = pl.read_csv(io.StringIO(run(f"density shop.csv --components 2 --samples 7 {conditions}")))
    assert rows.equals(fitted.sample(7, given))
    run("density shop-density.model --samples 7 -o new.parquet")
    assert pl.read_parquet("new.parquet").equals(fitted.sample(7))
    assert json.loads(run("show shop-density.model --json"))["components"] == 2


def test_reduce_writes_a_map_and_rebuilt_rows():
    assert pl.read_csv("map.csv").columns == ["tenure", "fee", "plan", "spend", "x", "y"]
    run("reduce shop-reduce.model shop.csv --reconstruct rebuilt.parquet")
    assert pl.read_parquet("rebuilt.parquet").equals(ll.load("shop-reduce.model").reconstruct("shop.csv"))
    assert len(json.loads(run("show shop-reduce.model --json"))["loadings"]) == 2


def test_language_scores_and_writes():
    model = ll.load("pets")
    assert json.loads(run("language pets --prompt ca --length 20 --surprise dog --json")) == {
        "bits_per_character": {"dog": model.surprise("dog")},
        "text": model.generate("ca", 20),
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("density shop-reduce.model", "another command"),
        ("density shop-density.model --method kernel --samples 1", "--method does not apply"),
        ("density shop-density.model --probability fee", "not a condition"),
        ("density shop-density.model --given fee=3", "goes with"),
        ("density shop-density.model --samples 3 --json", "cannot share"),
        ("reduce shop-reduce.model --map a.csv", "name both"),
        ("reduce shop-reduce.model", "learnloop show"),
        ("reduce shop.csv --components most", "whole number"),
        ("language pets shop.csv", "learnloop predict"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(line, message):
    with pytest.raises(ll.LearnloopError, match=message):
        run(line)


def test_predict_serves_a_density_without_the_libraries_that_fitted_it(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = run_cli("predict", "shop-density.model", "shop.csv")
    assert pl.read_csv(io.StringIO(done.stdout)).columns[-2:] == ["density", "log_density"]
    assert "scipy" not in done.stderr
    assert "sklearn" not in done.stderr
