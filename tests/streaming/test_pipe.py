import io
import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from support import customers, only

import learnloop as ll
from learnloop.data.options import GUESS
from learnloop.streaming.pipe import read_pipe

TABLE = only(customers(60), "churn").with_columns(pl.col("note").str.replace(" ", ',\n"'))
AS_JSON = "".join(json.dumps(row, default=str) + "\n" for row in TABLE.iter_rows(named=True))


class Trickle(io.BytesIO):
    def read1(self, size):
        return super().read1(97)


@pytest.mark.parametrize(
    "text",
    [TABLE.write_csv(), TABLE.write_csv(separator="\t", line_terminator="\r\n").strip(), AS_JSON],
    ids=["csv", "tabs", "json"],
)
def test_rows_cut_anywhere_give_what_the_frame_gives(text):
    learner = ll.online("churn", classes=["no", "yes"])
    parts = [learner.replay(table) for table in read_pipe(Trickle(text.encode()), GUESS)]
    assert len(parts) > 30
    assert_frame_equal(pl.concat(parts), ll.online("churn").replay(TABLE), check_exact=True)


def test_other_formats_are_read_whole():
    TABLE.write_parquet(parquet := io.BytesIO())
    for content in (parquet.getvalue(), TABLE.write_csv().encode("utf-16"), f"Title\n{TABLE.write_csv()}".encode()):
        [table] = read_pipe(Trickle(content), GUESS)
        assert table.cells.shape == TABLE.shape


@pytest.mark.parametrize(("header", "good", "bad"), [(b"", b'{"x": 1}\n', b"[1]\n"), (b"x,y\n", b"1,2\n", b"3,4,5\n")])
def test_a_bad_row_is_placed_and_every_row_before_it_is_given(header, good, bad):
    tables = []
    with pytest.raises(ll.DataError, match="After row 37 of the pipe"):
        tables.extend(read_pipe(io.BytesIO(header + good * 37 + bad + good * 20), GUESS))
    assert sum(map(len, tables)) == 37
