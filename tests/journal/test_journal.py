import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from learnloop.data.columns import Column
from learnloop.data.reading import as_table
from learnloop.journal.database import JournalError
from learnloop.journal.journal import Entry, Journal, journal_path
from learnloop.journal.records import examples, records
from learnloop.journal.refusal import Refusal


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path / "churn.model.journal", create=True) as journal:
        journal.dedicate("churn")
        yield journal


def entry(name, time=1e9, /, action="keep", **inputs):
    return Entry(str(name), time, "v1", inputs or {"fee": 1}, {"prediction": "no", "action": action})


def ids(entries):
    return [entry.id for entry in entries]


def test_two_models_that_differ_only_in_suffix_have_their_own_journals():
    assert journal_path("a/churn.v1") == Path("a/churn.v1.journal") != journal_path("a/churn.v2")


def test_only_its_owner_can_read_it(journal):
    assert {stat.S_IMODE(path.stat().st_mode) for path in journal.path.parent.iterdir()} == {0o600}


def test_a_retry_counts_once_and_gets_the_first_answer(journal):
    journal.record([entry("a")])
    assert journal.record([entry("a", action="call"), entry("b")]) == [entry("a"), entry("b")]
    assert journal.tally() == (2, 0)


def test_a_taken_id_refuses_the_whole_request(journal):
    journal.record([entry("a")])
    with pytest.raises(Refusal, match="Row 2 has the id 'a'"):
        journal.record([entry("b"), entry("a", fee=2)])
    assert ids(journal.latest(9)) == ["a"]


def test_a_repeat_counts_once_and_a_correction_replaces(journal):
    journal.record([entry(name) for name in "abc"])
    assert journal.label({"a": "yes", "b": False}) == {"new": 2, "corrected": 0, "repeated": 0}
    assert journal.label({"a": "no", "b": False}) == {"new": 0, "corrected": 1, "repeated": 1}
    assert journal.tally() == (3, 2)
    assert [(entry.id, entry.label) for entry in journal.labelled_since(0)] == [("b", False), ("a", "no")]
    assert ids(journal.latest(9, labelled=True)) == ["a", "b"]


def test_an_unknown_id_stores_no_label(journal):
    journal.record([entry("a")])
    with pytest.raises(Refusal, match="No prediction has the id 'z'"):
        journal.label({"a": "yes", "z": "no"})
    assert journal.tally() == (1, 0)


def test_tallies_agree_with_counting_after_labels_and_pruning(journal):
    journal.record([entry(n, 1e9 + 7 * n, ["keep", "call", 3, 0.5 + n, None][n % 5]) for n in range(5000)])
    journal.label({str(n): "yes" for n in range(0, 5000, 3)})
    assert journal.prune(before=1e9 + 7 * 2100, ids=["4998", "4999", "absent"]) == 2102

    left = range(2100, 4998)
    assert [int(name) for batch in journal.batches() for name in ids(batch)] == list(left)
    assert journal.tally() == (len(left), sum(n % 3 == 0 for n in left))
    assert journal.by_action() == {
        action: (sum(n % 5 == at for n in left), sum(n % 5 == at and n % 3 == 0 for n in left))
        for at, action in enumerate(["keep", "call", 3])
    }
    assert tuple(map(sum, zip(*journal.by_hour(0).values(), strict=True))) == journal.tally()
    assert journal.serials() == (5000, 1667)


def test_a_pruned_row_is_gone_from_the_disk(journal):
    journal.record([entry("a", name="Ada Lovelace"), entry("b", name="Alan Turing")])
    journal.label({"a": "yes"})
    journal.prune(ids=["a"])
    content = b"".join(path.read_bytes() for path in journal.path.parent.iterdir())
    assert (b"Lovelace" in content, b"Turing" in content) == (False, True)


def test_the_queue_for_an_action_is_oldest_first(journal):
    journal.record([entry(n, action="review" if n % 2 else "keep") for n in range(8)])
    journal.label({"1": "yes", "6": "no"})
    assert ids(journal.waiting(2, "review")) == ["3", "5"]
    assert ids(journal.waiting(2)) == ["7", "5"]


def test_rows_come_back_as_given_whatever_their_names(journal):
    rows = [{"id": "00501", "time": 3, "*": [1], "Churn": "sent"}] * 2000 + [{"id": 7, "label": True, "time": None}]
    journal.record([entry(n, **row) for n, row in enumerate(rows)])
    journal.label({"2000": "no", "0": "yes"})

    inputs, served = records(journal)
    assert inputs.rows()[-2:] == [("00501", 3, "[1]", "sent", None), ("7", None, None, None, True)]
    assert served.columns == ["id", "time", "model_version", "prediction", "action", "label", "label_time"]
    assert str(served["time"][0]) == "2001-09-09 01:46:40+00:00"
    inputs, served = examples(journal)
    assert (inputs["churn"].to_list(), served["id"].to_list()) == (["yes", "no"], ["0", "2000"])
    assert "Churn" not in inputs.columns


def test_another_targets_model_may_not_use_it(journal):
    journal.record([entry("a")])
    with pytest.raises(JournalError, match="holds predictions of 'churn', and this model predicts 'spend'"):
        journal.dedicate("spend")


def test_a_journal_that_was_deleted_acknowledges_nothing(journal):
    journal.path.unlink()
    with pytest.raises(JournalError, match="Cannot write the journal"):
        journal.record([entry("a")])


def test_other_files_are_refused_and_left_alone(tmp_path, journal):
    (text := tmp_path / "rows.csv").write_text("a,b\n1,2\n" * 50)
    with closing(sqlite3.connect(other := tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE theirs (a)")
    for path in (text, other):
        before = path.read_bytes()
        with pytest.raises(JournalError, match="is not a learnloop journal"):
            Journal(path, create=True)
        assert path.read_bytes() == before
    with closing(sqlite3.connect(journal.path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(JournalError, match="newer learnloop"):
        Journal(journal.path)
    with pytest.raises(JournalError, match="No such file"):
        Journal(tmp_path / "absent")


def test_numbers_keep_their_size_when_other_batches_hold_text_with_decimal_commas(journal, monkeypatch):
    monkeypatch.setattr("learnloop.journal.journal._BATCH_ROWS", 2)
    journal.record([entry(place, fee=fee) for place, fee in enumerate([1.234, 2.345, "0,5", "1,25"])])
    read = as_table(records(journal).inputs, like=[Column("fee", "number", ",")])
    assert read.values["fee"].to_list() == [1.234, 2.345, 0.5, 1.25]
