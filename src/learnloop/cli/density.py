import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from learnloop.cli import finishing, printing
from learnloop.cli.options import Ignore, Keep, ReportFile, Seed
from learnloop.cli.reading_options import with_read_options
from learnloop.cli.saved import saved
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    from learnloop.unsupervised.densities.result import Density

_CONDITION = "COL=VALUE, or COL=LOW..HIGH with either end optional"


@with_read_options
def density(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="A table, or a saved MODEL to ask.")],
    column: Annotated[list[str] | None, Option(metavar="COL", help="Describe only this column. Repeatable.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="kernel, mixture or auto. [default: auto]")] = None,
    components: Annotated[int | None, Option(metavar="N", help="A mixture's number of components.")] = None,
    bandwidth: Annotated[float | None, Option(metavar="WIDTH", help="The kernel's, in the data's units.")] = None,
    probability: Annotated[
        list[str] | None, Option(metavar="CONDITION", help=f"Print the probability of {_CONDITION}. Repeatable.")
    ] = None,
    samples: Annotated[int | None, Option(metavar="N", help="Generate N new rows, as CSV on standard output.")] = None,
    given: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="For --probability or --samples. A bare COL makes `predict` condition on it."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Where to save the model, or to write a saved one's new rows.")
    ] = None,
    report: ReportFile = None,
    ignore: Ignore = None,
    keep: Keep = None,
    seed: Seed = 0,
    as_json: printing.AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Estimate how the rows are distributed, give probabilities, and generate new rows."""
    from learnloop.data.destination import check_output
    from learnloop.data.writing import write_frame
    from learnloop.unsupervised.densities.result import Density

    bare, stated = ([text for text in given or () if ("=" in text) == has_value] for has_value in (False, True))
    asking = bool(probability) or samples is not None
    if stated and not asking:
        raise LearnloopError("--given COL=VALUE goes with --probability or --samples. Add one.")
    learning: dict[str, object] = {
        "--column": column,
        "--method": method,
        "--components": components,
        "--bandwidth": bandwidth,
    }
    learning |= {
        "--given COL": bare,
        "--output": None if samples is not None else output,
        "--report": report,
        "--ignore": ignore,
        "--keep": keep,
    }
    result = saved(data[0], Density, learning, asking=asking or bool(data[1:]))
    new_rows = output if result else None
    if samples is not None and not new_rows and (probability or as_json):
        raise LearnloopError("New rows and another answer cannot share standard output. Ask for one at a time.")
    check_output(new_rows, data, rows=True)
    if result is None:
        from learnloop.unsupervised.densities import fitting

        output = output or finishing.model_path(data, "density")
        finishing.check_outputs(data, output, report)
        result = fitting.density(
            data,
            column,
            given=bare,
            method=method or "auto",
            components=components,
            bandwidth=bandwidth,
            ignore=ignore or (),
            keep=keep or (),
            seed=seed,
            reading=reading,
        )
        # Standard output is for the answer, if one was asked for.
        with redirect_stdout(sys.stderr if asking else sys.stdout):
            finishing.finish(result, output, report, as_json and not asking, ("density", "{model}", "--samples", "10"))
    elif data[1:]:
        raise LearnloopError(f"For the density of rows, run: {printing.command_line('predict', *data)}")

    known = _conditions(stated, result)
    if probability:
        chance = result.probability(_conditions(probability, result), known)
        if as_json:
            printing.show_json({"probability": chance})
        else:
            printing.show(f"{chance:.4g}")
    if samples is not None:
        write_frame(result.sample(samples, known, seed=seed), new_rows)


def _conditions(texts: list[str], result: "Density") -> dict[str, Any]:
    """A category that is named twice may be either."""
    from learnloop.unsupervised.densities.conditions import place_of

    conditions: dict[str, Any] = {}
    for text in texts:
        # A name and a value may each hold an equals sign, so a whole name is looked for first.
        whole = [own.name for own in result.columns if text.startswith(f"{own.name}=")]
        name = max(whole, key=len, default=text.partition("=")[0])
        value = text[len(name) + 1 :]
        if name == text:
            raise LearnloopError(f"{text!r} is not a condition. Write {_CONDITION}.")
        column = result.columns[place_of(name, result.variables)]
        if column.kind == "category":
            conditions.setdefault(column.name, []).append(value)
        elif column.name in conditions:
            raise LearnloopError(f"{column.name!r} has two conditions. Write one range, as COL=LOW..HIGH.")
        else:
            low, dots, high = value.partition("..")
            conditions[column.name] = (low or None, high or None) if dots else value
    return conditions
