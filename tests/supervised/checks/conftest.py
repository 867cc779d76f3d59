import pytest

from learnloop.data.reading import as_table
from learnloop.supervised.preparation import Request, prepare


class Checked:
    """What the checks made of a table."""

    def __init__(self, frame, target, **options):
        table = as_table(frame)
        prepared = prepare(table, Request(target, **options))
        self.split, self.units = prepared.split, prepared.layout.units
        self.left_out = set(table.columns) - {target} - {column.name for column in prepared.columns}
        self.said = {finding.kind: finding for finding in prepared.findings}


@pytest.fixture
def check():
    return Checked
