from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from learnloop.cli.deciding import with_goal
from learnloop.cli.printing import note
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import extra
from learnloop.wording import listing

if TYPE_CHECKING:
    from learnloop.decisions.goal import Goal
    from learnloop.serving.deployment import Deployment


@with_read_options
@with_goal
def serve(
    model: Annotated[Path, Argument(metavar="MODEL", help="A saved model. A new file of this name is taken up.")],
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 is any free one.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but this machine's own needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="LEARNLOOP_TOKEN", metavar="SECRET", help="What callers must send as a bearer token.")
    ] = None,
    workers: Annotated[int, Option(min=1, max=256, metavar="N", help="Processes. One for each core is enough.")] = 1,
    journal: Annotated[Path | None, Option(metavar="FILE", help="Where rows go. [default: MODEL.journal]")] = None,
    *,
    goal: "Goal",
    reference: Annotated[
        Path | None, Option(metavar="DATA", help="Rows to price the limits on. [default: the held-out predictions]")
    ] = None,
    most_rows: Annotated[int, Option(min=1, metavar="N", help="In one request.")] = 10_000,
    most_bytes: Annotated[int, Option(min=1, metavar="N", help="In one request.")] = 10_000_000,
    reading: ReadOptions = GUESS,
) -> None:
    """Answer requests over HTTP, journal them, take feedback, and show how the model is doing."""
    with extra("serve"):
        from learnloop.serving.server import run
    from learnloop.serving.settings import Settings

    secret = (token or "").strip() or None
    run(Settings(model, journal, goal, reference, reading, secret, most_rows, most_bytes), host, port, workers, _ready)


def _ready(address: str, deployment: "Deployment") -> None:
    release = deployment.current
    if further := release.served.interface.further:
        note(f"The costs read {listing(further)}, so each row needs that as well as the model's columns.")
    note(f"Serving version {release.version} at {address} with the journal {deployment.journal.path}. Ctrl-C stops it.")
