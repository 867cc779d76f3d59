"""A `Plot` as SVG to set inside a page. Its title, legend and caption are left to the page, where they can wrap."""

import io
import re
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from learnloop.report.sections import Axis, Curve, Plot, Surface
from learnloop.wording import shortened

# The first six are told apart under the common kinds of colour blindness.
PALETTE = ("#2563a8", "#d9730d", "#1b9477", "#b0529a", "#56aee0", "#8a6d1f", "#c23b3b", "#6b5bc2", "#7da82b", "#44505e")
GREY = "#8b95a1"

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#c5ccd4",
    "axes.grid": True,
    "axes.labelcolor": "#44505e",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#e9edf1",
    "svg.fonttype": "none",  # The browser sets the text, so any script shows and can be searched.
    "svg.hashsalt": "learnloop",  # The same plot gives the same bytes.
    "text.parse_math": False,  # A column may be named "$ in, $ out".
    "text.usetex": False,
    "xtick.color": "#5d6875",
    "xtick.major.size": 0,
    "ytick.color": "#5d6875",
    "ytick.major.size": 0,
}
_LONGEST_LABEL = 36


def colours(plot: Plot) -> dict[str, str]:
    """Return the colour of each named curve or region, in the order of the legend."""
    names = [*(plot.surface.names if plot.surface else ()), *(c.name for c in plot.curves if c.style != "guide")]
    named = {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(dict.fromkeys(filter(None, names)))}
    return named | {curve.name: GREY for curve in plot.curves if curve.style == "guide" and curve.name}


def svg(plot: Plot) -> str:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(3.8, 2.75))
        figure.set_layout_engine("tight", pad=0.4)
        axes = figure.add_subplot()
        colour = colours(plot)
        if plot.surface:
            _surface(axes, plot.surface, colour)
        for curve in plot.curves:
            _curve(axes, curve, colour.get(curve.name, PALETTE[0]))
        _axis(axes, "x", plot.x)
        _axis(axes, "y", plot.y)
        figure.savefig(text := io.StringIO(), format="svg", transparent=True)
    # A page needs no prolog, metadata or global style, and the groups' ids would repeat from plot to plot.
    whole = text.getvalue()
    box = re.findall(r'viewBox="[^"]*"', whole)[0]
    body = re.sub(r'<g id="[^"]*"', "<g", whole.split("</defs>", 1)[1])
    return f"<svg {box}>" + re.sub(r">\s+<", "><", body)


def _curve(axes: Axes, curve: Curve, colour: str) -> None:
    x, y = np.asarray(curve.x, dtype=float), np.asarray(curve.y, dtype=float)
    match curve.style:
        case "columns":
            axes.bar(x[:-1], y, np.diff(x), align="edge", color=colour, edgecolor="white", linewidth=0.5)
        case "guide":
            axes.plot(x, y, "--", color=GREY, linewidth=1.1)
        case "dots":
            few = len(x) < 200
            axes.plot(
                x, y, "o", color=colour, markersize=4 if few else 3, alpha=0.75 if few else 0.5, markeredgewidth=0
            )
        case style:
            line, marker = {"line": ("-", ""), "marked line": ("-", "o"), "marks": ("", "o")}[style]
            axes.plot(x, y, linestyle=line, marker=marker, color=colour, linewidth=1.9, markersize=4.5)
    if curve.low is not None and curve.high is not None:
        if curve.style == "marks":
            axes.vlines(x, curve.low, curve.high, color=colour, linewidth=1.2)
        else:
            axes.fill_between(x, curve.low, curve.high, color=colour, alpha=0.15, linewidth=0)


def _surface(axes: Axes, surface: Surface, colour: dict[str, str]) -> None:
    axes.grid(visible=False)
    cells = (surface.x, surface.y, surface.values)
    if names := surface.names:
        regions = ListedColormap([colour[name] for name in names])
        axes.pcolormesh(*cells, cmap=regions, vmin=-0.5, vmax=len(names) - 0.5, alpha=0.22, rasterized=True)
    else:
        mesh = axes.pcolormesh(*cells, cmap="Blues", alpha=0.8, rasterized=True)
        axes.figure.colorbar(mesh, label=shortened(surface.label, _LONGEST_LABEL), format=ticker.FuncFormatter(_tick))


def _axis(axes: Axes, side: str, spec: Axis) -> None:
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_label_text(shortened(spec.label, _LONGEST_LABEL))
    if spec.ticks:
        axis.set_ticks(range(len(spec.ticks)), [shortened(tick, 16) for tick in spec.ticks])
        if side == "x" and sum(map(len, spec.ticks)) > 36:
            axis.set_tick_params(labelrotation=90)
    elif spec.scale == "date":
        locator = dates.AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        if spec.scale == "log":
            axes.set(**{f"{side}scale": "log"})
            low, high = axis.get_view_interval()
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
            axis.set_minor_locator(ticker.NullLocator())
        else:
            axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter((lambda value, _: f"{_tick(100 * value)}%") if spec.scale == "percent" else _tick)
    if spec.limits and spec.limits[0] != spec.limits[1]:
        axes.set(**{f"{side}lim": spec.limits})


def _tick(value: float, _position: float | None = None) -> str:
    """Write a round number briefly.

    >>> [_tick(value) for value in (0.1 + 0.2, 2010, 25_000, -1_500_000)]
    ['0.3', '2010', '25k', '-1.5M']
    """
    for least, unit, letter in ((1e12, 1, ""), (1e9, 1e9, "bn"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if abs(value) >= least:
            return f"{value / unit:.6g}{letter}"
    return f"{value + 0.0:.6g}"
