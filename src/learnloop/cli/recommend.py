from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from learnloop.cli.finishing import check_outputs, finish, model_path
from learnloop.cli.options import ReportFile, Seed
from learnloop.cli.printing import AsJson, note
from learnloop.cli.reading_options import with_read_options
from learnloop.data.options import GUESS, ReadOptions
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    import polars as pl

    from learnloop.recommending.recommender import Recommender

_HOW_TO_LEARN = "To learn from a table, name its columns with --user and --item."


@with_read_options
def recommend(
    data: Annotated[
        list[Path],
        Argument(metavar="DATA... | MODEL", help="A row for each item that a user chose, or a saved recommender."),
    ],
    user: Annotated[str | None, Option(metavar="COL", help="The users' ids.")] = None,
    item: Annotated[str | None, Option(metavar="COL", help="The items' ids.")] = None,
    rating: Annotated[str | None, Option(metavar="COL", help="Ratings, or amounts such as plays.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="Puts the rows in order.")] = None,
    items: Annotated[
        Path | None, Option(metavar="FILE", help="A table of the items' titles, genres and so on.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COL", help="Leave out this column of --items.")] = None,
    method: Annotated[str, Option(metavar="NAME", help="auto, popularity, neighbours, ease, als or content.")] = "auto",
    seed: Seed = 0,
    users: Annotated[list[str] | None, Option("--for", metavar="USER", help="MODEL: for whom. [default: all]")] = None,
    liked: Annotated[list[str] | None, Option(metavar="ITEM", help="MODEL: for one who likes it. Repeatable.")] = None,
    similar: Annotated[str | None, Option(metavar="ITEM", help="MODEL: list the items like this one.")] = None,
    new_items: Annotated[bool, Option("--new-items", help="MODEL: only the items with no history.")] = False,
    top: Annotated[int | None, Option(metavar="N", help="MODEL: the length of a list. [default: 10]")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Where to save the model, or write lists.")] = None,
    report: ReportFile = None,
    as_json: AsJson = False,
    reading: ReadOptions = GUESS,
) -> None:
    """Learn which items to offer to whom or, given a saved recommender, write its lists."""
    if user is None and item is None:
        from learnloop.data.destination import check_output
        from learnloop.data.writing import write_frame

        check_output(output, data, rows=True)
        saved = _load(data)
        if rating or time or items or ignore or method != "auto" or report or as_json:
            raise LearnloopError(f"Those options are for learning, and this is a saved recommender. {_HOW_TO_LEARN}")
        write_frame(_lists(saved, users, liked, similar, new_items, 10 if top is None else top), output)
        return
    if user is None or item is None:
        raise LearnloopError(_HOW_TO_LEARN)
    if users or liked or similar or new_items or top is not None:
        raise LearnloopError("Learn first, and then ask the saved model: learnloop recommend MODEL --for USER")
    from learnloop.recommending.recommend import recommend as learn

    output = output or model_path(data, "recommend")
    check_outputs([*data, items], output, report)
    options: dict[str, Any] = {"rating": rating, "time": time, "items": items, "ignore": ignore or (), "method": method}
    model = learn(data, user, item, seed=seed, reading=reading, **options)
    finish(model, output, report, as_json, ("recommend", "{model}", "--for", str(model.users.labels[0])))


def _load(data: list[Path]) -> "Recommender":
    from learnloop.archive.file import is_archive
    from learnloop.loading import load
    from learnloop.recommending.recommender import Recommender

    if data[0].expanduser().exists() and not is_archive(data[0]):
        raise LearnloopError(f"{data[0]} is not a saved recommender. {_HOW_TO_LEARN}")
    if not isinstance(model := load(data[0]), Recommender) or len(data) > 1:
        raise LearnloopError(f"Give one file that `learnloop recommend` saved. {_HOW_TO_LEARN}")
    return model


def _lists(
    model: "Recommender", users: list[str] | None, liked: list[str] | None, similar: str | None, new: bool, top: int
) -> "pl.DataFrame":
    if similar is not None:
        if users or liked or new:
            raise LearnloopError(
                "--similar gives the same list for everyone. Leave out --for, --liked and --new-items."
            )
        return model.similar(similar, top)
    for user, code in zip(users or (), model.users.codes(users or ()), strict=True):
        if code < 0 and not liked:
            note(f"The user {user!r} is unknown, so is offered the most popular items.")
    if not liked:
        return model.recommend_all(users or None, top, new_items=new)
    if users and len(users) > 1:
        raise LearnloopError("--liked speaks of one user. Give --for once, or not at all for a new user.")
    return model.recommend(users[0] if users else None, top, liked=liked, new_items=new)
