import numpy as np
import polars as pl
import pytest
from support import BOOSTING, LINEAR, customers, fixed, only, quick_learn

import learnloop as ll


def visits(people=200, each=5, target="churn", seed=0):
    """Return near-identical rows for each customer, shuffled, and the customer of each."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(people * each) // each
    rows = only(customers(people, seed), target)[who]
    return rows.with_columns(pl.col("fee") + pl.Series(rng.normal(0, 0.2, len(who)))), who


def series(kind, rows=900, seed=0):
    rng = np.random.default_rng(seed)
    x, time = rng.normal(size=(rows, 3)), np.linspace(0, 1, rows)
    y = {
        "steady": x[:, 0],
        "trend": x[:, 0] + 3 * time,
        "reversal": x[:, 0] * np.where(time < 0.5, 1.5, -1.5),
        "swings": x[:, 0] + rng.normal(size=60)[(time * 59).astype(int)],
    }[kind] + rng.normal(size=rows)
    return pl.DataFrame(x, schema=["a", "b", "c"]).with_columns(
        y=y, x9=np.datetime64("2022-01-01") + np.arange(rows) // 3
    )


def same_partition(first, second):
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
@pytest.mark.parametrize("name", ["customer", "x1"])
def test_an_entity_column_groups_the_split_and_is_no_input(check, target, name):
    table, who = visits(target=target)
    checked = check(table.with_columns(pl.Series(name, [f"k{one}" for one in who])), target)
    assert (checked.split, checked.left_out) == (ll.ByGroup(name), {name})
    assert same_partition(checked.units, who)


def test_an_ignored_column_still_reveals_the_entity(check):
    table, who = visits()
    assert check(table.with_columns(user_id=who), "churn", ignore="user_id").split == ll.ByGroup("user_id")


def test_rows_that_share_only_their_outcome_are_an_entity_unless_that_is_all_there_is(check):
    rng = np.random.default_rng(0)
    who = rng.integers(0, 150, 900)
    y = (rng.random(150) < 0.5)[who]
    table = pl.DataFrame({"x": y + rng.normal(size=900), "k": [f"k{one}" for one in who], "y": y})
    assert check(table, "y").split == ll.ByGroup("k")
    alone = check(table.with_columns(x=rng.normal(size=900)), "y")
    assert (alone.split, alone.left_out, alone.said["suspect_split"].columns) == ("random", set(), ("k",))


@pytest.mark.parametrize("name", ["postcode", "store_id"])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Categorical])
def test_a_strong_category_of_many_levels_is_no_entity(check, name, dtype):
    rng = np.random.default_rng(0)
    level, x = rng.integers(0, 300, 3000), rng.normal(size=3000)
    table = pl.DataFrame({name: level if dtype == pl.Int64 else [f"k{one}" for one in level], "x": x})
    checked = check(table.with_columns(y=3 * rng.normal(size=300)[level] + x + rng.normal(0, 0.3, 3000)), "y")
    assert (checked.split, checked.left_out) == ("random", set())


@pytest.mark.parametrize("target", ["churn", "spend"])
@pytest.mark.parametrize("free_column", [False, True])
def test_near_copies_are_kept_together_with_no_column_to_name_them(check, target, free_column):
    table, who = visits(target=target)
    table = table.with_columns(basket=np.random.default_rng(0).normal(size=len(who))) if free_column else table
    checked = check(table, target)
    assert isinstance(checked.split, ll.ByGroup)
    assert all(len(set(checked.units[who == one])) == 1 for one in range(200))
    assert len(set(checked.units)) > 190


def test_copies_are_found_in_a_table_larger_than_the_sample(check):
    rng = np.random.default_rng(0)
    who = rng.permutation(60_000) // 2
    inputs = rng.normal(size=(30_000, 8))[who] + rng.normal(0, 0.005, (60_000, 8))
    checked = check(pl.DataFrame(inputs).with_columns(y=(rng.random(30_000) < 0.5)[who]), "y")
    assert checked.split == ll.ByGroup()
    assert len(set(zip(checked.units, who, strict=True))) < 30_100


@pytest.mark.parametrize("edited", [False, True])
def test_copied_texts_are_kept_together(check, edited):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"{word:x}" for word in rng.integers(10**5, size=20)) for _ in range(300)]
    who = rng.permutation(900) // 3
    notes = [texts[one] + (f" {index}" if edited else "") for index, one in enumerate(who)]
    assert same_partition(check(pl.DataFrame({"note": notes, "y": (rng.random(300) < 0.5)[who]}), "y").units, who)


def test_rows_that_coincide_by_chance_are_not_copies(check):
    bits = np.random.default_rng(0).integers(0, 2, (1000, 8))
    assert check(pl.DataFrame(bits).with_columns(y=bits.sum(axis=1) % 2), "y").split == "random"


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
def test_an_ordinary_category_is_no_entity_and_a_sorted_file_is_not_in_time_order(check, target):
    checked = check(only(customers(1500), target).sort(target).with_row_index("x"), target)
    assert (checked.split, checked.left_out, set(checked.said)) == ("random", {"x"}, {"identifier"})


def test_a_random_split_is_obeyed_with_a_warning(check):
    table, who = visits()
    checked = check(table.with_columns(customer=who), "churn", split="random")
    assert (checked.split, checked.left_out, len(set(checked.units))) == ("random", set(), len(table))
    assert "'group:customer'" in checked.said["suspect_split"].message


def test_with_repeated_customers_the_score_holds_on_new_ones():
    table, fresh = visits()[0], customers(2000, seed=1)
    honest, flattered = (quick_learn(table, "churn", split=split) for split in ("auto", "random"))
    reported = honest.evaluation.scores["auc"]
    assert reported.low < honest.evaluate(fresh).scores["auc"].value < reported.high
    assert flattered.evaluation.scores["auc"].low > flattered.evaluate(fresh).scores["auc"].value + 0.1


@pytest.mark.parametrize("kind", ["trend", "reversal", "swings"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_drift_is_tested_on_the_latest_rows(check, kind, shuffled):
    checked = check(series(kind).sample(fraction=1, shuffle=shuffled, seed=0), "y")
    assert checked.split == ll.ByTime("x9")
    assert checked.left_out == ({"x9"} if kind == "swings" else set())


def test_dates_along_which_nothing_changes_leave_the_split_random(check):
    assert all(check(series("steady", seed=seed), "y").split == "random" for seed in range(20))


def test_a_date_of_birth_is_not_the_time_of_its_row(check):
    table = series("trend").sample(fraction=1, shuffle=True, seed=0)
    assert check(table.rename({"x9": "birth_date"}), "y").split == "random"


def test_the_order_of_the_rows_is_time_only_on_further_evidence(check):
    trend = series("trend").drop("x9")
    assert "'time'" in check(trend, "y").said["suspect_split"].message
    assert check(trend, "y").split == "random"
    assert check(trend.with_columns(h=np.arange(900) % 24), "y").split == ll.ByTime()
    assert check(series("reversal").drop("x9"), "y").split == ll.ByTime()


def test_copies_in_a_drifting_table_respect_both(check):
    who = np.arange(1800) // 3
    checked = check(series("trend", 600)[who], "y")
    assert checked.split == ll.ByTime("x9")
    assert {"near_duplicates", "time_order"} <= set(checked.said)


def test_the_latest_rows_judge_the_model_and_then_teach_it():
    table = series("trend")
    model = ll.learn(table, "y", models=fixed(LINEAR, BOOSTING, refit=True))
    assert model.held_out.rows.tolist() == list(range(600, 900))
    latest = table.tail(100)
    assert model.predict(latest)["prediction"].mean() == pytest.approx(latest["y"].mean(), abs=0.3)
    assert "held out as the latest by 'x9'" in str(model)


def test_an_order_that_the_inputs_account_for_is_no_suspect(check):
    assert not check(series("steady").drop("x9").pipe(lambda table: table.sort(table.columns[0])), "y").said


def test_series_stacked_one_on_another_are_not_split_by_their_order(check):
    rows = np.arange(900)
    panel = series("trend").drop("x9").with_columns(month=rows % 12, city=np.array(list("abcde"))[rows // 180])
    assert check(panel, "y").split == "random"


def test_a_few_named_subjects_are_a_suspect(check):
    rng, who = np.random.default_rng(0), np.random.default_rng(1).permutation(300) % 20
    x = rng.normal(size=300)
    table = pl.DataFrame({"subject": who, "x": x, "y": x + rng.normal(size=20)[who] + rng.normal(size=300)})
    assert "'group:subject'" in check(table, "y").said["suspect_split"].message


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_file_with_its_zeros_first_is_not_in_time_order(check, task):
    rng = np.random.default_rng(0)
    need = rng.normal(size=(800, 2))
    visits = np.clip(np.round(2 * need[:, 0] + rng.normal(size=800) - 0.5), 0, 5)
    rows = pl.DataFrame({"a": need[:, 0], "b": need[:, 1], "visits": visits})[np.argsort(visits > 0, kind="stable")]
    checked = check(rows, "visits", task=task)
    assert (checked.split, "suspect_split" in checked.said) == ("random", False)
