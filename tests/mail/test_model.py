import email

import numpy as np
import pytest
from letters import BAD, ENVELOPE, GOOD, learned, letter, letters
from polars.testing import assert_frame_equal

import learnloop as ll
from learnloop.mail.model import DEFAULT_COSTS

NEW = [*letters(False, 20, seed=1), b"", *letters(True, 20, seed=1)]
MISTAKEN = letter("free money prize: the raffle at Ashgrove school", author="head@ashgrove.example")


def p_spam(model, message):
    return model.predict_one(message)["p_spam"]


def test_a_message_scores_the_same_alone_in_a_batch_and_after_loading(tmp_path):
    learned().save(tmp_path / "model")
    batch = learned().predict(NEW)
    assert_frame_equal(ll.load(tmp_path / "model").predict(NEW), batch, check_exact=True)
    assert [learned().predict_one(message) for message in NEW] == batch.to_dicts()
    assert learned().predict_one(email.message_from_bytes(NEW[0])) == batch.row(0, named=True)
    assert learned().predict([]).schema == batch.schema


def test_disguised_spam_is_caught():
    disguised, unknown = letter("FR33 v1agra m.o.n.e.y саsinо"), letter("QX33 z1kkwu j.q.z.x.w жщskzю")
    assert p_spam(learned(), disguised) > 0.95 > p_spam(learned(), unknown)


def test_a_script_without_spaces_is_learned():
    rng = np.random.default_rng(0)
    good, bad = ["会议", "明天", "报告", "项目", "谢谢"], ["免费", "发票", "优惠", "中奖", "贷款"]
    ham, spam = ([letter("".join(rng.choice(words, 8))) for _ in range(20)] for words in (good, bad))
    predicted = ll.spam_filter(ham=ham[1:], spam=spam[1:]).predict([ham[0], spam[0]])
    assert predicted["prediction"].to_list() == ["ham", "spam"]


def test_the_default_actions_follow_the_default_costs():
    blends = [letter(" ".join(BAD[:count] + GOOD[count:]) + filler) for count in range(13) for filler in ("", " a the")]
    decided = learned().decide(blends)
    chance = decided["p_spam"].to_numpy()
    junk_from = 1 - DEFAULT_COSTS["review"] / DEFAULT_COSTS["junk"]["ham"]
    expected = np.select([chance > junk_from, chance > DEFAULT_COSTS["review"]], ["junk", "review"], "inbox")
    assert decided["action"].to_list() == expected.tolist()
    assert set(expected) == {"inbox", "review", "junk"}


def test_the_users_costs_reach_the_header():
    costs = {"keep": {"ham": 0, "spam": 1}, "bin": {"ham": 1, "spam": 0}}
    assert learned().filter(NEW[-1], costs).startswith(b"X-Learnloop: bin; p_spam=")
    assert learned().worth(costs, learned().labelled(ham=NEW[:20], spam=NEW[21:])).actions == {"keep": 20, "bin": 20}


def test_reasons_name_the_words_and_add_up():
    message = letter("please have this casino today")
    row = learned().explain(message, reasons=2).row(0, named=True)
    assert "body has “casino”" in (row["reason_1"], row["reason_2"])
    assert row["base"] + row["effect_1"] + row["effect_2"] + row["effect_rest"] == pytest.approx(
        p_spam(learned(), message)
    )


def test_a_correction_reaches_similar_mail_and_spares_the_rest():
    similar = letter("free prize raffle tickets, Ashgrove school", author="head@ashgrove.example")
    corrected = learned().correct(MISTAKEN, "ham")
    for message in (MISTAKEN, similar):
        assert p_spam(corrected, message) < 0.25 < p_spam(learned(), message)
    assert corrected.evaluate(ham=NEW[:20], spam=NEW[21:]).scores["accuracy"].value == 1


def test_the_same_correction_counts_once_and_the_opposite_one_overrules_it():
    pulling_back = letter("free money prize: the raffle at Ashgrove casino")
    once = learned().correct(MISTAKEN, "ham").correct(pulling_back, "spam")
    filed = ENVELOPE + learned().filter(b"Received: by mx\nReturn-Path: <a@b>\nStatus: RO\n" + MISTAKEN).replace(
        b"\n", b"\r\n"
    )
    np.testing.assert_array_equal(once.correct(filed, "ham").weights.weights, once.weights.weights)
    overruled = once.correct(filed, "spam")
    assert p_spam(overruled, filed) == pytest.approx(1 / (1 + np.exp(-7)), abs=1e-5)
    assert p_spam(overruled, MISTAKEN) > 0.95  # The copy without the headers of delivery.


def test_a_correction_needs_a_known_label():
    with pytest.raises(ll.LearnloopError, match="Did you mean 'spam'"):
        learned().correct(MISTAKEN, "spm")
