"""What a model works out on the way to a prediction: a row's neighbours, or a network's hidden layers."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.table import Table
from learnloop.errors import LearnloopError
from learnloop.models.graph import Graph
from learnloop.supervised.readable.views import NeighboursView, NetworkView

if TYPE_CHECKING:
    from learnloop.supervised.model import Model

V = TypeVar("V")
_BATCH_ROWS = 4096


def nearest_rows(model: "Model", table: Table) -> pl.DataFrame:
    """Return a row for each neighbour of each row: `row`, `rank`, `training_row`, `distance` and `label`."""
    view = _view(model, NeighboursView, "keeps no neighbours", "neighbours")
    count = len(view.example)
    nearest, distances = np.hsplit(_run(view.graph, model, table, 2 * count), 2)
    places = nearest.astype(np.int64).ravel()
    labels = pl.Series(view.labels[places])
    return pl.DataFrame(
        {
            "row": np.repeat(np.arange(len(table)), count),
            "rank": np.tile(np.arange(count) + 1, len(table)),
            "training_row": view.rows[places],
            "distance": distances.ravel().astype(np.float64),
            "label": pl.Series(model.target.classes)[labels] if model.target.classes else labels,
        }
    )


def hidden_layer(model: "Model", table: Table, layer: int | None = None) -> pl.DataFrame:
    """Return a column for each unit of a hidden layer, counted from 1. By default it is the last."""
    view = _view(model, NetworkView, "has no hidden layers", "network")
    widths = view.sizes[1:-1]
    layer = len(widths) if layer is None else layer
    if not isinstance(layer, int | np.integer) or not 1 <= layer <= len(widths):
        raise LearnloopError(f"There is no hidden layer {layer!r}. This network's are numbered 1 to {len(widths)}.")
    units = _run(view.graph, model, table, sum(widths))[:, sum(widths[: layer - 1]) : sum(widths[:layer])]
    return pl.DataFrame({f"hidden{layer}_{unit}": values for unit, values in enumerate(units.T, start=1)})


def workings(model: "Model", table: Table, layer: int | None) -> tuple[Table, pl.DataFrame]:
    """Return the model's hidden units or neighbours, whichever it has, and the table's rows that they belong to."""
    kinds = {type(view) for view in model.views}
    if NetworkView in kinds or layer is not None:
        return table, hidden_layer(model, table, layer)
    if NeighboursView not in kinds:
        raise LearnloopError("Only a network or nearest neighbours has workings to show for rows. Leave out DATA.")
    nearest = nearest_rows(model, table)
    return table.take(nearest["row"].to_numpy()), nearest.drop("row")


def _view(model: "Model", kind: type[V], lack: str, family: str) -> V:
    for view in model.views:
        if isinstance(view, kind):
            return view
    raise LearnloopError(f"This model {lack} to show. Learn one with {family!r} as its only model family.")


def _run(graph: Graph, model: "Model", table: Table, width: int) -> Floats:
    results = [graph.run(model.featurizer.transform(batch).feeds()) for batch in table.batches(_BATCH_ROWS)]
    return np.concatenate([np.empty((0, width), dtype=np.float32), *results])
