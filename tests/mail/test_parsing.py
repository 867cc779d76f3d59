from email.message import EmailMessage

import numpy as np
import pytest
from letters import letter

from learnloop.mail.parsing import parse


def composed(text="Plain words", html=None, **options):
    message = EmailMessage()
    message["Subject"] = text
    message.set_content(text, **options)
    if html:
        message.add_alternative(html, subtype="html")
    return message


@pytest.mark.parametrize("cte", ["8bit", "base64", "quoted-printable"])
@pytest.mark.parametrize(
    ("text", "charset"),
    [
        ("Grüße aus Köln " * 6 + "!", "iso-8859-1"),
        ("Привет мир", "koi8-r"),
        ("免费 发票", "gb2312"),
        ("Ça va 🙂", "utf-8"),
    ],
)
def test_reads_what_the_standard_library_composed(text, charset, cte):
    mail = parse(bytes(composed(text, charset=charset, cte=cte)))
    assert (mail.subject, mail.body) == (text, text)


@pytest.mark.parametrize("charset", ["x-unknown", "default", "", "hex", "us-ascii", "undefined", "idna"])
@pytest.mark.parametrize("written_in", ["utf-8", "cp1252"])
def test_an_unknown_charset_is_still_read(charset, written_in):
    raw = f"Subject: café\nContent-Type: text/plain; charset={charset}\n\nun café".encode(written_in)
    assert (parse(raw).subject, parse(raw).body) == ("café", "un café")


def test_the_alternative_that_is_shown_is_the_one_read():
    assert parse(bytes(composed("Agenda", html="<p>Cheap<p>pills"))).body == "Cheap pills"


def test_an_attachment_gives_its_name_and_not_its_content():
    message = composed()
    message.add_attachment(b"secret", maintype="application", subtype="zip", filename="invoice.zip")
    mail = parse(bytes(message))
    assert mail.body == "Plain words"
    assert "invoice.zip" in mail.markup


def test_what_other_filters_added_is_ignored():
    added = "X-Spam-Flag: YES\nX-Bogosity: Spam\nX-Learnloop: junk\nX-Brand-New-Filter: 9\nStatus: RO\n"
    added += "Received: from localhost by mx (amavisd-new, port 10024); 1 Jan 2026 10:00 +0000\n"
    for tag in ("[SPAM] ", "***SPAM*** ", "*****SPAM(7.1)***** ", "{Spam?} ", "[Suspected Spam] "):
        assert parse(letter("Text", f"{tag}Hello", headers=added)) == parse(letter("Text", "Hello"))
    assert parse(letter("Text", "[Spambayes] Hello")).subject == "[Spambayes] Hello"


def test_a_message_wrapped_in_another_filters_report_is_unwrapped():
    wrapped = (
        b"Content-Type: multipart/mixed; boundary=B\n\n--B\n\nThis is probably spam.\n"
        b"--B\nContent-Type: message/rfc822; x-spam-type=original\n\n" + letter("Text") + b"\n--B--\n"
    )
    assert parse(wrapped) == parse(letter("Text"))


def test_parts_nested_too_deeply_for_the_parser_are_no_error():
    assert parse(b"Content-Type: message/rfc822\n\n" * 3000 + b"Hello").markup == "unreadable"


def test_a_damaged_message_always_gives_valid_text():
    message, rng = composed("Grüße", html="<b>Gr&uuml;&#223;e</b>", cte="base64"), np.random.default_rng(0)
    message.add_attachment(b"x", maintype="image", subtype="png", filename="é.png")
    message.set_boundary("outer")
    message.get_payload(0).set_boundary("inner")
    whole = np.frombuffer(bytes(message), dtype=np.uint8)
    for cut in range(len(whole)):
        damaged = whole.copy()
        damaged[rng.integers(len(whole), size=6)] = rng.integers(256, size=6)
        for raw in (whole[:cut], damaged):
            assert not any("\ud800" <= mark <= "\udfff" for mark in "".join(parse(raw.tobytes())))


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Transfer-Encoding: base64 \n\nQ2hlYXAgcGlsbHM=",
        b"Content-Transfer-Encoding: base64\n\nQ2hl!YXAg*cGlsbHM",
        b"Content-Type: multipart/mixed; boundary=absent\n\nCheap pills",
        b"Content-Type: nonsense\n\nCheap pills",
        b"Cheap pills",
    ],
)
def test_breaking_the_rules_hides_nothing(rest):
    mail = parse(b"Subject: =?utf-8?q?Caf=C3=A9?= ouvert\n" + rest)
    assert (mail.subject, mail.body) == ("Café ouvert", "Cheap pills")


def test_unseen_padding_does_not_use_up_what_is_read():
    assert parse(letter("<html>" + "&zwnj;&nbsp;" * 5000 + "Cheap pills")).body == "Cheap pills"
