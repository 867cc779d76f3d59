"""`learnloop mail`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from learnloop.cli import deciding
from learnloop.cli.finishing import check_outputs, finish
from learnloop.cli.options import ReportFile
from learnloop.cli.printing import AsJson, note, show, show_json
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError
from learnloop.wording import counted

if TYPE_CHECKING:
    from learnloop.mail.model import SpamFilter

UNFILTERED = 75  # EX_TEMPFAIL, on which no mail server bounces a message.

app = typer.Typer(help="Learn a spam filter, and pass mail through it.", no_args_is_help=True, rich_markup_mode=None)

Ham = Annotated[list[Path] | None, Option(metavar="MAIL", help="Good mail, for a spam filter. Repeatable.")]
Spam = Annotated[list[Path] | None, Option(metavar="MAIL", help="Spam, for a spam filter. Repeatable.")]
FilterFile = Annotated[Path, Argument(metavar="MODEL", help="A file saved by `mail learn`.")]
Mailboxes = Annotated[
    list[Path] | None,
    Argument(metavar="[MAIL...]", help="Messages, mboxes, Maildirs, folders or tables. [default: standard input]"),
]


@app.command()
@with_read_options
def learn(
    table: Annotated[Path | None, Argument(metavar="[TABLE]", help="Texts, each labelled ham or spam.")] = None,
    ham: Ham = None,
    spam: Spam = None,
    output: Annotated[Path, Option("--output", "-o", help="The model file.")] = Path("mail.model"),
    text: Annotated[str | None, Option(metavar="COL", help="A table's column of texts.")] = None,
    target: Annotated[str | None, Option(metavar="COL", help="A table's column of labels.")] = None,
    report: ReportFile = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Learn from good mail and spam, each an mbox, a Maildir, a folder of messages or a table of texts."""
    from learnloop.locking import locked
    from learnloop.mail.learn import spam_filter

    check_outputs([table, *(ham or ()), *(spam or ())], output, report)
    model = spam_filter(table, ham=ham, spam=spam, text=text, target=target, reading=reading)
    with locked(output):  # Or a correction under way would put the old model back.
        finish(model, output, report, as_json, then=("mail", "check", "{model}", "MESSAGE.eml"))


@app.command()
@with_read_options
def check(
    model: FilterFile,
    mail: Mailboxes = None,
    costs: deciding.CostsFile = None,
    reasons: Annotated[int | None, Option(metavar="N", help="Add each message's N strongest reasons.")] = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Say where each message belongs: inbox, review or junk."""
    from learnloop.evaluation.explain import signed
    from learnloop.mail.reading import read_mail

    loaded = _load(model)
    table = read_mail(mail or "-", loaded.names, reading)
    decided = loaded.decide(table, costs).select("action", "p_spam")
    rows = decided.hstack(table.cells.select(name for name in ("source", "from", "subject") if name in table.cells))
    if reasons is not None:
        rows = rows.hstack(loaded.explain(table, reasons))
    if as_json:
        show_json(rows.to_dicts())
        return
    for row, body in zip(rows.iter_rows(named=True), table.values["body"], strict=True):
        about = [str(row["source"])] if mail and "source" in row else []
        show("  ".join([f"{row['action']!s:<6}", f"{row['p_spam']:.4f}", *about, (row["subject"] or body)[:70]]))
        for place in range(1, 1 + (reasons or 0)):
            if reason := row[f"reason_{place}"]:
                show(f"  {signed(row[f'effect_{place}']):>12}  {reason}")


@app.command()
@with_read_options
def correct(
    model: FilterFile,
    label: Annotated[str, Option("--as", metavar="ham|spam", help="What the messages really are.")],
    mail: Mailboxes = None,
    reading: ReadOptions = GUESS,
) -> None:
    """Teach the saved filter that these messages are ham, or spam. Many may run at once."""
    from learnloop.locking import locked
    from learnloop.mail.reading import read_mail

    table = read_mail(mail or "-", _load(model).names, reading)  # Before the lock, which a slow pipe must not hold.
    with locked(model):
        before = _load(model)
        after = before.correct(table, label)
        if new := len(after.weights.corrections.items() - before.weights.corrections.items()):
            after.save(model)
    known = f" {len(table) - new:,} had been already." if new < len(table) else ""
    show(f"Marked {counted(new, 'message')} as {label}.{known}")


class _NeverLosing(TyperCommand):
    """Passes the message on even if the command line is wrong, since a delivery agent may have no other copy."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:  # After --help.
            raise
        except Exception as error:
            if sys.stdin.isatty():
                raise
            raise _pass_on(sys.stdin.buffer.read(), getattr(error, "format_message", error.__str__)()) from error


@app.command("filter", cls=_NeverLosing)
def filter_message(model: FilterFile, costs: deciding.CostsFile = None) -> None:
    """Copy a message from standard input to standard output, adding an X-Learnloop header.

    On any failure the message is copied without the header, and the exit status is 75.
    """
    message = sys.stdin.buffer.read()
    try:
        filtered = _load(model).filter(message, costs)
    except BaseException as error:  # Even a broken installation, or a panic in a library.
        raise _pass_on(message, str(error) if isinstance(error, LearnloopError) else repr(error)) from error
    _deliver(filtered)


def _pass_on(message: bytes, cause: str) -> typer.Exit:
    from learnloop.mail.stamping import unstamped

    _deliver(unstamped(message))
    note(f"Error: {cause} The message was passed on unfiltered.")
    return typer.Exit(UNFILTERED)


def _deliver(message: bytes) -> None:
    try:
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:  # Buffered, so that no write can be partial.
            output.write(message)
    except OSError as error:
        note(f"Error: Cannot write the message: {error.strerror}. Deliver it again.")
        raise typer.Exit(UNFILTERED) from error


def _load(path: Path) -> "SpamFilter":
    from learnloop.loading import load
    from learnloop.mail.model import SpamFilter

    if not isinstance(model := load(path), SpamFilter):
        raise LearnloopError(f"{path} is not a spam filter. Name a file made by `learnloop mail learn`.")
    return model
