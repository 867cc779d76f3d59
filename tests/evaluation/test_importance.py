from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from learnloop.data.columns import Column
from learnloop.data.reading import as_table
from learnloop.data.summaries import summarise_inputs
from learnloop.data.target import Target
from learnloop.evaluation.importance import effect, importance

RNG = np.random.default_rng(0)
TABLE = as_table(pl.DataFrame({"idle": RNG.random(4000), "x": RNG.random(4000), "side": ["left", "right"] * 2000}))
SUMMARIES = summarise_inputs(TABLE, list(TABLE.columns.values()))
LINE = SimpleNamespace(
    target=Target(Column("y", "number")),
    expected=lambda rows: (6 * rows.values["x"] + (rows.values["side"] == "right")).to_numpy()[:, None],
)


def test_importance_is_the_mean_move_of_the_prediction():
    moves = importance(LINE, SUMMARIES)
    assert list(moves) == ["x", "side", "idle"]
    assert moves == pytest.approx({"x": 6 / 3, "side": 1 / 2, "idle": 0}, rel=0.07)  # Two uniforms differ by a third.


def test_effects_recover_the_slope_and_the_step():
    slope, step = (effect(LINE, SUMMARIES, summary) for summary in SUMMARIES[1:])
    assert slope.expected[:, 0] == pytest.approx(6 * slope.values + 0.5)
    assert dict(zip(step.values, step.expected[:, 0] - step.usual, strict=True)) == pytest.approx(
        {"left": -0.5, "right": 0.5}
    )
