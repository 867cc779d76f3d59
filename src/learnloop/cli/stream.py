import signal
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from learnloop.cli.finishing import write_report
from learnloop.cli.options import Ignore, ReportFile, Seed
from learnloop.cli.printing import AsJson, note, show, show_json
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    from learnloop.data.table import Table


@with_read_options
def stream(
    data: Annotated[
        list[Path] | None,
        Argument(metavar="[DATA...]", help="Tables, in order. [default: CSV or JSON Lines from standard input]"),
    ] = None,
    target: Annotated[str | None, Option(metavar="COL", help="The column to predict.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="MODEL", help="The file to keep up to date. If it exists, carry on from it."),
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write each row with its prediction; - for standard output.")
    ] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="linear or nonlinear. [default: linear]")] = None,
    task: Annotated[str | None, Option(help="classification or regression. [default: by the first labels]")] = None,
    classes: Annotated[list[str] | None, Option("--class", metavar="LABEL", help="Expect it. Repeatable.")] = None,
    ignore: Ignore = None,
    delay: Annotated[int, Option(metavar="ROWS", min=0, help="Hold each label back for this many rows.")] = 0,
    every: Annotated[float, Option(metavar="SECONDS", min=0, help="How often to save and show the scores.")] = 5,
    fresh: Annotated[bool, Option("--fresh", help="Start anew, and replace the model file.")] = False,
    skip_seen: Annotated[
        bool, Option("--skip-seen", help="DATA starts with the rows that the model has already had: pass over them.")
    ] = False,
    report: ReportFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Predict each row and then learn from it, with running scores and checkpoints."""
    from learnloop.data.destination import check_output
    from learnloop.data.writing import write_batches
    from learnloop.streaming.online import online
    from learnloop.streaming.pipe import read_stream
    from learnloop.streaming.running import after, replayed, under_one_header

    sources = data or [Path("-")]
    check_output(output, sources)
    check_output(predictions, [*sources, output], rows=True)
    check_output(report, [*sources, output, predictions])
    if output and output.expanduser().exists() and not fresh:
        learner = _resumed(output, target, method, task, ignore)
    elif target is None:
        raise LearnloopError("Say which column to predict, with --target COL, or carry on from a model with -o MODEL.")
    else:
        learner = online(
            target, task=task, classes=_typed(classes), method=method or "linear", ignore=ignore, seed=seed
        )
    tables = _until_stopped(after(read_stream(sources, reading), learner.rows * skip_seen))
    answered = replayed(learner, tables, delay, every, output, note)
    if predictions is None:
        for _ in answered:
            pass
    elif first := next(answered, None):
        write_batches(under_one_header(first, answered, note), predictions, learner.target.column)

    if str(predictions) == "-":
        note(learner)
    elif as_json:
        show_json({"model": output} | learner.summary())
    else:
        show(learner)
    if output and output.expanduser().exists():
        note(f"The learner is in {output}.")
    write_report(learner, report)


def _resumed(path: Path, target: str | None, method: str | None, task: str | None, ignore: list[str] | None) -> Any:
    from learnloop.data.names import loose
    from learnloop.loading import load
    from learnloop.streaming.learner import OnlineLearner

    cure = "Name another file, or replace it with --fresh."
    if not isinstance(learner := load(path), OnlineLearner):
        raise LearnloopError(f"{path} is not an online learner, so it cannot carry on. {cure}")
    settled = {
        "target": (target, learner.target.name),
        "method": (method, learner.method),
        "task": (task, learner.target.task),
        "ignore": (ignore and ", ".join(sorted(ignore)), ", ".join(sorted(learner.ignore))),
    }
    for option, (given, own) in settled.items():
        if given and loose(str(given)) != loose(own):
            raise LearnloopError(f"{path} was started with --{option} {own!r}, not {given!r}. {cure}")
    note(f"Carrying on from {path}, after {learner.rows:,} rows.")
    return learner


def _typed(classes: list[str] | None) -> list[Any] | None:
    """Read labels as a file's are read, so that 1 is a number."""
    from learnloop.data.reading import as_table

    return as_table({"label": classes}).values["label"].to_list() if classes else None


def _until_stopped(tables: Iterator["Table"]) -> Iterator["Table"]:
    """End at Ctrl-C or SIGTERM: at once while waiting for rows, and otherwise when those in hand are done."""
    waiting = stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped, waiting
        stopped = True
        if waiting:
            waiting = False
            raise KeyboardInterrupt

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        while not stopped:
            waiting = True
            table = next(tables, None)
            waiting = False
            if table is None:
                return
            yield table
    except KeyboardInterrupt:
        pass
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    note("Stopped.")
