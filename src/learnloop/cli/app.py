"""The `learnloop` command."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

from learnloop.cli import (
    agent,
    bandit,
    cluster,
    demo,
    density,
    drift,
    evaluate,
    forecast,
    inspect,
    journal,
    label,
    language,
    learn,
    mail,
    outliers,
    plan,
    play,
    policy,
    predict,
    prepare,
    recommend,
    reduce,
    rules,
    serve,
    show,
    stream,
    update,
)
from learnloop.cli.printing import note
from learnloop.errors import LearnloopError, LearnloopWarning

app = typer.Typer(
    help="From a table to a model whose score holds on fresh data, and the action it implies.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Plain help starts twice as fast.
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    inspect.inspect,
    label.label,
    learn.learn,
    predict.predict,
    evaluate.evaluate,
    serve.serve,
    drift.drift,
    update.update,
    show.show,
    stream.stream,
    prepare.prepare,
    prepare.rank,
    cluster.cluster,
    outliers.outliers,
    reduce.reduce,
    density.density,
    rules.rules,
    rules.itemsets,
    recommend.recommend,
    language.language,
    forecast.forecast,
    plan.plan,
    agent.agent,
    play.play,
    policy.policy,
):
    app.command(short_help=(command.__doc__ or "").splitlines()[0])(command)  # Or the list cuts each short.
app.add_typer(bandit.app, name="bandit")
app.add_typer(journal.app, name="journal")
app.add_typer(mail.app, name="mail")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"learnloop {version('learnloop')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    # Windows gives a pipe or a file an encoding that lacks most of the world's letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The libraries' objects live as long as the command, and searching them for cycles costs 0.1 s.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    with warnings.catch_warnings():
        warnings.simplefilter("always", LearnloopWarning)
        warnings.showwarning = lambda message, *_, **__: note(str(message))
        try:
            app(prog_name="learnloop")
        except LearnloopError as error:
            note(f"Error: {error}")
            sys.exit(2)
