"""Bytes of any encoding as UTF-8."""

import codecs
import io
import re
from collections.abc import Callable
from itertools import islice
from typing import TypeVar

import numpy as np

from learnloop.data.content import Content, blocks
from learnloop.errors import DataError
from learnloop.findings import Finding
from learnloop.wording import listing

T = TypeVar("T")

# Left to choose among all encodings, chardet takes Windows files for DOS and Mac ones.
_SINGLE_BYTE = ("iso8859-1", "koi8-r", "cp874", *(f"cp{page}" for page in range(1250, 1258)))
_LIKELY = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp932", "cp949", "gb18030", "big5hkscs", "euc-jp", *_SINGLE_BYTE),
)
_SAMPLE_BYTES = 8000
_FEWEST_TO_PROVE_UTF8 = 10  # Bytes. No other encoding spells several accents in a row as valid UTF-8.
_AS_WINDOWS = "learnloop-windows-1252"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error(_AS_WINDOWS, _as_windows)


def read_encoded(content: Content, given: str | None, read: Callable[[Content, str], T]) -> tuple[T, list[Finding]]:
    """Call `read` with the text and an encoding for `decode`: the one `given`, or else UTF-8, or else a guess."""
    if given:
        return read(to_utf8(content, given, "strict"), "utf-8"), []
    start = 0
    if not is_wide(content):
        try:
            return read(content, "utf-8"), []  # Reading checks the bytes, so UTF-8 needs no extra pass.
        except UnicodeDecodeError as error:
            start = max(content.find(error.object[error.start : error.start + 100], 0), 0)
    text, encoding, findings = guess_text(content, start)
    return read(text, encoding), findings


def is_wide(content: Content) -> bool:
    """Say whether text has the many zero bytes of UTF-16 or UTF-32, which can pass for UTF-8 otherwise."""
    sample = content[:_SAMPLE_BYTES]
    return sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 5 * sample.count(0) > len(sample)


def guess_text(content: Content, start: int) -> tuple[Content, str, list[Finding]]:
    """Return text that stops being UTF-8 at `start` in an encoding for `decode`, and a finding unless it is Unicode."""
    sample = content[:_SAMPLE_BYTES]
    if not is_wide(content):
        # Only lines with accents are evidence, and the first may come late.
        first = max(content.rfind(b"\n", 0, start) + 1, start - 200)
        lines = content[first : start + 25 * _SAMPLE_BYTES].splitlines()
        sample = b"\n".join(line for line in lines if not line.isascii())[:_SAMPLE_BYTES]
        accents = islice(re.finditer(rb"[\x80-\xff]", content[:start]), _FEWEST_TO_PROVE_UTF8)
        if content[:3] == codecs.BOM_UTF8 or len(list(accents)) == _FEWEST_TO_PROVE_UTF8:
            # Exports joined end to end. Any one encoding would garble the accents of the first.
            finding = _finding("UTF-8 with some Windows-1252", sample.decode(errors=_AS_WINDOWS))
            return to_utf8(content, "utf-8", _AS_WINDOWS), "utf-8", [finding]

    import chardet

    guess = chardet.detect(sample, prefer_superset=True, include_encodings=_LIKELY)["encoding"]
    if guess is None:
        raise DataError("It is not text or a kind of table that learnloop reads. Save it as CSV, Excel or Parquet.")
    if codecs.lookup(guess).name in _SINGLE_BYTE and _reads_as_windows(content, guess):
        guess = "Windows-1252"  # Of those that fit, it is the one that the user is likeliest to know.
    wide = guess.lower().startswith(("utf-16", "utf-32"))
    findings = [] if wide else [_finding(guess, sample.decode(guess, errors="replace"))]
    if (encoding := codecs.lookup(guess).name) in _SINGLE_BYTE:
        return content, encoding, findings
    return to_utf8(content, guess, "replace"), "utf-8", findings


def _reads_as_windows(content: Content, encoding: str) -> bool:
    same = codecs.lookup(encoding).name == "cp1252"
    return same or all(decode(block, encoding) == decode(block, "cp1252") for block in blocks(content))


def decode(content: Content, encoding: str) -> str:
    """Decode UTF-8, strictly, or an encoding that extends ASCII by single bytes. Both keep separators as they are."""
    # Windows-1252 is Latin-1, which decodes ten times as fast, but for the bytes from 0x80 to 0x9F.
    if encoding == "cp1252" and np.frombuffer(content, np.int8).min(initial=0) >= 0xA0 - 0x100:
        encoding = "latin-1"
    return str(content, encoding, "strict" if encoding == "utf-8" else "replace")


def _finding(guess: str, sample: str) -> Finding:
    words = re.finditer(r"\b\w*[^\0-\x7f]\w*|[^\0-\x7f]", sample)
    shown = list(dict.fromkeys(word[0][:30] for word in islice(words, 50)))[:4]
    message = (
        f"The file is not valid UTF-8, and was read as {guess}. If these look wrong, set the encoding: "
        f"{listing(shown)}."
    )
    return Finding("encoding", (), message)


def to_utf8(content: Content, encoding: str, errors: str) -> bytes:
    converted, texts = io.BytesIO(), codecs.iterdecode(blocks(content), encoding, errors)
    try:
        converted.writelines(text.encode(errors="replace") for text in texts)
    except UnicodeError as error:
        before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
        line = converted.getvalue().count(b"\n") + before.count(b"\n") + 1
        raise DataError(f"Line {line:,} is not {encoding}. Set another encoding, or none to have it guessed.") from None
    return converted.getvalue()
