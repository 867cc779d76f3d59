"""Whether an example gives what the manual shows.

`...` stands for anything, and a long line may be wrapped. A number holds to the digits that are shown.
"""

import re

import numpy as np

_NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?"
_GAP = r"(?:, |\n)?\.\.\.\n?"
_VALUE = re.compile(r"""["'\[{(]|(-?[\d.]+|True|False|None)($|[:;,] )""")
_NAMES = re.compile(r"\w+(, (\w+|\.\.\.))+(?=$|[:;])")
_PROSE = re.compile(r"[:;,] (?=[a-z]+ )")


def check_text(shown, given, *, varies=False):
    """Where the output `varies`, its numbers may be any."""
    complaint = f"The page shows:\n{shown}\n\nThe example gives:\n{given}"
    if varies:
        shown, given = _loosened(shown), _loosened(given)
    shown, given = (re.sub(r" +$", "", text, flags=re.MULTILINE).strip("\n") for text in (shown, given))
    parts = re.split(rf"({_NUMBER}|{_GAP}|\n)", shown)
    match = re.fullmatch("".join(map(_pattern, parts)), given, re.DOTALL)
    assert match, complaint
    numbers = [part.replace(",", "") for part in parts if re.fullmatch(_NUMBER, part)]
    for number, own in zip(numbers, match.groups(), strict=True):
        digits = len(number.partition(".")[2])
        assert varies or round(float(own.replace(",", "")), digits) == float(number), complaint


def _loosened(text):
    """Remove what follows from the numbers: the widths of columns, a model's version, and the order of shares."""
    text = re.sub(r"\b[0-9a-f]{12}\b", "0", re.sub(" +", " ", text))
    return re.sub(r"\w+ \d+%(, \w+ \d+%)+", lambda shares: ", ".join(sorted(shares[0].split(", "))), text)


def _pattern(part):
    if re.fullmatch(_NUMBER, part):
        return f"({_NUMBER})"
    return "[\n ]?" if part == "\n" else ".*" if re.fullmatch(_GAP, part) else re.escape(part)


def check_comment(comment, value, *, varies=False):
    """A comment may open with the value, or with the names of its columns or keys. Any other is prose."""
    if _VALUE.match(comment):
        with np.printoptions(legacy="1.25"):  # 1.5, and not np.float64(1.5).
            given = ", ".join(map(repr, value)) if type(value) is tuple and comment[0] != "(" else repr(value)
        check_text(_PROSE.split(comment)[0].replace('"', "'"), given.replace('"', "'"), varies=varies)
    elif names := _NAMES.match(re.sub(r" \(.*?\)", "", comment)):
        check_text(names[0], ", ".join(getattr(value, "columns", value)))
