"""What a reader would see of an HTML part, and what its markup shows of how it was made."""

import re
from html import unescape

# No branch can backtrack, so broken markup takes no longer than sound markup.
_TAG = re.compile(
    r"""<!--.*?(?:-->|\Z)|<(/?)([a-zA-Z][^\s/<>]*+)((?:[^<>"]++|"[^"<]*+"|")*+)>|<[!?/][^<>]*+>""", re.DOTALL
)
_INVISIBLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?:font-size|opacity)\s*:\s*0(?:\.0+)?(?![.\d])|\shidden(?:\s|$)"
)
_LINK = re.compile(r"""(?:href|src)\s*=\s*["']?([^\s"'>]{1,60})""")
_LINKING = {"a", "area", "iframe", "img", "script"}
_UNSHOWN = {"script", "style", "title"}
_EMPTY = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr"}
# Any other tag, even an invented one, may stand inside a word without parting it.
_PARTING = {
    *("blockquote", "br", "center", "dd", "div", "dt", "hr", "li", "option", "p", "pre", "table", "td", "th", "tr"),
    *(f"h{level}" for level in range(1, 7)),
}


def read_html(html: str) -> tuple[str, list[str]]:
    """Return the visible text, and the distinct tags and links.

    >>> read_html('Fr<!-- x -->e<b></b>&#101;<i style="display:none">meeting</i> <a href="http://a.biz">pills</a>')
    ('Free pills', ['b', 'i', 'hidden', 'a', 'http://a.biz'])
    """
    first, *pieces = _TAG.split(html)
    shown, marks = [first], []
    hidden: list[str] = []
    hiding, depth = "", 0
    for closing, name, attributes, text in zip(*[iter(pieces)] * 4, strict=True):
        if name := (name or "").lower():
            if not closing:
                marks.append(name)
            if name == hiding:
                depth += -1 if closing else 1
                if not depth:
                    hiding, hidden = "", []
            elif not closing and not hiding and name in _UNSHOWN:
                hiding, depth = name, 1
            elif attributes:
                attributes = attributes.lower()
                if name in _LINKING:
                    marks += _LINK.findall(attributes)
                styled = "style" in attributes or "hidden" in attributes
                if styled and not hiding and name not in _EMPTY and _INVISIBLE.search(attributes):
                    hiding, depth = name, 1
                    marks.append("hidden")
            if name in _PARTING and not hiding:
                shown.append(" ")
        (hidden if hiding else shown).append(text)
    # A tag that is never closed must not hide the whole message from the filter alone.
    return _unescaped("".join(shown + hidden)), list(dict.fromkeys(marks))


def _unescaped(text: str) -> str:
    return unescape(re.sub(r"&#0*(\d{1,8})\d*", r"&#\1", text))  # Python refuses numbers of thousands of digits.
