import html
import re

import numpy as np
import pytest
from support import customers

import learnloop as ll
from learnloop.report.page import notebook_view, render, write_page
from learnloop.report.sections import (
    Axis,
    Bar,
    Bars,
    Branch,
    Curve,
    Diagram,
    HeatMap,
    Listing,
    Note,
    Plot,
    Report,
    Section,
    Stat,
    Stats,
    Surface,
)


def every_block(text):
    axis, named = Axis(text), Axis(text, ticks=[text, "b"])
    styles = ("line", "marked line", "dots", "marks", "guide")
    curves = [Curve([1, 2], [1, np.nan], text, style, [0, 0], [2, 2]) for style in styles]
    return [
        text,
        Note(text, "bad", text),
        Stats([Stat(text, text, text)]),
        Listing([text, "n"], [[text, "1.5"]], text, text),
        Plot(text, Axis(text, "log"), Axis(text, "percent"), curves, caption=text),
        Plot(text, Axis(text, "date"), axis, [Curve([0, 400, 800], [1, 2], text, "columns")]),
        Plot(text, named, axis, surface=Surface([0, 1], [0, 1], np.eye(2), label=text)),
        Plot(text, axis, named, surface=Surface([0, 1], [0, 1], np.eye(2), names=[text, "b"])),
        Bars(text, [Bar(text, 2, text), Bar("b", -1), Bar("c", np.nan)], text),
        HeatMap(text, named, named, np.array([[1, np.nan], [-0.5, 0]]), caption=text),
        Diagram(text, Branch(text, text, children=[Branch(text, text, text), Branch("b", edge="no")]), text),
    ]


def report_of(text):
    return Report(text, text, opening=[text], sections=[Section(text, every_block(text))] * 2 + [Section("Void", [])])


def test_text_stays_text_in_every_block():
    text = '"><b x>$\\a$ 名{{7}}'
    page = render(report_of(text))
    assert "<b x>" not in page
    assert "Void" not in page
    assert all(text in html.unescape(plot) for plot in re.findall("<svg.*?</svg>", page, re.DOTALL))


def test_a_page_names_nothing_to_fetch_and_repeats_exactly():
    report = Report("t", "v", opening=every_block("a"))
    page = render(report)
    assert not re.findall(r"https?:|<script|<link|@import", page)
    assert page == render(report)


def test_the_notebook_view_holds_the_whole_page():
    report = Report('a "title"', "<v>")
    assert html.unescape(re.fullmatch('<iframe .* srcdoc="([^"]*)"></iframe>', notebook_view(report))[1]) == render(
        report
    )


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ll.LearnloopError, match="Choose a folder that exists"):
        write_page(Report("t", "v"), tmp_path / "absent" / "r.html")


def test_a_report_does_not_replace_the_data(tmp_path):
    (data := tmp_path / "churn.csv").write_text("a,b")
    with pytest.raises(ll.LearnloopError, match="not a page"):
        write_page(Report("t", "v"), data)
    assert data.read_text() == "a,b"


@pytest.fixture(scope="module")
def pages(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for target, model in models.items():
        model.report(folder / f"{target}.html")
    ll.inspect(customers().drop("tier", "spend"), "churn").report(folder / "inspection.html")
    write_page(report_of("<script>document.title = 'ran'</script>" + "long" * 40), folder / "awkward.html")
    return folder


@pytest.mark.browser
@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("name", ["churn", "tier", "spend", "inspection", "awkward"])
def test_pages_fit_the_window_and_fetch_nothing(browser, pages, name, width):
    page, seen = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("request", lambda request: seen.append(request.url))
    page.on("console", lambda message: seen.append(message.text))
    page.goto(address := (pages / f"{name}.html").as_uri())

    assert [event for event in seen if not event.startswith("data:")] == [address]
    assert page.title() != "ran"
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".verdict").bounding_box()["y"] < 400
    sizes = [plot.bounding_box() for plot in page.locator("svg").all()]
    assert len(sizes) >= 3
    assert all(size["width"] >= 290 and size["height"] >= 190 for size in sizes)
    page.close()


@pytest.mark.browser
def test_the_notebook_view_shows_the_report_without_restyling_the_notebook(browser, models):
    page = browser.new_page(offline=True)
    page.set_content(f"<h1>Notebook</h1>{models['spend']._repr_html_()}")
    assert page.frame_locator("iframe").locator(".verdict").inner_text().startswith("Better than guessing")
    assert page.evaluate("getComputedStyle(document.body).margin") == "8px"
