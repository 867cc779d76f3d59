"""What every job's command does with its result."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from learnloop.cli.printing import command_line, note, show, show_json

if TYPE_CHECKING:
    from learnloop.result import Result


PREDICT = ("predict", "{model}", "NEW.csv", "-o", "predictions.csv")


def model_path(data: Sequence[Path], job: str = "") -> Path:
    """Return where a result is saved by default. The job's name keeps it from replacing another job's.

    >>> model_path([Path("sales/shops.csv.gz")], "cluster").name
    'shops-cluster.model'
    """
    return Path("-".join(filter(None, [data[0].name.split(".")[0].strip("-") or "data", job])) + ".model")


def check_outputs(inputs: Iterable[Path | None], output: Path, report: Path | None) -> None:
    """Refuse, before the work starts, files that could not be written or that would replace an input."""
    from learnloop.archive.file import check_replaceable
    from learnloop.data.destination import check_output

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
