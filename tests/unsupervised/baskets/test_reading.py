import gzip
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from support import customers, shared

import learnloop as ll
from learnloop.unsupervised.baskets.reading import BasketLayout, read_baskets

NAMES = ["whole milk", "crème fraîche", "bread", "café au lait", "eggs", "jam", "green tea"]
_RNG = np.random.default_rng(0)
BASKETS = [_RNG.choice(NAMES, _RNG.integers(1, 5), replace=False).tolist() for _ in range(40)]
PAIRS = [(1000 + order, item) for order, basket in enumerate(BASKETS) for item in basket]
FLAGS = pl.DataFrame({name: [name in basket for basket in BASKETS] for name in NAMES})
PADDED = [[*basket, "", "", ""][:4] for basket in BASKETS]


def lines(rows, mark=",", each="{}", end="\n"):
    return "".join(mark.join(map(each.format, row)) + end for row in rows)


def read(data, reading=ll.ReadOptions(), **layout):  # noqa: B008
    return read_baskets(io.BytesIO(data) if isinstance(data, bytes) else data, BasketLayout(**layout), reading)


def sets(baskets):
    found = [set() for _ in range(baskets.size)]
    for row, item in zip(baskets.rows, baskets.items, strict=True):
        found[row].add(baskets.names.labels[item])
    return found


def kinds(baskets):
    return {finding.kind for finding in baskets.findings}


TEXTS = {
    "commas": lines(BASKETS),
    "commas and spaces": lines(BASKETS, ", "),
    "semicolons": lines(BASKETS, ";", end="\r\n"),
    "tabs": lines(BASKETS, "\t", end="\r"),
    "pipes": lines(BASKETS, "|").rstrip(),
    "quotes": lines(BASKETS, ",", '"{}"'),
    "single quotes": lines(BASKETS, ", ", "'{}'"),
    "spaces and quotes": lines(BASKETS, " ", '"{}"'),
    "one quoted cell": lines([[",".join(basket)] for basket in BASKETS], each='"{}"'),
    "trailing marks": lines(BASKETS, end=",\n"),
    "blank lines": "\n" + lines(BASKETS, end="\n\n"),
    "comment": "# Exported on Monday, by till\n" + lines(BASKETS),
    "hint": "sep=;\n" + lines(BASKETS, ";"),
    "title": "Baskets of March\n\n" + lines(BASKETS),
    "repeats": lines([[*basket, basket[0]] if at % 5 == 0 else basket for at, basket in enumerate(BASKETS)]),
    "always repeats": lines([[*basket, basket[0]] for basket in BASKETS]),
    "gaps": lines([["", *basket] for basket in BASKETS]),
    "a fence": f"```csv\n{lines(BASKETS)}```\n",
    "padded": lines(PADDED),
    "padded under a header": "Item 1,Item 2,Item 3,Item 4\n" + lines(PADDED),
    "padded by pandas": pd.DataFrame(PADDED).replace("", None).to_csv(),
    "under one name": "items\n" + lines(BASKETS),
    "after an id": lines([[f"T{at}", *basket] for at, basket in enumerate(BASKETS)]),
    "after a named id": "TID,Items\n" + lines([[at, *basket] for at, basket in enumerate(BASKETS)]),
    "a column of lists": "id,items\n" + lines([[at, f'"{", ".join(basket)}"'] for at, basket in enumerate(BASKETS)]),
    "a column of piped lists": "id,items\n" + lines([[at, "|".join(basket)] for at, basket in enumerate(BASKETS)]),
    "lists written by pandas": pd.DataFrame({"id": range(40), "bought": BASKETS}).to_csv(index=False),
    "json": json.dumps(BASKETS),
    "a list on each line": "\n".join(map(str, BASKETS)),
    "json lines": "\n".join(json.dumps({"id": at, "bought": basket}) for at, basket in enumerate(BASKETS)),
    "orders": "order_id,product\n" + lines(PAIRS),
    "orders, item first": "Item;Transaction\n" + lines([pair[::-1] for pair in PAIRS], ";"),
    "orders by other names": "Bon,Ware\n" + lines(PAIRS),
    "orders with no header": lines(PAIRS),
    "orders among more": "InvoiceNo,Description,Price\n" + lines([[*pair, 1.5] for pair in PAIRS]),
    "orders under a title": "Sales\n\norder,item\n" + lines(PAIRS),
    "true and false": FLAGS.write_csv(),
    "ones and zeros": FLAGS.cast(pl.Int8).write_csv(),
    "ones after an id": FLAGS.cast(pl.Int8).with_row_index("receipt").write_csv(),
    "ones after an index": FLAGS.cast(pl.Float64).to_pandas().to_csv(),
    "ticks and blanks": FLAGS.write_csv().replace("true", "x").replace("false", ""),
    "quantities": (FLAGS.cast(pl.Int8) * 3).write_csv(),
}
IN_MEMORY = {
    "lists": BASKETS,
    "sets": [set(basket) for basket in BASKETS],
    "a dict": dict(enumerate(BASKETS)),
    "strings": [", ".join(basket) for basket in BASKETS],
    "a polars series": pl.Series(BASKETS),
    "a pandas series": pd.Series(BASKETS, index=range(40, 0, -1)),
    "a column of lists": pl.DataFrame({"till": 1, "bought": BASKETS}),
    "a padded frame": pd.DataFrame(PADDED).replace("", None),
    "pairs": PAIRS,
    "pairs of words": [(f"order {order}", item) for order, item in PAIRS],
    "orders": pd.DataFrame(PAIRS, columns=["order", "item"]).astype({"item": "category"}),
    "flags": FLAGS,
    "pandas flags": FLAGS.to_pandas().astype(int),
}


@pytest.mark.parametrize("name", TEXTS)
def test_every_way_of_writing_baskets_reads_the_same(name):
    assert sets(read(TEXTS[name].encode())) == list(map(set, BASKETS))


@pytest.mark.parametrize("name", IN_MEMORY)
def test_every_way_of_holding_baskets_reads_the_same(name):
    assert sets(read(IN_MEMORY[name])) == list(map(set, BASKETS))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_lines_in_any_encoding_and_packed(encoding):
    assert sets(read(gzip.compress(lines(BASKETS).encode(encoding)))) == list(map(set, BASKETS))


def test_several_files_a_generator_and_a_workbook(tmp_path):
    for at, part in enumerate((BASKETS[:25], BASKETS[25:])):
        (tmp_path / f"{at}.txt").write_text(lines(part), encoding="utf-8")
    pl.DataFrame(PADDED, orient="row").write_excel(tmp_path / "lines.xlsx", include_header=False)
    FLAGS.write_excel(tmp_path / "flags.xlsx")
    for data in (sorted(tmp_path.glob("*.txt")), iter(BASKETS), tmp_path / "lines.xlsx", tmp_path / "flags.xlsx"):
        assert sets(read(data)) == list(map(set, BASKETS))


def test_matrices_have_an_item_in_each_column():
    matrix = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 1]])
    assert sets(read(csr_array(matrix))) == [{0, 2}, set(), {1, 2}]
    assert sets(read(matrix)) == sets(read(matrix.tolist())) == [{"0", "2"}, set(), {"1", "2"}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2 3 \n2  10\n", [{1, 2, 3}, {2, 10}]),
        ("0,1,2\n1,2\n0\n", [{0, 1, 2}, {1, 2}, {0}]),
        ("007 12\n12\n", [{"007", "12"}, {"12"}]),
        ('"milk, whole",tea\ntea\n', [{"milk, whole", "tea"}, {"tea"}]),
        ("milk 1,5%;tea\nmilk 1,5%\ntea\n", [{"milk 1,5%", "tea"}, {"milk 1,5%"}, {"tea"}]),
        ("Milk,tea\nmilk\nmilk ,None,NA\n", [{"milk", "tea"}, {"milk"}, {"milk", "None", "NA"}]),
        ("a,b\nb,c\na,c\n", [{"a", "b"}, {"b", "c"}, {"a", "c"}]),
        ("tea,jam\nbread,milk\nmilk,bread\n", [{"tea", "jam"}, {"bread", "milk"}, {"bread", "milk"}]),
        ("bread,milk,eggs\nbeer\ntea,jam\n", [{"bread", "milk", "eggs"}, {"beer"}, {"tea", "jam"}]),
    ],
)
def test_items_come_back_as_given(text, expected):
    assert sets(read(text.encode())) == expected


def test_codes_keep_their_case():
    assert sets(read(b"Ab,c\nab\n", ll.ReadOptions(types={"item": "code"}))) == [{"Ab", "c"}, {"ab"}]


@pytest.mark.parametrize("name", ["commas", "semicolons", "orders", "true and false"])
def test_a_plain_form_needs_no_finding(name):
    assert not read(TEXTS[name].encode()).findings


@pytest.mark.parametrize("name", ["orders by other names", "orders with no header", "orders among more", "quantities"])
def test_a_guessed_form_is_a_finding(name):
    assert "basket_form" in kinds(read(TEXTS[name].encode()))


def test_lines_of_equal_length_are_a_finding_until_the_form_is_set():
    text = b"1 4 7\n2 4 8\n1 5 7\n2 5 7\n"
    assert kinds(read(text)) == {"basket_form"}
    assert not read(text, form="lines").findings
    assert sets(read(text, form="table"))[0] == {"column_1=1", "column_2=4", "column_3=7"}


def test_padded_lines_whose_first_could_be_names_are_a_finding():
    assert kinds(read(("first,second,third,last\n" + lines(PADDED)).encode())) == {"basket_form"}


def test_an_order_may_span_columns_and_rows_with_none_are_counted():
    table = {"who": ["a", "b", "a", "a", None], "day": [2, 1, 1, 2, 1], "what": list("vwxyz")}
    baskets = read(table, order=("who", "day"), item="what")
    assert sets(baskets) == [{"v", "y"}, {"w"}, {"x"}]
    assert baskets.labels.rows() == [("a", 2), ("b", 1), ("a", 1)]
    assert kinds(baskets) == {"blank_orders"}


@pytest.mark.parametrize("written", [False, True])
def test_an_ordinary_tables_cells_become_items(written):
    table = customers(200).with_columns(year=2024)
    baskets = read(table.write_csv().encode() if written else table, ignore=("spend",))
    found = sets(baskets)
    assert baskets.layout.form == "table"
    assert {"basket_form", "no_items"} <= kinds(baskets)
    assert all(f"plan={plan}" in basket for plan, basket in zip(table["plan"], found, strict=True))
    assert [any(item.startswith("fee=") for item in each) for each in found] == table["fee"].is_not_null().to_list()
    assert sum(name.startswith("tenure=") for name in baskets.names.labels) == 4
    assert not any(name.startswith(("year", "spend")) for name in baskets.names.labels)


@pytest.mark.parametrize(
    "text",
    [
        "origin,dest\n" + lines(_RNG.choice(["JFK", "LAX", "ORD", "SEA"], 2, replace=False) for _ in range(60)),
        "q1,q2,q3\n" + lines(_RNG.integers(1, 6, (60, 3))),
        "colour,size,note\n"
        + lines([_RNG.choice(["red", "blue"]), _RNG.choice(["S", "L"]), "ok" * (at % 2)] for at in range(60)),
        lines(_RNG.normal(size=(60, 3)).round(1)),
    ],
    ids=["shared values", "a survey", "a blank last column", "numbers with no header"],
)
def test_tables_that_look_like_lines_are_tables(text):
    assert read(text.encode()).layout.form == "table"


@pytest.mark.parametrize(
    "name", ["bikes.csv", "horse-colic.data", "labor.arff", "biopics.csv", "GLB.Ts+dSST.csv", "AirQualityUCI.csv"]
)
def test_messy_tables_are_tables(name):
    assert read(shared(f"messy/{name}")).layout.form == "table"


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"order": ("ordr",), "item": "what"}, "Did you mean 'order'"),
        ({"order": ("order",)}, "Cannot tell which column holds the item"),
        ({"order": ("what",), "item": "what"}, "both the order and the item"),
        ({"order": ("order",), "form": "flags"}, "has no order column"),
        ({"form": "flags", "ignore": ("order",)}, "No column holds only 0 and 1"),
    ],
)
def test_mistaken_columns_are_refused(layout, message):
    with pytest.raises(ll.DataError, match=message):
        read({"order": [1, 1, 2], "what": ["a", "b", "a"], "shop": ["p", "p", "q"]}, **layout)


def test_numbered_items_may_stand_beside_other_columns():
    rows = [[len(basket), "north", *padded] for basket, padded in zip(BASKETS, PADDED, strict=True)]
    text = lines([["Item(s)", "shop", "Item 1", "Item 2", "Item 3", "Item 4"], *rows])
    assert sets(read(text.encode())) == list(map(set, BASKETS))


def test_numbered_ratings_beside_other_columns_are_a_table():
    ratings = {f"item{number}": np.random.default_rng(number).integers(1, 6, 80) for number in range(1, 7)}
    assert read(pl.DataFrame({"sex": ["f", "m"] * 40, **ratings})).layout.form == "table"


def test_a_json_object_holds_baskets_by_order_or_columns():
    by_order = {f"T{order}": basket for order, basket in enumerate(BASKETS)}
    columns = {"order": [order for order, _ in PAIRS], "item": [item for _, item in PAIRS]}
    for written in (by_order, columns):
        assert sets(read(json.dumps(written).encode())) == list(map(set, BASKETS))


@pytest.mark.parametrize("data", [BASKETS, PAIRS, FLAGS], ids=["lines", "orders", "flags"])
def test_an_item_may_be_ignored(data):
    assert sets(read(data, ignore=("Whole Milk",))) == [set(basket) - {"whole milk"} for basket in BASKETS]
    with pytest.raises(ll.DataError, match=r"no column or item 'bred'.*'bread'"):
        read(data, ignore=("bred",))
