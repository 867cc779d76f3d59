import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import BOOSTING, LINEAR, customers, fixed, only, quick_learn, run_cli

import learnloop as ll
from learnloop.models import Boosting
from learnloop.report.sections import Diagram, HeatMap, Listing, Note, Plot
from learnloop.supervised.reports.errors import doubted_section
from learnloop.supervised.reports.fits import learning_curve_section, members_section


def blocks(section, kind):
    return [block for block in section.blocks if isinstance(block, kind)]


def sections(report):
    return {section.title: section for section in report.sections if section.blocks}


def test_a_loaded_model_gives_the_same_full_report(model, tmp_path):
    model.save(tmp_path / "m")
    model.report(tmp_path / "a.html")
    ll.load(tmp_path / "m").report(tmp_path / "b.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert page == (tmp_path / "b.html").read_text(encoding="utf-8")
    by_task = ["Confusion matrix", "ROC curve", "Precision-recall", "Stated against"] if model.target.classes else []
    order = ["Findings", "Scores", *(by_task or ["Residuals"]), "Models tried", "Learning curve", "Importance"]
    places = [page.index(f">{title}", page.index("</nav>")) for title in [*order, "Where it is worst", "Rows most"]]
    assert places == sorted(places)
    assert page.index("Better than guessing") < page.index("<nav")


def test_a_report_on_new_rows_counts_those_rows(models):
    fresh = customers(200, seed=4)
    report = models["churn"].assessed_page(models["churn"].assess(fresh))
    predicted = models["churn"].predict(fresh)["prediction"]
    counts = [
        [((fresh["churn"] == actual) & (predicted == ours)).sum() for ours in ("no", "yes")] for actual in ("no", "yes")
    ]
    assert blocks(sections(report)["Right and wrong answers"], HeatMap)[0].values.tolist() == counts
    assert f"right {(fresh['churn'] == predicted).mean():.1%} of the time" in report.verdict


def test_rows_that_have_changed_are_called_worse_than_expected(models):
    fresh = customers(300, seed=4).with_columns(pl.col("spend").reverse())
    report = models["spend"].assessed_page(models["spend"].assess(fresh))
    assert report.tone == "bad"
    assert [block.label for block in report.opening if isinstance(block, Note)] == ["Worse than expected."]


@pytest.mark.parametrize("labels", [["yes"], ["yes", "yes", "yes"], ["maybe", "no", None], ["maybe"]])
def test_a_few_odd_rows_still_give_a_report(models, labels, tmp_path):
    models["churn"].report(tmp_path / "r.html", customers(len(labels)).with_columns(churn=pl.Series(labels)))
    assert "nan" not in (tmp_path / "r.html").read_text(encoding="utf-8").replace("dominant", "").lower()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_planted_wrong_labels_are_named_by_their_row_in_the_file(task):
    x = np.random.default_rng(0).normal(size=400)
    y = (x > 0).astype(float) if task == "classification" else x.copy()
    wrong = np.argsort(x)[[3, 20, -10]]
    y[wrong] = 1 - y[wrong]
    y[0] = np.nan  # A row that is set aside must not shift the numbers.
    model = quick_learn({"x": x, "y": y}, "y", task=task, models=fixed(LINEAR))
    (listing,) = blocks(doubted_section(model.held_out, model.target), Listing)
    assert {int(row[0]) for row in listing.rows[:3]} == set(wrong + 1)


def noise(rows=300):
    rng = np.random.default_rng(0)
    return pl.DataFrame({f"x{index}": rng.normal(size=rows) for index in range(4)} | {"y": rng.normal(size=rows)})


def test_noise_is_called_useless_and_underfitted():
    model = quick_learn(noise(), "y", models=fixed(LINEAR))
    report = model.page()
    assert (report.tone, report.verdict[:23]) == ("bad", "No better than guessing")
    assert members_section(model).blocks[0].label == "Underfitting."


def test_a_model_that_memorises_is_called_overfitted_and_its_loss_is_in_the_targets_units():
    deep = replace(BOOSTING, model=Boosting(rate=0.5, leaves=63, rounds=12, leaf_rows=1))
    model = quick_learn(noise().with_columns(y=100 * (3 * pl.col("x0") + pl.col("y"))), "y", models=fixed(deep))
    note, listing = members_section(model).blocks
    assert note.label == "Some overfitting."
    assert float(listing.rows[0][2]) == pytest.approx(model.evaluation.scores["rmse"].value, rel=0.1)


def test_the_learning_curve_tells_when_rows_are_short():
    rng = np.random.default_rng(0)

    def answer(rows, columns):
        inputs = rng.normal(size=(rows, columns))
        table = pl.DataFrame(inputs).with_columns(y=inputs.sum(axis=1) + rng.normal(size=rows))
        return learning_curve_section(quick_learn(table, "y", models=fixed(LINEAR))).blocks[0].label

    assert (answer(200, 30), answer(5000, 2)) == ("Probably.", "Probably not much.")


def test_a_named_tree_is_drawn():
    model = quick_learn(only(customers(), "tier").drop("note"), "tier", models=[ll.models.Tree(leaves=4)])
    assert blocks(sections(model.page())["Inside the model"], Diagram)


def test_a_skipped_learning_curve_is_admitted(model):
    assert blocks(learning_curve_section(model), Plot)
    assert "No learning curve was measured" in learning_curve_section(replace(model, learning_curve=None)).blocks[0]


def test_what_the_report_keeps_holds_no_rare_value(tmp_path):
    table = only(customers(), "churn")
    table[5, "town"], table[5, "note"] = "Llanfairpwll", "call Wolfeschlegel about the bill"
    quick_learn(table, "churn").save(tmp_path / "m")
    manifest = zipfile.ZipFile(tmp_path / "m").read("manifest.json").lower()
    assert [word in manifest for word in (b"town7", b"furious", b"llanfair", b"wolfe")] == [True, True, False, False]


def test_the_commands_write_reasons_and_reports(models, tmp_path):
    models["churn"].save(tmp_path / "m")
    customers(30, seed=5).write_csv(tmp_path / "new.csv")
    rows = pl.read_csv(run_cli("predict", "m", "new.csv", "--reasons", 2, cwd=tmp_path).stdout.encode())
    total = rows.select("base", "effect_1", "effect_2", "effect_rest").sum_horizontal()
    assert total.to_list() == pytest.approx(rows["p_yes"].to_list(), abs=1e-5)
    assert run_cli("evaluate", "m", "new.csv", "--report", "r.html", cwd=tmp_path).returncode == 0
    assert "on 30 rows" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_verdict_sets_a_poor_rule_beside_guessing():
    table = only(customers(200), "churn").with_columns(rule=pl.col("paperless"))
    model = quick_learn(table, "churn", baseline="rule")
    rule, guess = (side["accuracy"].value for side in (model.evaluation.baseline, model.evaluation.guessing))
    assert f"{rule:.1%} for the baseline and {guess:.1%} for guessing" in model.page().verdict
