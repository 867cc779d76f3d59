import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from support import shared

import learnloop as ll
from learnloop.unsupervised.baskets import frequent, mining


def apriori(baskets, fewest):
    """Agrawal and Srikant (1994), as plainly as it can be written."""
    baskets, found = [set(basket) for basket in baskets], {}
    candidates = {frozenset([item]) for basket in baskets for item in basket}
    while candidates:
        counts = {each: sum(each <= basket for basket in baskets) for each in candidates}
        level = {each: count for each, count in counts.items() if count >= fewest}
        found |= level
        joined = {a | b for a, b in combinations(level, 2) if len(a | b) == len(a) + 1}
        candidates = {each for each in joined if all(each - {item} in level for item in each)}
    return found


def counts(table):
    assert len({frozenset(items) for items in table["items"]}) == len(table)
    return {frozenset(items): count for items, count in table["items", "count"].iter_rows()}


def random_baskets(size, chances, seed=0):
    return [row.nonzero()[0].tolist() for row in np.random.default_rng(seed).random((size, len(chances))) < chances]


@pytest.mark.parametrize("batch", [40, mining._BATCH])
@pytest.mark.parametrize(
    ("size", "chances", "fewest"),
    [
        (12, [0.5] * 8, 1),
        (64, [0.9] * 7, 30),
        (65, [1, 1, 0.2, 0.2, 0.1], 1),
        (300, [0.12] * 20, 2),
        (900, np.geomspace(0.6, 0.01, 16), 6),
    ],
)
def test_itemsets_equal_apriori(size, chances, fewest, batch, monkeypatch):
    monkeypatch.setattr(mining, "_BATCH", batch)
    baskets = random_baskets(size, chances)
    table, expected = ll.itemsets(baskets, support=fewest / size), apriori(baskets, fewest)
    assert counts(table) == expected
    assert table["support"].to_list() == [count / size for count in table["count"]]
    for length in (1, 2, 3):
        short = ll.itemsets(baskets, support=fewest / size, max_length=length)
        assert counts(short) == {items: count for items, count in expected.items() if len(items) <= length}


@pytest.mark.parametrize("most", [5, 30, 200])
def test_adapting_raises_the_count_by_the_least_that_fits(most):
    baskets = [*random_baskets(200, np.geomspace(0.7, 0.05, 9)), *[list(range(9))] * 3]
    rows, items = np.array([(row, item) for row, basket in enumerate(baskets) for item in basket]).T
    every = sorted(apriori(baskets, 1).values(), reverse=True)
    mined = mining.mine(rows, items, 1, most, None, adapt=True)
    assert mined.fewest == every[most] + 1
    assert len(mined) == sum(count > every[most] for count in every)


def test_an_itemset_exactly_at_the_support_is_kept():
    assert counts(ll.itemsets([["a", "b"]] * 7 + [["c"]] * 93, support=0.07))[frozenset("ab")] == 7


def test_the_limit_is_exact(monkeypatch):
    monkeypatch.setattr(frequent, "MOST_ITEMSETS", 63)
    assert len(ll.itemsets([list("abcdef")], support=1)) == 63
    with pytest.raises(ll.LearnloopError, match="limit of 63 itemsets"):
        ll.itemsets([list("abcdef"), ["g"]], support=0.5)


def test_one_long_basket_is_refused_with_a_support_that_works():
    baskets = [*random_baskets(99, [0.2] * 10), list(range(28))]
    with pytest.raises(ll.LearnloopError, match="limit of 5,000,000 itemsets") as refusal:
        ll.itemsets(baskets, support=0.01)
    support, count = re.search(r"support of ([\d.]+) works, and gives ([\d,]+)\.", str(refusal.value)).groups()
    assert float(support) == 0.02
    assert f"{len(ll.itemsets(baskets, support=0.02)):,}" == count


def test_where_no_support_helps_a_length_is_offered_or_chosen():
    baskets = [list(range(28))] * 3
    with pytest.raises(ll.LearnloopError, match="With a maximum length of 3, a support of 1 works, and gives 3,682"):
        ll.itemsets(baskets, support=1)
    with pytest.warns(ll.LearnloopWarning, match="maximum length of 3"):
        assert len(ll.itemsets(baskets)) == 28 + 378 + 3276


def test_a_chosen_support_is_stated_and_gives_the_same_when_set(monkeypatch):
    monkeypatch.setattr(frequent, "_CHOSEN_ITEMSETS", 300)
    baskets = random_baskets(1237, [0.4] * 12)
    with pytest.warns(ll.LearnloopWarning, match="Chose a support") as caught:
        table = ll.itemsets(baskets)
    assert 200 < len(table) <= 300
    assert counts(ll.itemsets(baskets, float(re.search(r"[\d.]+\d", str(caught[0].message))[0]))) == counts(table)


def test_too_high_a_support_gives_no_rows_and_says_why():
    with pytest.warns(ll.LearnloopWarning, match="the commonest has 0.5"):
        table = ll.itemsets([["a"], ["b"]], support=0.9)
    assert (table.columns, len(table)) == (["items", "support", "count"], 0)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([["a"]], {"support": 5}, "such as 0.01 for 1%"),
        ([["a"]], {"support": 0}, "above 0"),
        ([["a"]], {"support": float("nan")}, "above 0"),
        ([["a"]], {"support": "1%"}, "Give a share"),
        ([["a"]], {"max_length": 0}, "max_length is 0"),
        ([["a"]], {"form": "line"}, "Did you mean 'lines'"),
        ([], {}, "No basket holds an item"),
        ([[], [None]], {}, "No basket holds an item"),
        ([[["a"], "b"]], {}, "not single values"),
        (7, {}, "Cannot read a int"),
    ],
)
def test_mistakes_name_their_cure(data, options, message):
    with pytest.raises(ll.LearnloopError, match=message):
        ll.itemsets(data, **options)


def test_the_groceries_items_and_pairs_equal_a_plain_count():
    path = shared("baskets/groceries.txt")
    baskets = [{item.strip() for item in line.split(",")} for line in path.read_text().splitlines()]
    plain = Counter(frozenset(each) for basket in baskets for size in (1, 2) for each in combinations(basket, size))
    found = counts(ll.itemsets(path, support=0.001))
    assert {each: n for each, n in found.items() if len(each) < 3} == {each: n for each, n in plain.items() if n >= 10}


@pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")
@pytest.mark.parametrize("share_in_sample", [0.5, 0.8], ids=["fair sample", "misleading sample"])
def test_a_sample_of_many_baskets_does_not_change_the_chosen_support(monkeypatch, share_in_sample):
    shares = np.where(np.arange(20_000) % 16, 0.5, share_in_sample)
    held = np.random.default_rng(0).random((20_000, 20)) < shares[:, None]
    quick = ll.itemsets(held)
    monkeypatch.setattr("learnloop.unsupervised.baskets.frequent._MANY_BASKETS", 10**9)
    assert sorted(quick.rows()) == sorted(ll.itemsets(held).rows())
