from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from learnloop.cli.printing import AsJson, command_line, show, show_json
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError


@with_read_options
def update(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file saved by `learn`.")],
    data: Annotated[
        list[Path] | None,
        Argument(metavar="[DATA...]", help="New labelled rows, oldest first, besides the journal's."),
    ] = None,
    history: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The rows that the model learned from. Repeatable.")
    ] = None,
    forget: Annotated[bool, Option("--forget", help="Learn from the new rows alone, with no history.")] = False,
    journal: Annotated[Path | None, Option(metavar="FILE", help="[default: MODEL.journal, if there is one]")] = None,
    seconds: Annotated[
        float | None, Option(metavar="N", help="For the challenger. [default: what the model had]")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Test a challenger, and change no file.")] = False,
    rollback: Annotated[bool, Option("--rollback", help="Put back the model that the last update replaced.")] = False,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Learn a challenger from new labels, and replace the model only if it is better on the latest of them."""
    from learnloop.journal.journal import journal_path
    from learnloop.serving.retraining import previous_path, roll_back, update_file

    if rollback:
        if data or history or forget or dry_run:
            raise LearnloopError("--rollback takes only the model. Leave out the rest.")
        roll_back(model)
        said = f"Put back the previous model. The one that it replaced is now {previous_path(model)}."
        show_json({"model": model, "previous": previous_path(model)}) if as_json else show(said)
        return
    journal = journal or (journal_path(model) if journal_path(model).exists() else None)
    if not data and not journal and model.exists():
        raise LearnloopError(f"There are no new rows, and no {journal_path(model)}. Name a file of labelled rows.")

    done = update_file(
        model, data or None, history or None, journal, reading, forget=forget, seconds=seconds, trial=dry_run
    )
    if as_json:
        show_json({"model": model, "saved": done.replaced and not dry_run} | vars(done))
    elif dry_run:
        show(f"A dry run, which changed no file. It would have said:\n\n{done}")
    else:
        undo = f"\n\nSaved {model}. To undo:\n  {command_line('update', model, '--rollback')}"
        show(f"{done}{undo * done.replaced}")
