import itertools
import random
from collections import Counter
from functools import cache, reduce

import pytest

import learnloop as ll
from learnloop.reinforcement.games import ConnectFour, NoughtsAndCrosses


def test_noughts_and_crosses_has_the_known_number_of_games():
    game = NoughtsAndCrosses()

    @cache
    def endings(board):
        if (outcome := game.outcome(board)) is not None:
            return Counter(["OX"[board.turn] if outcome else "draw"])
        return sum((endings(game.play(board, move)) for move in game.moves(board)), Counter())

    assert endings(game.start()) == {"X": 131_184, "O": 77_904, "draw": 46_080}


def four_in_line(cells):
    return any(
        all((column + across * step, height + up * step) in cells for step in range(4))
        for (column, height), (across, up) in itertools.product(cells, [(1, 0), (0, 1), (1, 1), (1, -1)])
    )


@pytest.mark.parametrize("seed", range(10))
def test_connect_four_agrees_with_counting_cells(seed):
    game, rng, marks, heights = ConnectFour(), random.Random(seed), [set(), set()], [0] * 7
    board = game.start()
    while game.outcome(board) is None:
        assert sorted(game.moves(board)) == [column for column in range(7) if heights[column] < 6]
        winning = sum(four_in_line(marks[board.turn] | {(move, heights[move])}) for move in game.moves(board))
        features = game.features(board)
        assert features[len(features) // 2 - 4] == winning
        move = rng.choice(game.moves(board))
        marks[board.turn].add((move, heights[move]))
        heights[move] += 1
        board = game.play(board, move)
        assert (game.outcome(board) == -1) == four_in_line(marks[1 - board.turn])


@pytest.mark.parametrize("move", [0, 7, -1])
def test_a_full_or_absent_column_is_refused(move):
    game = ConnectFour()
    with pytest.raises(ll.LearnloopError, match=r"not a legal move. Choose from \[1, 2"):
        game.play(reduce(game.play, [0] * 6, game.start()), move)
