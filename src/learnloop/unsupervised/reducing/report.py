"""What a reduction's report shows."""

import numpy as np

from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Bar, Bars, Curve, HeatMap, Plot, Report, Section, Stat, Stats
from learnloop.unsupervised.reducing.result import METHOD_NAMES, MOST_SHOWN, Reduction

_MOST_INPUTS, _MOST_BARS = 24, 12
_LEAST_SHOWN = 0.1  # As a share of the largest loading.
_MAP_CAPTIONS = {
    "pca": "The first two principal components.",
    "autoencoder": "The code of an autoencoder of width 2.",
    "rbm": "The first two principal components of the hidden units.",
}


def reduction_report(reduction: Reduction) -> Report:
    headline = [
        Stat("Components", str(reduction.components), f"from {reduction.space.width:,} inputs"),
        Stat("Variance kept", f"{reduction.scores['variance_kept'].value:.1%}", "in held-out rows"),
        Stat("Above chance", str(reduction.above_noise), "principal components"),
    ]
    dots = [Curve(own.x, own.y, own.name, "dots") for own in reduction.dots]
    chart = Plot("Map of the rows", Axis("x"), Axis("y"), dots, caption=_MAP_CAPTIONS[reduction.method])
    return Report(
        "Components",
        reduction.headline(),
        opening=[Stats(headline)],
        sections=[
            Section("The rows", [chart, _variance(reduction)]),
            Section("The columns", [_loadings(reduction), _rebuilt(reduction)]),
            findings_section(reduction.findings),
        ],
    )


def _variance(reduction: Reduction) -> Plot:
    totals = np.append(0, reduction.spectrum[: max(2 * reduction.components, 10)].cumsum())
    kept, name = reduction.scores["variance_kept"], METHOD_NAMES[reduction.method]
    curves = [
        Curve(np.arange(len(totals)), totals, "PCA, on the rows fitted", "line"),
        Curve([reduction.components], [kept.value], f"{name}, held out", "marks", [kept.low], [kept.high]),
    ]
    return Plot("Variance kept", Axis("components"), Axis("share of the variance", "percent"), curves)


def _loadings(reduction: Reduction) -> HeatMap:
    slopes = reduction.slopes[:MOST_SHOWN].T
    sizes = np.abs(slopes).max(axis=1)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_INPUTS]
    shown = np.sort(largest[sizes[largest] >= _LEAST_SHOWN * sizes.max()])
    inputs = Axis("input", ticks=[str(reduction.space.coordinates[at]) for at in shown])
    components = Axis("component", ticks=[str(number + 1) for number in range(slopes.shape[1])])
    caption = "How far each scaled input moves when the component rises by 1. Inputs that hardly move are left out."
    return HeatMap("Loadings", inputs, components, slopes[shown], caption=caption)


def _rebuilt(reduction: Reduction) -> Bars:
    shares = reduction.column_shares
    worst = np.argsort(shares, kind="stable")[:_MOST_BARS]
    bars = [Bar(reduction.columns[at].name, max(shares[at], 0), f"{max(shares[at], 0):.0%}") for at in worst]
    return Bars("Variance kept of each column", bars, "In held-out rows, from the column that is rebuilt worst.")
