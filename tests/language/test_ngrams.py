from collections import Counter

import numpy as np
import pytest

from learnloop.language.blend import by_order
from learnloop.language.ngrams import count_grams, discounts

TAUGHT = np.random.default_rng(0).choice([2, 3, 4, 5, 6], 400, p=[0.5, 0.25, 0.15, 0.07, 0.03])
TABLES = count_grams(TAUGHT, 8, 5)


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
    ours = np.exp(by_order(TABLES, held_out)[order - 1])
    expected = [by_the_book(tuple(held_out[end - order : end]), order) for end in range(order, 41)]
    np.testing.assert_allclose(ours[order - 1 :], expected)


@pytest.mark.parametrize("history", [[], [2, 2, 3], [7, 7, 7], [3, 0]])
def test_the_next_tokens_probabilities_sum_to_1(history):
    by_token = [np.exp(by_order(TABLES, np.array([*history, token]))[:, -1]) for token in range(8)]
    np.testing.assert_allclose(np.sum(by_token, axis=0), 1)


def test_no_history_reaches_into_an_earlier_text():
    texts = [[2, 3, 4, 0], [5, 0], [3, 3, 4, 2, 0], [2, 0]]
    forwards, backwards = (count_grams(np.concatenate(order), 8, 4) for order in (texts, texts[::-1]))
    np.testing.assert_array_equal(by_order(forwards, TAUGHT), by_order(backwards, TAUGHT))


def test_discounts_follow_the_formula():
    counts = np.repeat([1, 2, 3, 4], [60, 20, 10, 6])
    np.testing.assert_allclose(discounts(counts), [0, 1 - 1.2 / 3, 2 - 1.8 / 2, 3 - 2.4 * 0.6])
