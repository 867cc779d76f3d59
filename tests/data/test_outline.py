import io

import pytest

import learnloop as ll
from learnloop.data.options import ReadOptions
from learnloop.data.reading import as_table

HEADER, BODY = "name,town,age,pay\n", "Ann,Rome,31,10.5\nBob,Oslo,45,20\nCy,Rome,28,7\nDi,Bern,52,12\nEd,Oslo,39,9\n"
LINES = BODY.splitlines(keepends=True)


def read(text, **options):
    return as_table(io.BytesIO(text.encode()), options=ReadOptions(**options))


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        (HEADER + BODY + "\n\n", []),
        ("sep=,\n" + HEADER + BODY, []),
        ("\n\n" + HEADER + BODY, []),
        ((HEADER + BODY).replace("\n", ",,\n") + ",,,,,\n", []),
        (HEADER + BODY.replace("\n", ",\n"), []),
        ((HEADER + BODY).replace(",", ", "), []),
        ("Staff list\n" + HEADER + BODY, ["title"]),
        ("Staff list,,,\nYear,2024,,\n,,,\n" + HEADER + BODY, ["title"]),
        ("# made by hand, quickly, on a train, in the rain, twice\n" + HEADER + BODY, ["title"]),
        ("Who,Who,Facts,Facts\n" + HEADER + BODY, ["title"]),
        (HEADER + "-,-,-,$\n" + BODY, ["units"]),
        ("```\n" + HEADER + BODY + "```\n", ["title", "footer"]),
        ((HEADER + BODY).replace("\n", "\r\r\n"), []),
        (HEADER + ",,years,EUR\n" + BODY, ["units"]),
        (HEADER + "".join(LINES[:2]) + "\n,,,\n" + "".join(LINES[2:]), ["blank_rows"]),
        (HEADER + "".join(LINES[:2]) + HEADER + "".join(LINES[2:]), ["repeated_header"]),
        (HEADER + "".join(LINES[:2]) + "Subtotal,,76,30.5\n" + "".join(LINES[2:]), ["totals"]),
        (HEADER + BODY + "Total,,,58.5\n", ["footer"]),
        (HEADER + BODY + ",,195,58.5\n", ["footer"]),
        (HEADER + BODY + "Total,,195,58.5\n\nSource: payroll\n", ["footer"]),
        (HEADER + BODY + "(5 rows)\n", ["footer"]),
        (HEADER + BODY + "\nteam,floor,desks,rent\nRed,2,10,900\n", ["second_table"]),
    ],
)
def test_what_surrounds_a_table_is_set_aside_and_said(text, kinds):
    table = read(text)
    assert table.frame.equals(read(HEADER + BODY).frame)
    assert [finding.kind for finding in table.findings] == kinds


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, ["column_1", "column_2", "column_3", "column_4"], 5),
        ("a,x\nb,y\na,y\nb,x\n", ["column_1", "column_2"], 4),
        ("pet,food\ncat,fish\ndog,meat\n", ["pet", "food"], 2),
        ("land,2019,2020\nPeru,5,6\nChad,7,9\nFiji,1,4\n", ["land", "2019", "2020"], 3),
        ("0,1,2\n5.5,6,1\n7.5,9,0\n1.5,4,1\n", ["0", "1", "2"], 3),
        (",a,b\n0,5,x\n1,6,y\n", ["column_1", "a", "b"], 2),
        ('"a","b"\n"1",5,"x"\n"2",6,"y"\n', ["column_1", "a", "b"], 2),
        ("a,a,y\n1,2,3\n", ["a", "a_2", "y"], 1),
        ("a,b\n", ["a", "b"], 0),
        ("x\n1,5\n2,25\n", ["x"], 2),
        ("x\n1\n\n2\n3\n", ["x"], 4),
        ("full name\nAnn Lee\nBob Ray\n", ["full name"], 2),
        ("firm,sales\nShell,5\nEni,7\nTotal,3\n", ["firm", "sales"], 3),
        ("name,age,pay\nAnn,unknown yet,\nBob,4,5\nCy,5,6\nDi,6,7\nEd,7,8\nFay,,\n", ["name", "age", "pay"], 6),
        ('size,n\n5" pipe,1\n6" pipe,2\nbolt,3\n', ["size", "n"], 3),
        ('note,n\n"two\nlines, ""quoted""",1\nplain,2\n', ["note", "n"], 2),
        ("note,n\n'a, b',1\n'c',2\n'd, e',3\n", ["note", "n"], 3),
        ('note,n\n"say \\"hi\\", then go",1\n"b",2\n', ["note", "n"], 2),
        ('a, b\n1, "x, y"\n2, "z"\n', ["a", "b"], 2),
        ('a,b\r1,"x\ny"\r2,z\r', ["a", "b"], 2),
        ("id,a,b\n1,1,2\n2,2,3\n3,3,4\n,6,1\n", ["id", "a", "b"], 4),
        ("key,value\nAccount,123\n\nn,pay\n1,5\n2,6\n3,7\n4,7\n", ["n", "pay"], 4),
        ("street\n12 High Street\n5 Low Road\n7 Mill Lane\n", ["street"], 3),
        ("t;v\n1;28,7\n", ["t", "v"], 1),
        ("a   b\n1   2.5\n30  4\n", ["a", "b"], 2),
    ],
)
def test_the_header_and_every_row_are_found(text, names, rows):
    table = read(text)
    assert (list(table.columns), len(table)) == (names, rows)


def test_short_rows_are_kept_and_counted():
    table = read(HEADER + BODY + "Flo,Rome,33\n")
    assert table.frame.row(-1) == ("Flo", "Rome", 33, None)
    assert "row 7" in table.findings[0].message


def test_the_header_can_be_set():
    assert list(read("a,b\nc,d\n1,2\n", header=2).columns) == ["c", "d"]
    assert len(read(HEADER + BODY, header=0)) == 6


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEADER + BODY + "Lee, Jo,Rome,33,5\n", "Row 7 has 5 cells where 4"),
        (HEADER + 'Ann,"Rome,31,10\n' + BODY, "quote on line 2 is never closed"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "quote on line 2 is never closed"),
        ("", "empty"),
        (" \n,,\n", "empty"),
    ],
)
def test_a_table_that_cannot_be_read_safely_is_refused(text, words):
    with pytest.raises(ll.DataError, match=words):
        read(text)


@pytest.mark.parametrize(
    ("text", "doubted"),
    [
        ("Ann,Rome,red\nBob,Oslo,blue\nCy,Rome,green\n", True),
        ("Ann,ann@a.org\nBob,bob@b.org\nCy,cy@c.org\n", True),
        ("AB-104,bolt\nCD-7730,nut\nE-15,pin\n", True),
        ("good\tit came early and works well\nbad\tit broke on the first day\n", True),
        ("name,email,code,review\nAnn,ann@a.org,AB-104,it came early and works well\n", False),
        ("q1,q2\na1,b2\na2,b1\n", False),
        ("town,age\ntown,3\ncity,4\nfarm,5\n", False),
    ],
)
def test_names_that_are_like_the_words_below_them_are_doubted(text, doubted):
    assert ("doubtful_header" in [finding.kind for finding in read(text).findings]) == doubted
    assert "doubtful_header" not in [finding.kind for finding in read(text, header=1).findings]


def test_a_last_row_of_no_break_spaces_is_set_aside():
    assert read(HEADER + BODY + "\xa0,\xa0,,\n").frame.equals(read(HEADER + BODY).frame)
