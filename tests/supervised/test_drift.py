import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm
from support import LINEAR, TARGETS, customers, fixed, quick_learn, run_cli

import learnloop as ll
from learnloop.data import batches
from learnloop.data.columns import Column
from learnloop.data.plain import plain
from learnloop.data.summaries import summarise_column
from learnloop.evaluation.shifts import moved_back, shares

FRESH = customers(1500, seed=7)


def shift_of(found, name):
    return next(shift for shift in found.columns if shift.column == name)


@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_unshifted_rows_seldom_raise_an_alarm(model, rows):
    pool = customers(40 * rows, seed=rows)
    assert sum(model.drift(part).alarm for part in pool.iter_slices(rows)) <= 2


def test_a_large_sample_alone_raises_no_alarm(model):
    found = model.drift(customers(30_000, seed=3).with_columns(pl.col("fee") * 1.02))
    assert (found.alarm, found.moved, found.rows) == (False, (), 30_000)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("tenure", pl.col("tenure") + 30),
        ("fee", pl.col("fee") * 3),
        ("tenure", pl.when(pl.col("paperless")).then(pl.col("tenure"))),
        ("plan", pl.col("plan").replace("basic", "premium")),
        ("plan", pl.col("plan").replace("basic", "starter")),
        ("note", pl.col("note").str.replace("calm", "furious").str.replace_all("router|speed|bill", "invoice")),
    ],
)
def test_a_column_that_matters_is_named_and_no_other(model, name, change):
    found = model.drift(FRESH.with_columns(change.alias(name)))
    assert found.alarm
    assert [(shift.column, shift.matters) for shift in found.moved] == [(name, True)]
    assert name in str(found)


def test_a_column_that_the_model_hardly_uses_moves_without_an_alarm():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"used": rng.normal(size=3000), "idle": rng.normal(size=3000)})
    model = quick_learn(table.with_columns(y=pl.col("used") + rng.normal(0, 0.3, 3000)), "y", models=fixed(LINEAR))
    found = model.drift(table.with_columns(pl.col("idle") + 1))
    assert not found.alarm
    assert [shift.column for shift in found.moved] == ["idle"]
    # With a slope of 1, moving back by half a deviation changes each prediction by half of theirs.
    assert shift_of(model.drift(table.with_columns(pl.col("used") + 0.5)), "used").effect == pytest.approx(
        0.5, abs=0.07
    )


@pytest.mark.parametrize("step", [0.25, 0.5, 1, 2])
def test_distance_is_the_total_variation_between_two_normals(step):
    rng, column = np.random.default_rng(0), Column("x", "number")
    summary = summarise_column(pl.Series(rng.normal(size=20_000)), column)
    found = shares(summary, pl.Series(rng.normal(step, size=20_000)), 20_000)
    assert found.distance == pytest.approx(2 * norm.cdf(step / 2) - 1, abs=0.025)


@pytest.mark.parametrize(("now", "distance"), [([0, 0, 0, 1], 0), ([-1, -1, 0, 1], 0.5), ([0.5, 0, 0, 1], 0.25)])
def test_a_move_either_way_from_a_common_value_shows(now, distance):
    summary = summarise_column(pl.Series([0, 0, 0, 1] * 100), Column("x", "number"))
    assert shares(summary, pl.Series(now * 50, dtype=pl.Float64), 400).distance == pytest.approx(distance, abs=0.01)


def test_moving_back_restores_the_distribution_and_changes_few_rows():
    column, rng = Column("x", "category"), np.random.default_rng(0)
    summary = summarise_column(pl.Series(["a"] * 50 + ["b"] * 40 + [None] * 10), column)
    now = pl.Series(["a"] * 80 + ["b"] * 20)
    back = moved_back(summary, now, rng)
    assert dict(back.rename("x").value_counts().rows()) == {"a": 50, "b": 40, None: 10}
    assert back.ne_missing(plain(now, column)).sum() == 30


def test_the_passing_of_time_is_no_alarm():
    table = pl.DataFrame({"day": np.arange(900), "x": np.random.default_rng(0).normal(size=900)})
    table = table.with_columns(pl.col("day").cast(pl.Date), y=pl.col("x") * 2)
    model = quick_learn(table[:600], "y", split="time:day")
    assert not model.drift(table[600:]).alarm


def test_too_few_rows_are_not_judged_and_none_are_refused(model):
    found = model.drift(FRESH[:10].with_columns(pl.col("tenure") + 100))
    assert not found.alarm
    assert "few_rows" in [finding.kind for finding in found.findings]
    with pytest.raises(ll.DataError, match="no rows"):
        model.drift(FRESH[:0])


def test_a_file_in_batches_is_sampled_from_end_to_end(models, tmp_path, monkeypatch):
    table = customers(3000, seed=2).with_columns(pl.col("tenure") + 100 * (pl.int_range(3000) >= 1500))
    table.drop(TARGETS).write_csv(tmp_path / "new.csv")
    monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)
    monkeypatch.setattr("learnloop.supervised.drift.MOST_ROWS", 1000)
    found = models["churn"].drift(tmp_path / "new.csv")
    assert found.rows == 3000
    assert shift_of(found, "tenure").distance == pytest.approx(0.45, abs=0.08)


def test_the_command_prints_reports_and_signals(models, tmp_path):
    models["churn"].save(tmp_path / "m.model")
    FRESH.with_columns(plan=pl.lit("<b>new</b>")).write_csv(tmp_path / "new.csv")
    done = run_cli("drift", "m.model", "new.csv", "--json", "--check", "--report", "d.html", cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["columns"][0]["column"] == "plan"
    assert "in learning" in (tmp_path / "d.html").read_text()
    models["churn"].drift(tmp_path / "new.csv").report(tmp_path / "same.html")
    assert "Every column" in (tmp_path / "same.html").read_text()


def test_a_sample_of_many_rows_is_owned_up_to(models, monkeypatch):
    monkeypatch.setattr("learnloop.supervised.drift.MOST_ROWS", 200)
    found = models["churn"].drift(customers(500, seed=1))
    assert (found.rows, [finding.kind for finding in found.findings]) == (500, ["sampled"])
