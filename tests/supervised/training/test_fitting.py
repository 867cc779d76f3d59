from types import SimpleNamespace

import pytest
from support import LINEAR

from learnloop.supervised.recipe import Run
from learnloop.supervised.training.fitting import starved


def bag(steps, *, out_of_time=True, most_rows=None):
    return SimpleNamespace(run=Run(LINEAR, steps=((steps, steps),) * 3, most_rows=most_rows), out_of_time=out_of_time)


@pytest.mark.parametrize(
    ("bags", "words"),
    [
        ([bag(1), bag(2)], "a few steps"),
        ([bag(200, most_rows=900), bag(200, most_rows=300)], "samples of up to 900 of the 5,000 rows"),
        ([bag(1), bag(200)], None),
        ([bag(3, out_of_time=False)], None),
    ],
)
def test_more_seconds_are_advised_only_if_no_fit_had_a_fair_try(bags, words):
    assert [words in finding.message for finding in starved(bags, 5000)] == [True] * bool(words)
