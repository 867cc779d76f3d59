"""A journal of each schema version must go on opening. Run this file to write one for a new version."""

import shutil
from pathlib import Path

from learnloop.journal.database import SCHEMA_VERSION
from learnloop.journal.journal import Entry, Journal

ENTRIES = [
    Entry("007", 1.7e9, "0123456789ab", {"größe": 1.5, "plan": None}, {"prediction": "no", "action": "review"}),
    Entry("b", 1.7e9 + 3600, "0123456789ab", {"größe": "2,5"}, {"action": 3, "propensity": 0.25}),
]


def kept(version):
    return Path(__file__).with_name(f"schema{version}.journal")


def test_each_kept_journal_is_read_and_carried_on(tmp_path):
    for version in range(1, SCHEMA_VERSION + 1):
        with Journal(shutil.copy(kept(version), tmp_path)) as journal:
            assert [entry[:6] for entry in journal.latest(9)] == [(*ENTRIES[0][:5], None), (*ENTRIES[1][:5], "yes")]
            journal.record([ENTRIES[0]._replace(id="c")])
            journal.label({"007": "no"})
            assert (journal.target, journal.by_action()) == ("churn", {"review": (2, 1), 3: (1, 1)})


if __name__ == "__main__":
    with Journal(kept(SCHEMA_VERSION), create=True) as new:
        new.dedicate("churn")
        new.record(ENTRIES)
        new.label({"b": "yes"})
