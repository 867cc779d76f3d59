"""What `predict` and `evaluate` do with a model of several targets."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from learnloop.cli.printing import note
from learnloop.data.names import match_names
from learnloop.errors import LearnloopError

if TYPE_CHECKING:
    import polars as pl

    from learnloop.data.table import Table
    from learnloop.result import RowResult

OneTarget = Annotated[str | None, Option(metavar="COL", help="Of a model with several targets, use only this one.")]


def narrowed(loaded: Any, target: str | None, *, needs_one: bool) -> Any:
    """Return the model of the target that was named, or else the whole model if the options allow that."""
    from learnloop.supervised.multi_model import MultiModel

    if not isinstance(loaded, MultiModel):
        if target is not None and not match_names([target], [loaded.target.name]):
            raise LearnloopError(f"The model predicts only {loaded.target.name!r}. Leave out --target.")
        return loaded
    if target is None and needs_one:
        raise LearnloopError(
            f"These options are for one target at a time, and the model has {len(loaded.targets)}. "
            f"Choose one, as in --target {loaded.targets[0]!r}."
        )
    return loaded if target is None else loaded[target]


def predictions(model: "RowResult", batches: Iterable["Table"]) -> Iterator[tuple["Table", "pl.DataFrame"]]:
    """Yield each batch with the model's columns for it, noting each finding once."""
    told: set[object] = set()
    for table in batches:
        for finding in table.findings:
            if finding not in told:
                note(finding)
        told.update(table.findings)
        yield table, model.predictions(table)
