import polars as pl
import pytest
from polars.testing import assert_frame_equal

from learnloop.data.batches import read_batches
from learnloop.data.reading import as_table
from learnloop.errors import DataError

ROWS = "".join(f'{n};{n},5;"two\nlines {n % 7}"\n' for n in range(600))
TEXT = "id;size;note\n" + ROWS


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("learnloop.data.batches.BATCH_BYTES", 3000)


@pytest.mark.parametrize(
    ("content", "several"),
    [
        (TEXT.encode(), True),
        (TEXT.replace("\n", "\r\n").rstrip().encode("utf-8-sig"), True),
        (f"Sizes by item\n\n{TEXT}".encode(), False),
        (TEXT.encode("utf-16"), False),
        (ROWS.encode(), False),
        (b'{"a": 1, "b": 2.5}\n' * 600, False),
    ],
    ids=["plain", "windows", "title", "utf-16", "no header", "json"],
)
def test_batches_add_up_to_the_whole_file(tmp_path, content, several):
    (path := tmp_path / "rows.csv").write_bytes(content)
    whole = as_table(path)
    batches = list(read_batches(path, list(whole.columns.values())))
    assert_frame_equal(pl.concat(batch.frame for batch in batches), whole.frame)
    assert (len(batches) > 1) == several


def test_a_file_cut_short_is_refused(tmp_path):
    table = pl.DataFrame({"a": pl.int_range(20_000, eager=True), "b": 1})
    table.write_csv(path := tmp_path / "rows.csv.gz", compression="gzip")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(DataError, match="copied whole"):
        list(read_batches(path, list(as_table(table).columns.values())))
