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


def test_a_split_that_is_named_is_obeyed(check):
    checked = check(panel("visit"), "y", split="random")
    assert checked.split == "random"
    assert "group:x1" in checked.said["suspect_split"].message
