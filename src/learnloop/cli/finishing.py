"""The options that every job's command takes, and what it does with its result."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from learnloop.cli.printing import command_line, note, show, show_json
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    from learnloop.result import Result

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

PREDICT = ("predict", "{model}", "NEW.csv", "-o", "predictions.csv")


def model_path(data: Sequence[Path], job: str = "") -> Path:
    """Return where a result is saved by default. The job's name keeps it from replacing another job's.

    >>> model_path([Path("sales/shops.csv.gz")], "cluster").name
    'shops-cluster.model'
    """
    return Path("-".join(filter(None, [data[0].name.split(".")[0].strip("-") or "data", job])) + ".model")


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


def check_outputs(inputs: Iterable[Path | None], output: Path, report: Path | None) -> None:
    """Refuse, before the work starts, files that could not be written or that would replace an input."""
    from learnloop.archive.file import check_replaceable
    from learnloop.data.writing import check_output

    inputs = list(inputs)
    check_output(output, inputs)
    check_replaceable(output)
    check_output(report, [*inputs, output])


def finish(result: "Result", output: Path, report: Path | None, as_json: bool, then: Sequence[str] = PREDICT) -> None:
    """Save a result, print it and write its report. `then` is the command to suggest, with "{model}" for the file."""
    result.save(output)
    if as_json:
        show_json({"model": output} | result.summary())
    else:
        words = [output if word == "{model}" else word for word in then]
        show(f"{result}\n\nSaved {output}." + (f" Next:\n  {command_line(*words)}" if then else ""))
    write_report(result, report)


def write_report(result: "Result", path: Path | None) -> None:
    if path:
        result.report(path)
        note(f"Wrote {path}.")
