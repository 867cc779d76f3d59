"""What a report is made of: plain values that say what to show, and nothing of how.

All text is shown as it is, never as markup. Importing this costs no drawing library.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from learnloop.arrays import Array

Numbers: TypeAlias = Sequence[float] | Array
Tone: TypeAlias = Literal["good", "warning", "bad", "plain"]


@dataclass(frozen=True)
class Note:
    """A sentence that stands out from the text around it."""

    text: str
    tone: Tone = "plain"
    label: str = ""


@dataclass(frozen=True)
class Stat:
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Stats:
    """A few headline numbers, side by side."""

    items: Sequence[Stat]


@dataclass(frozen=True)
class Listing:
    """A table of text that is already formatted. Columns of numbers are aligned to the right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Axis:
    """`ticks` names the positions 0, 1, 2 and so on. On a "date" scale, positions are days since 1970."""

    label: str = ""
    scale: Literal["linear", "log", "percent", "date"] = "linear"
    limits: tuple[float, float] | None = None
    ticks: Sequence[str] = ()


@dataclass(frozen=True)
class Curve:
    """Points to draw. A "guide" is a grey dashed line; "columns" takes one more `x` than `y`, as bin edges.

    `low` and `high` give a band around a line, or whiskers on marks. Curves of one name share a colour.
    """

    x: Numbers
    y: Numbers
    name: str = ""
    style: Literal["line", "marked line", "dots", "marks", "columns", "guide"] = "line"
    low: Numbers | None = None
    high: Numbers | None = None


@dataclass(frozen=True)
class Surface:
    """Colour behind a plot. `values[i, j]` is at `(x[j], y[i])`: a number, or else an index into `names`.

    A curve named like one of `names` has its colour, so dots over regions make a decision boundary.
    """

    x: Numbers
    y: Numbers
    values: Array
    names: Sequence[str] = ()
    label: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    curves: Sequence[Curve] = ()
    surface: Surface | None = None
    caption: str = ""


@dataclass(frozen=True)
class Bar:
    """`text` is shown in place of the value, which may be negative."""

    label: str
    value: float
    text: str = ""


@dataclass(frozen=True)
class Bars:
    title: str
    bars: Sequence[Bar]
    caption: str = ""


@dataclass(frozen=True)
class HeatMap:
    """A table of numbers, each written in `format` and shaded by its size, or by `shades` from -1 to 1."""

    title: str
    rows: Axis
    columns: Axis
    values: Array
    format: str = ".2f"
    shades: Array | None = None
    caption: str = ""
    texts: Sequence[Sequence[str]] = ()  # Shown in place of the numbers.


@dataclass(frozen=True)
class Branch:
    """A node of a tree. `edge` is the answer that leads to it from its parent, such as "yes"."""

    text: str
    detail: str = ""
    edge: str = ""
    children: Sequence["Branch"] = ()


@dataclass(frozen=True)
class Diagram:
    title: str
    root: Branch
    caption: str = ""


# A string is a paragraph. Neighbouring plots and bars are set side by side where there is room.
Block: TypeAlias = str | Note | Stats | Listing | Plot | Bars | HeatMap | Diagram


@dataclass(frozen=True)
class Section:
    """A section with no blocks is left out of the page."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    """`verdict` is the one sentence to read if nothing else is; `opening` follows it, before the sections."""

    title: str
    verdict: str
    tone: Tone = "plain"
    opening: Sequence[Block] = ()
    sections: Sequence[Section] = ()
