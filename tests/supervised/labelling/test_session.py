import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits
from sklearn.svm import SVC
from sklearn.utils import shuffle
from support import LINEAR, customers, fixed, only

import learnloop as ll
from learnloop.supervised.labelling import asking

TRUTH = customers(300)
INPUTS = only(TRUTH, "tier").drop("tier")


def work(session, truth, count, batch=10):
    asked = []
    while len(asked) < count and (rows := session.next_rows(min(batch, count - len(asked)))):
        for row in rows:
            session.answer(row, truth[row])
        asked += rows
    return asked


def labels(session):
    return session.table.values[session.target].to_list()


def test_chosen_labels_teach_more_than_as_many_random_ones():
    images, digits = shuffle(*load_digits(return_X_y=True), random_state=0)
    errors = []
    for share in (0.2, 1):
        session = ll.label(images[:1200], "digit", random_share=share)
        rows = work(session, digits, 100)
        errors.append(1 - SVC(C=10).fit(images[rows], digits[rows]).score(images[1200:], digits[1200:]))
    assert errors[0] < 0.75 * errors[1]


@pytest.mark.parametrize("target", ["tier", "spend"])
def test_learning_is_scored_on_the_random_rows_alone_and_they_are_not_the_choosers_leavings(target):
    task = "regression" if target == "spend" else None
    session, by_lot = (ll.label(INPUTS, target, task=task, random_share=share) for share in (0.25, 1))
    asked = work(session, TRUTH[target], 120)
    model = ll.learn(session.table, target, models=fixed(LINEAR), split="random")
    assert len(set(asked)) == model.rows == 120
    assert 30 <= session.summary()["random"] < 40
    assert sorted(model.held_out.rows) == sorted(by_lot.next_rows(session.summary()["random"]))
    assert "teach the model, and only the other" in str(model)
    assert "learnloop_chosen" not in [column.name for column in model.columns]
    assert len(model.predict(INPUTS)) == 300
    (score,) = session.scores.values()
    assert score.low < score.value < score.high


def test_with_no_random_rows_the_score_comes_with_a_warning():
    session = ll.label(INPUTS, "tier", random_share=0)
    work(session, TRUTH["tier"], 20)
    assert not session.scores
    assert "says little about new ones" in str(ll.learn(session.table, "tier", models=fixed(LINEAR)))


def test_a_later_session_resumes_and_can_undo_the_earlier_ones_answers(tmp_path):
    path = tmp_path / "answers.jsonl"
    first = ll.label(INPUTS, "tier", answers=path, classes=["top", "low"])
    asked = work(first, TRUTH["tier"], 12, batch=1)
    first.skip(skipped := first.next_rows()[0])
    first.answer(asked[0], "changed")
    second = ll.label(INPUTS, "Tier", answers=path)
    assert (labels(second), second.next_rows(5)) == (labels(first), first.next_rows(5))
    assert second.classes[:2] == ["top", "low"]
    assert skipped not in second.next_rows(300)
    assert [second.undo(), second.undo(), second.undo()] == [asked[0], skipped, asked[-1]]
    third = ll.label(INPUTS, "tier", answers=path)
    assert "changed" not in third.classes
    assert labels(third) == [TRUTH["tier"][row] if row in asked[:-1] else None for row in range(300)]
    assert third.next_rows() == [asked[-1]]


def test_answers_follow_their_rows_when_the_data_is_sorted_cut_and_widened(tmp_path):
    path = tmp_path / "answers.jsonl"
    asked = work(ll.label(INPUTS, "tier", answers=path), TRUTH["tier"], 20)
    order = [row for row in reversed(range(300)) if row != asked[3]]
    moved = ll.label(INPUTS[order].with_columns(extra=1), "tier", answers=path)
    assert labels(moved) == [TRUTH["tier"][row] if row in asked else None for row in order]
    assert [finding.kind for finding in moved.findings] == ["lost_answers"]
    for data, target, words in [
        (INPUTS.with_columns(pl.col("tenure") + 0.5), "tier", "None of the 20 rows"),
        (INPUTS.drop("fee"), "tier", "'fee', which this data lacks"),
        (INPUTS, "churn", "are for 'tier'"),
    ]:
        with pytest.raises(ll.DataError, match=words):
            ll.label(data, target, answers=path)


def test_answers_survive_new_rows_that_retype_the_columns_and_a_save_by_another_tool(tmp_path):
    data, path = tmp_path / "rows.csv", tmp_path / "answers.jsonl"
    rows = [(f"{row:03}", row / 7, ("no", "yes")[row % 2], ("Oslo", "Rome")[row % 3 % 2]) for row in range(2, 42)]

    def save(rows):
        lines = [",".join(map(str, (number, *row))) for number, row in enumerate(rows)]
        data.write_text("\n".join([",zip,size,paid,town", *lines]))

    save(rows)
    asked = work(ll.label(data, "y", answers=path), [f"is {row}" for row in range(40)], 10)
    resaved = [(int(code), f"{size:.15g}", paid, town) for code, size, paid, town in rows]
    save([(f"AB{row}", "small", "partly", "OSLO") for row in range(60)] + resaved)
    path.write_text(path.read_text(), encoding="utf-8-sig")
    assert labels(ll.label(data, "y", answers=path))[60:] == [f"is {r}" if r in asked else None for r in range(40)]


def test_a_corrected_answer_does_not_pass_to_an_identical_row(tmp_path):
    path = tmp_path / "answers.jsonl"
    ll.label({"word": ["c", "b", "a", "a"]}, "y", answers=path).answer(3, "slip")
    ll.label({"word": ["a", "a", "b", "c"]}, "y", answers=path).answer(0, "right")
    assert labels(ll.label({"word": ["a", "a", "b", "c"]}, "y", answers=path)) == ["right", None, None, None]


def test_the_same_rows_score_whatever_the_seed_or_order_and_chosen_ones_never_do_once_pasted_into_the_data(tmp_path):
    path = tmp_path / "answers.jsonl"
    work(session := ll.label(INPUTS, "tier", answers=path, seed=5), TRUTH["tier"], 120)
    chosen = session.table.values["learnloop_chosen"]
    assert ll.label(INPUTS, "tier", answers=path).table.values["learnloop_chosen"].equals(chosen)
    backwards = ll.label(INPUTS.reverse(), "tier", answers=path).table.values["learnloop_chosen"].reverse()
    assert not backwards.filter(~chosen).any()
    pasted = ll.label(INPUTS.with_columns(tier=pl.Series(labels(session))), "tier", answers=path)
    assert pasted.table.values["learnloop_chosen"].filter(chosen).all()


def test_the_compared_models_and_the_learning_curve_are_measured_on_the_random_rows():
    size = np.random.default_rng(0).normal(size=400)
    chosen = np.arange(400) % 2 == 0
    rows = {"size": size, "y": size + 2 * chosen * np.resize([1, 0, -1, 0], 400), "learnloop_chosen": chosen}
    model = ll.learn(rows, "y", models="linear, tree(leaves=4)", seconds=300, split="random")
    assert model.views[0].trials[0].loss < 0.5  # On all rows it is 1.
    assert (
        max(min(each.loss for each in model.members), model.learning_curve.held_out[-1]) < 0.1
    )  # On all rows it is 0.33.


def test_a_line_cut_short_by_a_crash_loses_nothing_else_and_another_file_is_left_alone(tmp_path):
    path = tmp_path / "answers.jsonl"
    work(ll.label(INPUTS, "tier", answers=path), TRUTH["tier"], 5)
    path.write_bytes(path.read_bytes()[:-20])
    work(ll.label(INPUTS, "tier", answers=path), TRUTH["tier"], 2)
    assert ll.label(INPUTS, "tier", answers=path).summary()["labelled"] == 6
    path.write_text(path.read_text().replace('"mark"', "mark", 1))
    with pytest.raises(ll.DataError, match="Line 2 of"):
        ll.label(INPUTS, "tier", answers=path)
    path.write_text("a,b\n")
    with pytest.raises(ll.DataError, match="not a file of answers"):
        ll.label(INPUTS, "tier", answers=path)


def test_an_answer_that_cannot_be_written_is_not_taken(tmp_path):
    session = ll.label(INPUTS, "tier", answers=tmp_path / "absent" / "answers.jsonl")
    with pytest.raises(ll.LearnloopError, match="was not kept"):
        session.answer(0, "low")
    assert session.classes == []


@pytest.mark.parametrize(
    ("given", "answers", "expected"),
    [
        (["Spam", "ham"], [" spam", "new  one"], ["Spam", "ham", "Spam", "new one"]),
        (["yes", "no"], ["YES", "maybe"], ["yes", "no", "yes", "maybe"]),
        ([True, False], ["true", np.False_], [True, False, True, False]),
        ([1.0, 7.0], ["7", "3"], [1, 7, 7, 3]),
        ([None, None], ["n/a", "007"], [None, None, "n/a", "007"]),
        ([1.5, 300.0], ["$1,024", 2], [1.5, 300.0, 1024.0, 2.0]),
    ],
)
def test_answers_take_the_spelling_and_type_of_the_labels_in_the_data(given, answers, expected):
    session = ll.label({"size": [1.5, 2.5, 3.5, 9.5], "y": [*given, None, None]}, "y")
    for row, answer in enumerate(answers, start=2):
        session.answer(row, answer)
    assert [(type(label), label) for label in labels(session)] == [(type(label), label) for label in expected]


def test_every_row_is_asked_once_even_if_the_chooser_holds_only_some_and_then_all_are_fair(monkeypatch):
    monkeypatch.setattr(asking, "MOST_ASKED", 10)
    monkeypatch.setattr(asking, "_MOST_CANDIDATES", 20)
    monkeypatch.setattr(asking, "MOST_TAUGHT", 15)
    session = ll.label(INPUTS[:70], "tier")
    assert sorted(work(session, TRUTH["tier"], 100)) == list(range(70))
    assert session.summary()["random"] == 70
    assert session.next(5).columns == ["row", *INPUTS.columns]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_goes_out_and_comes_back_sorted_and_half_filled(tmp_path, suffix):
    sheet, path = tmp_path / f"next{suffix}", tmp_path / "answers.jsonl"
    session = ll.label(INPUTS, "tier", answers=path)
    rows = session.next_rows(20)
    assert session.write_sheet(sheet, 20) == 20
    written = ll.read(sheet)
    assert written["note"].to_list() == INPUTS["note"][rows].to_list()
    filled = written.with_columns(tier=pl.Series([*TRUTH["tier"][rows[:10]], *[None] * 10])).sort("fee")
    filled.write_csv(sheet) if suffix == ".csv" else filled.write_excel(sheet)

    later = ll.label(INPUTS, "tier", answers=path, seed=1)
    with pytest.raises(ll.LearnloopError, match="10 answers that were not read in"):
        later.write_sheet(sheet, 20)
    assert [later.read_sheet(sheet), later.read_sheet(sheet)] == [10, 0]
    assert labels(later) == [TRUTH["tier"][row] if row in rows[:10] else None for row in range(300)]
    assert later.summary()["random"] == 2
    assert later.write_sheet(sheet, 20) == 20


def test_a_first_answer_settles_the_new_column_and_its_task(tmp_path):
    session = ll.label(INPUTS, "mood", answers=tmp_path / "a.jsonl")
    assert [each.kind for each in session.findings] == ["new_target"]
    session.answer(0, "calm")
    assert not session.findings
    with pytest.raises(ll.DataError, match="are classes, such as 'calm'"):
        ll.label(INPUTS, "mood", answers=tmp_path / "a.jsonl", task="regression")


def test_a_sheet_with_a_mistake_is_refused_whole(tmp_path):
    session, sheet = ll.label(INPUTS, "spend", task="regression"), tmp_path / "next.csv"
    session.write_sheet(sheet, 3)
    good = pl.read_csv(sheet).with_columns(spend=pl.Series(["1", "2", "3"]))
    for changed, words in [
        (good.with_columns(spend=pl.Series(["1", "2", "lots"])), "'lots' is not a number"),
        (good.drop("learnloop_row"), "lacks the column 'learnloop_row'"),
        (good.with_columns(learnloop_row=pl.lit("7")), "Restore or delete it"),
        (good.with_columns(learnloop_row=pl.lit("c1-000000000000")), "c1-000000000000' are not in the data"),
        (good.with_columns(pl.col("learnloop_row").reverse()), "only some columns are sorted"),
        (pl.concat([good, good[0].with_columns(spend=pl.lit("9"))]), "is both 1 and 9"),
    ]:
        changed.write_csv(sheet)
        with pytest.raises(ll.DataError, match=words):
            session.read_sheet(sheet)
    assert session.summary()["labelled"] == 0


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: ll.label(INPUTS, "y", random_share=20), "from 0 to 1"),
        (lambda: ll.label(INPUTS, "y", task="regresion"), "Did you mean"),
        (lambda: ll.label(INPUTS, "plan", task="regression"), "needs numbers"),
        (lambda: ll.label(INPUTS, "y", task="regression", classes=["a"]), "Classes were given"),
        (lambda: ll.label(INPUTS, "y", ignore=INPUTS.columns), "No column is left"),
        (lambda: ll.label(INPUTS, "y").next(5000), "from 1 to 1,000"),
        (lambda: ll.label(INPUTS, "y").answer(300, "a"), "no row 300"),
        (lambda: ll.label(INPUTS, "y").answer(0, " "), "cannot be a label"),
        (lambda: ll.label(INPUTS, "plan").answer(0, "plus"), "in the data itself"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(ll.LearnloopError, match=words):
        mistake()
