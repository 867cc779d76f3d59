"""Outliers as a report."""

import numpy as np

from learnloop.estimate import figure, percent
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Bar, Bars, Block, Curve, Listing, Plot, Report, Section, Stat, Stats
from learnloop.unsupervised.anomalies.result import Outliers

_MOST_BARS = 10
_MOST_RANKS = 300
_MEANINGS = {
    "auc": "The chance that an outlier scores above a normal row",
    "average_precision": "The mean share of outliers among the rows that score at least as high as one",
    "recall": "The share of outliers that are flagged",
    "false_alarm_rate": "The share of normal rows that are flagged",
    "precision": "The share of flagged rows that are outliers",
}


def outliers_report(found: Outliers) -> Report:
    stats = [
        Stat("Rows", f"{found.rows:,}"),
        Stat("Flagged", f"{found.flags.sum():,}", f"with a score above {figure(found.threshold)}"),
        Stat(
            "False-alarm rate", percent(found.false_alarm_rate), "of new normal rows" + ", at most" * (not found.normal)
        ),
    ]
    oddest = [[f"{row:,}", figure(score), reasons] for row, score, reasons in found.oddest()]
    measured = [[name, figure(own.value), own.span(), _MEANINGS[name]] for name, own in found.scores.items()]
    caption = "Rows count from 1. The expected value is that of the ordinary rows most like this one."
    sections = [
        Section("The oddest rows", [Listing(["Row", "Score", "Why"], oddest, caption=caption)] * bool(oddest)),
        Section("Scores", _pictures(found)),
        Section(
            "Against the labels", [Listing(["Score", "Value", "95% interval", "Meaning"], measured)] * bool(measured)
        ),
        findings_section(found.findings),
    ]
    return Report("Outliers", found.headline(), "plain", [Stats(stats)], sections)


def _pictures(found: Outliers) -> list[Block]:
    ranks = np.unique(np.geomspace(1, found.rows, _MOST_RANKS).round().astype(int))
    curves = [
        Curve(ranks, np.sort(found.row_scores)[-ranks], style="dots"),
        Curve([1, found.rows], [found.threshold] * 2, "Threshold", "guide"),
    ]
    caption = "An ordinary row scores about 0."
    blocks: list[Block] = [
        Plot("From the oddest row down", Axis("Rank", "log"), Axis("Score"), curves, caption=caption)
    ]
    if found.glimpse:
        blocks.append(found.glimpse.dots.plot("The oddest rows among a sample", {0: "Not flagged", 1: "Flagged"}))
    if bars := [Bar(name, share, percent(share)) for name, share in found.blame.items()][:_MOST_BARS]:
        blocks.append(Bars("What makes them odd", bars, "How often each column is the strongest reason."))
    return blocks
