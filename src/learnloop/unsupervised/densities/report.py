"""What a density's report shows."""

from itertools import combinations

import numpy as np

from learnloop.data.plain import brief, to_numbers
from learnloop.estimate import figure
from learnloop.report.axes import axis_of
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Bar, Bars, Block, Curve, Listing, Plot, Report, Section, Surface
from learnloop.unsupervised.densities.result import METHOD_NAMES, MOST_SHOWN, Density
from learnloop.unsupervised.densities.variables import UNKNOWN, Cells, MeasuredVariable
from learnloop.unsupervised.glimpse import shown

_MOST_BARS, _MOST_PAIRS, _SURFACE_SIDE = 12, 3, 60


def density_report(density: Density) -> Report:
    scores = [
        (
            METHOD_NAMES[name] + " (chosen)" * (name == density.method),
            figure(own.value),
            own.span(),
        )
        for name, own in density.compared.items()
    ]
    caption = "More is better. A gain of 0.7 means that rows which the fit never saw were twice as likely."
    drawn = range(min(len(density.variables), 2 * MOST_SHOWN))
    shapes = density.shapes()
    new = density.sample(8)[:, :MOST_SHOWN]
    return Report(
        "Density",
        density.headline(),
        opening=[Listing(("Column", "Mean", "Middle 90%", "Densest at"), shapes)] if shapes else [],
        sections=[
            Section("Each column", [_column(density, at) for at in drawn]),
            Section("Columns together", _pairs(density)),
            Section(
                "How well it fits",
                [Listing(("Method", "Held-out log density", "95% interval"), scores, caption=caption)],
            ),
            Section("Generated rows", [Listing(new.columns, [[shown(cell) for cell in row] for row in new.rows()])]),
            findings_section(density.findings),
        ],
    )


def _column(density: Density, at: int) -> Block:
    variable, profile = density.variables[at], density.profiles[at]
    column, fitted = variable.column, density.components.weights @ density.components.levels[at]
    names = (
        [brief(atom, column) for atom in variable.atoms]
        if isinstance(variable, MeasuredVariable)
        else [*variable.levels.names, "(rarer)"]
    )
    if not len(profile.edges):
        rows = list(zip(names, profile.code_shares, fitted, strict=False))[:_MOST_BARS]
        return Bars(
            column.name,
            [Bar(name, share, f"{share:.1%} ({real:.1%})") for name, real, share in rows],
            "Fitted (and in the data).",
        )
    grid = np.linspace(profile.edges[0], profile.edges[-1], 200)
    curves = [
        Curve(profile.edges, profile.heights, "data", "columns"),
        Curve(grid, density.marginal(column.name).curve(grid), "fitted"),
    ]
    atoms = ", ".join(f"{share:.1%} at {name}" for name, share in list(zip(names, fitted, strict=False))[:4])
    return Plot(column.name, axis_of(column), Axis("density"), curves, caption=f"Not drawn: {atoms}." if atoms else "")


def _pairs(density: Density) -> list[Block]:
    """Draw the joint density of the pairs of numbers that go together most."""
    measured = [(at, own) for at, own in enumerate(density.variables) if isinstance(own, MeasuredVariable)]
    smooth = dict([(at, own) for at, own in measured if len(density.profiles[at].edges)][:MOST_SHOWN])
    made = density.sample(500)
    ranks = {at: to_numbers(made[own.column.name], own.column).argsort().argsort() for at, own in smooth.items()}
    pairs = sorted(combinations(smooth, 2), key=lambda pair: -abs(np.corrcoef(ranks[pair[0]], ranks[pair[1]])[0, 1]))
    plots: list[Block] = []
    for pair in pairs[:_MOST_PAIRS]:
        spans = (density.profiles[at].edges for at in pair)
        x, y = (np.linspace(edges[0], edges[-1], _SURFACE_SIDE + 2)[1:-1] for edges in spans)
        shape = (_SURFACE_SIDE**2, len(density.variables))
        cells, factors = Cells(np.full(shape, np.nan), np.full(shape, UNKNOWN)), np.zeros(shape)
        for at, values in zip(pair, np.meshgrid(x, y), strict=True):
            cells.numbers[:, at], cells.codes[:, at], factors[:, at] = smooth[at].encode_numbers(values.ravel())
        heights = np.exp(density.components.log_density(cells) + factors.sum(axis=1)).reshape(_SURFACE_SIDE, -1)
        across, up = (smooth[at].column for at in pair)
        surface = Surface(x, y, heights, label="density")
        plots.append(Plot(f"{across.name} and {up.name}", axis_of(across), axis_of(up), surface=surface))
    return plots
