import numpy as np
import polars as pl
import pytest

import learnloop as ll

MOMENTS = {
    "year": 1990 + np.arange(10),
    "x2": np.datetime64("2024-01-01") + 7 * np.arange(10),
    "Days": np.arange(10),
    "visit": np.arange(1, 11),
}


def panel(moment, differences=1.0, members=20, seed=0):
    """Return a row for each member at each moment, sorted by member."""
    rng = np.random.default_rng(seed)
    who, when = np.divmod(np.arange(10 * members), 10)
    x = rng.normal(size=len(who))
    y = x + differences * np.sort(rng.normal(size=members))[who] + rng.normal(size=len(who))
    return pl.DataFrame({"x1": who + 1, moment: MOMENTS[moment][when], "x": x, "y": y})


@pytest.mark.parametrize("moment", ["year", "x2"])
def test_a_panel_on_the_calendar_is_judged_on_its_latest_rows(check, moment):
    checked = check(panel(moment), "y")
    assert (checked.split, checked.left_out) == (ll.ByTime(moment), set())
    assert "set split to 'group:x1'" in checked.said["suspect_split"].message


@pytest.mark.parametrize("moment", ["Days", "visit"])
def test_repeated_measures_are_judged_on_new_members(check, moment):
    assert check(panel(moment), "y").split == ll.ByGroup("x1")


@pytest.mark.parametrize("seed", range(5))
def test_members_that_do_not_differ_leave_the_split_random(check, seed):
    assert check(panel("visit", differences=0, seed=seed), "y").split == "random"


def test_a_category_that_meets_moments_by_chance_is_no_panel(check):
    rows = panel("visit").with_columns(pl.col("visit").shuffle(seed=0)).sample(fraction=1, shuffle=True, seed=1)
    assert check(rows, "y").split == "random"


def test_an_id_that_new_members_will_not_share_is_no_input(check):
    rows = panel("visit", members=6).rename({"x1": "id"})
    assert (check(rows, "y").split, check(rows, "y").left_out) == (ll.ByGroup("id"), {"id"})
    assert check(rows, "y", keep=["id"]).left_out == set()


def test_a_few_members_may_be_all_that_there_are(check):
    checked = check(panel("visit", differences=2, members=4), "y")
    assert checked.split == "random"
    assert "group:x1" in checked.said["suspect_split"].message
    assert check(panel("year", differences=2, members=4), "y").split == ll.ByTime("year")


def test_subjects_are_found_behind_a_steep_course_and_clocked_times(check):
    rng = np.random.default_rng(0)
    who, when = np.divmod(np.arange(120), 10)
    level = np.array([0, 9, 8, 6, 5, 4, 3, 2, 2, 1])[when] + rng.normal(0, 0.5, 12)[who] + rng.normal(0, 0.5, 120)
    rows = {"subject": who, "hours": when + rng.uniform(0, 0.2, 120), "level": level}
    assert check(rows, "level").split == ll.ByGroup("subject")


@pytest.mark.parametrize("years", [3, 8])
def test_a_year_and_a_month_make_one_moment(check, years):
    rng = np.random.default_rng(0)
    shop, month = np.divmod(rng.permutation(15 * 12 * years), 12 * years)
    sold = rng.normal(size=15)[shop] + rng.normal(size=len(shop))
    checked = check({"x1": shop, "year": 2010 + month // 12, "month": 1 + month % 12, "sold": sold}, "sold")
    assert checked.split == ll.ByTime("year")
    in_order = checked.units[np.argsort(month)]
    assert (np.diff(in_order) >= 0).all()
    assert in_order[-1] >= 7


def test_a_third_column_may_part_the_rows(check):
    rows = pl.concat([panel("visit").with_columns(eye=pl.lit(eye)) for eye in "LR"])
    rows = rows.with_columns(pl.col("y", "x") + np.random.default_rng(1).normal(size=len(rows)))
    assert "'visit' and 'eye'" in check(rows, "y").said["entity"].message


def test_the_settings_of_an_experiment_are_no_members(check):
    assert check(panel("visit").with_columns(x1=100 + 10 * pl.col("x1")), "y").split == "random"


def test_a_split_that_is_named_is_obeyed(check):
    checked = check(panel("visit"), "y", split="random")
    assert checked.split == "random"
    assert "group:x1" in checked.said["suspect_split"].message
