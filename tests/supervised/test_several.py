import json
import time
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import metrics
from support import LINEAR, customers, fixed, run_cli

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.supervised.preparation import Request
from learnloop.supervised.recipe import Training
from learnloop.supervised.several import learn_several

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.errors.LearnloopWarning")

LABELS, NUMBERS = ["blue", "green", "red"], ["height", "width"]
TARGETS = {"labels": LABELS, "lists": "tags", "numbers": NUMBERS, "mixed": ["red", "size", "width"]}


def things(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    has = 2 * x[:, :3] + x[:, 3:] + rng.logistic(size=(rows, 3)) > [0, 1, 2]
    return pl.DataFrame(x, schema=list("abcd")).with_columns(
        **{label: column.astype(int) for label, column in zip(LABELS, has.T, strict=True)},
        tags=pl.Series([[label for label, yes in zip(LABELS, row, strict=True) if yes] for row in has]),
        height=x[:, 0] + rng.normal(size=rows),
        width=100 * (x[:, 1] + rng.normal(size=rows)),
        size=np.array(["S", "M", "L"])[np.digitize(x[:, 2] + rng.normal(size=rows), [-0.5, 0.5])],
    )


TABLE, FRESH = things(), things(200, seed=1)


def learn(target, table=TABLE, **options):
    names = [target] if isinstance(target, str) else target
    return ll.learn(table[[*"abcd", *names]], target, **{"models": fixed(LINEAR), **options})


@cache
def learned(kind):
    return learn(TARGETS[kind])


def values(scores):
    return {name: score.value for name, score in scores.items()}


@pytest.fixture(params=TARGETS)
def several(request):
    return learned(request.param)


def test_it_beats_guessing_with_no_target_as_an_input(several):
    assert [column.name for column in several.columns] == list("abcd")
    fresh = several.evaluate(FRESH)
    assert several.evaluation.beats_baseline
    assert fresh.beats_baseline
    assert all(score.low < score.value < score.high for score in fresh.scores.values())


def test_a_row_is_the_same_alone_and_no_rows_are_fine(several):
    whole = several.predict(FRESH.head(10))
    alone = pl.DataFrame([several.predict_one(row) for row in FRESH.head(10).to_dicts()], schema=whole.schema)
    assert_frame_equal(alone, whole)
    assert_frame_equal(several.predict(FRESH.clear()), whole.clear())


def test_saving_changes_nothing(several, tmp_path):
    several.save(tmp_path / "m")
    loaded = ll.load(tmp_path / "m")
    assert_frame_equal(loaded.predict(FRESH), several.predict(FRESH), check_exact=True)
    assert (str(loaded), loaded.recipe) == (str(several), several.recipe)


def test_the_report_gives_the_verdict_and_every_target(several, tmp_path):
    several.report(tmp_path / "r.html", FRESH)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(text in page for text in (several.evaluate(FRESH).verdict, *several.evaluation.targets))


def test_the_recipe_repeats_it():
    model = learned("mixed")
    repeated = learn(TARGETS["mixed"], models=model.recipe, seconds=1e-9)
    assert [each.graph for each in repeated.models] == [each.graph for each in model.models]


def test_label_scores_equal_scikit_learns():
    table = TABLE.with_columns(d=pl.col("d").abs())
    model, truth, weights = learn(LABELS, table, weights="d"), FRESH[LABELS].to_numpy(), FRESH["d"].abs().to_numpy()
    predicted = model.predict(FRESH)
    answers = predicted[[f"{label}_prediction" for label in LABELS]].to_numpy()
    losses = [metrics.log_loss(FRESH[label], predicted[f"{label}_p_1"], sample_weight=weights) for label in LABELS]
    assert values(model.evaluate(FRESH.with_columns(d=weights)).scores) == pytest.approx(
        {
            "log_loss": np.mean(losses),
            "hamming_loss": metrics.hamming_loss(truth, answers, sample_weight=weights),
            "exact_match": metrics.accuracy_score(truth, answers, sample_weight=weights),
            "micro_f1": metrics.f1_score(truth, answers, average="micro", sample_weight=weights),
            "macro_f1": metrics.f1_score(truth, answers, average="macro", sample_weight=weights),
        }
    )


def test_number_scores_equal_scikit_learns():
    model = learned("numbers")
    pair = FRESH[NUMBERS].to_numpy(), model.predict(FRESH)[["height_prediction", "width_prediction"]].to_numpy()
    peers = {"r2": metrics.r2_score, "rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}
    assert values(model.evaluate(FRESH).scores) == pytest.approx({name: peer(*pair) for name, peer in peers.items()})


def test_the_interval_is_about_as_wide_as_the_rows_standard_error_says():
    predicted = learned("labels").predict(FRESH)[[f"{label}_prediction" for label in LABELS]].to_numpy()
    by_row, score = (predicted != FRESH[LABELS].to_numpy()).mean(axis=1), learned("labels").evaluate(FRESH).scores
    width = score["hamming_loss"].high - score["hamming_loss"].low
    assert width == pytest.approx(2 * 1.96 * by_row.std() / len(by_row) ** 0.5, rel=0.15)


def test_noise_is_no_better_than_guessing():
    shuffled = TABLE.with_columns(pl.col(*"abcd").shuffle(seed=0))
    assert "No better than guessing" in str(learn(LABELS, shuffled))


@pytest.mark.parametrize(
    ("write", "task"),
    [(json.dumps, None), (repr, None), (lambda tags: " | ".join(tags) or "[]", "multilabel")],
    ids=["json", "python", "separated"],
)
def test_lists_written_as_text_give_the_same_model(write, task):
    def written(table):
        return table.with_columns(tags=pl.Series([write(tags) for tags in table["tags"].to_list()]))

    model = learn("tags", written(TABLE), task=task)
    assert_frame_equal(model.predict(FRESH), learned("lists").predict(FRESH))
    assert model.evaluate(written(FRESH)).scores == learned("labels").evaluate(FRESH).scores


def test_the_task_can_say_that_bracketed_text_names_classes():
    table = TABLE.with_columns(band=pl.col("red").replace_strict({0: "[0, 10]", 1: "[10, 20]"}))
    assert learn("band", table, task="classification").target.classes == ("[0, 10]", "[10, 20]")


def test_a_list_holds_the_labels_that_are_likelier_than_not():
    for row in learned("lists").predict(FRESH).to_dicts():
        assert row["prediction"] == [label for label in LABELS if row[f"p_{label}"] > 0.5]


def test_rare_unknown_and_blank_labels_are_named():
    tags = [[7], [7, 2], [2], []] * 74 + [[99], None, None, None]
    model = learn("tags", TABLE.with_columns(tags=pl.Series(tags)))
    assert (model.targets, model.evaluation.rows) == ((2, 7), 297)
    assert "labels 99" in str(model)
    assert str(model).count("Set aside 3 of 300") == 1
    assert "never saw '5'" in str(model.evaluate(FRESH.with_columns(tags=pl.lit([5, 2]))))


def test_each_target_learns_from_its_own_labelled_rows():
    first = pl.int_range(pl.len()) % 2 == 0
    model = learn(["blue", "red"], TABLE.with_columns(pl.when(first).then("blue"), pl.when(~first).then("red")))
    assert (model["blue"].rows, model["red"].rows, model.evaluation.rows) == (150, 150, 300)
    assert "exact_match" not in model.evaluation.scores
    assert "leave out 'red'" in str(model.evaluate(FRESH.with_columns(red=None)))


def test_a_single_holdout_judges_every_target_on_the_same_rows():
    one_part = Training(0, 2, 6, True, fixed(LINEAR).runs)
    assert learn(LABELS, models=one_part).evaluation.rows == 100


def test_a_leak_is_left_out_for_its_own_target():
    table = customers(400).drop("tier", "note").with_columns(closed=pl.col("churn") == "yes")
    model = ll.learn(table, ["churn", "spend"], models=fixed(LINEAR), steps=["impute(fee)"])
    assert "closed" not in [column.name for column in model["churn"].columns]
    assert "closed" in str(model)


def test_time_that_a_target_leaves_goes_to_the_rest():
    deadlines, start = [], time.monotonic()

    def learner(prepared, models, deadline, say):
        deadlines.append(deadline - start)
        return learned("labels")[prepared.target.name]

    learn_several(as_table(TABLE[[*"abcd", *LABELS]]), Request(LABELS), None, start + 6e6, learner, print)
    assert deadlines == pytest.approx([2e6, 3e6, 6e6], rel=1e-3)


def test_with_no_time_every_target_still_has_a_model_and_it_says_so():
    model = learn(LABELS, models=None, seconds=1e-6)
    assert model.predict(FRESH).shape == (200, 9)
    assert "Allow a second or two for each" in str(model)


def test_a_joint_metric_is_optimised_by_each_target():
    model = learn(LABELS, metric="macro_f1")
    assert (model.evaluation.metric, model["red"].evaluation.metric) == ("macro_f1", "f1")
    flagged = [each.predict(FRESH)["red_prediction"].sum() for each in (model, learned("labels"))]
    assert flagged[0] > flagged[1]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ([], {}, "at least one"),
        (["red", "Red"], {}, "only once"),
        (["red", "bleu"], {}, "Did you mean 'blue'"),
        (["red", "tags"], {}, "call of its own"),
        (LABELS, {"keep": ["red"]}, "cannot also be"),
        (LABELS, {"split": "stratified:red"}, "cannot also set"),
        (LABELS, {"baseline": "a"}, "one target"),
        (LABELS, {"metric": "exact_match"}, "not optimised"),
        (LABELS, {"models": {"red": "tree"}}, "no entry for 'blue'"),
        ("red", {"models": {"red": "tree"}}, "models"),
        ("tags", {"task": "regression"}, "its own column"),
    ],
)
def test_mistakes_are_named(target, options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ll.learn(TABLE, target, **options)


def test_the_command_line_learns_predicts_and_evaluates(tmp_path):
    data, model = tmp_path / "things.csv", tmp_path / "m"
    TABLE[[*"abcd", *NUMBERS]].write_csv(data)
    options = "--target", "height", "--target", "width", "--models", "linear", "--step", "select(2)", "--seconds", 600
    assert json.loads(run_cli("learn", data, *options, "-o", model, "--json").stdout)["target"] == NUMBERS
    assert run_cli("predict", model, data).stdout.splitlines()[0].endswith("width_prediction,width_lower,width_upper")
    assert json.loads(run_cli("evaluate", model, data, "--json").stdout)["scores"]["r2"]["value"] > 0.3
    assert "one target at a time" in run_cli("predict", model, data, "--quantile", 0.2).stderr
    assert "height_reason_2" in run_cli("predict", model, data, "--reasons", 2).stdout
    assert "reason_1" in run_cli("predict", model, data, "--reasons", 1, "--target", "width").stdout


def test_a_column_that_leaks_one_target_is_an_input_to_none():
    table = TABLE.select(*"abcd", "red", "width", after=pl.when(pl.col("red") == 1).then(pl.col("height")))
    model = ll.learn(table, ["red", "width"], models=fixed(LINEAR))
    assert [column.name for column in model.columns] == list("abcd")
    kept = ll.learn(table, ["red", "width"], models=fixed(LINEAR), keep=iter(["after"]))
    assert all("after" in [column.name for column in kept[name].columns] for name in kept)


def test_one_targets_stray_labels_can_be_kept():
    table = TABLE.with_columns(TABLE["width"].clone().scatter(0, 1e9))
    assert learn(NUMBERS, table)["width"].rows == len(table) - 1
    assert learn(NUMBERS, table, keep=["width"])["width"].rows == len(table)


def test_one_row_has_no_r2():
    assert np.isnan(learned("numbers").evaluate(FRESH.head(1)).scores["r2"].value)


def test_reasons_are_each_target_s_own(several):
    why, last = several.explain(FRESH[:5], 2), several.targets[-1]
    own = several[last].explain(FRESH[:5], 2)
    assert why.width == own.width * len(several.targets)
    assert_frame_equal(why[:, -own.width :], own.select(pl.all().name.prefix(f"{last}_")))
