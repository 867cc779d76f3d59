"""A `Report` as one HTML page, with no script and nothing to fetch."""

import html
import os
import re
from collections.abc import Iterable, Sequence
from itertools import groupby

import jinja2
import numpy as np
from markupsafe import Markup

from learnloop.arguments import check_path
from learnloop.arrays import Floats
from learnloop.atomic import replacing
from learnloop.errors import LearnloopError
from learnloop.report.plots import colours, svg
from learnloop.report.sections import Bars, Block, HeatMap, Listing, Plot, Report

_PHONE_CHARACTERS = 38
_NUMBER = re.compile(r"<?[-+−]?[\d.,]+(e[-+]?\d+)?[%×]?( to <?[-+−]?[\d.,]+(e[-+]?\d+)?%?)?|–|")


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        report=report,
        sections=[section for section in report.sections if section.blocks],
        kind=lambda block: type(block).__name__,
        svg=lambda plot: Markup(svg(plot)),
        colours=colours,
        runs=_runs,
        numeric=_numeric,
        too_wide_for_a_phone=_too_wide_for_a_phone,
        spans=_spans,
        shades=_shades,
    )


def write_page(report: Report, path: str | os.PathLike[str]) -> None:
    # A slip such as `--report churn.csv` must not cost the user their data.
    old = check_path(path)
    if os.path.isfile(old) and old.stat().st_size and old.suffix.lower() not in (".html", ".htm"):
        raise LearnloopError(f"The report would replace {path}, which is not a page. Name a file ending in .html.")
    with replacing(path) as file:
        file.write(render(report).encode(errors="replace"))


def notebook_view(report: Report) -> str:
    """Return the page in a frame, which keeps its styles and the notebook's apart."""
    title, page = html.escape(report.title), html.escape(render(report))
    return f'<iframe title="{title}" sandbox style="width:100%;height:720px;border:0" srcdoc="{page}"></iframe>'


def _runs(blocks: Iterable[Block]) -> list[tuple[bool, list[Block]]]:
    """Group neighbouring blocks by whether they may stand side by side."""

    def narrow(block: Block) -> bool:
        return isinstance(block, Plot | Bars) or (isinstance(block, HeatMap) and len(block.columns.ticks) <= 8)

    return [(beside, list(run)) for beside, run in groupby(blocks, narrow)]


def _too_wide_for_a_phone(listing: Listing) -> bool:
    return sum(max(8, *map(len, cells)) for cells in zip(*listing.rows, strict=True)) > _PHONE_CHARACTERS


def _numeric(listing: Listing) -> list[bool]:
    return [all(_NUMBER.fullmatch(row[index]) for row in listing.rows) for index in range(len(listing.header))]


def _spans(values: Sequence[float]) -> list[tuple[float, float]]:
    """Return where each bar starts and how long it is, in hundredths of the track.

    >>> _spans([3, -1])
    [(25.0, 75.0), (0.0, 25.0)]
    """
    values = np.nan_to_num(values, posinf=0, neginf=0).tolist()
    low, high = min([0, *values]), max([0, *values])
    unit = 100 / (high - low or 1)
    return [(round((min(value, 0) - low) * unit, 1), round(abs(value) * unit, 1)) for value in values]


def _shades(heat: HeatMap) -> Floats:
    values = np.nan_to_num(heat.values)
    return np.nan_to_num(heat.shades) if heat.shades is not None else values / (np.abs(values).max(initial=0) or 1)
