"""Bytes of any encoding as UTF-8."""

import codecs
import io
import re
from itertools import islice

from learnloop.errors import DataError, listing
from learnloop.findings import Finding

# Left to choose among all encodings, chardet takes Windows files for DOS and Mac ones.
_LIKELY = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "iso-8859-1"),
    *(f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 874, 932, 949)),
    *("gb18030", "big5hkscs", "euc-jp", "koi8-r"),
)
_SAMPLE_BYTES = 8000
_BLOCK_BYTES = 1 << 16


def is_wide(content: bytes) -> bool:
    """Say whether text has the many zero bytes of UTF-16 or UTF-32, which can pass for UTF-8 otherwise."""
    sample = content[:_SAMPLE_BYTES]
    return content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 5 * sample.count(0) > len(sample)


def guess_encoding(content: bytes, start: int) -> tuple[str, list[Finding]]:
    """Return the encoding of text that stops being UTF-8 at `start`, and a finding unless it is Unicode."""
    sample = content[:_SAMPLE_BYTES]
    if not is_wide(content):
        # Only lines with accents are evidence, and the first may come late.
        first = max(content.rfind(b"\n", 0, start) + 1, start - 200)
        lines = content[first : start + 25 * _SAMPLE_BYTES].splitlines()
        sample = b"\n".join(line for line in lines if not line.isascii())[:_SAMPLE_BYTES]

    import chardet

    guess = chardet.detect(sample, prefer_superset=True, include_encodings=_LIKELY)["encoding"]
    if guess is None:
        raise DataError("It is not text or a kind of table that learnloop reads. Save it as CSV, Excel or Parquet.")
    if guess.lower().startswith(("utf-16", "utf-32")):
        return guess, []
    words = re.finditer(r"\b\w*[^\0-\x7f]\w*|[^\0-\x7f]", sample.decode(guess, errors="replace"))
    shown = list(dict.fromkeys(word[0][:30] for word in islice(words, 50)))[:4]
    message = (
        f"The file is not valid UTF-8, and was read as {guess}. If these look wrong, set the encoding: "
        f"{listing(shown)}."
    )
    return guess, [Finding("encoding", (), message)]


def to_utf8(content: bytes, encoding: str, errors: str) -> bytes:
    # Blocks that stay in the processor's cache are quicker than one whole string, and take less memory.
    blocks = (content[start : start + _BLOCK_BYTES] for start in range(0, len(content), _BLOCK_BYTES))
    converted = io.BytesIO()
    try:
        converted.writelines(text.encode(errors="replace") for text in codecs.iterdecode(blocks, encoding, errors))
    except UnicodeError as error:
        before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
        line = converted.getvalue().count(b"\n") + before.count(b"\n") + 1
        raise DataError(f"Line {line:,} is not {encoding}. Set another encoding, or none to have it guessed.") from None
    return converted.getvalue()
