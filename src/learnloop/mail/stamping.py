"""Adding our header to a message, and changing no other byte. This needs only the standard library."""

import re

HEADER = "X-Learnloop"

# An mbox envelope must stay first, and a line that starts with a space would become part of a header put above it.
_PREAMBLE = re.compile(rb"(?:From [^\n]*\n)?(?:[ \t][^\n]*\n)*+")
_END_OF_HEADERS = re.compile(rb"(?:\A|\n)\r?\n")
_OURS = re.compile(rb"^%b[ \t]*:[^\n]*(?:\n[ \t][^\n]*)*+\n?" % HEADER.encode(), re.IGNORECASE | re.MULTILINE)


def unstamped(message: bytes) -> bytes:
    """Remove every header that claims to be ours. The body is left alone."""
    end = found.end() if (found := _END_OF_HEADERS.search(message)) else len(message)
    headers, removed = _OURS.subn(b"", message[:end])
    return headers + message[end:] if removed else message


def stamped(message: bytes, verdict: str) -> bytes:
    r"""Put our header first, in place of any that the message came with, and end it as the other lines end.

    >>> stamped(b"To: a\r\nx-learnloop: inbox\r\n\r\nHello", "junk")
    b'X-Learnloop: junk\r\nTo: a\r\n\r\nHello'
    """
    message = unstamped(message)
    start = _PREAMBLE.match(message).end()  # type: ignore[union-attr]
    line = message[start : message.find(b"\n", start) + 1]
    header = f"{HEADER}: {' '.join(verdict.split())}".encode() + (b"\r\n" if line.endswith(b"\r\n") else b"\n")
    return b"".join([message[:start], header, memoryview(message)[start:]])
