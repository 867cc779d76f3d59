import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from learnloop.cli.finishing import model_path
from learnloop.cli.options import Ignore, Keep, Pretrained, Seed, pretrained_of
from learnloop.cli.printing import AsJson, command_line, note, show, show_json
from learnloop.cli.reading_options import DataFiles, with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.supervised.labelling.session import Labelling

_SHARE = 0.2


@with_read_options
def label(
    data: DataFiles,
    target: Annotated[str, Option(metavar="COL", help="The column to fill in. It need not exist yet.")],
    answers: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where answers are kept, and resumed from. [default: named after DATA]"),
    ] = None,
    classes: Annotated[
        list[str] | None, Option("--class", metavar="LABEL", help="Offer it from the start. Repeatable.")
    ] = None,
    task: Annotated[str | None, Option(help="classification, or regression for a quantity.")] = None,
    count: Annotated[
        int | None, Option("--next", metavar="N", help="Write the next N rows to -o, to label in a spreadsheet.")
    ] = None,
    filled: Annotated[
        list[Path] | None, Option("--from", metavar="SHEET", help="Take in a sheet's labels. Repeatable.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FILE", help="The sheet for --next; otherwise a copy of DATA with the answers."
        ),
    ] = None,
    ignore: Ignore = None,
    keep: Keep = None,
    pretrained: Pretrained = None,
    random_share: Annotated[float, Option(help="The share drawn at random. Only those rows score a model.")] = _SHARE,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Label the rows that would help most, a key for each. DATA is never changed."""
    from learnloop.data.destination import check_output
    from learnloop.supervised.labelling.starting import label

    by_key = count is None and not filled and output is None and not as_json
    if by_key and not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise LearnloopError("Labelling by key needs a terminal. To label in a spreadsheet, add --next 50.")
    answers = answers or _named_after(data, target, "answers.jsonl")
    output = output or (None if count is None else _named_after(data, target, "next.xlsx"))
    if str(output) == "-":
        raise LearnloopError("Standard output is for the summary. Give -o a file, such as rows.csv.")
    check_output(answers, data)
    check_output(output, [*data, answers, *(filled or () if count is None else ())], rows=True)
    session = label(
        data,
        target,
        answers=answers,
        classes=classes or (),
        task=task,
        ignore=ignore or (),
        keep=keep or (),
        pretrained=pretrained_of(pretrained),
        random_share=random_share,
        seed=seed,
        reading=reading,
    )
    for sheet in filled or ():
        _take_in(session, sheet)
    if by_key:
        from learnloop.cli.keyboard import ask_by_key

        ask_by_key(session)
    then: list[str | Path] = ["learn", *data, "--target", session.target, "--answers", answers]
    for option, values in {"--ignore": ignore, "--keep": keep, "--pretrained": pretrained}.items():
        then += [word for value in values or () for word in (option, value)]
    if output and _write(session, output, count):
        then = ["label", *then[1:], *["--random-share", str(random_share)] * (random_share != _SHARE), "--from", output]
    if as_json:
        show_json({"answers": answers} | session.summary())
        return
    for finding in session.findings:
        note(finding)
    same_reading = ", with the same options for reading" * (reading != GUESS)
    show(
        f"{session}"
        + f"\n\nThe answers are in {answers}. Next{same_reading}:\n  {command_line(*then)}" * answers.exists()
    )


def _named_after(data: Sequence[Path], target: str, ending: str) -> Path:
    """
    >>> _named_after([Path("in/mail.csv.gz")], "Is spam?", "answers.jsonl").name
    'mail-is-spam-answers.jsonl'
    """
    words = re.findall(r"\w+", target.casefold())
    return Path("-".join([model_path(data).stem, *words, ending]))


def _take_in(session: "Labelling", sheet: Path) -> None:
    before = session.classes
    note(f"Took {session.read_sheet(sheet):,} new answers from {sheet}.")
    if before and (new := [each for each in session.classes if each not in before]):
        note(f"New labels: {listing(new, 12)}. If one is a slip, mend the sheet and take it in again.")


def _write(session: "Labelling", output: Path, count: int | None) -> bool:
    """Write the sheet or the labelled copy, and say whether there is now a sheet to fill in."""
    import polars as pl

    from learnloop.data.writing import write_beside
    from learnloop.supervised.labelling.sheets import is_sheet

    if count is None:
        if is_sheet(output):
            raise LearnloopError(f"{output} is a sheet to label. Take it in with --from, and give -o another file.")
        write_beside(session.table, pl.DataFrame(), output)
        note(f"Wrote {output}.")
        return False
    written = session.write_sheet(output, count)
    known = f" So far there are {listing(session.classes, 12)}." * bool(session.classes)
    note(f"Wrote {written:,} rows to {output}. Fill in {session.target!r}.{known}" if written else "No row is left.")
    return bool(written)
