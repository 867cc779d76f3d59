import numpy as np
import pytest

from learnloop.decisions.limits import Limit
from learnloop.errors import LearnloopError


@pytest.mark.parametrize(
    ("written", "rows"),
    [(0, 0), (1, 1), (np.int64(8), 8), (50.0, 50), ("100%", 1000), ("0.15%", 1), (0.57, 570), (1e-05, 0)],
)
def test_a_limit_is_a_count_or_a_share_rounded_down(written, rows):
    assert Limit.parse(written, "The limit").rows(1000) == rows


@pytest.mark.parametrize("written", [1.0, "1.000", "2.000", True, None, float("nan"), "five", [5]])
def test_a_limit_that_could_mean_two_things_or_none_is_refused(written):
    with pytest.raises(LearnloopError, match="count of rows"):
        Limit.parse(written, "The limit")
