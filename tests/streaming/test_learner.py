import datetime as dt
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import TARGETS, customers, only

import learnloop as ll

each_target = pytest.mark.parametrize("target", TARGETS)


def same(left, right):
    assert_frame_equal(left, right, check_exact=True)


def saved(learner, path):
    learner.save(path)
    return path.read_bytes()


def told(table, target, kind):
    known = {"task": "regression"} if target == "spend" else {"classes": table[target].unique()}
    return ll.online(target, method=kind, **known)


@each_target
def test_a_row_gives_the_same_as_a_dict_in_a_frame_and_in_a_file(target, kind, tmp_path):
    table = only(customers(300), target)
    table.write_csv(tmp_path / "rows.csv")
    learner, answers, rng = told(table, target, kind), [], np.random.default_rng(0)
    for row in table.iter_rows(named=True):
        shuffled = {name: row[name] for name in rng.permutation(list(row)).tolist() if row[name] is not None}
        answers.append(learner.predict_one(shuffled))
        learner.learn_one(shuffled)
    for data in (table, table.to_pandas(), table.to_dicts(), tmp_path / "rows.csv"):
        same(ll.online(target, method=kind).replay(data), pl.DataFrame(answers))


@each_target
@pytest.mark.parametrize("delay", [0, 70])
def test_saved_loaded_and_continued_is_as_if_it_had_never_stopped(target, kind, delay, tmp_path):
    table, path = only(customers(400), target), tmp_path / "online.model"
    whole, broken, parts = told(table, target, kind), told(table, target, kind), []
    for piece in (table[:150], table[150:160], table[160:]):
        parts.append(broken.replay(piece, delay))
        broken.save(path)
        broken = ll.load(path)
    same(pl.concat(parts), whole.replay(table, delay))
    assert saved(broken, path) == saved(whole, path)


@each_target
def test_a_delayed_label_is_learned_only_when_it_is_due(target, kind):
    table, delay = only(customers(60), target), 7
    late = told(table, target, kind)
    answers = late.replay(table, delay)
    assert (late.learned, late.waiting) == (53, 7)
    changed = table.with_columns(pl.concat([table[target][:30], table[target][30:].reverse()]))
    others = told(table, target, kind).replay(changed, delay)
    first = 30 + int((table[target][30:] != changed[target][30:]).arg_max())
    same(answers[: first + delay + 1], others[: first + delay + 1])
    assert answers.row(first + delay + 1) != others.row(first + delay + 1)
    late.flush()
    assert (late.learned, late.waiting) == (60, 0)


@each_target
def test_predicting_changes_nothing_and_unknown_columns_do_not_count(target, kind, tmp_path):
    table, learner = only(customers(200), target), ll.online(target, method=kind)
    learner.replay(table)
    before, answers = saved(learner, tmp_path / "a"), learner.predict(table)
    wild = learner.predict_one({"tenure": 1e37, "fee": -np.inf, "plan": "gold", "new": 10**400})
    assert all(np.isfinite(value) for value in wild.values() if not isinstance(value, str))
    same(learner.predict(table.with_row_index("id")), answers)
    assert learner.predict_one(table.row(5, named=True)) == answers.row(5, named=True)
    assert saved(learner, tmp_path / "a") == before


def test_nan_is_missing_and_never_enters_the_state(kind):
    table = only(customers(200), "spend")
    late = pl.Series("late", [None] * 100 + list(np.linspace(0, 1, 100)))
    answers = [ll.online("spend", method=kind).replay(table.with_columns(late.fill_null(v))) for v in (np.nan, np.inf)]
    for given in answers:
        same(given, ll.online("spend", method=kind).replay(table.with_columns(late)))
        assert np.isfinite(given.to_numpy()).all()


def test_before_any_evidence_it_gives_the_prior():
    assert ll.online("y").predict_one({"x": 1}) == {"prediction": None}
    answers = ll.online("tier").replay(only(customers(50), "tier"), delay=5)
    assert answers.columns == ["prediction", "p_low", "p_mid", "p_top"]
    assert answers[:6].drop("prediction").to_numpy() == pytest.approx(1 / 3)
    assert answers.drop("prediction").sum_horizontal().to_numpy() == pytest.approx(1)


def test_columns_and_classes_may_come_at_any_time(kind):
    learner = ll.online("animal", method=kind)
    for _ in range(100):
        learner.learn_one({"sound": "woof"}, "dog")
        learner.learn_one({"sound": "miaow"}, "cat")
    for _ in range(30):
        learner.learn_one({"tags": ["wings"], "size": {"grams": 20}, "seen": dt.time(6)}, "bird")
        learner.learn_one({"sound": "woof"}, "Dog ")
        learner.learn_one({"sound": "miaow"}, "cat")
    assert learner.target.classes == ("bird", "cat", "dog")
    assert [column.name for column in learner.columns] == ["sound", "tags", "size", "seen"]
    rows = [{"sound": "Woof"}, {"sound": "miaow"}, {"tags": ["wings"], "size": {"grams": 20}, "seen": "06:00"}]
    assert learner.predict(rows)["prediction"].to_list() == ["dog", "cat", "bird"]


def test_memory_is_bounded(tmp_path):
    learner = ll.online("y", bits=10, classes=[0, 1])
    for row in range(1000):
        learner.learn_one({f"word {row} {word}": 1.5 for word in range(40)}, row % 2)
    learner.save(tmp_path / "a")
    with zipfile.ZipFile(tmp_path / "a") as archive:
        assert sum(part.file_size for part in archive.infolist()) < 2_500_000
    assert len(learner.columns) == 2000


@pytest.mark.parametrize("labels", [[True, False], [-1, 1], [0, 1], [1.0, 2.0], ["NA", "None"], ["0", "1"]], ids=str)
@pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")
def test_labels_come_back_as_given_and_blank_ones_teach_nothing(labels, tmp_path):
    rows = [{"x": index % 3 + 0.5, "y": [*labels, None][index % 3]} for index in range(60)]
    alone, together = ll.online("y"), ll.online("y")
    together.replay(rows)
    for row in rows:
        alone.learn_one(row)
    for learner in (alone, together):
        learner.save(tmp_path / "a")
        said = [ll.load(tmp_path / "a").predict_one({"x": x})["prediction"] for x in (0.5, 1.5)]
        assert (repr(said), learner.learned, learner.rows) == (repr(labels), 40, 60)


def test_a_files_formats_are_kept_for_later_rows(tmp_path):
    rng = np.random.default_rng(0)
    lines = [f"{x:.3f};{2 * x:.3f}".replace(".", ",") for x in rng.uniform(0.5, 3, 300)]
    (tmp_path / "rows.csv").write_text("\n".join(["x;y", *lines]))
    learner = ll.online("y")
    with pytest.warns(ll.LearnloopWarning, match="decimal commas"):
        learner.replay(tmp_path / "rows.csv")
    assert learner.predict_one({"x": "1,250"})["prediction"] == pytest.approx(2.5, abs=0.05)


def test_declared_missing_words_and_codes_are_kept_for_later_rows():
    rows = {"zip": ["01", "1", "-9"] * 40, "y": ["a", "b", "-9"] * 40}
    learner = ll.online("y", classes=["a", "b"])
    learner.replay(ll.read_table(rows, ll.ReadOptions(missing="-9", types={"zip": "code"})))
    assert (learner.target.classes, learner.learned) == (("a", "b"), 80)
    assert [learner.predict_one({"zip": code})["prediction"] for code in ("01", "1")] == ["a", "b"]


def test_ignored_columns_are_not_read():
    table = customers(100)
    same(ll.online("Churn", ignore=["tier", "spend"]).replay(table), ll.online("churn").replay(only(table, "churn")))


def test_evaluating_and_deciding_work_as_for_any_model(kind):
    learner, later = ll.online("churn", method=kind), only(customers(300, seed=1), "churn")
    learner.replay(only(customers(1000), "churn"))
    answers, judged = learner.predict(later), learner.evaluate(later)
    assert judged.beats_baseline
    assert judged.scores["accuracy"].value == pytest.approx((answers["prediction"] == later["churn"]).mean())
    assert learner.evaluation.scores["log_loss"].value == pytest.approx(learner.recent_scores.model["log_loss"])
    decided = learner.decide(later, {"costs": {"call": 1, "wait": {"yes": 5, "no": 0}}})
    same(decided.select(answers.columns), answers)
    assert ((decided["action"] == "call") == (answers["p_yes"] > 0.2)).all()


def test_a_numbers_quantiles_hold_on_later_rows():
    learner, later = ll.online("spend"), only(customers(1000, seed=1), "spend")
    learner.replay(only(customers(3000), "spend"))
    assert (later["spend"] < learner.predict(later, quantiles=[0.7])["q_0.7"]).mean() == pytest.approx(0.7, abs=0.12)


def learned(*labels, **options):
    learner = ll.online("y", **options)
    for label in labels:
        learner.learn_one({"x": 1.0}, label)
    return learner


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: ll.online("y", method="nonliner"), "Did you mean 'nonlinear'"),
        (lambda: ll.online("y", task="regression", classes=[1, 2]), "no classes"),
        (lambda: ll.online("y", bits=40), "from 10 to 26"),
        (lambda: ll.online(customers(5)), "Name one column"),
        (lambda: ll.online("chrun").replay(customers(5)), "Did you mean 'churn'"),
        (lambda: ll.online("churn", ignore="teir").replay(customers(5)), "Did you mean 'tier'"),
        (lambda: ll.online("churn").replay(customers(5), delay=-1), "whole number"),
        (lambda: ll.online("y").replay([{"x": 1, "y": None}]), "No label"),
        (lambda: ll.online("y").predict_one([1, 2]), "Give a dict"),
        (lambda: ll.online("y").learn_one({"x": 1}), "has no 'y'"),
        (lambda: learned(2.5, "high"), "is a number, but"),
        (lambda: learned(1, 2.5), "look like quantities"),
        (lambda: learned(["a", "b"]), "one class or one number"),
        (lambda: learned("a", "b").evaluation, "only 1 rows"),
    ],
)
@pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")
def test_a_mistake_names_its_cause(mistake, cause):
    with pytest.raises(ll.LearnloopError, match=cause):
        mistake()


def test_a_file_whose_arrays_do_not_fit_is_refused(tmp_path):
    learned("a", "b", "c", bits=10).save(tmp_path / "good")
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        manifest = json.loads(good.read("manifest.json"))
        manifest["labels"]["classes"].pop()
        for name in good.namelist():
            bad.writestr(name, json.dumps(manifest) if name == "manifest.json" else good.read(name))
    with pytest.raises(ll.ModelFileError, match="damaged"):
        ll.load(tmp_path / "bad")


@each_target
def test_update_returns_a_copy_that_has_learned_the_rows(target, tmp_path):
    table = only(customers(200), target)
    learner, whole = (told(table, target, "linear") for _ in range(2))
    learner.replay(table[:100])
    whole.replay(table)
    before = saved(learner, tmp_path / "before")
    same(learner.update(table[100:]).predict(table), whole.predict(table))
    assert saved(learner, tmp_path / "after") == before
    with pytest.raises(ll.DataError, match="no target column"):
        learner.update(table.drop(target))


def test_it_reports_before_any_row_and_after(tmp_path):
    learner = ll.online("tier")
    assert "no rows yet" in learner.page().verdict
    learner.replay(only(customers(300), "tier"))
    learner.report(tmp_path / "page.html")
    assert f"{learner.running_scores.model['log_loss']:.3f}" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("seed", range(6))
def test_no_lead_is_claimed_on_noise(seed):
    rng, learner = np.random.default_rng(seed), ll.online("y")
    learner.replay({"x": rng.normal(size=300), "y": rng.random(300) < 0.5})
    assert "leads" not in str(learner)


def test_a_misspelt_ignore_is_not_passed_over_row_by_row():
    row, learner = {"customer": 7, "x": 1.5, "y": "yes"}, ll.online("y", ignore="custmer")
    with pytest.raises(ll.DataError, match=r"no column 'custmer' to ignore. Did you mean 'customer'"):
        learner.learn_one(row)
    assert (learner.rows, learner.columns) == (0, ())
    with pytest.warns(ll.LearnloopWarning, match="no 'id' to ignore"):
        ll.online("y", ignore="id").learn_one(row)


def test_reasons_add_up_to_the_prediction_and_name_the_telling_column():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(
        {"x": rng.normal(size=2000).round(3), "shop": rng.choice(["a", "b"], 2000), "tags": [["p"], None] * 1000}
    )
    learner = ll.online("y")
    learner.replay(rows.with_columns(y=pl.col("x") > 0))
    clear = rows.filter(pl.col("x").abs() > 1)[:20]
    why = learner.explain(clear, reasons=1)
    total = why["base"] + why["effect_1"] + why["effect_rest"]
    assert total.to_list() == pytest.approx(learner.predict(clear)["p_True"].to_list())
    assert why["reason_1"].to_list() == [f"x = {x}" for x in clear["x"]]


def test_it_is_judged_and_reported_on_rows_that_lack_a_column(tmp_path):
    rows = pl.DataFrame({"x": np.arange(200) % 7, "z": np.arange(200) % 3}).with_columns(y=pl.col("x") > 3)
    learner = ll.online("y")
    assert (learner.scores, learner.beats_baseline) == ({}, False)
    learner.replay(rows)
    assert learner.beats_baseline
    assert "lacks 'z'" in str(learner.evaluate(rows.drop("z")))
    learner.report(tmp_path / "page.html", rows, worth=learner.worth(data=rows, threshold=0.5))
    assert "ROC curve" in (tmp_path / "page.html").read_text()


def test_a_new_learner_decides_by_costs_from_its_first_row():
    decided = ll.online("y", classes=[0, 1]).decide({"x": [1]}, {"safe": 1, "bold": {0: 0, 1: 3}})
    assert decided["action", "expected_cost"].row(0) == ("safe", 1)
