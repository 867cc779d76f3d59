import re
from itertools import pairwise

import numpy as np
import polars as pl

from learnloop.features.calendar import calendar_parts
from learnloop.features.text import tokenize


def test_shared_tokens_are_the_shared_words_pairs_and_runs():
    rng = np.random.default_rng(0)
    words = ["Größe", "GRÖSSE", "don't", "a", "b", "ab", "ba", "42", "!", "好", "人", ",", "привет", "\n"]
    texts = [
        "".join(word + rng.choice(["", " "]) for word in rng.choice(words, rng.integers(1, 7))) for _ in range(600)
    ]

    def by_definition(text):
        text = f" {' '.join(text.casefold().split())} "
        found = re.findall(r"[!好人]|(?:(?![好人])[\w'])+", text)
        return {*found, *pairwise(found), *(("run", text[at : at + 4]) for at in range(len(text) - 3))}

    tokens = tokenize([texts], 40, characters=True)
    ours = [set(ids) for ids in np.split(tokens.ids, tokens.starts[1:-1])]
    theirs = [by_definition(text) for text in texts]
    assert [len(a & b) for a, b in pairwise(ours)] == [len(a & b) for a, b in pairwise(theirs)]
    assert list(map(len, ours)) == list(map(len, theirs))


def test_calendar_parts_equal_polars_in_local_time():
    stamps = pl.Series(np.random.default_rng(0).integers(-2e15, 4e15, 500)).cast(pl.Datetime("us", "Asia/Tokyo")).dt
    expected = [stamps.hour(), stamps.weekday() - 1, stamps.day(), stamps.month(), stamps.ordinal_day()]
    np.testing.assert_array_equal(np.floor(calendar_parts(stamps.cast_time_unit("us"))[2:]), np.array(expected))
