import bz2
import gzip
import io
import lzma
import mailbox

import pytest
from letters import ENVELOPE, letter, letters, mbox
from support import shared

import learnloop as ll
from learnloop.mail import mailboxes
from learnloop.mail.mailboxes import read_mailbox

MESSAGES = letters(False, 5)


def read(path, findings=None):
    return [raw for _, raw in read_mailbox(path, [] if findings is None else findings)]


@pytest.mark.parametrize("kind", [mailbox.mbox, mailbox.Maildir, mailbox.MH])
def test_reads_what_the_standard_library_wrote(kind, tmp_path):
    messages, box = [*MESSAGES, letter("Dear all\n\nFrom now on we meet at ten.")], kind(tmp_path / "box")
    for message in messages:
        box.add(message)
    box.close()
    assert sorted(read(tmp_path / "box")) == sorted(messages)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "line", ["From here on\nNote: this", "From me Mon Jan 1 10:00 onwards\n", ENVELOPE.decode() + "was its first line"]
)
def test_an_unquoted_from_line_stays_in_its_message(line, ending, pack, tmp_path):
    messages = [MESSAGES[0], letter(f"Before\n\n{line}\nAfter"), MESSAGES[1]]
    (tmp_path / "box").write_bytes(pack(mbox(messages).replace(b"\n", ending)))
    assert read(tmp_path / "box") == [message.replace(b"\n", ending) for message in messages]


@pytest.mark.parametrize(
    "envelope",
    [b"From - Mon Jan 05 09:01:02 2026\n", b"From 17@xxx Mon Jan 05 09:01:02 +0000 2026\n", b"From \n", b"From -\n"],
)
def test_other_programs_envelopes_part_messages(envelope, tmp_path):
    (tmp_path / "box").write_bytes(mbox(MESSAGES).replace(ENVELOPE, envelope))
    assert read(tmp_path / "box") == MESSAGES


def test_a_maildirs_other_mailboxes_and_unfinished_messages_are_left_out(tmp_path):
    box = mailbox.Maildir(tmp_path / "box")
    box.add(MESSAGES[0])
    box.add_folder("Junk").add(MESSAGES[1])
    (tmp_path / "box" / "tmp" / "half").write_bytes(MESSAGES[2])
    assert read(tmp_path / "box") == read(tmp_path) == MESSAGES[:1]


def test_a_stray_file_in_a_folder_is_named_and_stops_nothing(tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG")
    (tmp_path / "b.eml").write_bytes(MESSAGES[0])
    assert read(tmp_path, findings := []) == MESSAGES[:1]
    assert "a.png" in findings[0].message


@pytest.mark.parametrize(
    ("content", "words"), [(None, "Check the path"), (b"a,b\n1,2\n", "not an mbox"), (b"\x1f\x8bcut", "whole file")]
)
def test_what_is_not_mail_is_refused(content, words, tmp_path):
    if content:
        (tmp_path / "box").write_bytes(content)
    with pytest.raises(ll.DataError, match=words):
        read(tmp_path / "box")


@pytest.mark.parametrize(("name", "count"), [("ham", 2625), ("spam", 500)])
def test_every_shared_message_is_read_once(name, count):
    assert len(read(shared(f"mail/{name}.mbox.gz"))) == count


def test_where_a_block_ends_makes_no_difference(monkeypatch):
    messages = [b"To: a\n\nFrom here\nFrom there\n", b"To: b\n", b"\nNo headers\n", b"To: c\n\nEnd\n"]
    for size in range(1, 200):
        monkeypatch.setattr(mailboxes, "_BLOCK_BYTES", size)
        assert [raw for _, raw in mailboxes.split(io.BytesIO(mbox(messages)), "box")] == messages
