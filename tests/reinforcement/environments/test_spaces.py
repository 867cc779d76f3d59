import numpy as np
import pytest
from gymnasium import spaces

import learnloop as ll
from learnloop.reinforcement.environments.spaces import space_of

SINGLE = [spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 3], start=[5, -2]), spaces.MultiBinary(3)]
NESTED = [
    spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3, start=1)]),
    spaces.Dict(at=spaces.Box(0, 1, (2,), int), holds=spaces.Tuple([spaces.Discrete(2)])),
]


@pytest.mark.parametrize("space", SINGLE + NESTED, ids=repr)
def test_members_are_numbered_without_gaps_and_encoded_as_gymnasium_flattens_them(space):
    space.seed(0)
    described, members = space_of(space), [space.sample() for _ in range(100)]
    assert {described.index(member) for member in members} == set(range(described.size))
    for member in members[:10]:
        numbers = described.numbers(member)
        assert np.array_equal(described.entries_at(described.index(member)), numbers)
        if not isinstance(space, spaces.MultiBinary):
            assert np.array_equal(described.features(numbers, numbers), spaces.flatten(space, member))


@pytest.mark.parametrize("space", SINGLE, ids=repr)
def test_every_action_is_legal(space):
    described = space_of(space)
    assert all(described.member(index) in space for index in range(described.size))


@pytest.mark.parametrize(
    ("space", "state"),
    [
        *((SINGLE[0], state) for state in (-2, 2, 0.5, "left", None, (0, {}), [0])),
        *((NESTED[0], state) for state in ((0,), (0, 0), (0, 1, 1), 0)),
        (NESTED[1], {"at": [0, 0]}),
        *((spaces.Box(0, 1, (2,)), state) for state in ([0, np.nan], [0, 0, 0], 0)),
    ],
)
def test_what_is_not_in_the_space_is_refused(space, state):
    described = space_of(space)
    with pytest.raises(ll.LearnloopError, match="outside the environment's space"):
        (described.index if described.size else described.numbers)(state)


@pytest.mark.parametrize(
    ("space", "message"), [(spaces.Text(3), "a Text space"), (spaces.Box(0, 255, (84, 84), np.uint8), "7,056 numbers")]
)
def test_a_space_that_cannot_be_learned_from_is_refused(space, message):
    with pytest.raises(ll.LearnloopError, match=message):
        space_of(space)
