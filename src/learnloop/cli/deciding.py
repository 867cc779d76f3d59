"""The options that the commands which use a model share: which target, how to decide, and which columns to add."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from learnloop.cli.grouping import option_group

if TYPE_CHECKING:
    from learnloop.decisions.goal import Goal
    from learnloop.uncertainty.belief import Wanted

CostsFile = Annotated[Path | None, Option("--costs", metavar="FILE", help="Decide by these costs and limits (TOML).")]
Threshold = Annotated[float | None, Option(metavar="P", help="Choose the positive label from this probability up.")]
Precision = Annotated[float | None, Option(metavar="P", help="Choose it as often as keeps this precision.")]
Recall = Annotated[float | None, Option(metavar="P", help="Choose it as seldom as keeps this recall.")]
Top = Annotated[str | None, Option(metavar="N", help="Choose it for the N likeliest rows, or a share such as 5%.")]
Positive = Annotated[str | None, Option(metavar="LABEL", help="The label to look for. [default: yes, or the rarer]")]
OneTarget = Annotated[str | None, Option(metavar="COL", help="Of a model with several targets, use only this one.")]


def _goal(
    *,
    costs: CostsFile = None,
    threshold: Threshold = None,
    precision: Precision = None,
    recall: Recall = None,
    top: Top = None,
    positive: Positive = None,
) -> "Goal":
    from learnloop.decisions.goal import Goal

    return Goal(costs, threshold, precision, recall, top, positive)


def _wanted(
    *,
    coverage: Annotated[
        float | None, Option(metavar="P", help="Of the intervals [default: 0.9]. For classes, adds prediction sets.")
    ] = None,
    quantile: Annotated[list[float] | None, Option(metavar="P", help="Add this quantile. Repeatable.")] = None,
    density: Annotated[list[float] | None, Option(metavar="X", help="Add the density at X. Repeatable.")] = None,
    samples: Annotated[int, Option(metavar="N", help="Add N random outcomes for each row.")] = 0,
    seed: Annotated[int, Option(help="Seeds the samples.")] = 0,
    uncertainty: Annotated[
        bool, Option("--uncertainty", help="Add noise and ignorance, and flag unfamiliar rows.")
    ] = False,
) -> "Wanted":
    from learnloop.uncertainty.belief import Wanted

    return Wanted(coverage, quantile or (), density or (), samples, seed, uncertainty)


with_goal, with_wanted = option_group("goal", _goal), option_group("wanted", _wanted)
