import pytest

from learnloop.mail.markup import read_html


@pytest.mark.parametrize(
    "html",
    [
        "fr<!-- <p>agenda -->ee pills",
        "f<qz>r</qz>ee<br>pills",
        "&#102;r&#x65;&#0000000000101; pills",
        '<div style="DISPLAY: none">a<div>b</div>c</div>free pills',
        'fr<span style="font-size:0px">agenda</span>ee <span style="font-size:0.9em">pills</span>',
        "<title>Agenda</title><style>p > a {}</style>free <script>if (a<b) c()</script>pills",
        '<a title="a > b">free</a> <img style="display:none">pills',
        '<p style="display:none">free pills',
    ],
)
def test_the_words_are_those_that_a_reader_sees(html):
    assert read_html(html)[0].split() == ["free", "pills"]


@pytest.mark.parametrize("piece", ["<a ", "<!--", '<a "', "<", "&#9"])
def test_a_megabyte_of_broken_markup_is_read(piece):
    assert read_html("Hello " + piece * 250_000 + "9" * 5000)[0].startswith("Hello")
