import math

import numpy as np
import pytest

from learnloop.arguments import check_seed, check_share, check_whole
from learnloop.errors import LearnloopError
from learnloop.wording import did_you_mean


@pytest.mark.parametrize("check", [check_seed, lambda value: check_whole(value, "n"), lambda v: check_share(v, "p")])
@pytest.mark.parametrize("value", [True, "1", None, -1, math.nan, [1]])
def test_no_check_takes_what_only_looks_like_its_number(check, value):
    with pytest.raises(LearnloopError, match="Give a"):
        check(value)


def test_numpy_numbers_come_back_as_plain_ones():
    assert type(check_seed(np.uint32(2**32 - 1))) is int
    assert type(check_share(np.float32(0.5), "p")) is float


@pytest.mark.parametrize("end", [0, 1])
def test_only_a_strict_share_leaves_out_the_ends(end):
    assert check_share(end, "p") == end
    with pytest.raises(LearnloopError, match="between 0 and 1"):
        check_share(end, "p", strictly=True)


def test_nothing_is_offered_when_no_choice_is_near():
    assert did_you_mean("zip", ["tenure", "churn"]) == ""
