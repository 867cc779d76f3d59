"""The options for deciding and for uncertainty, which `predict` and `evaluate` share."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from learnloop.cli.printing import note
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    import polars as pl

    from learnloop.data.table import Table
    from learnloop.decisions.goal import Goal
    from learnloop.supervised.model import Model
    from learnloop.uncertainty.belief import Wanted

CostsFile = Annotated[Path | None, Option("--costs", metavar="FILE", help="Decide by these costs and limits (TOML).")]
Threshold = Annotated[float | None, Option(metavar="P", help="Choose the positive label from this probability up.")]
Precision = Annotated[float | None, Option(metavar="P", help="Choose it as often as keeps this precision.")]
Recall = Annotated[float | None, Option(metavar="P", help="Choose it as seldom as keeps this recall.")]
Top = Annotated[str | None, Option(metavar="N", help="Choose it for the N likeliest rows, or a share such as 5%.")]
Positive = Annotated[str | None, Option(metavar="LABEL", help="The label to look for. [default: yes, or the rarer]")]

Coverage = Annotated[
    float | None, Option(metavar="P", help="Of the intervals [default: 0.9]. For classes, adds prediction sets.")
]
Quantiles = Annotated[list[float] | None, Option("--quantile", metavar="P", help="Add this quantile. Repeatable.")]
Densities = Annotated[list[float] | None, Option("--density", metavar="X", help="Add the density at X. Repeatable.")]
Samples = Annotated[int, Option(metavar="N", help="Add N random outcomes for each row.")]
Uncertainty = Annotated[bool, Option("--uncertainty", help="Add noise and ignorance, and flag unfamiliar rows.")]


def predictions(
    model: "Model",
    batches: Callable[[], Iterable["Table"]],
    goal: "Goal",
    wanted: "Wanted",
    uncertainty: bool,
    reasons: int | None = None,
) -> Iterator[tuple["Table", "pl.DataFrame"]]:
    """Yield each batch with our columns for it, noting what was found on the way."""
    from dataclasses import replace

    from learnloop.decisions.rule import decide_batches
    from learnloop.uncertainty.belief import belief_columns, beyond_evidence
    from learnloop.uncertainty.distribution import generator

    if (uncertainty and not hasattr(model, "doubt")) or (reasons is not None and not hasattr(model, "summaries")):
        raise LearnloopError("--reasons and --uncertainty are for models from `learnloop learn`. Leave them out.")
    if wanted.samples:  # One stream of random numbers, or every batch would get the same.
        wanted = replace(wanted, seed=generator(wanted.seed))
    rule, told = goal.rule(model.target, model.held_out) if goal else None, set()
    for table, belief, decided in decide_batches(rule, batches, model.belief):
        ours = belief_columns(model, belief, wanted)
        if uncertainty:
            from learnloop.supervised.doubt import uncertainty_columns

            ours = ours.hstack(uncertainty_columns(model, table))
        for remark in map(str, (*table.findings, *beyond_evidence(belief, wanted), *decided.notes)):
            if remark not in told:
                told.add(remark)
                note(remark)
        ours = ours.hstack(decided.columns.get_columns())
        if reasons is not None:
            from learnloop.evaluation.explain import explain

            ours = ours.hstack(explain(model, model.summaries, table, reasons, model.evaluation.positive))
        yield table, ours
