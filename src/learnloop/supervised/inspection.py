"""What `inspect` returns."""

from typing import TYPE_CHECKING, Any

from learnloop.arrays import Floats
from learnloop.data.plain import brief
from learnloop.data.splits import Split, describe_split
from learnloop.data.summaries import SHARES, ColumnSummary
from learnloop.data.target import Target
from learnloop.evaluation.views import Crossing, Gap, Histogram, Outcome, Scatter
from learnloop.findings import Finding, noticed
from learnloop.frozen import frozen
from learnloop.result import Result
from learnloop.wording import counted, listing, shortened

if TYPE_CHECKING:
    from learnloop.report.sections import Report

_WIDEST_NAME = 32


@frozen
class Components:
    """The rows on the first two principal components of the numeric columns."""

    scatter: Scatter
    variance: tuple[float, ...]
    loadings: dict[str, Floats]


@frozen
class Inspection(Result):
    """With a target, its own summary and all views of two or more columns are of the `training_rows` alone.

    A saved one holds the few hundred points of each scatter plot.
    """

    rows: int
    repeated_rows: int
    summaries: dict[str, ColumnSummary]
    histograms: dict[str, Histogram]
    gaps: tuple[Gap, ...]
    findings: tuple[Finding, ...]
    target: Target | None
    split: Split | None
    training_rows: int | None
    outcomes: tuple[Outcome, ...]  # The strongest first.
    associations: dict[str, dict[str, float]]
    pairs: tuple[Scatter | Crossing, ...]
    components: Components | None

    def page(self) -> "Report":
        from learnloop.supervised.reports.inspection import inspection_report

        return inspection_report(self)

    def summary(self) -> dict[str, Any]:
        drawn = ("histograms", "pairs", "components")
        return {name: value for name, value in vars(self).items() if name not in drawn}

    def headline(self) -> str:
        count = len(self.summaries)
        text = f"{counted(self.rows, 'row')} and {counted(count, 'column')}."
        if gappy := sum(summary.missing > 0 for summary in self.summaries.values()):
            text += f" {counted(gappy, 'column has', 'columns have')} blanks."
        if repeats := self.repeated_rows:
            text += f" {counted(repeats, 'row repeats', 'rows repeat')} an earlier one."
        return text

    def about_target(self) -> str:
        if self.target is None or self.split is None:
            return "Name a target to check for leaks, repeated entities and time order."
        return (
            f"The target {self.target.name!r} is {what_it_is(self.target)}. Only {self.training_rows:,} training rows "
            f"are used to look at it; the rest are held out {describe_split(self.split)}."
        )

    def values(self, name: str) -> str:
        """Describe a column's values in a few words."""
        summary, histogram = self.summaries[name], self.histograms.get(name)
        if histogram is None:
            top = list(summary.levels.items())[:3]
            common = [f"{shortened(level, 20)} ({f'{share:.0%}' if share >= 0.01 else '<1%'})" for level, share in top]
            return "words: " * (summary.column.kind == "text" and bool(common)) + ", ".join(common)
        if summary.column.kind == "boolean":
            return f"True ({histogram.mean:.0%}), False ({1 - histogram.mean:.0%})"
        numbers = (histogram.lowest, summary.quantiles[len(SHARES) // 2], histogram.highest)
        low, median, high = (brief(number, summary.column) for number in numbers)
        return f"always {low}" if summary.distinct == 1 else f"{low} to {high}, median {median}"

    def __repr__(self) -> str:
        return f"<Inspection of {self.rows:,} rows and {len(self.summaries):,} columns: {len(self.findings)} findings>"

    def __str__(self) -> str:
        rows = [("column", "kind", "blank", "distinct", "values")]
        for name, own in self.summaries.items():
            blank = f"{max(own.missing, 0.001):.1%}" if own.missing else ""
            rows.append((shortened(name, _WIDEST_NAME), own.column.kind, blank, f"{own.distinct:,}", self.values(name)))
        width = max(len(row[0]) for row in rows)
        lines = [self.headline(), ""]
        lines += ["  {:<{}}  {:<8} {:>6} {:>9}  {}".format(row[0], width, *row[1:]).rstrip() for row in rows]
        lines += ["", self.about_target()]
        if telling := [f"{own.column} {own.strength:.2f}" for own in self.outcomes[:5] if own.strength >= 0.005]:
            lines.append(f"Most related to it, from 0 to 1: {', '.join(telling)}.")
        return "\n".join([*lines, *noticed(self.findings, "Learning would notice:" if self.target else "Noticed:")])


def what_it_is(target: Target) -> str:
    if len(classes := target.classes) == 2:
        return f"{classes[0]!r} or {classes[1]!r}"
    return f"one of {listing(classes) if len(classes) <= 5 else f'{len(classes):,} classes'}" if classes else "a number"
