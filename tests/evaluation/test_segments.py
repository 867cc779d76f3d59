import numpy as np
import polars as pl
import pytest

from learnloop.data.reading import as_table
from learnloop.evaluation.held_out import HeldOut
from learnloop.evaluation.segments import worst_segments

ROWS = 1500


def segments(seed, noisier):
    rng = np.random.default_rng(seed)
    columns = {f"x{index}": rng.normal(size=ROWS) for index in range(8)} | {"shop": rng.choice(list("abcd"), ROWS)}
    table, order = as_table(pl.DataFrame(columns)), rng.permutation(ROWS)
    labels = (rng.normal(size=ROWS) * np.where(columns["shop"] == "c", noisier, 1))[order]
    held_out = HeldOut(np.zeros((ROWS, 1)), np.ones((ROWS, 1)), labels, np.ones(ROWS), order, order)
    inside = columns["shop"][order] == "c"
    return worst_segments(table, list(table.columns.values()), held_out, order), labels, inside


def test_a_planted_weakness_is_found_and_measured():
    (worst,), labels, inside = segments(0, noisier=2)
    assert (worst.column, worst.band) == ("shop", "c")
    truth = [inside.mean(), abs(labels[inside]).mean(), abs(labels[~inside]).mean(), abs(labels[inside] - 1).mean()]
    assert [worst.share, worst.error, worst.error_elsewhere, worst.baseline_error] == pytest.approx(truth)


def test_errors_that_fall_at_random_seldom_give_a_segment():
    assert sum(bool(segments(seed, noisier=1)[0]) for seed in range(40)) <= 2


@pytest.mark.parametrize("side", [-1, 1])
def test_the_weak_column_is_found_among_very_many(side):
    rng, rows = np.random.default_rng(0), np.arange(1000)
    numbers = rng.normal(size=(1000, 300))
    table = as_table(pl.DataFrame(numbers))
    labels = rng.normal(size=1000) * np.where(side * numbers[:, 290] > 0.9, 2, 1)
    held_out = HeldOut(np.zeros((1000, 1)), np.ones((1000, 1)), labels, np.ones(1000), rows, rows)
    assert [found.column for found in worst_segments(table, list(table.columns.values()), held_out, rows)] == [
        "column_290"
    ]
