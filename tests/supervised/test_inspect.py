import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from support import TARGETS, customers, only, quick_learn, run_cli

import learnloop as ll

TABLE = only(customers(), "churn")


def test_the_summaries_match_polars():
    found = ll.inspect(pl.concat([TABLE, TABLE.head(3)]))
    fee, plan = (pl.concat([TABLE[name], TABLE[name].head(3)]) for name in ("fee", "plan"))
    assert (found.rows, found.repeated_rows) == (603, 3)
    assert found.summaries["fee"].missing == pytest.approx(fee.is_null().mean())
    assert found.summaries["fee"].distinct == fee.drop_nulls().n_unique()
    assert found.summaries["plan"].levels == pytest.approx(dict(plan.value_counts(normalize=True).rows()))
    own = found.histograms["fee"]
    assert [own.lowest, own.highest, own.mean] == pytest.approx([fee.min(), fee.max(), fee.mean()])


def test_the_findings_are_those_of_learning():
    table = TABLE.with_columns(id=pl.int_range(600), closed=pl.col("churn") == "yes")
    findings = ll.inspect(table, "churn").findings
    assert {name for finding in findings for name in finding.columns} >= {"id", "closed"}
    assert findings == quick_learn(table, "churn").findings
    assert [finding.columns for finding in ll.inspect(table).findings] == [("id",)]


def test_views_of_the_target_are_of_the_training_part():
    train, _ = ll.split(TABLE, target="churn", seed=3)
    plan = next(outcome for outcome in ll.inspect(TABLE, "churn", seed=3).outcomes if outcome.column == "plan")
    shares = dict(train.group_by("plan").agg((pl.col("churn") == "yes").mean()).rows())
    assert dict(zip(plan.bands, plan.expected[:, 1], strict=True)) == pytest.approx(shares)


def test_the_labels_of_the_test_part_change_nothing(tmp_path):
    table, by = only(customers(), "spend"), ll.ByTime("joined")
    late = pl.col("joined") >= ll.split(table, by=by, target="spend")[1]["joined"].min()
    changed = table.with_columns(spend=pl.when(late).then(pl.col("spend") * 1.01).otherwise("spend"))
    for name, own in (("a", table), ("b", changed)):
        ll.inspect(own, "spend", split=by).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_related_columns_come_first():
    found = ll.inspect(TABLE.with_columns(months=pl.col("tenure") * 2 + pl.col("paperless")), "churn")
    assert found.associations["tenure"]["months"] > 0.9 > 0.15 > found.associations["tenure"]["plan"]
    assert [column.name for column in found.pairs[0].axes] == ["tenure", "months"]
    assert {outcome.column for outcome in found.outcomes[:2]} <= {"tenure", "months", "plan"}


@pytest.mark.parametrize("target", [None, *TARGETS])
def test_it_saves_loads_prints_and_reports(target, tmp_path):
    found = ll.inspect(only(customers(200), target), target)
    found.save(tmp_path / "i")
    loaded = ll.load(tmp_path / "i")
    assert str(loaded) == str(found)
    assert "200 rows" in str(loaded)
    assert "How closely columns go together" in loaded._repr_html_()


@pytest.mark.parametrize("rows", [1, 2, 40])
def test_awkward_columns_are_described(rows, tmp_path):
    table = pl.DataFrame(
        {
            "*": [1.5] * rows,
            "^a$": pl.Series([None] * rows, dtype=pl.Float64),
            "lists": [[1]] * rows,
            "count": np.resize([np.inf, 1e300, 3, -2, 0.5], rows),
            "at": [dt.time(row % 24) for row in range(rows)],
            "zoned": pl.Series([dt.datetime(2024, 1, 1 + row % 9) for row in range(rows)]).dt.replace_time_zone(
                "Asia/Tokyo"
            ),
        }
    )
    found = ll.inspect(table)
    found.report(tmp_path / "r.html")
    assert list(found.summaries) == table.columns
    assert found.values("*") == "always 1.5"
    assert "2024-01-01" in found.values("zoned")


def test_a_table_with_no_rows_is_refused():
    with pytest.raises(ll.LearnloopError, match="no rows"):
        ll.inspect(TABLE.clear())


def test_the_command_prints_json_and_writes_a_report(tmp_path):
    TABLE.write_csv(tmp_path / "t.csv")
    done = run_cli("inspect", "t.csv", "--target", "churn", "--json", "--report", "r.html", cwd=tmp_path)
    assert json.loads(done.stdout)["training_rows"] == 480
    assert "What goes with the target" in (tmp_path / "r.html").read_text(encoding="utf-8")
    wrong = run_cli("inspect", "t.csv", "--target", "chrun", cwd=tmp_path)
    assert (wrong.returncode, "Did you mean 'churn'?" in wrong.stderr) == (2, True)


def test_the_summary_of_a_whole_number_target_comes_from_the_training_rows_alone():
    table = pl.DataFrame({"day": range(100), "stars": [1, 2] * 40 + [2, 5] * 10})
    assert ll.inspect(table, "stars", split="time:day", keep="day").histograms["stars"].highest == 2
    assert ll.inspect(table.with_columns(pl.col("day") % 2)).repeated_rows == 96
