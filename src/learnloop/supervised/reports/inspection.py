"""An inspection as a report."""

import numpy as np

from learnloop.data.plain import brief
from learnloop.data.summaries import ColumnSummary
from learnloop.data.target import Target
from learnloop.estimate import figure, percent
from learnloop.evaluation.metrics import positive_class
from learnloop.evaluation.views import Crossing, Histogram, Outcome, Scatter
from learnloop.report.axes import axis_of
from learnloop.report.findings import findings_section
from learnloop.report.sections import (
    Axis,
    Bar,
    Bars,
    Block,
    Curve,
    HeatMap,
    Listing,
    Plot,
    Report,
    Section,
    Stat,
    Stats,
)
from learnloop.supervised.inspection import Components, Inspection
from learnloop.wording import counted

_MOST_CHARTS = 24
_MOST_BARS = 8
_MOST_RANKED = 15
_MOST_OUTCOMES = 6
_MOST_CLASSES_SHOWN = 12


def inspection_report(found: Inspection) -> Report:
    summaries, count = found.summaries.values(), len(found.findings)
    blank = sum(summary.missing for summary in summaries) / max(len(summaries), 1)
    stats = [
        Stat("Rows", f"{found.rows:,}"),
        Stat("Columns", f"{len(summaries):,}"),
        Stat("Blank cells", percent(blank)),
        Stat("Repeated rows", f"{found.repeated_rows:,}"),
    ]
    rows = [
        [name, own.column.kind, percent(own.missing), f"{own.distinct:,}", found.values(name)]
        for name, own in found.summaries.items()
    ]
    lead = ["This is what learning would notice, and do."] if found.target and count else []
    sections = [
        Section("Findings", [*lead, *findings_section(found.findings).blocks]),
        Section("Columns", [Listing(["Column", "Kind", "Blank", "Distinct", "Values"], rows)]),
        Section("Blanks", _blanks(found)),
        Section("One column at a time", _distributions(found)),
        Section("What goes with the target", _outcomes(found, found.target) if found.target else []),
        Section("Two columns at a time", [_pair(pair, found.target) for pair in _plots_first(found)]),
        Section("All columns together", [*_associations(found), *_components(found.components, found.target)]),
    ]
    noticed = f"The checks gave {counted(count, 'finding')}." if count else "The checks found nothing."
    title = f"The data for {found.target.name}" if found.target else "A look at the data"
    return Report(title, f"{found.headline()} {noticed}", "plain", [Stats(stats), found.about_target()], sections)


def _blanks(found: Inspection) -> list[Block]:
    gappy = sorted((own for own in found.summaries.values() if own.missing), key=lambda own: -own.missing)
    if not gappy:
        return ["No cell is blank."]
    bars = [Bar(own.column.name, own.missing, percent(own.missing)) for own in gappy[:_MOST_RANKED]]
    blocks: list[Block] = [
        Bars("Share of rows that are blank", bars, _rest(len(gappy) - len(bars), "columns have fewer"))
    ]
    if any(len(gap.columns) > 1 for gap in found.gaps):
        rows = [[", ".join(gap.columns), percent(gap.share)] for gap in found.gaps]
        caption = "Columns that are blank together often share a cause, such as a question that was not asked."
        blocks.append(Listing(["Blank together", "Share of rows"], rows, "Commonest patterns", caption))
    return blocks


def _rest(count: int, what: str) -> str:
    return f"{count:,} more {what}." if count > 0 else ""


def _distributions(found: Inspection) -> list[Block]:
    """With too many columns to draw, the target and those most related to it are drawn."""
    first = [found.target.name, *(outcome.column for outcome in found.outcomes)] if found.target else []
    varied = [name for name, own in found.summaries.items() if own.distinct > 1 and (own.levels or len(own.quantiles))]
    chosen = [name for name in dict.fromkeys([*first, *varied]) if name in varied][:_MOST_CHARTS]
    blocks = [_distribution(found.summaries[name], found.histograms.get(name)) for name in varied if name in chosen]
    rest = _rest(len(varied) - len(chosen), "columns are in the table above, but not drawn")
    return [*sorted(blocks, key=lambda block: isinstance(block, Bars)), *filter(None, [rest])]


def _distribution(summary: ColumnSummary, histogram: Histogram | None) -> Block:
    column, shares, caption = summary.column, dict(list(summary.levels.items())[:_MOST_BARS]), ""
    if histogram and summary.distinct > 2:
        if histogram.lowest < histogram.edges[0] or histogram.highest > histogram.edges[-1]:
            caption = f"The end bars take in values from {brief(histogram.lowest, column)} to "
            caption += f"{brief(histogram.highest, column)}."
        curve = Curve(histogram.edges, histogram.shares, style="columns")
        return Plot(column.name, axis_of(column), Axis("Share of rows", "percent"), [curve], caption=caption)
    if histogram:
        upper = (histogram.mean - histogram.lowest) / (histogram.highest - histogram.lowest)
        both = ((histogram.lowest, 1 - upper), (histogram.highest, upper))
        shares = {brief(value, column): share * (1 - summary.missing) for value, share in both}
    elif column.kind == "text":
        caption = "The share of rows that have each common word."
    elif others := summary.distinct - len(shares):
        shares[f"({counted(others, 'other')})"] = 1 - summary.missing - sum(shares.values())
    return Bars(column.name, [Bar(level, share, percent(share)) for level, share in shares.items()], caption)


def _outcomes(found: Inspection, target: Target) -> list[Block]:
    ranked = found.outcomes[:_MOST_RANKED]
    caption = "From 0, no more related than by chance, to 1 (Cramér's V). Columns that were left out are not shown."
    return [
        Bars("Strength of the link", [Bar(own.column, own.strength, f"{own.strength:.2f}") for own in ranked], caption),
        "The strongest, in detail:",
        *(_outcome(own, target) for own in ranked[:_MOST_OUTCOMES] if own.strength or own is ranked[0]),
    ]


def _outcome(outcome: Outcome, target: Target) -> Block:
    overall = np.average(outcome.expected, axis=0, weights=outcome.rows)
    if len(target.classes) > 2:
        common = np.sort(np.argsort(-overall, stable=True)[:_MOST_CLASSES_SHOWN])
        classes = Axis(f"Share of each {target.name}", ticks=[str(target.classes[index]) for index in common])
        return HeatMap(outcome.column, Axis(ticks=outcome.bands), classes, outcome.expected[:, common], ".0%")
    output = positive_class(target, overall) or 0
    write = percent if target.classes else figure
    what = f"How often {target.name} is {target.classes[output]!r}" if target.classes else f"Mean {target.name}"
    bands = zip(outcome.bands, outcome.expected[:, output], outcome.rows, strict=True)
    bars = [Bar(band, own, f"{write(own)} ({rows:,})") for band, own, rows in bands]
    return Bars(outcome.column, bars, f"{what}, with the count of rows. Overall: {write(overall[output])}.")


def _plots_first(found: Inspection) -> list[Scatter | Crossing]:
    return sorted(found.pairs, key=lambda pair: isinstance(pair, Crossing))


def _pair(pair: Scatter | Crossing, target: Target | None) -> Block:
    if isinstance(pair, Scatter):
        return _scatter(" and ".join(column.name for column in pair.axes), pair, target)
    down, across = (Axis(name, ticks=bands) for name, bands in zip(pair.columns, pair.bands, strict=True))
    within = pair.shares / pair.shares.sum(axis=1, keepdims=True)
    return HeatMap(" and ".join(pair.columns), down, across, within, ".0%", caption="Each row adds up to 100%.")


def _scatter(title: str, scatter: Scatter, target: Target | None, caption: str = "") -> Plot:
    curves = [Curve(points[:, 0], points[:, 1], name, "dots") for name, points in scatter.points.items()]
    colour = f", coloured by {target.name}" if target and len(curves) > 1 else ""
    caption = f"{sum(len(curve.x) for curve in curves):,} rows{colour}. {caption}"
    return Plot(title, axis_of(scatter.axes[0]), axis_of(scatter.axes[1]), curves, caption=caption)


def _associations(found: Inspection) -> list[Block]:
    links = found.associations
    if len(links) < 2:
        return []
    closest = sorted(links, key=lambda name: -sorted(links[name].values())[-2])[:_MOST_RANKED]
    names = [name for name in links if name in closest]
    values = np.array([[np.nan if row == name else links[row][name] for name in names] for row in names])
    caption = "From 0, no more related than by chance, to 1, where one tells the other (Cramér's V). "
    caption += _rest(len(links) - len(names), "columns have weaker links")
    return [
        HeatMap("How closely columns go together", Axis(ticks=names), Axis(ticks=names), values, ".2f", values, caption)
    ]


def _components(components: Components | None, target: Target | None) -> list[Block]:
    if components is None:
        return []
    loadings = components.loadings
    first, second = (", ".join(sorted(loadings, key=lambda name: -abs(loadings[name][k]))[:3]) for k in (0, 1))
    caption = (
        f"These two principal components keep {sum(components.variance):.0%} of the variation in {len(loadings)} "
        f"numeric columns. Across is mostly {first}; up is mostly {second}."
    )
    return [_scatter("The rows on a map", components.scatter, target, caption)]
