import numpy as np
import pytest

from learnloop.data.numbers import decimal_shown, parse_number, spell_float


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[("$1,024", 1024), ("1.234,50 €", 1234.5), ("13%", 0.13), ("(45)", -45), ("56.7M", 56.7e6), ("-.30", -0.3)],
        *[("+13%", 0.13), ("−7", -7), ("45-", -45), ("-$3.50", -3.5), ("$-3.50", -3.5), ("$ (1,200.00)", -1200)],
        *[("1\xa0234,5", 1234.5), ("1'234.5", 1234.5), ("12,34,567", 1234567), ("CHF 12", 12), ("$337K", 337_000)],
        *[("1,5E-03", 0.0015), ("0,123", 0.123), ("1234,567", 1234.567), ("5.", 5), (" 12 ", 12), ("13,5 %", 0.135)],
    ],
)
def test_a_plain_spelling_means_the_same_under_either_mark(text, number):
    assert parse_number(text, ".") == number
    assert text == "$1,024" or parse_number(text, ",") == number


@pytest.mark.parametrize(
    "text", ["", "-", "1.2.3", "1,2,3", "12 34", "1-2", "--5", "(-5)", "5m", "12B", "1_000", "0x1F", "nan", "3+", "²"]
)
def test_other_cells_are_not_numbers(text):
    assert parse_number(text) is None


def test_formatted_numbers_read_back():
    rng = np.random.default_rng(0)
    for number in rng.choice([-1, 1], 300) * 10 ** rng.uniform(-3, 9, 300):
        english = f"{number:,.2f}"
        german = english.translate(str.maketrans(",.", ".,"))
        assert parse_number(english, ",") == parse_number(german, ".") == float(f"{number:.2f}")
        assert (decimal_shown(english), decimal_shown(german)) == (".", ",")
        assert parse_number(spell_float(rounded := round(float(number), 3)), ",") == rounded
