import pytest

from learnloop.mail.disguises import undisguised


@pytest.mark.parametrize(
    "word", ["FR33", "fr3e", "F R E E", "f.r.e.e", "fr\u200bee", "ｆｒｅｅ", "𝐟𝐫𝐞𝐞", "frее", "frée"]
)
def test_a_disguised_word_is_the_word(word):
    assert undisguised(f"Get {word} now") == "get free now"


@pytest.mark.parametrize("text", ["wow! it is $100 at 10:45", "i am a cat", "免费发票", "무료"])
def test_ordinary_text_is_left_alone(text):
    assert undisguised(text) == text
