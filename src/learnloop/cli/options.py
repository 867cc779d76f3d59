"""The options that many commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from learnloop.errors import LearnloopError

ModelFile = Annotated[
    Path | None, Option("--output", "-o", metavar="MODEL", help="Where to save it. [default: named after the input]")
]
RowsFile = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="A .csv, .xlsx, .parquet or .jsonl. [default: standard output]"),
]
Seconds = Annotated[float, Option(metavar="N", help="The most time to spend, from start to saved model.")]
ReportFile = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report: one page, with charts.")]
Ignore = Annotated[list[str] | None, Option(metavar="COL", help="Leave this column out. Repeatable.")]
Keep = Annotated[list[str] | None, Option(metavar="COL", help="Use this column regardless. Repeatable.")]
Pretrained = Annotated[
    list[str] | None,
    Option(
        metavar="[COL=]MODEL",
        help="Read text or pictures with a pretrained model: auto, a name on the Hugging Face hub, or a folder. "
        "It is downloaded once. Repeatable by column.",
    ),
]
SchedulerAddress = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]
Seed = Annotated[int, Option(help="Seeds every random choice.")]


def pretrained_of(given: Sequence[str] | None) -> bool | str | dict[str, bool | str]:
    """Return `--pretrained` as the jobs take it.

    >>> pretrained_of(None), pretrained_of(["auto"]), pretrained_of(["title=auto", "photo=models/small"])
    (False, True, {'title': True, 'photo': 'models/small'})
    """
    parts = [own.rpartition("=") for own in given or ()]
    chosen: dict[str, bool | str] = {column: model.lower() == "auto" or model for column, _, model in parts}
    if "" in chosen and len(parts) > 1:
        raise LearnloopError("With several --pretrained options, each must name its column, as in title=auto.")
    return chosen.get("", chosen or False)
