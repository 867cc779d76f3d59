from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from learnloop.cli import finishing, printing
from learnloop.cli.options import Ignore, Keep, ModelFile, Pretrained, ReportFile, Seed, pretrained_of
from learnloop.cli.reading_options import with_read_options
from learnloop.cli.saved import saved
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError


@with_read_options
def reduce(
    data: Annotated[
        list[Path], Argument(metavar="DATA...", help="A table. Or a saved MODEL, then rows to map or rebuild.")
    ],
    components: Annotated[
        str | None, Option(metavar="N", help="How many, or a share of the variance to keep. [default: 0.9]")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="pca, autoencoder or rbm. [default: auto, which is pca]")
    ] = None,
    scale: Annotated[
        str | None, Option(metavar="HOW", help="Scale numbers each, together or auto. [default: auto]")
    ] = None,
    colour: Annotated[
        str | None, Option(metavar="COL", help="Leave this column out, and colour the map by it.")
    ] = None,
    map_file: Annotated[
        Path | None, Option("--map", metavar="FILE", help="Write the rows with their x and y on the map.")
    ] = None,
    reconstruct: Annotated[
        Path | None, Option(metavar="FILE", help="Write the rows as their components rebuild them.")
    ] = None,
    output: ModelFile = None,
    report: ReportFile = None,
    ignore: Ignore = None,
    keep: Keep = None,
    pretrained: Pretrained = None,
    seed: Seed = 0,
    as_json: printing.AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Describe each row by a few components, and draw a map of the rows."""
    from learnloop.data.destination import check_output
    from learnloop.data.reading import as_table
    from learnloop.data.writing import write_beside, write_frame
    from learnloop.unsupervised.reducing.result import Reduction

    learning: dict[str, object] = {"--components": components, "--method": method, "--scale": scale, "--colour": colour}
    learning |= {"--output": output, "--report": report, "--ignore": ignore, "--keep": keep, "--pretrained": pretrained}
    result = saved(data[0], Reduction, learning, asking=bool(data[1:] or map_file or reconstruct))
    output = data[0] if result else output or finishing.model_path(data, "reduce")
    check_output(map_file, [*data, output, report], rows=True)
    check_output(reconstruct, [*data, output, report, map_file], rows=True)
    if result is None:
        from learnloop.unsupervised.reducing import fitting

        finishing.check_outputs(data, output, report)
        result = fitting.reduce(
            table := as_table(data, options=reading),
            _count_or_share(components or "0.9"),
            method=method or "auto",
            scale=scale or "auto",
            colour=colour,
            ignore=ignore or (),
            keep=keep or (),
            pretrained=pretrained_of(pretrained),
            seed=seed,
        )
        finishing.finish(result, output, report, as_json)
        if pretrained:  # The result knows a column of pictures for what it is, and finds their files.
            table = as_table(table, like=result.columns)
    elif not data[1:] or not (map_file or reconstruct):
        raise LearnloopError("After a model, name both the rows and what to write of them: --map or --reconstruct.")
    else:
        table = as_table(data[1:], like=result.columns, options=reading)
        for finding in table.findings:
            printing.note(finding)
    if map_file:
        write_beside(table, result.places(table), map_file)
    if reconstruct:
        write_frame(result.reconstructions(table), reconstruct)


def _count_or_share(text: str) -> float:
    """1 is one component, and 1.0 all of the variance."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise LearnloopError(f"--components is {text!r}. Give a whole number, or a share such as 0.9.") from None
