"""The page that shows drift."""

import numpy as np

from learnloop.report.sections import Axis, Bar, Bars, HeatMap, Listing, Note, Report, Section
from learnloop.supervised.drift import ColumnShift, Drift

_MOST_SHOWN = 12


def drift_report(drift: Drift) -> Report:
    moved = drift.moved[:_MOST_SHOWN]
    rows = [(s.column, f"{s.distance:.2f}", f"{s.effect:.2f}", "yes" if s.matters else "no", s.change) for s in moved]
    meaning = (
        "Distance is the share of rows that changed. Effect is how much the predictions change when the column is "
        "moved back, as a share of their spread."
    )
    listed = Listing(("column", "distance", "effect", "matters", "change"), rows, caption=meaning)
    furthest = sorted(drift.columns, key=lambda shift: -shift.distance)[: 2 * _MOST_SHOWN]
    bars = [Bar(shift.column, shift.distance, f"{shift.distance:.2f}") for shift in furthest]
    return Report(
        "Drift",
        drift.verdict(),
        "bad" if drift.alarm else "good",
        [drift.predictions.change, *(Note(finding.message, "warning") for finding in drift.findings)],
        [
            Section("What moved", [listed, *map(_then_and_now, moved)] if moved else []),
            Section("Every column", [Bars("Distance", bars, "A small sample shows some distance by chance.")]),
        ],
    )


def _then_and_now(shift: ColumnShift) -> HeatMap:
    values = np.column_stack([shift.shares.before, shift.shares.now])
    used = values.max(axis=1) > 0
    bins = [name for name, shown in zip(shift.shares.bins, used, strict=True) if shown]
    return HeatMap(shift.column, Axis(ticks=bins), Axis(ticks=("in learning", "now")), values[used], ".0%")
