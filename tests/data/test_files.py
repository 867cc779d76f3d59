import bz2
import gzip
import io
import json
import lzma
import zipfile
from collections import Counter
from datetime import date, datetime, time

import polars as pl
import pytest
import xlsxwriter
from support import customers, shared

import learnloop as ll
from learnloop.data import limits
from learnloop.data.options import ReadOptions
from learnloop.data.reading import as_table

CLEAN = customers(40)
CSV = CLEAN.write_csv().encode()
ROWS = json.loads(CLEAN.write_json())


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read(content, **options):
    return as_table(io.BytesIO(content), options=ReadOptions(**options))


FORMATS = {
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped(rows=CSV),
    "parquet": written(CLEAN.write_parquet),
    "arrow": written(CLEAN.write_ipc),
    "excel": written(CLEAN.write_excel),
    "json": json.dumps(ROWS, indent=1).encode(),
    "json lines": written(CLEAN.write_ndjson),
    "pasted json": b"```json\n// Customers\n" + json.dumps(ROWS).encode() + b"\n```\n",
    "wrapped json": json.dumps({"count": 40, "results": ROWS}).encode(),
    "json columns": json.dumps({name: [row[name] for row in ROWS] for name in CLEAN.columns}).encode(),
    "json by index": json.dumps({name: dict(enumerate(row[name] for row in ROWS)) for name in CLEAN.columns}).encode(),
    "json split": json.dumps({"columns": CLEAN.columns, "data": [list(row.values()) for row in ROWS]}).encode(),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_table_whatever_the_file_is_called(name, tmp_path):
    (path := tmp_path / "rows[1].csv").write_bytes(FORMATS[name])
    assert ll.read(path).equals(CLEAN)
    assert ll.read(path).schema == CLEAN.schema


@pytest.mark.parametrize("name", ["gzip", "xz", "zip", "parquet", "excel", "json"])
def test_a_file_cut_short_is_refused(name):
    with pytest.raises(ll.DataError, match=r"whole file|Mend that line"):
        read(FORMATS[name][:-30])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a picture"),
        (bytes(range(256)) * 9, "not text"),
        (b"<!DOCTYPE html><p>Sign in", "web page"),
        (zipped(a=CSV, b=CSV), "holds 2 files"),
        (",".join(["a"] * 20_001).encode(), "20,001 columns"),
        (b"a,b\n" + b"x" * 1_000_001 + b",1\n", "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_or_beyond_a_limit_is_refused(content, words):
    with pytest.raises(ll.DataError, match=words):
        read(content)


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "zip", "excel"])
def test_unpacking_stops_at_the_limit(name, monkeypatch):
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(ll.DataError, match="unpacks to more than"):
        read(FORMATS[name])


def test_a_wrong_path_is_refused_with_the_nearest(tmp_path):
    (tmp_path / "churn.csv").write_bytes(CSV)
    with pytest.raises(ll.DataError, match=r"Did you mean 'churn\.csv'"):
        ll.read(tmp_path / "chrun.csv")
    with pytest.raises(ll.DataError, match="folder"):
        ll.read(tmp_path)


def test_several_files_of_one_layout_are_one_table(tmp_path):
    CLEAN.head(25).write_csv(first := tmp_path / "a.csv")
    CLEAN.tail(15).select(CLEAN.columns[::-1]).write_parquet(second := tmp_path / "b.parquet")
    assert ll.read([first, second]).equals(CLEAN)
    CLEAN.drop("fee").write_parquet(second)
    with pytest.raises(ll.DataError, match="do not both have 'fee'"):
        ll.read([first, second])


def test_a_first_accent_after_a_megabyte_is_read_rightly_and_shown():
    content = ("town,n\n" + "Springfield,1\n" * 80_000 + "Besançon,2\nOrléans,3\n").encode("cp1252")
    table = read(content)
    assert table.values["town"][-2] == "Besançon"
    assert "'Besançon'" in table.findings[0].message
    assert read(content, encoding="cp1252").findings == ()
    with pytest.raises(ll.DataError, match="Line 80,002 is not utf-8"):
        read(content, encoding="utf-8")


def test_a_workbook_table_may_start_anywhere_on_any_sheet():
    rows = [("007", 1.23456789012e-7, datetime(2024, 7, 4, 9), time(9, 30), 1.5), ("008", 2.0, None, time(18), "n/a")]
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me first")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Measurements")
        for index, row in enumerate([("id", "dose", "taken", "at", "fee"), rows[0], (), rows[1]], start=4):
            sheet.write_row(index, 2, row)
    table = read(buffer.getvalue())
    assert table.frame.rows() == [rows[0], (*rows[1][:4], None)]
    assert [finding.kind for finding in table.findings] == ["sheet", "title", "blank_rows", "missing_words"]
    assert read(buffer.getvalue(), sheet="2", header=5).frame.equals(table.frame)
    assert list(read(buffer.getvalue(), sheet="notes").columns) == ["Read me first"]
    with pytest.raises(ll.DataError, match="Did you mean 'Data'"):
        read(buffer.getvalue(), sheet="Dta")


def test_a_number_in_a_workbook_is_itself_whatever_mark_the_text_beside_it_uses():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["x", 1.234, "2,5", "3,5", "1.234"])
    assert read(buffer.getvalue()).values["x"].to_list() == [1.234, 2.5, 3.5, 1234]


def test_an_opendocument_sheet_is_read():
    def row(*cells):
        return f"<table:table-row>{''.join(f'<table:table-cell {cell}/>' for cell in cells)}</table:table-row>"

    names = row(*(f'office:value-type="string" office:string-value="{name}"' for name in ("n", "day")))
    values = row(
        'office:value-type="float" office:value="2.5"', 'office:value-type="date" office:date-value="2024-07-04"'
    )
    sheet = f'<table:table table:name="One">{names}{values}</table:table>'.replace("/>", "></table:table-cell>")
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest></manifest:manifest>",
        "content.xml": f"<office:document-content>{sheet}</office:document-content>",
    }
    assert read(zipped(**parts)).frame.to_dicts() == [{"n": 2.5, "day": date(2024, 7, 4)}]


def test_arff_is_read_dense_or_sparse():
    head = b"% Hi\n@RELATION r\n@attribute 'a b' REAL\n@attribute grade {1, 2}\n@attribute note string\n@data\n"
    table = read(head + b"1.5, 2, 'it\\'s, here'\n?,1,\"x\"\n% More\n{0 3, 2 'y, z'}\n")
    assert table.frame.rows() == [(1.5, "2", "it's, here"), (None, "1", "x"), (3.0, "1", "y, z")]
    assert table.columns["grade"].kind == "category"
    with pytest.raises(ll.DataError, match="Line 7 has 2 values for 3"):
        read(head + b"1,2\n")


@pytest.mark.parametrize(
    ("name", "shape", "missing", "kinds"),
    [
        ("AirQualityUCI.csv", (9357, 15), 0, {"datetime": 1, "time": 1, "number": 13}),
        ("bikes.csv", (310, 10), 620, {"datetime": 1, "number": 7, "category": 2}),
        ("GLB.Ts+dSST.csv", (139, 19), 19, {"number": 19}),
        ("horse-colic.data", (300, 28), 1605, {"number": 25, "category": 3}),
        ("labor.arff", (57, 17), 326, {"number": 8, "category": 9}),
        ("biopics.csv", (761, 14), 528, {"number": 4, "category": 6, "text": 4}),
        ("pulitzer-circulation-data.csv", (50, 7), 0, {"text": 1, "number": 6}),
        ("NFL_fandom_data-google_trends.csv", (207, 9), 0, {"text": 1, "number": 8}),
        ("Telco-Customer-Churn.csv", (7043, 21), 11, {"number": 4, "category": 17}),
    ],
)
def test_real_messy_files(name, shape, missing, kinds):
    table = as_table(shared(f"messy/{name}"))
    assert table.frame.shape == shape
    assert sum(table.frame.null_count().row(0)) == missing
    assert Counter(column.kind for column in table.columns.values()) == kinds
    assert "misfits" not in {finding.kind for finding in table.findings}


def test_a_declared_code_is_missing_in_every_spelling():
    table = as_table(shared("messy/AirQualityUCI.csv"), options=ReadOptions(missing=-200))
    assert sum(table.frame.null_count().row(0)) == 16_701
    assert table.frame.select(pl.col("Date").is_sorted()).item()


@pytest.mark.parametrize(
    "given",
    [
        *FORMATS.values(),
        CSV,
        CSV + b"\x1a",
        b"Title\n" + CSV,
        CSV.replace(b"\n", b"\r\r\n"),
        b'a,b\n"x,y",\nz,1\n',
        b"a,b\nx\nz,1\n",
        *("town,n\nOrléans,1\n".encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        b"@relation r\n@attribute a real\n@data\n1\n",
    ],
    ids=range(len(FORMATS) + 10),
)
def test_a_mapped_file_reads_as_its_bytes_do(given, tmp_path, monkeypatch):
    monkeypatch.setattr("learnloop.data.content.FEWEST_MAPPED_BYTES", 1)
    (path := tmp_path / "*.csv").write_bytes(given)
    mapped, loaded = as_table(path), read(given)
    path.write_bytes(b"")  # Nothing may still depend on the file.
    assert mapped.frame.equals(loaded.frame)
    assert mapped.findings == loaded.findings


def test_text_that_reads_alike_in_several_code_pages_is_called_windows_1252():
    assert "Windows-1252" in read("kunde;preis\nA;12,50 €\nB;3,10 €\n".encode("cp1252")).findings[0].message


def test_exports_in_two_encodings_joined_end_to_end_keep_their_accents():
    table = read(("town,n\n" + "Orléans,1\nŁódź,2\n" * 3).encode() + "Besançon,3\n".encode("cp1252"))
    assert table.values["town"].to_list() == ["Orléans", "Łódź"] * 3 + ["Besançon"]
    assert "'Besançon'" in table.findings[0].message


@pytest.mark.parametrize(
    "text",
    [
        "town;fee\r\n" + 'Orléans;1,5 €\r\n"Nîmes\r\n""sud""";2\r\nBesançon;\r\n' * 9,
        "town\n" + "Orléans\nBesançon\nNîmes\n\nSète\n" * 9,
        "town;n\n" + "Orléans;1\nBesançon\n\nNîmes;2\n" * 9,
        "\n\ntown;n\n" + "Orléans;1\nBesançon;3\nNîmes;2\n" * 9 + "\n\n",
    ],
)
@pytest.mark.parametrize("size", [1, 7, 40])
def test_text_that_is_converted_in_pieces_reads_as_the_whole_does(text, size, monkeypatch):
    monkeypatch.setattr("learnloop.data.delimited._PIECE_BYTES", size)
    pieces, whole = read(text.encode("cp1252")), read(text.encode())
    assert pieces.cells.equals(whole.cells)
    assert pieces.findings[1:] == whole.findings
