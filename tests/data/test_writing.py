import io
import json
import zipfile
from datetime import timedelta

import polars as pl
import pytest
from support import customers

import learnloop as ll
from learnloop.data.destination import FORMATS, check_output
from learnloop.data.reading import as_table
from learnloop.data.writing import write_beside


def output(text, ours, path):
    write_beside(as_table(io.StringIO(text)), pl.DataFrame(ours), path)
    return path.read_bytes()


def test_csv_keeps_the_cells_the_separator_and_the_decimal_mark(tmp_path):
    text = "zip;Größe ;a;a\n00501;1.234,50 €;n/a;-3,0\n10001; 7;yes;+13%\n"
    expected = "\ufeffzip;Größe ;a;a;p\n00501;1.234,50 €;n/a;-3,0;0,25\n10001; 7;yes;+13%;0,5\n"
    assert output(text, {"p": [0.25, 0.5]}, tmp_path / "out.csv").decode() == expected


def test_decimal_commas_with_no_separator_of_their_own_get_semicolons(tmp_path):
    write_beside(as_table({"rate": ["0,25"]}), pl.DataFrame({"p": [0.5]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "rate;p\n0,25;0,5\n"


def test_a_comma_is_never_both_the_separator_and_the_decimal_mark(tmp_path):
    assert output('town,rate\nOslo,"0,25"\n', {"p": [0.5]}, tmp_path / "out.csv") == b"town;rate;p\nOslo;0,25;0,5\n"


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_reads_back(suffix, tmp_path):
    rows = customers(30).with_columns(zip=pl.lit("00501"))
    output(rows.write_csv(), {"p": [0.5] * 30}, path := tmp_path / f"out{suffix}")
    assert as_table(path).frame.equals(rows.with_columns(p=0.5))


@pytest.mark.parametrize("suffix", FORMATS)
def test_any_dtype_can_be_written(suffix, tmp_path):
    moments = pl.Series([0, None], dtype=pl.Datetime("us", "UTC"))
    cells = pl.DataFrame({"*": [[1], None], "^a$": [timedelta(1), None], "at": moments, "x": [float("nan"), 1]})
    write_beside(as_table(cells), pl.DataFrame({"p": [1, 2]}), path := tmp_path / f"out{suffix}")
    assert as_table(path).frame.shape == (2, 5)


def test_our_column_takes_a_suffix_when_theirs_has_its_name(tmp_path):
    written = output("prediction,prediction_learnloop\n1,2\n", {"prediction": [3]}, tmp_path / "out.jsonl")
    assert json.loads(written) == {"prediction": 1, "prediction_learnloop": 2, "prediction_learnloop_learnloop": 3}


def test_a_formula_stays_text(tmp_path):
    text, ours = "=h,n\n=1+1,-5\n@SUM(A1),-\n-2+3,-$4\n", {"prediction": ["+A1", "b", "c"]}
    expected = b"'=h,n,prediction\n'=1+1,-5,'+A1\n'@SUM(A1),-,b\n'-2+3,-$4,c\n"
    assert output(text, ours, tmp_path / "out.csv") == expected
    sheet = zipfile.ZipFile(io.BytesIO(output(text, ours, tmp_path / "out.xlsx"))).read("xl/worksheets/sheet1.xml")
    assert b"<t>=1+1</t>" in sheet
    assert b"<f>" not in sheet


def test_a_sheet_gets_numbers_as_numbers_and_codes_as_text(tmp_path):
    content = output("fee,zip\n1.5,00501\nn/a,10001\n2,10001\n", {"p": [0, 0, 0]}, tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert all(cell in sheet for cell in (b"<v>1.5</v>", b"<t>n/a</t>", b"<t>00501</t>", b"<t>10001</t>"))


def test_true_and_false_are_spelled_as_the_labels_were(capsys):
    table = as_table(io.StringIO("x,y\n1,TRUE\n2,FALSE\n"))
    write_beside(table, pl.DataFrame({"prediction": [False, True]}), None, table.columns["y"])
    assert capsys.readouterr().out == "x,y,prediction\n1,TRUE,FALSE\n2,FALSE,TRUE\n"


def test_an_input_is_never_written_over_even_through_a_link(tmp_path):
    (data := tmp_path / "rows.csv").write_text("a\n1\n")
    (link := tmp_path / "link.csv").symlink_to(data)
    with pytest.raises(ll.LearnloopError, match="also an input"):
        write_beside(as_table(data), pl.DataFrame({"p": [1]}), link)
    assert data.read_text() == "a\n1\n"


@pytest.mark.parametrize(
    ("name", "words"), [("no/out.csv", "no folder"), (".", "a folder"), ("out.xls", "what format")]
)
def test_a_path_that_cannot_be_written_is_refused_beforehand(name, words, tmp_path):
    with pytest.raises(ll.LearnloopError, match=words):
        check_output(tmp_path / name, rows=True)
