import numpy as np
import polars as pl
import pytest
from letters import BAD, GOOD, learned, letter, letters

import learnloop as ll

HAM, SPAM = letters(False), letters(True)


def texts(labels=("ham", "spam"), column="text"):
    bodies = [message.decode().partition("\n\n")[2].strip() for message in HAM + SPAM]
    return pl.DataFrame({"label": np.repeat(labels, len(HAM)), column: bodies})


def test_its_score_holds_on_new_mail():
    fresh = learned().evaluate(ham=letters(False, seed=1), spam=letters(True, seed=1))
    assert learned().evaluation.beats_baseline
    assert fresh.scores["accuracy"].value == learned().evaluation.scores["accuracy"].value == 1


def test_knowing_the_senders_does_not_flatter_the_score():
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("abcdefghijklmnop"), 9)) for _ in range(60)]
    mail = [letter(" ".join([*rng.choice(GOOD, 9), name]), author=f"{name}@a.org") for name in names for _ in range(4)]
    evaluation = ll.spam_filter(ham=mail[:120], spam=mail[120:]).evaluation
    assert evaluation.terms.split == ll.ByGroup("sender")
    assert not evaluation.beats_baseline


def test_mail_from_a_single_sender_is_learned_and_judged():
    ham = [letter(" ".join(GOOD[start:])) for start in range(8)]
    model = ll.spam_filter(ham=ham, spam=SPAM[:8])
    assert model.evaluation.terms.split == ll.ByGroup()
    assert model.predict([ham[0], SPAM[0]])["prediction"].to_list() == ["ham", "spam"]


@pytest.mark.parametrize("labels", [("ham", "spam"), ("Ham ", "SPAM"), (0, 1), (False, True), ("no", "yes")])
def test_a_table_of_texts_is_learned(labels):
    model = ll.spam_filter(texts(labels, "what they wrote"))
    assert [model.predict_one(" ".join(words))["prediction"] for words in (GOOD, BAD)] == ["ham", "spam"]


def test_the_same_texts_give_the_same_filter_by_either_route(tmp_path):
    table = texts()
    for label in ("ham", "spam"):
        table.filter(label=label).select("text").write_csv(tmp_path / f"{label}.csv")
    ll.spam_filter(table).save(tmp_path / "one")
    ll.spam_filter(ham=tmp_path / "ham.csv", spam=[tmp_path / "spam.csv"]).save(tmp_path / "other")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()


def test_blank_labels_and_contradictions_are_reported():
    table = texts()
    extra = pl.DataFrame({"label": [None, "spam"], "text": ["Hello", table["text"][0]]})
    model = ll.spam_filter(pl.concat([table, extra]))
    assert {finding.kind for finding in model.findings} == {"blank_labels", "contradictions", "few_messages"}


def test_a_column_of_ham_and_spam_needs_no_name():
    assert ll.spam_filter(texts().rename({"label": "v1"})).scores == ll.spam_filter(texts()).scores


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "no mail"),
        ({"ham": HAM}, "40 ham and 0 spam"),
        ({"data": HAM}, "ham or spam"),
        ({"data": texts(("a", "b"))}, "holds 'a', 'b'"),
        ({"data": texts(), "text": "txet"}, "Did you mean 'text'"),
        ({"data": texts(("0", "1")).rename({"label": "y"})}, "--target"),
        ({"ham": [HAM[0], {"text": "Hello"}], "spam": SPAM}, "one kind"),
    ],
)
def test_a_mistake_is_named(arguments, words):
    with pytest.raises(ll.DataError, match=words):
        ll.spam_filter(**arguments)
