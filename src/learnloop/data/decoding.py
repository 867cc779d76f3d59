"""Bytes of any encoding as UTF-8."""

import codecs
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


def to_utf8(content: bytes, encoding: str | None) -> tuple[bytes, list[Finding]]:
    """Return the text as UTF-8 with no byte order mark, and a finding if its encoding had to be guessed."""
    if encoding is not None:
        return _decode(content, encoding).encode(errors="replace"), []
    sample = content[:_SAMPLE_BYTES]
    if b"\0" not in sample:
        try:
            if not content.isascii():
                content.decode()
            return content.removeprefix(codecs.BOM_UTF8), []
        except UnicodeDecodeError as error:
            # Only lines with accents are evidence, and the first may come late.
            start = content.rfind(b"\n", 0, error.start) + 1
            lines = content[max(start, error.start - 200) : error.start + 100 * _SAMPLE_BYTES].splitlines()
            sample = b"\n".join(line for line in lines if not line.isascii())[:_SAMPLE_BYTES]

    import chardet

    guess = chardet.detect(sample, prefer_superset=True, include_encodings=_LIKELY)["encoding"]
    if guess is None:
        raise DataError("It is not text or a kind of table that learnloop reads. Save it as CSV, Excel or Parquet.")
    text = content.decode(guess, errors="replace").removeprefix("\ufeff")
    if guess.lower().startswith("utf") and "\ufffd" not in text:
        return text.encode(), []
    shown = sample.decode(guess, errors="replace")
    words = dict.fromkeys(match[0][:30] for match in islice(re.finditer(r"\b\w*[^\0-\x7f]\w*|[^\0-\x7f]", shown), 50))
    message = (
        f"The file is not valid UTF-8, and was read as {guess}. If these look wrong, set the encoding: "
        f"{listing(list(words)[:4])}."
    )
    return text.encode(), [Finding("encoding", (), message)]


def _decode(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(f"Line {line:,} is not {encoding}. Set another encoding, or none to have it guessed.") from None
