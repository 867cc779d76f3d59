from dataclasses import replace

import pytest

from learnloop.supervised.training.portfolio import default_portfolio, plan_folds
from learnloop.supervised.training.shape import Shape

SHAPES = {
    "tiny": Shape(8, 1, 0, 0, 1, False, False),
    "small": Shape(900, 10, 8, 5, 1, True, False),
    "long": Shape(2_000_000, 20, 10, 0, 1, False, True),
    "wide": Shape(5_000, 3_000, 0, 0, 3, False, False),
    "many classes": Shape(40_000, 20, 2, 0, 300, False, False),
    "text": Shape(50_000, 1, 0, 300, 4, False, False),
}


def planned(shape, seconds, trees=True):
    shape = replace(shape, workers=2)
    training = plan_folds(shape, seconds, seed=0)
    entries = default_portfolio(shape, training, seconds, [], trees=trees)
    per_share = 2 * seconds / training.folds / sum(entry.share for entry in entries)
    return training, [(run, given) for entry in entries if (run := entry.plan(given := per_share * entry.share))]


@pytest.mark.parametrize("seconds", [4, 30, 600])
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_every_shape_gets_fits_that_can_be_set_up_in_their_time(shape, seconds):
    training, runs = planned(shape, seconds)
    assert 2 <= training.folds <= training.parts
    assert training.refit == shape.chronological
    assert runs
    for run, given in runs:
        assert shape.setup_seconds(run.most_rows or shape.rows * (training.parts - 1) // training.parts) < given / 2


def test_minutes_buy_a_search_of_settings():
    short, long = ({run.candidate for run, _ in planned(SHAPES["small"], seconds)[1]} for seconds in (15, 300))
    assert len(long) > 5 * len(short)


@pytest.mark.parametrize("shape", [*SHAPES.values(), Shape(15_000, 1, 0, 170, 1, False, False)])
def test_a_search_does_not_starve_the_candidates_of_a_shorter_budget(shape):
    def seconds_by_family(budget):
        return {run.candidate.model.family: given for run, given in reversed(planned(shape, budget)[1])}

    short, long = seconds_by_family(15), seconds_by_family(60)
    main = max(short, key=short.get)
    assert long[main] > 0.6 * short[main]


def test_with_no_time_to_load_trees_the_other_families_run():
    assert {run.candidate.model.family for run, _ in planned(SHAPES["small"], 2, trees=False)[1]} == {
        "linear",
        "network",
    }
