import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import customers, only

import learnloop as ll

TABLE = only(customers(), "churn")


@pytest.mark.parametrize("by", ["auto", "random", ll.ByGroup("town"), ll.ByTime("joined"), "time", "stratified:plan"])
@pytest.mark.parametrize("target", [None, "churn"])
def test_the_parts_make_up_the_table_and_repeat(by, target):
    train, test = ll.split(TABLE, 0.3, by=by, target=target)
    assert_frame_equal(pl.concat([train, test]), TABLE, check_row_order=False)
    assert len(test) == pytest.approx(180, abs=12)
    assert_frame_equal(test, ll.split(TABLE, 0.3, by=by, target=target)[1])


def test_each_split_keeps_its_promise():
    train, test = ll.split(TABLE, by=ll.ByGroup("Town"))
    assert not set(train["town"]) & set(test["town"])
    train, test = ll.split(TABLE, by=ll.ByTime("joined"))
    assert train["joined"].max() < test["joined"].min()
    _, test = ll.split(TABLE, by=ll.Stratified("plan"))
    assert (test["plan"] == "plus").sum() == pytest.approx(0.2 * (TABLE["plan"] == "plus").sum(), abs=1)
    assert not ll.split(TABLE, seed=1)[1].equals(ll.split(TABLE, seed=2)[1])


def test_with_a_target_it_finds_the_split_that_learn_would():
    with pytest.warns(ll.LearnloopWarning, match="kept together"):
        train, test = ll.split(TABLE[np.arange(1800) % 600], target="churn")
    assert train.join(test, on=TABLE.columns, nulls_equal=True).is_empty()


@pytest.mark.parametrize(
    ("options", "words"),
    [({"test": 20}, "between 0 and 1"), ({"by": "town"}, "'group:town'"), ({"by": ll.ByTime("jioned")}, "'joined'")],
)
def test_mistakes_name_their_cure(options, words):
    with pytest.raises(ll.LearnloopError, match=words):
        ll.split(TABLE, **options)
