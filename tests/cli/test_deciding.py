import io
import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import customers
from typer.testing import CliRunner

import learnloop as ll
from learnloop.cli.app import app

FRESH = customers(400, seed=1).with_columns(note=pl.col("note").str.replace(" ", ',\n"'), value=pl.int_range(400) + 1)
COSTS = """
[costs]
call = { yes = "-0.1 * value", no = 8 }
leave = 0
"<b>review</b>" = -1

[limits]
"<b>review</b>" = "5%"
call = 60
"""


@pytest.fixture
def run(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for target, model in models.items():
        model.save(target)
    FRESH.write_csv("new.csv")
    (tmp_path / "costs.toml").write_text(COSTS)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


def read(text):
    return pl.read_csv(io.StringIO(text))


@pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")
@pytest.mark.parametrize(
    ("flags", "options", "said"),
    [
        ("--costs costs.toml", {"costs": "costs.toml"}, "'call' is at its limit of 60"),
        ("--recall 0.9", {"recall": 0.9}, "recall 90."),
        ("--top 10% --positive no", {"top": 40, "positive": "no"}, "Choosing 'no'"),
    ],
)
def test_predict_decides_as_python_does_and_says_what_to_expect(run, models, flags, options, said):
    done, decided = run(f"predict churn new.csv {flags}"), models["churn"].decide(FRESH, **options)
    assert_frame_equal(read(done.stdout).drop(FRESH.columns), decided)
    assert said in done.stderr


def test_predict_gives_the_uncertainty_that_python_does(run, models):
    done = run("predict spend new.csv --coverage 0.5 --quantile 0.2 --density 60 --samples 2 --seed 3 --uncertainty")
    wanted = {"coverage": 0.5, "quantiles": [0.2], "density": [60], "samples": 2, "seed": 3, "uncertainty": True}
    assert_frame_equal(read(done.stdout).drop(FRESH.columns), models["spend"].predict(FRESH, **wanted))
    sets = read(run("predict tier new.csv --coverage 0.9").stdout)["prediction_set"]
    assert list(map(json.loads, sets)) == models["tier"].predict(FRESH, coverage=0.9)["prediction_set"].to_list()


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("new.csv", "out.csv"),
        ("new.csv", "out.parquet"),
        ("new.csv", "out.json"),
        ("new.csv.gz", "out.csv.gz"),
        ("new.parquet", "out.jsonl"),
        ("new.parquet", "out.xlsx"),
    ],
)
def test_a_file_read_in_batches_is_decided_as_if_it_were_read_whole(run, monkeypatch, source, output):
    FRESH.write_parquet("new.parquet")
    FRESH.write_csv("new.csv.gz", compression="gzip")
    line = f"predict churn {source} --costs costs.toml --samples 1 -o"
    run(f"{line} whole.{output}")
    sizes, belief = [], ll.Model.belief
    monkeypatch.setattr("learnloop.data.batches.BATCH_BYTES", 10_000)
    monkeypatch.setattr(ll.Model, "belief", lambda model, table: sizes.append(len(table)) or belief(model, table))
    run(f"{line} {output}")
    assert (sum(sizes), max(sizes) < 200) == (2 * len(FRESH), True)
    assert_frame_equal(ll.read(output), ll.read(f"whole.{output}"), rel_tol=1e-4, abs_tol=1e-5)


def test_a_blank_cost_in_a_later_batch_is_named_by_its_row_and_nothing_is_written(run, monkeypatch, tmp_path):
    FRESH.with_columns(pl.col("value").replace(333, None)).write_csv("new.csv")
    monkeypatch.setattr("learnloop.data.batches.BATCH_BYTES", 10_000)
    with pytest.raises(ll.LearnloopError, match="blank in row 333,"):
        run("predict churn new.csv --costs costs.toml -o out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_evaluate_says_what_decisions_are_worth_as_text_json_and_a_page(run, models, tmp_path):
    worth = models["churn"].worth("costs.toml", FRESH)
    assert str(worth) in run("evaluate churn new.csv --costs costs.toml --report page.html").stdout
    page = (tmp_path / "page.html").read_text()
    assert all(text in page for text in ("Cost against threshold", "One more would save", "&lt;b&gt;review"))
    assert "<b>review" not in page
    summary = json.loads(run("evaluate churn new.csv --costs costs.toml --json").stdout)
    assert (summary["decisions"]["cost"]["value"], summary["rows"]) == (worth.cost.value, 400)
    assert str(models["churn"].worth(precision=0.8)) in run("evaluate churn --precision 0.8 --report page.html").stdout
