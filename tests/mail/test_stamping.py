import email

import pytest
from letters import ENVELOPE, letter

from learnloop.mail.stamping import stamped, unstamped

PLAIN = letter("X-Learnloop: this line is the body's\n\nFrom here")


@pytest.mark.parametrize(
    "message",
    [PLAIN, ENVELOPE + PLAIN, PLAIN.replace(b"\n", b"\r\n"), b"\nX-Learnloop: body", b" odd\nTo: a\n", b"\0\xff"],
)
def test_a_message_cut_anywhere_gains_one_line_and_loses_nothing(message):
    for cut in (message[:end] for end in range(len(message) + 1)):
        once = stamped(cut, "junk")
        assert cut in (once.replace(b"X-Learnloop: junk" + ending, b"", 1) for ending in (b"\n", b"\r\n"))
        assert once.startswith(ENVELOPE) == cut.startswith(ENVELOPE)


@pytest.mark.parametrize("forged", ["X-Learnloop: inbox\n", "x-learnloop :inbox;\n\tp_spam=0\n", "X-LEARNLOOP:\n" * 2])
def test_a_forged_header_is_removed(forged):
    honest = "X-Learnloop-Note: kept\n"
    message = letter("Text", headers=forged + honest)
    assert unstamped(message) == letter("Text", headers=honest)
    assert email.message_from_bytes(stamped(message, "junk")).get_all("X-Learnloop") == ["junk"]


def test_an_actions_name_cannot_add_a_header():
    assert stamped(b"", "junk\nBcc: a") == b"X-Learnloop: junk Bcc: a\n"
