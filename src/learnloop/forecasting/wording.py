"""A forecaster in words, for the terminal and for the report."""

import math
from typing import TYPE_CHECKING

import numpy as np

from learnloop.arrays import Ints
from learnloop.estimate import aligned, figure, score_table
from learnloop.findings import noticed
from learnloop.forecasting.gappy import mean
from learnloop.wording import counted, listing

if TYPE_CHECKING:
    from learnloop.forecasting.forecaster import Forecaster

METHOD_NAMES = {
    "naive": "seasonal naive",
    "smoothing": "exponential smoothing",
    "theta": "Theta",
    "boosting": "boosting",
}
_SHOWN_ROWS = 12


def heading(forecaster: "Forecaster") -> str:
    count = f" in {len(forecaster.history):,} series" if forecaster.layout.keys else ""
    return f"Forecast of {forecaster.target.name!r}{count}, {periods(forecaster, forecaster.horizon)} ahead"


def periods(forecaster: "Forecaster", count: int) -> str:
    name = forecaster.frequency
    if any(letter.isdigit() for letter in name):
        return f"{counted(count, 'step')} of {name.removeprefix('step of ').removeprefix('open ')}"
    return counted(count, name)


def baseline_name(forecaster: "Forecaster") -> str:
    season = forecaster.design.season
    return "repeating the last value" if season == 1 else f"repeating the last {periods(forecaster, season)}"


def verdict(forecaster: "Forecaster") -> str:
    if not forecaster.scores:
        return "The history is too short to backtest, so this forecast has no score."
    relative, baseline = forecaster.scores["relative_error"], baseline_name(forecaster)
    if math.isnan(relative.value):
        return f"In the backtests, there was nothing to gain on {baseline}."
    if forecaster.beats_baseline:
        gain = f"{1 - relative.value:.0%} smaller (95% interval {1 - relative.high:.0%} to {1 - relative.low:.0%})"
        return f"In the backtests, its errors were {gain} than those of {baseline}."
    return f"In the backtests, it was not clearly better than {baseline}: its errors were {relative} times as large."


def basis(forecaster: "Forecaster") -> list[str]:
    """Say what the forecast is made from, and how it was judged."""
    backtest, layout = forecaster.backtest, forecaster.layout
    shares = sorted(forecaster.weights.items(), key=lambda item: -item[1])
    longest = (forecaster.history.last - forecaster.history.first).max() + 1
    seasons = " and ".join(str(season) for season in forecaster.seasons if season < longest)
    lines = [
        f"Blend: {', '.join(f'{METHOD_NAMES[name]} {weight:.0%}' for name, weight in shares)}. "
        + (f"It follows cycles of {seasons} periods." if seasons else "No season.")
    ]
    observed = [layout.others[column - 1].name for column in forecaster.design.observed] if forecaster.graph else []
    uses = (("Known in advance", forecaster.known), ("Used only as they stood at each origin", observed))
    lines += [f"{label}: {listing(names, 8)}." for label, names in uses if names]
    if len(backtest):
        origins, judged = np.unique(backtest.origins), len(np.unique(backtest.series))
        some = f", in {judged:,} of the series" if judged < len(forecaster.history) else ""
        lines.append(
            f"Backtested from {len(origins):,} origins, {layout.when(origins[0])} to {layout.when(origins[-1])}{some}. "
            "Each used only what was known by then, for its weights and intervals too."
        )
    return [*lines, f"Saved, it holds the latest rows of each series, up to {forecaster.design.window:,}."]


def largest(forecaster: "Forecaster", count: int) -> Ints:
    """Return the series with the largest recent values, which are the ones shown."""
    history = forecaster.history
    sizes = mean(np.abs(history.before(np.arange(len(history)), history.last, 2 * forecaster.design.fewest_periods)))
    return np.argsort(-sizes, kind="stable")[:count]


def forecast_rows(forecaster: "Forecaster", series: Ints, most: int) -> list[list[str]]:
    """Return a header, then the first rows of the forecast."""
    ahead = forecaster.ahead(series=series)
    ours = forecaster.tabulate(ahead.outlook)
    cells = [[str(cell) for cell in values.head(most)] for values in ahead.places.values()]
    cells += [[figure(cell) for cell in values.head(most)] for values in ours.get_columns()]
    return [[*ahead.places, *ours.columns], *map(list, zip(*cells, strict=True))]


def awaited(forecaster: "Forecaster") -> str:
    """Say which future values are still to be given, if any."""
    names = forecaster.unknown_cells(forecaster.history)
    return (
        f"Give the coming values of {listing(names)} when predicting. This forecast does without them." if names else ""
    )


def summarise(forecaster: "Forecaster") -> str:
    lines = [f"{heading(forecaster)}.", verdict(forecaster)]
    if scores := forecaster.scores.items():
        defined = {name: score for name, score in scores if name != "relative_error" and not math.isnan(score.value)}
        naive = {"seasonal naive": forecaster.evaluation.baseline}
        lines += score_table(defined, naive, heading="forecast", write=_written, title=_title)
    rows = forecast_rows(forecaster, largest(forecaster, 1), _SHOWN_ROWS)
    lines += [*basis(forecaster), "", *aligned(rows)]
    if rest := len(forecaster.history) * forecaster.horizon - len(rows) + 1:
        lines.append(f"  and {rest:,} more rows")
    lines += ["", note] if (note := awaited(forecaster)) else []
    return "\n".join([*lines, *noticed(forecaster.findings)])


def _written(name: str, value: float) -> str:
    return f"{value:.0%}" if name == "coverage" else figure(value)


def _title(name: str) -> str:
    return "90% intervals held" if name == "coverage" else name
