"""A plan's page."""

import numpy as np

from learnloop.estimate import figure
from learnloop.reinforcement.planning.result import Plan
from learnloop.report.findings import findings_section
from learnloop.report.sections import Axis, Bar, Bars, Block, Curve, Listing, Plot, Report, Section, Stat, Stats

_MOST_LISTED, _MOST_BARS = 100, 15


def plan_page(plan: Plan) -> Report:
    bound = "no discount, so no bound" if plan.error_bound is None else f"values within {plan.error_bound:.0e}"
    stats = [
        Stat("States", f"{len(plan.states):,}", f"{len(plan.actions):,} actions"),
        Stat("Discount", f"{plan.discount:g}"),
        Stat("Iterations", f"{len(plan.changes):,}", f"{plan.method}; {bound}"),
    ]
    maps = [grid.picture(plan.values, plan.choices, plan.actions) for grid in plan.grids]
    return Report(
        f"A plan for {plan.name}",
        f"Acting best, a state is worth from {figure(plan.values.min())} to {figure(plan.values.max())}.",
        opening=[Stats(stats)],
        sections=[
            Section("What to do", maps or [_listing(plan)]),
            Section("How it was solved", _overview(plan)),
            findings_section(plan.findings),
        ],
    )


def _listing(plan: Plan) -> Listing:
    margins = ("–" if np.isnan(margin) else figure(round(margin, 8)) for margin in plan.margins)
    rows = [[*row, margin] for row, margin in zip(plan.rows(_MOST_LISTED), margins, strict=False)]
    caption = "The margin is what it would cost to take the next best action once."
    if len(plan.states) > len(rows):
        caption += f" These are the first {len(rows)} of {len(plan.states):,} states."
    return Listing(["State", "Action", "Value", "Margin"], rows, caption=caption)


def _overview(plan: Plan) -> list[Block]:
    counts = np.bincount(plan.choices[plan.choices >= 0])
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_BARS, np.count_nonzero(counts))]
    names = (plan.grids and plan.grids[0].symbols) or plan.actions
    bars = [Bar(str(names[action]), counts[action], f"{counts[action]:,}") for action in commonest]
    blocks: list[Block] = [Bars("States in which each action is best", bars)]
    if len(moved := np.flatnonzero(plan.changes)) > 1:
        curve = Curve(moved + 1, plan.changes[moved])
        blocks.append(Plot("Convergence", Axis("Iteration"), Axis("Greatest change in a value", "log"), [curve]))
    return blocks
