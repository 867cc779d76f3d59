import polars as pl
import pytest

from learnloop.data.ids import Identifiers, number_ids

WIDE = "\uff11\uff12"  # 12, from an East Asian keyboard.


@pytest.mark.parametrize(
    ("cells", "labels", "codes"),
    [
        (["12", WIDE, "7", None], (7, 12), [1, 1, 0, -1]),
        (["999", "1,002", "1002", "1\xa0003"], (999, 1002, 1003), [0, 1, 1, 2]),
        (["u12", f"u{WIDE}", f"v{WIDE}"], ("u12", f"v{WIDE}"), [0, 0, 1]),
        (["1,002", "guest"], ("1,002", "guest"), [0, 1]),
        (["1.002", "1002", "1,02", "102"], ("1,02", "1.002", "1002", "102"), [1, 2, 0, 3]),
    ],
)
def test_spellings_of_one_id_are_one_and_others_stay_as_typed(cells, labels, codes):
    ids, found = number_ids(pl.Series(cells), untyped=True)
    assert (ids.labels, found.tolist()) == (labels, codes)


def test_an_id_is_found_in_any_of_its_spellings():
    assert Identifiers((12, 1002)).codes([WIDE, "1,002", "1,2"]).tolist() == [0, 1, -1]
    assert Identifiers(("1,002", f"v{WIDE}")).codes([1002, "v12"]).tolist() == [0, 1]
