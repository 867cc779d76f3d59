from collections import Counter
from itertools import islice

import numpy as np
import pytest

from learnloop.language.ngrams import discounts, kneser_ney

TAUGHT = np.random.default_rng(0).choice([2, 3, 4, 5, 6], 400, p=[0.5, 0.25, 0.15, 0.07, 0.03])


def by_the_book(gram, order):
    """The recursion of Chen and Goodman, with the text padded by a start mark."""
    if not gram:
        return 1 / 8
    top, padded = len(gram) == order, [0] * order + TAUGHT.tolist()
    seen = [tuple(padded[end - len(gram) - (not top) : end]) for end in range(order + 1, len(padded) + 1)]
    counts = Counter(seen if top else (longer[1:] for longer in set(seen)))
    taken = discounts(np.array(list(counts.values())))
    siblings = [count for other, count in counts.items() if other[:-1] == gram[:-1]]
    lower = by_the_book(gram[1:], order)
    if not siblings:
        return lower
    freed = sum(taken[min(count, 3)] for count in siblings)
    return (counts[gram] - taken[min(counts[gram], 3)] + freed * lower) / sum(siblings)


@pytest.mark.parametrize("order", [1, 2, 4])
def test_it_equals_the_plain_recursion(order):
    held_out = np.random.default_rng(1).integers(2, 8, 40)
    ours = next(islice(kneser_ney(TAUGHT, held_out, 8), order - 1, None))
    expected = [by_the_book(tuple(held_out[end - order : end]), order) for end in range(order, 41)]
    np.testing.assert_allclose(ours[order - 1 :], expected)


@pytest.mark.parametrize("history", [[], [2, 2, 3], [7, 7, 7], [3, 0]])
def test_the_next_tokens_probabilities_sum_to_1(history):
    by_token = [
        [each[-1] for each in islice(kneser_ney(TAUGHT, np.array([*history, token]), 8), 5)] for token in range(8)
    ]
    np.testing.assert_allclose(np.sum(by_token, axis=0), 1)


def test_discounts_follow_the_formula():
    counts = np.repeat([1, 2, 3, 4], [60, 20, 10, 6])
    np.testing.assert_allclose(discounts(counts), [0, 1 - 1.2 / 3, 2 - 1.8 / 2, 3 - 2.4 * 0.6])
