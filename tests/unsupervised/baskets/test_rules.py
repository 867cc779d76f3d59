import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import customers, run_cli

import learnloop as ll
from learnloop.unsupervised.baskets import deriving, suggesting

FIVE = [
    ["bread", "milk"],
    ["bread", "diapers", "beer", "eggs"],
    ["milk", "diapers", "beer", "cola"],
    ["bread", "milk", "diapers", "beer"],
    ["bread", "milk", "diapers", "cola"],
]


def shop(size=600, seed=0, *, related=True):
    """Return baskets in which "a" and "b" together bring "c", and "d" always brings "e"."""
    has = np.random.default_rng(seed).random((size, 7)) < 0.3
    if related:
        has[:, 2] |= has[:, 0] & has[:, 1]
        has[:, 4] |= has[:, 3]
    return [[name for name, there in zip("abcdefg", row, strict=True) if there] for row in has]


def by_rule(found):
    return {(frozenset(row["antecedent"]), *row["consequent"]): row for row in found.table.to_dicts()}


def test_the_five_baskets_rule_is_kept_exactly_at_its_support_and_confidence():
    rule = by_rule(ll.rules(FIVE, support=0.4, confidence=2 / 3))[frozenset(["bread", "milk"]), "diapers"]
    assert (rule["support"], rule["confidence"], rule["lift"]) == pytest.approx((0.4, 2 / 3, 5 / 6))
    assert (frozenset(["bread", "milk"]), "diapers") in by_rule(ll.rules(FIVE))


@pytest.mark.parametrize("prune", [False, True])
def test_rules_equal_brute_force(prune):
    baskets = list(map(set, shop(150)))
    every = (frozenset(items) for size in range(1, 8) for items in combinations("abcdefg", size))
    share = {items: sum(items <= basket for basket in baskets) / 150 for items in every}

    def confidence(left, right):
        return round(share[left | {right}] / share[left], 9)

    def redundant(left, right):
        gaps = (confidence(left - {item}, right) - confidence(left, right) for item in left if len(left) > 1)
        return any(0 <= round(gap, 8) <= 0.05 for gap in gaps)

    rules = [(items - {right}, right) for items in share for right in items if len(items) > 1 and share[items] >= 0.02]
    rules = [rule for rule in rules if confidence(*rule) >= 0.4]
    result = ll.rules(baskets, support=0.02, confidence=0.4, prune=prune)
    found = by_rule(result)
    assert found.keys() == {rule for rule in rules if not (prune and redundant(*rule))}
    assert result.pruned == len(rules) - len(found)
    assert ((frozenset("ad"), "e") in found) != prune
    for (left, right), row in found.items():
        expected = share[left | {right}], confidence(left, right), confidence(left, right) / share[frozenset(right)]
        assert (row["support"], row["confidence"], row["lift"]) == pytest.approx(expected)


def test_planted_rules_are_significant_and_chance_ones_are_not():
    found = ll.rules(shop())
    assert by_rule(found)[frozenset("ab"), "c"]["significant"]
    assert by_rule(found)[frozenset("d"), "e"]["significant"]
    assert found.table["significant"].is_sorted(descending=True)
    noise = [ll.rules(shop(seed=seed, related=False)) for seed in range(20)]
    assert all(len(each) > 50 for each in noise)
    assert sum(each.significant.any() for each in noise) <= 1
    assert "chance could explain any" in str(noise[0])


def test_suggestions_are_new_to_the_basket_and_give_their_rule():
    found = ll.rules(shop())
    suggested = found.suggest(["B", "a "], top=3)
    assert suggested.row(0)[:2] == ("c", 1.0)
    assert set(suggested["because"][0]) == {"a", "b"}
    assert suggested["item"].n_unique() == 3
    assert not {"a", "b"} & set(suggested["item"])
    assert found.suggest("d")["item"][0] == "e"
    assert not len(found.suggest([]))
    with pytest.warns(ll.LearnloopWarning, match="No rule knows of 'caviar'"):
        assert not len(found.suggest(["caviar"]))


def test_a_basket_gets_the_same_alone_as_in_a_batch(monkeypatch):
    monkeypatch.setattr(suggesting, "_CELLS", 1)
    found, baskets = ll.rules(shop()), [*shop(140, seed=1), []]
    alone = [next(iter(found.suggest(basket, top=1)["item"]), None) for basket in baskets]
    assert found.predict(baskets)["prediction"].to_list() == alone


def test_rules_from_a_table_suggest_only_for_blank_columns():
    table = customers(400).select("tenure", "plan", "town", "churn", "tier")
    found = ll.rules(table)
    assert found.suggest({"tier": "TOP"})["item"][0] == "churn=yes"
    assert found.suggest(["tier=top"])["item"][0] == "churn=yes"
    assert not len(found.suggest(table.row(0, named=True)))
    predicted = found.predict(table.with_columns(churn=None))["prediction"]
    assert predicted.str.starts_with("churn=").all()
    assert (predicted == "churn=" + table["churn"]).mean() > 0.65


def test_a_saved_result_is_the_same_and_keeps_whole_numbers(tmp_path):
    found = ll.rules([[ord(item) for item in basket] for basket in shop()])
    found.save(tmp_path / "shop.model")
    loaded = ll.load(tmp_path / "shop.model")
    assert_frame_equal(loaded.table, found.table)
    assert loaded.suggest(["100"])["item"][0] == 101
    assert str(loaded) == str(found)


@pytest.mark.parametrize("support", [0.1, 0.9])
def test_the_report_keeps_names_as_text(support, tmp_path):
    found = ll.rules([[f"<script>{item}" for item in basket] for basket in shop()], support)
    found.report(tmp_path / "rules.html")
    page = (tmp_path / "rules.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert ("&lt;script&gt;d" in page) == bool(len(found))


def test_limits_and_mistakes(monkeypatch):
    with pytest.raises(ll.LearnloopError, match="confidence is 50"):
        ll.rules(FIVE, confidence=50)
    assert ll.rules([["a"], ["b"]], support=0.5).findings[0].kind == "no_rules"
    monkeypatch.setattr(deriving, "MOST_RULES", 5)
    with pytest.raises(ll.LearnloopError, match="limit of 5 rules"):
        ll.rules(FIVE)


def test_the_commands_find_rules_and_suggest(tmp_path):
    (tmp_path / "shop.txt").write_text("\n".join(";".join(f"item {name}" for name in each) for each in shop() if each))
    (tmp_path / "new.txt").write_text("item d\n")
    done = run_cli("rules", "shop.txt", "--json", "--table", "rules.parquet", cwd=tmp_path)
    assert json.loads(done.stdout)["rules"] == len(pl.read_parquet(tmp_path / "rules.parquet")) > 0
    predicted = pl.read_csv(run_cli("predict", "shop-rules.model", "new.txt", cwd=tmp_path).stdout.encode())
    assert predicted["basket", "prediction"].rows() == [('["item d"]', "item e")]
    listed = run_cli("itemsets", "-", "--support", "0.6", input="a,b\na\na,c,d\n")
    assert listed.stdout == 'items,support,count\n"[""a""]",1.0,3\n'


def test_one_basket_is_predicted_as_in_a_batch():
    orders = {1: ["tea", "jam"], 2: ["tea", "jam"], 3: ["egg"]}
    found = ll.rules(orders.values(), support=0.5)
    assert found.predict_one(["tea"]) == found.predict([["tea"], ["jam"]]).row(0, named=True)
    assert found.predict_one("tea")["prediction"] == "jam"


def test_a_significant_rule_is_printed_before_any_that_may_be_chance():
    held = np.random.default_rng(0).random((400, 10)) < 0.25
    held[:, 1] |= held[:, 0]
    found = ll.rules([np.flatnonzero(row).tolist() for row in held])
    printed = [line for line in str(found).splitlines() if "->" in line]
    assert sum("could be chance" not in line for line in printed) == min(found.significant.sum(), 10) > 1


def test_a_rule_needs_two_items():
    with pytest.raises(ll.LearnloopError, match="max_length"):
        ll.rules([["tea", "jam"]], max_length=1)
