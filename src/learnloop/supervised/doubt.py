"""What a model keeps so that it can say, on request, why it is unsure of a row."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from learnloop.arrays import Floats
from learnloop.data.table import Table
from learnloop.frozen import frozen
from learnloop.models.graph import Graph
from learnloop.uncertainty.distribution import Distribution
from learnloop.uncertainty.familiarity import Familiarity
from learnloop.uncertainty.ignorance import split_deviation, split_entropy

if TYPE_CHECKING:
    from learnloop.supervised.model import Model

_BATCH_ROWS = 2048
_SCHEMA = {"noise": pl.Float64, "ignorance": pl.Float64, "unfamiliar": pl.Boolean, "unfamiliar_in": pl.String}


@frozen
class Doubt:
    """A graph's second output has each member's scores from each of `folds` fits, side by side.

    That graph is the model's own, unless the model ships one fit on all rows. Then it is `graph`, run only on request.
    """

    familiarity: Familiarity
    weights: Floats  # Of the members.
    folds: int
    inflation: float  # Folds share most of their rows, so they differ this many times less than fresh samples would.
    graph: Graph | None = None


def uncertainty_columns(model: "Model", table: Table) -> pl.DataFrame:
    """Return `noise`, `ignorance`, `unfamiliar` and `unfamiliar_in`, for a table that was read like `columns`."""
    return pl.concat([pl.DataFrame(schema=_SCHEMA), *(_batch(model, batch) for batch in table.batches(_BATCH_ROWS))])


def _batch(model: "Model", table: Table) -> pl.DataFrame:
    doubt, inputs = model.doubt, model.featurizer.transform(table)
    strangeness, blamed = doubt.familiarity.strangeness(model.featurizer, inputs)
    scores = model.graph.run(inputs.feeds())
    belief = model.output.belief(scores)
    views = scores[None, :, : 1 if isinstance(belief, Distribution) else None]
    if doubt.folds:
        each = (doubt.graph or model.graph).run(inputs.feeds(), output=1)
        blended = np.einsum("m,rmfs->frs", doubt.weights, each.reshape(len(table), len(doubt.weights), doubt.folds, -1))
        views = views + doubt.inflation * (blended - blended.mean(axis=0))
    views = np.array([model.output.expected(view) for view in views])
    if isinstance(belief, Distribution):
        noise, ignorance = split_deviation(
            belief.deviation(), views, strangeness, float(model.held_out.labels.std()), model.rows
        )
    else:
        noise, ignorance = split_entropy(belief, views, strangeness, model.prior, model.rows)
    return pl.DataFrame([noise, ignorance, strangeness > 1, blamed], schema=_SCHEMA, orient="col")
