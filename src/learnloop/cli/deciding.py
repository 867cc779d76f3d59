"""The options for deciding and for uncertainty, which `predict` and `evaluate` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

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
