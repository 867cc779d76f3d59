"""Undoing the spellings that are meant to get a word past a filter."""

import re
import unicodedata

UNSEEN = re.compile("[\u00ad\u0300-\u036f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff]")
_FOREIGN, _LATIN = "аеорсухіјѕԁкмтнвпαεορτυχικνβηɡı", "aeopcyxijsdkmthbnaeoptuxikvbhgi"
_LOOKALIKES = str.maketrans(_FOREIGN, _LATIN)
_SIGNS = str.maketrans("013457@$!|", "oieastasil")
# These start with the sign or the gap, and look back for the letter, because that is much the quicker search.
_SIGNS_IN_WORD = re.compile(
    r"[013457@$!|](?:(?<=[a-z].)(?:[013457@$!|]?(?=[a-z])|(?<=\d)[013457]?\b)|(?<=\b[01])(?=[a-z]{3}))"
)
_SPACED = re.compile(r"([ .*_-])[a-z]\1(?<=\b[a-z]...)[a-z](?:\1[a-z])+\b")


def undisguised(text: str) -> str:
    """Return the text in lower case, as it would be read aloud.

    >>> undisguised("FR33 v1@gra, m.o.n.e.y, ca$h and l0ans! Call 555 0134")
    'free viagra, money, cash and loans! call 555 0134'
    """
    if text.isascii():
        text = text.lower()
    else:
        # Whole words of Greek or Cyrillic change too, but always alike, so they are learned just as well.
        bare = UNSEEN.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare).casefold().translate(_LOOKALIKES)
    text = _SIGNS_IN_WORD.sub(lambda match: match[0].translate(_SIGNS), text)
    return _SPACED.sub(lambda match: match[0].replace(match[1], ""), text)
