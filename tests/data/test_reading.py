"""A clean table, saved in other ways, gives the same table and the same predictions."""

import csv
import io
import random
from datetime import date

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from support import customers, only, quick_learn, shared

import learnloop as ll
from learnloop.data.reading import as_table

pytestmark = pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")

CLEAN = only(customers(120), "churn").with_columns(
    (pl.col("fee") * 97.3).round(2), pl.col("town").str.replace("town", "Orléans-Métropole-")
)
DATES = ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y/%m/%d")
AMOUNTS = ("{}", "{:.2f}", "{:,.2f}", "${:,.2f}", "{:,.2f} €", " {:.2f} ", "{:.8e}")


@pytest.fixture(scope="module")
def churn():
    return quick_learn(CLEAN, "churn")


def respelled(seed):
    """Return `CLEAN` as the bytes of a file, with every choice of spelling and layout drawn at random."""
    draw = random.Random(seed)
    day, amount, blank = draw.choice(DATES), draw.choice(AMOUNTS), draw.choice(["", "NA", "n/a", "?", "-", " "])
    marks = draw.choice([{}, str.maketrans(",.", ".,"), str.maketrans(",.", " ,")])
    truth, workbook = draw.choice([str, lambda cell: str(cell).upper()]), draw.random() < 0.2
    native = workbook and draw.random() < 0.5

    def spell(name, cell):
        if cell is None:
            return blank
        if name in ("plan", "churn") and draw.random() < 0.1:
            return draw.choice([cell.upper(), cell.title(), f"{cell} "])
        if native or isinstance(cell, str):
            return cell
        if isinstance(cell, float):
            return amount.format(cell).translate(marks)
        return cell.strftime(day) if isinstance(cell, date) else truth(cell)

    rows = [[spell(*cell) for cell in row.items()] for row in CLEAN.to_dicts()]
    for _ in range(draw.choice([0, 0, 3])):
        rows.insert(draw.randrange(len(rows)), [])
    titles = draw.choice([[], [["Customers"]], [["Customers, all regions"], ["Exported", "2024-07-04"], []]])
    footer = draw.choice([[], [["Total", spell("fee", CLEAN["fee"].sum())]], [[], ["Source: billing"]]])
    rows = [*titles, CLEAN.columns, *rows, *footer]
    if draw.random() < 0.5:
        rows = [row + [""] * (CLEAN.width - len(row)) for row in rows]
    if workbook:
        with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "dd/mm/yyyy"}) as book:
            sheet, top, left = book.add_worksheet(), draw.randrange(4), draw.randrange(4)
            for index, row in enumerate(rows):
                sheet.write_row(top + index, left, row)
        return buffer.getvalue()
    style = {
        "delimiter": draw.choice(",;\t|"),
        "lineterminator": draw.choice(["\n", "\r\n", "\r"]),
        "quoting": draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
    csv.writer(text := io.StringIO(), **style).writerows(rows)
    hint = f"sep={style['delimiter']}{style['lineterminator']}" * (draw.random() < 0.1)
    return (hint + text.getvalue()).encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]))


@pytest.mark.parametrize("seed", range(60))
def test_a_respelled_table_is_the_same_and_is_predicted_the_same(seed, churn):
    assert_frame_equal(ll.read(io.BytesIO(respelled(seed))), CLEAN, check_exact=True)
    assert churn.predict(io.BytesIO(respelled(seed))).equals(churn.predict(CLEAN))


def test_a_saved_model_reads_one_row_as_it_read_the_training_file(tmp_path):
    german = CLEAN.write_csv(separator=";", decimal_comma=True, date_format="%d/%m/%Y")
    quick_learn(io.StringIO(german), "churn").save(tmp_path / "model")
    model, row = ll.load(tmp_path / "model"), CLEAN.row(0, named=True)
    typed = model.predict_one(row | {"fee": "1.234", "joined": "04/07/2021"})
    assert typed == model.predict_one(row | {"fee": 1234, "joined": date(2021, 7, 4)})
    assert typed != model.predict_one(row | {"fee": 1.234, "joined": date(2021, 4, 7)})


def test_no_name_is_reserved_or_read_as_a_pattern():
    names = ["a:b", "x[0]", "km, total", "größe", "prediction", "^a$", "*", "^.*$"]
    table = as_table(io.StringIO(CLEAN.rename(dict(zip(CLEAN.columns, names, strict=True))).write_csv()))
    assert list(table.columns) == names
    model = quick_learn(table, "^.*$")
    assert model.predict(table).equals(quick_learn(CLEAN, "churn").predict(CLEAN))


def test_the_churn_file_is_learned_and_predicted_as_it_is():
    path = shared("messy/Telco-Customer-Churn.csv")
    model = quick_learn(path, "churn")
    assert model.evaluation.scores["auc"].value > 0.8
    assert model.predict(path)["prediction"].value_counts().sort("prediction")["prediction"].to_list() == ["No", "Yes"]
