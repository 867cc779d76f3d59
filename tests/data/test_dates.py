from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from learnloop.data.dates import parse_moment
from learnloop.data.options import ReadOptions
from learnloop.data.reading import as_table

SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y", "%y/%m/%d", "%d %b %Y"),
    *("%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y", "%Y-%b-%d", "%b %Y", "%Y-%m", "%Y年%m月%d日"),
    *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M", "%d/%m/%Y, %H.%M.%S"),
    *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S+05:30", "%a, %d %b %Y %H:%M:%S -0700"),
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_cell_and_a_column_are_read_as_strptime_reads_them(spelling):
    offsets = np.random.default_rng(0).uniform(0, 1.5e9, 300)
    cells = [(datetime(1975, 1, 1) + timedelta(seconds=offset)).strftime(spelling) for offset in offsets]
    zoned = spelling.replace("+05:30", "%z").replace("-0700", "%z").replace("Z", "%z")
    truth = [datetime.strptime(cell, zoned) for cell in cells]
    truth = truth if "%M" in spelling else [moment.date() for moment in truth]
    order = {"%m": "mdy", "%y": "ymd"}.get(spelling[:2], "dmy")
    assert [parse_moment(cell, order) for cell in cells] == truth
    assert as_table({"when": cells}).values["when"].to_list() == truth


@pytest.mark.parametrize("text", ["3. März 2024", "3 mars 2024", "3 de marzo de 2024", "March 3rd, 2024", "3. 3. 2024"])
def test_months_have_names_in_several_languages(text):
    assert parse_moment(text, "dmy") == date(2024, 3, 3)


@pytest.mark.parametrize("text", ["1.2.10", "31/02/2024", "Room 2024", "May 12", "555-12-3456", "2024-01-01 25:00"])
def test_other_cells_are_not_dates(text):
    assert parse_moment(text, "dmy") is None


def test_a_column_may_mix_dates_times_and_zones():
    cells = ["2024-07-04", "2024-07-04 10:30", "2024-07-04T10:30:00+02:00", "4 Jul 2024", "28/01/23", "28/01/2023"]
    july, january = datetime(2024, 7, 4, tzinfo=UTC), datetime(2023, 1, 28, tzinfo=UTC)
    truth = [july, july + timedelta(hours=10.5), july + timedelta(hours=8.5), july, january, january]
    assert as_table({"when": cells}).values["when"].to_list() == truth
    assert as_table({"when": cells[::-1]}).values["when"].to_list() == truth[::-1]


def test_one_late_cell_settles_the_order_of_a_whole_column():
    table = as_table({"when": ["04/07/2024"] * 5000 + ["28/01/2023"]})
    assert table.values["when"][0] == date(2024, 7, 4)
    assert table.columns["when"].date_order == "dmy"


def test_an_order_that_cannot_be_told_is_said_and_can_be_set():
    cells = {"when": ["04/07/2024", "05/07/2024"]}
    (finding,) = as_table(cells).findings
    assert "'04/07/2024'" in finding.message
    assert "7 April 2024" in finding.message
    table = as_table(cells, options=ReadOptions(date_order="dmy"))
    assert (table.values["when"][0], table.findings) == (date(2024, 7, 4), ())


def test_another_column_settles_the_order():
    table = as_table({"start": ["04/07/2024"], "end": ["28/07/2024"]})
    assert table.values["start"][0] == date(2024, 7, 4)
    assert [finding.kind for finding in table.findings] == ["format"]


def test_a_cell_in_the_other_order_does_not_fit():
    table = as_table({"when": [f"{day}/01/2023" for day in range(13, 29)] + ["01/28/2023"]})
    assert table.values["when"][-1] is None
    assert "'01/28/2023'" in table.findings[-1].message


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%m.%d.%Y", "%d/%m/%y"])
def test_the_firsts_of_months_are_not_read_as_days_of_january(spelling):
    months = [date(year, month, 1) for year in (2020, 2021) for month in range(1, 13)]
    table = as_table({"month": [f"{month:{spelling}}" for month in months]})
    assert table.values["month"].to_list() == months
