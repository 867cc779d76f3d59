import gzip
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import learnloop as ll
from learnloop.data.options import GUESS
from learnloop.language.alphabet import in_bits
from learnloop.language.blend import NextTokenBlend
from learnloop.language.corpus import read_corpus
from learnloop.models.watch import Watch
from learnloop.report.page import render

WORDS = ["ant", "bee", "cow", "dog", "élan", "fox", "gnu", "<hen>"]


def lines(count, seed=0):
    """Five words of eight make 15 bits a line."""
    return [" ".join(words) for words in np.random.default_rng(seed).choice(WORDS, (count, 5))]


TEXT = "\n".join(lines(600))


@cache
def learned(separate=False):
    return ll.language_model(pl.DataFrame({"stars": range(600), "note": lines(600)}) if separate else TEXT, steps=200)


def test_held_out_bits_come_near_the_sources_entropy_and_not_below_it():
    # Four characters do not show how many words the line has had, which costs the entropy of one end in five.
    floor = 5 * (3 + 0.722) * 600 / len(TEXT)
    for scores in (learned().scores, learned().baseline):
        assert 0.97 * floor < scores["bits_per_character"].value < 1.1 * floor
        assert scores["perplexity"].value == pytest.approx(2 ** scores["bits_per_character"].value)
    assert learned().surprise("\n".join(lines(200, seed=1))) == pytest.approx(floor, rel=0.1)


def test_the_blend_makes_up_for_a_weak_network_and_says_so():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijkl"), 6)) for _ in range(150)]
    text = " ".join(rng.choice(words, 1500))
    both, alone = (ll.language_model(text, method=method, steps=100) for method in ("auto", "network"))
    assert both.network_bits == alone.bits
    assert both.bits.value < min(alone.bits.value, 1.03 * min(bits.value for bits in both.ngram_bits))
    assert both.surprise(text[-1049:]) == pytest.approx(both.bits.value, rel=0.02)
    assert [finding.kind for finding in both.findings] == ["holds_rows", "weak_network"]
    assert ([finding.kind for finding in alone.findings], alone.blend.ngrams) == (["no_better_than_baseline"], ())


@pytest.mark.parametrize("before", ["", "a", "ant dog fo", "ant 日"])
def test_it_writes_by_the_probabilities_that_it_scores_by(before):
    model = learned(separate=True)
    tokens = model.alphabet.encode([before])[:-1]
    scored = [model.blend.log_probabilities(np.append(tokens, token))[-1] for token in range(len(model.alphabet))]
    np.testing.assert_allclose(model.blend.following(tokens), scored, atol=1e-4)
    assert np.exp(scored).sum() == pytest.approx(1, abs=1e-4)


def test_random_text_cannot_be_predicted():
    model = ll.language_model("".join(np.random.default_rng(0).choice(list("abcd"), 8000)), steps=60)
    assert model.scores["bits_per_character"].high > 1.99
    assert model.gain.value < 0.1


@pytest.mark.parametrize("separate", [False, True])
def test_strange_text_is_more_surprising_and_unknown_characters_most(separate):
    model = learned(separate)
    assert 2 * model.surprise("ant dog fox bee cow") < model.surprise("tna god xof eeb woc") < model.surprise("日本語")
    surprises = model.surprises("ant dxg")
    assert surprises["character"][surprises["bits"].arg_max()] == "x"
    assert model.surprise("e\u0301lan\r\nfox") == model.surprise("élan\nfox")


def test_it_writes_the_words_that_it_learned():
    text = learned().generate("ant d", 200, seed=1)
    assert (text[:8], len(text)) == ("ant dog ", 205)
    assert np.mean([word in WORDS for word in text.split()]) > 0.9
    assert text == learned().generate("ant d", 200, seed=1) != learned().generate("ant d", 200, seed=2)
    assert learned().generate(temperature=0, seed=1) == learned().generate(temperature=0, seed=2)
    assert len(learned(separate=True).generate(length=5000)) < 500


@pytest.mark.parametrize("separate", [False, True])
def test_a_text_scores_the_same_alone_in_a_batch_and_after_saving(separate, tmp_path):
    model, texts = learned(separate), ["ant bee", None, "gnu\nfox"]
    table = {model.column.name: texts}
    batch = model.predict(table)
    alone = [text and pytest.approx(model.surprise(text), rel=1e-4) for text in texts]
    assert batch["bits_per_character"].to_list() == alone
    assert model.predict(pl.DataFrame(table)[:0]).shape == (0, 3)
    model.save(tmp_path / "a.model")
    assert_frame_equal(ll.load(tmp_path / "a.model").predict(table), batch)
    assert "<hen>" not in render(model.page())


def test_the_recipe_repeats_a_run_that_the_clock_cut_short():
    timed = ll.language_model(TEXT, seconds=0.01, seed=3)
    assert "weak_network" in {finding.kind for finding in timed.findings}
    np.testing.assert_array_equal(
        ll.language_model(TEXT, steps=timed.recipe).blend.network.parameters, timed.blend.network.parameters
    )


def test_an_interruption_gives_the_best_model_so_far(monkeypatch):
    record = Watch.record

    def interrupted(watch, scores):
        if len(watch.losses) == 2:
            raise KeyboardInterrupt
        record(watch, scores)

    monkeypatch.setattr(Watch, "record", interrupted)
    model = ll.language_model(TEXT, steps=40)
    assert model.recipe.steps == (2, 2)
    assert "interrupted" in {finding.kind for finding in model.findings}


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
        gzip.compress(TEXT.replace("\n", "\r\n").encode()),
    ],
    ids=["byte order mark", "UTF-16", "Windows-1252", "gzip with CRLF"],
)
def test_a_file_reads_the_same_however_it_was_saved(content, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    corpus = read_corpus(tmp_path / "a.txt", None, 0, GUESS)
    assert "".join([*corpus.taught, *corpus.check, *corpus.test]) == TEXT


def test_no_held_out_text_was_learned_from():
    corpus = read_corpus(pl.Series(lines(200) * 3), None, 0)
    assert corpus.test
    assert not {*corpus.test, *corpus.check} & set(corpus.taught)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ll.language_model("too\nshort"), "needs 1,000"),
        (lambda: ll.language_model("".join(map(chr, range(0x4E00, 0x5400)))), "occurs twice"),
        (lambda: ll.language_model("no-such-file.txt"), "no such file"),
        (lambda: ll.language_model({"a": lines(99), "b": lines(99)}), "Name the column"),
        (lambda: learned(separate=True).predict(["absent.csv"]), "no such file"),
        (lambda: ll.language_model({"a": [1.5, 2.5]}, "a"), "Name a column of text"),
        (lambda: ll.language_model(TEXT, seconds=0), "positive number"),
        (lambda: ll.language_model(TEXT, method="net"), "no method 'net'"),
        (lambda: ll.language_model(TEXT, steps=0), "at least 1"),
        (lambda: learned().generate(length=10**9), "from 0 to 100,000"),
        (lambda: learned().generate(temperature=-1), "0 or more"),
        (lambda: learned().surprise(""), "empty"),
        (lambda: learned().surprise(["a"]), "one string"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(call, message):
    with pytest.raises(ll.LearnloopError, match=message):
        call()


def test_a_list_of_texts_is_scored_as_each_alone_though_its_runs_recur():
    model, texts = learned(separate=True), [*lines(30), *lines(5), "ant"]
    tokens = [model.alphabet.encode([text]) for text in texts]
    alone = [in_bits(model.blend.network.log_probabilities(own), own) for own in tokens]
    network = replace(model, blend=NextTokenBlend(model.blend.network))
    assert network.predict(texts)["bits"].to_list() == pytest.approx([bits.sum() for bits in alone], rel=1e-4)
    assert_frame_equal(model.predict(pl.Series(texts)), model.predict({"note": texts}))
