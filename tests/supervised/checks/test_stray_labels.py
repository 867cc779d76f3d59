import numpy as np
import pytest
from support import customers, only, quick_learn

from learnloop.supervised.checks.stray_labels import stray_labels


@pytest.mark.parametrize(("wild", "stray"), [(1e9, True), (-99999, True), (5e3, False)])
def test_one_wild_label_does_not_spoil_the_intervals(wild, stray):
    table, fresh = only(customers(300), "spend"), customers(2000, seed=1)
    table[7, "spend"] = wild
    model = quick_learn(table, "spend")
    predicted = model.predict(fresh)
    assert fresh["spend"].is_between(predicted["lower"], predicted["upper"]).mean() > 0.85
    assert ("stray_labels" in {finding.kind for finding in model.findings}) == stray
    assert quick_learn(table, "spend", keep=["spend"]).rows == 300


def test_long_tails_and_rare_claims_are_left_alone():
    rng = np.random.default_rng(0)
    for _ in range(50):
        assert not stray_labels(rng.lognormal(0, 2, 500)).any()
        assert not stray_labels(rng.lognormal(8, 1, 2000) * (rng.random(2000) < 0.003)).any()
